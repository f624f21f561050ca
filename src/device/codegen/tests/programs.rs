//! Random kernels without races: branches, loops, calls, barriers, shuffles and atomics.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::run;
use crate::Native;

const REGISTERS: usize = 6;
const FUNCTIONS: usize = 2;
const MOST_THREADS: usize = 72;
const MOST_BLOCKS: usize = 40;
const MOST_WARPS: usize = MOST_THREADS.div_ceil(32);
/// First come words for the whole grid and those of each thread, and then two for each warp of each block.
const FIRST_OF_WARPS: usize = 8 + REGISTERS * MOST_THREADS;
const WORDS: usize = FIRST_OF_WARPS + 2 * MOST_WARPS * MOST_BLOCKS;
const DECLARATIONS: &str =
    ".reg .b32 %r<6>, %t, %u, %i<4>; .reg .b64 %a; .reg .f32 %f; .reg .pred %p; .local .b32 own[4];";

/// Writes a program, taking each choice from a list of numbers.
struct Author<'a> {
    choices: std::slice::Iter<'a, u8>,
    text: String,
    labels: usize,
    /// The functions that may be called from here.
    callable: usize,
}

impl Author<'_> {
    fn choose(&mut self, count: usize) -> usize {
        usize::from(*self.choices.next().unwrap_or(&0)) % count
    }

    fn register(&mut self) -> String {
        format!("%r{}", self.choose(REGISTERS))
    }

    fn line(&mut self, line: String) {
        _ = writeln!(self.text, "{line}");
    }

    /// `is_whole` says that all threads of the block get here together.
    fn statements(&mut self, depth: usize, is_whole: bool) {
        for _ in 0..2 + self.choose(4) {
            match self.choose(if depth < 3 { 8 } else { 4 }) {
                3 | 4 if is_whole => self.cooperation(),
                0..=4 => self.simple(),
                _ => self.compound(depth, is_whole),
            }
        }
    }

    fn simple(&mut self) {
        let (d, a, b, n) = (self.register(), self.register(), self.register(), self.choose(8));
        let element = format!("and.b32 %t, {a}, 3; cvta.local.u64 %a, own; mad.wide.u32 %a, %t, 4, %a;");
        let callee = self.choose(self.callable.max(1));
        let line = match self.choose(if self.callable > 0 { 12 } else { 8 }) {
            0 => format!("mad.lo.u32 {d}, {a}, {}, {b};", 2 * n + 3),
            1 => format!("shr.u32 %t, {a}, {n}; xor.b32 {d}, {b}, %t;"),
            2 => format!("setp.lt.s32 %p, {a}, {b}; @%p sub.u32 {d}, {b}, {n}; @!%p rem.u32 {d}, {a}, {b};"),
            3 => format!("mov.b32 %f, {a}; mul.f32 %f, %f, {b}; max.f32 %f, %f, %f; mov.b32 {d}, %f;"),
            4 => format!("{element} st.u32 [%a], {b};"),
            5 => format!("{element} ld.u32 {d}, [%a];"),
            6 => format!("red.global.add.u32 [%memory], {a};"),
            7 => format!(
                "mov.u32 {d}, {};",
                ["%ctaid.x", "%tid.y", "%laneid", "%lanemask_lt", "5", "%warpid", "0", "%tid.x"][n]
            ),
            8 => format!("mov.u64 %a, f{callee}; call ({d}), %a, (%memory, {a}, {b}, 2), shape;"),
            _ => format!("call ({d}), f{callee}, (%memory, {a}, {b}, {});", n % 3),
        };
        self.line(line);
    }

    fn cooperation(&mut self) {
        let (d, a, n) = (self.register(), self.register(), self.choose(5));
        let line = match self.choose(7) {
            0 => format!(
                "mad.wide.u32 %a, %thread, 4, common; st.shared.u32 [%a], {a}; bar.sync 0;
                add.u32 %t, %thread, {n}; rem.u32 %t, %t, %threads; mad.wide.u32 %a, %t, 4, common; ld.shared.u32 {d}, [%a]; bar.sync 0;"
            ),
            1 => format!("shfl.sync.bfly.b32 {d}, {a}, {n}, 31, -1;"),
            2 => format!("setp.gt.s32 %p, {a}, 2; vote.sync.ballot.b32 {d}, %p, -1;"),
            3 => format!("setp.gt.s32 %p, {a}, 2; bar.red.popc.u32 {d}, 1, %p;"),
            // As an OpenMP thread does it: all lanes add to one word, which is one addition.
            4 => format!("bar.warp.sync -1; ld.u32 {d}, [%warp]; add.u32 {d}, {d}, {n}; st.u32 [%warp], {d};"),
            // All lanes read a word before their leader changes it.
            5 => format!(
                "bar.warp.sync -1; ld.u32 %u, [%memory+8]; mov.u32 %t, %laneid; and.b32 %u, %u, %t; setp.eq.u32 %p, %u, %t;
                @%p membar.sys; ld.u32 {d}, [%warp+8]; @%p red.add.u32 [%warp+8], {n}; bar.warp.sync -1;"
            ),
            _ => format!(
                "bar.warp.sync -1; ld.u32 %u, [%memory+8]; mov.u32 %t, %laneid; and.b32 %u, %u, %t; setp.eq.u32 %p, %u, %t;
                @%p atom.add.u32 {d}, [%warp+8], {n}; shfl.sync.idx.b32 {d}, {d}, %u, 31, -1;"
            ),
        };
        self.line(line);
    }

    fn compound(&mut self, depth: usize, is_whole: bool) {
        self.labels += 1;
        let (a, label, kind) = (self.register(), format!("L{}", self.labels), self.choose(4));
        match kind {
            0 => {
                self.line(format!("and.b32 %t, {a}, 2; setp.eq.u32 %p, %t, 0; @%p bra {label}a;"));
                self.statements(depth + 1, false);
                self.line(format!("bra {label}b; {label}a:"));
                self.statements(depth + 1, false);
                self.line(format!("{label}b:"));
            }
            1 => {
                self.line(format!("rem.u32 %t, {a}, 3; {label}: .branchtargets {label}a, {label}b, {label}c; brx.idx %t, {label};"));
                for case in ["a", "b", "c"] {
                    self.line(format!("{label}{case}:"));
                    self.simple();
                }
            }
            _ => {
                // Some loops are long enough to use up a lane's turn.
                let most =
                    if depth == 0 && self.callable == FUNCTIONS && self.choose(4) == 0 { 63 } else { 3 };
                let count = if kind == 2 { a } else { most.to_string() };
                self.line(format!("and.b32 %i{depth}, {count}, {most}; {label}:"));
                self.statements(depth + if most > 3 { 3 } else { 1 }, is_whole && kind == 3);
                self.line(format!(
                    "sub.u32 %i{depth}, %i{depth}, 1; setp.ge.s32 %p, %i{depth}, 0; @%p bra {label};"
                ));
            }
        }
    }
}

fn program(choices: &[u8]) -> String {
    let mut author =
        Author { choices: choices.iter(), text: ".shared .b32 common[72];\n".into(), labels: 0, callable: 0 };
    let start = format!(
        "{DECLARATIONS} shape: .callprototype (.reg .b32 _) _ (.reg .b64 _, .reg .b32 _, .reg .b32 _, .reg .b32 _);
        st.local.v4.u32 [own], {{1, 2, 3, 4}};"
    );
    for function in 0..FUNCTIONS {
        author.line(format!(
            ".func (.reg .b32 %result) f{function} (.reg .b64 %memory, .reg .b32 %x, .reg .b32 %y, .reg .b32 %depth) {{ {start}
            mov.b32 %r0, %x; mov.b32 %r1, %y;"
        ));
        author.statements(2, false);
        author.line(format!(
            "setp.ne.u32 %p, %depth, 0; sub.u32 %t, %depth, 1; @%p call (%r2), f{function}, (%memory, %r1, %r0, %t);
            mad.lo.u32 %result, %r0, %r1, %r2; }}"
        ));
        author.callable += 1;
    }
    author.line(format!(
        ".entry test (.param .u64 words) {{ {start} .reg .b64 %memory, %warp; .reg .b32 %thread, %threads;
        ld.param.u64 %memory, [words]; mad.lo.u32 %t, %ctaid.x, {MOST_WARPS}, %warpid;
        mad.wide.u32 %warp, %t, 16, %memory; add.u64 %warp, %warp, 8 * {FIRST_OF_WARPS};
        mul.lo.u32 %threads, %ntid.x, %ntid.y; mov.u32 %r0, %ctaid.x; ld.u32 %r1, [%memory+12];"
    ));
    let (numbering, is_uniform) = ("mad.lo.u32 %thread, %tid.y, %ntid.x, %tid.x;", author.choose(2) == 0);
    author.line(format!("{numbering} mov.u32 %r2, {};", if is_uniform { "%warpid" } else { "%thread" }));
    (0..3).for_each(|_| author.statements(0, true));
    author.line(format!("mad.wide.u32 %a, %thread, {}, %memory;", 8 * REGISTERS));
    (0..REGISTERS).for_each(|r| author.line(format!("red.xor.b32 [%a+{}], %r{r};", 64 + 8 * r)));
    author.text + "}"
}

/// GCC ends an OpenACC vector loop like this, and counts on the lanes having met again.
#[test]
fn the_first_lane_sees_what_the_others_wrote_in_a_loop() {
    let text = ".entry test (.param .u64 words) { .reg .b64 %a; .reg .b32 %i, %sum; .reg .pred %other, %p;
        ld.param.u64 %a, [words]; mov.u32 %i, %tid.x; setp.ne.u32 %other, %i, 0;
        again: red.add.u32 [%a], 1; add.u32 %i, %i, 32; setp.lt.u32 %p, %i, 100; @%p bra again;
        @%other bra end; ld.u32 %sum, [%a]; st.u32 [%a+8], %sum; end: ret; }";
    assert_eq!(run(text, 1, [32, 1, 1], &[0, 0], Native::Always), Ok(vec![100, 100]));
}

/// The barriers of GCC 12's libgomp read how many threads wait, and then the leading lane clears that.
#[test]
fn all_lanes_load_a_word_before_their_leader_exchanges_it() {
    let text = ".entry test (.param .u64 words) { .reg .b64 %a; .reg .b32 %lane, %leader, %seen; .reg .pred %leads;
        ld.param.u64 %a, [words]; ld.u32 %leader, [%a+8]; mov.u32 %lane, %laneid;
        and.b32 %leader, %leader, %lane; setp.eq.u32 %leads, %leader, %lane;
        @%leads membar.sys; ld.u32 %seen, [%a]; @%leads atom.exch.b32 _, [%a], 0; red.add.u32 [%a+16], %seen; ret; }";
    for native in [Native::Never, Native::Always] {
        assert_eq!(run(text, 1, [32, 1, 1], &[7, 0, 0], native), Ok(vec![0, 0, 32 * 7]));
    }
}

#[test]
fn all_lanes_load_what_their_leader_has_stored() {
    let text =
        ".entry test (.param .u64 words) { .reg .b64 %a; .reg .b32 %lane, %leader, %seen; .reg .pred %leads;
        ld.param.u64 %a, [words]; ld.u32 %leader, [%a+8]; mov.u32 %lane, %laneid;
        and.b32 %leader, %leader, %lane; setp.eq.u32 %leads, %leader, %lane;
        @%leads st.u32 [%a], 7; ld.u32 %seen, [%a]; red.add.u32 [%a+16], %seen; ret; }";
    for native in [Native::Never, Native::Always] {
        assert_eq!(run(text, 1, [32, 1, 1], &[0, 0, 0], native), Ok(vec![7, 0, 32 * 7]));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn random_kernels_give_the_same_results(
        choices in prop::collection::vec(any::<u8>(), 600),
        block in select(&[[1, 1, 1], [5, 1, 1], [32, 2, 1], [12, 6, 1], [70, 1, 1]][..]),
        native in select(&[Native::Always, Native::Always, Native::Hot][..]),
    ) {
        let (text, mut words) = (program(&choices), [0; WORDS]);
        words[1] = 0x1234_5678 << 32;
        let blocks = if native == Native::Hot { MOST_BLOCKS as u32 } else { 3 };
        let expected = run(&text, blocks, block, &words, Native::Never).unwrap();
        prop_assert!(run(&text, blocks, block, &words, native) == Ok(expected), "{}", text);
    }
}
