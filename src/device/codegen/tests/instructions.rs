//! Each primitive on edge values, and accesses at the edges of each kind of memory.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::run;
use crate::Native;
use crate::ptx::types::Type;
use crate::runtime::Cause;
use crate::semantics::{Formula, Primitive, formula_of};

const EDGES: [u64; 20] = [
    0,
    8,
    16,
    32,
    64,
    1 << 7,
    1 << 15,
    1 << 31,
    1 << 32,
    1 << 63,
    0x3fc0_0000,
    0x4f00_0000,
    0x7f80_0000,
    0xc020_0000,
    0xff80_0000,
    0x3ff8 << 48,
    0x43e0 << 48,
    0x7ff0 << 48,
    0xc004 << 48,
    0xfff0 << 48,
];

/// Every spelling that is a primitive, and a few that are not.
fn instructions() -> Vec<(String, Formula)> {
    const STEMS: &str = "mov add sub and or xor not shl shr mul mul.lo mul.hi mul.wide mad.lo mad.wide div div.rn rem \
        rcp.rn sqrt.rn fma.rn neg abs min max copysign popc clz bfe selp shf.l.wrap shf.r.wrap";
    const RELATIONS: &str = "eq ne lt le gt ge lo hs equ neu ltu leu gtu geu num nan";
    const TYPES: &str = "pred b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64";
    let comparisons =
        RELATIONS.split(' ').flat_map(|relation| [format!("setp.{relation}"), format!("set.{relation}.u32")]);
    let roundings = ["", ".rn", ".rni", ".rzi", ".rmi", ".rpi"];
    let conversions = TYPES.split(' ').flat_map(|ty| roundings.map(|round| format!("cvt{round}.{ty}")));
    let stems = STEMS.split_whitespace().map(String::from).chain(comparisons).chain(conversions);
    let names = stems.flat_map(|stem| TYPES.split(' ').map(move |ty| format!("{stem}.{ty}")));
    let known = names.filter_map(|name| Some((formula_of(&name, &[])?, name)));
    let primitives = known.filter(|(formula, name)| Primitive::of(name, formula.sources.len()).is_some());
    let others =
        ["brev.b32", "ex2.approx.f32", "lop3.b32"].map(|name| (formula_of(name, &[]).unwrap(), name.into()));
    primitives
        .chain(others)
        .filter(|(formula, _)| formula.sources.len() < 4)
        .map(|(formula, name)| (name, formula))
        .collect()
}

/// Each row of memory has three operands, and then a word for each result. All lanes of a block
/// share a row unless `has_own_row`. The second and third operand may be `constants`.
fn exercise(all: &[(String, Formula)], has_own_row: bool, constants: Option<[u64; 3]>) -> String {
    let row = if has_own_row { "mad.lo.u32 %n, %ctaid.x, %ntid.x, %tid.x" } else { "mov.u32 %n, %ctaid.x" };
    let mut text = format!(
        ".entry test (.param .u64 rows) {{ .reg .b64 %row, %s<3>, %d; .reg .b32 %n; .reg .pred %p<3>, %q;
        ld.param.u64 %row, [rows]; {row}; mad.wide.u32 %row, %n, {}, %row;\n",
        8 * (3 + all.len())
    );
    for i in 0..3 {
        _ = writeln!(text, "ld.u64 %s{i}, [%row+{}]; and.b64 %d, %s{i}, 1; setp.ne.u64 %p{i}, %d, 0;", 8 * i);
    }
    for (index, (name, formula)) in all.iter().enumerate() {
        let source = |(i, &ty): (usize, &Type)| match (ty, constants.filter(|_| i > 0)) {
            (Type::PRED, _) => format!(", %p{i}"),
            (_, None) => format!(", %s{i}"),
            (Type::F32, Some(values)) => format!(", 0f{:08x}", values[i] as u32),
            (Type::F64, Some(values)) => format!(", 0d{:016x}", values[i]),
            (_, Some(values)) => format!(", {}", values[i]),
        };
        let sources: String = formula.sources.iter().enumerate().map(source).collect();
        _ = match formula.result {
            Type::PRED => write!(text, "{name} %q{sources}; selp.b64 %d, 1, 0, %q;"),
            _ => write!(text, "{name} %d{sources};"),
        };
        _ = writeln!(text, " st.u64 [%row+{}], %d;", 8 * (3 + index));
    }
    text + "}"
}

fn compare(block: u32, has_own_row: bool, constants: Option<[u64; 3]>) {
    let all = instructions();
    assert!(all.len() > 300);
    let values: Vec<_> =
        EDGES.iter().flat_map(|edge| [-1, 0, 1].map(|step| edge.wrapping_add_signed(step))).collect();
    let seconds = constants.map_or(values.clone(), |constants| vec![constants[1]]);
    let mut words = Vec::new();
    for (index, (&a, &b)) in values.iter().flat_map(|a| seconds.iter().map(move |b| (a, b))).enumerate() {
        words.extend([a, b, constants.map_or(values[index * 7 % values.len()], |constants| constants[2])]);
        words.resize(words.len() + all.len(), 0);
    }
    let blocks = (values.len() * seconds.len()) as u32 / if has_own_row { block } else { 1 };
    let text = exercise(&all, has_own_row, constants);
    let [expected, actual] = [Native::Never, Native::Always]
        .map(|native| run(&text, blocks, [block, 1, 1], &words, native).unwrap());
    for (expected, actual) in expected.chunks(3 + all.len()).zip(actual.chunks(3 + all.len())) {
        for ((name, _), (&wanted, &got)) in all.iter().zip(expected.iter().zip(actual).skip(3)) {
            assert!(wanted == got, "{name} of {:x?} gives {got:x}, not {wanted:x}", &expected[..3]);
        }
    }
}

#[test]
fn primitives_agree_on_one_lane() {
    compare(1, false, None);
}

#[test]
fn primitives_agree_on_lanes_that_differ() {
    compare(30, true, None);
}

#[test]
fn primitives_agree_on_lanes_that_differ_and_constants() {
    for [b, c] in [[0, 1], [u64::MAX, 0], [7, 9], [32, 32]] {
        compare(30, true, Some([0, b, c]));
    }
}

#[test]
fn primitives_agree_with_constant_operands() {
    for [b, c] in [[0, 1], [u64::MAX, 0], [7, 9], [32, 32], [16, 16]] {
        compare(32, false, Some([0, b, c]));
    }
}

/// A loop is compiled while it stays in the heap or a variable, and then strays from it.
#[test]
fn a_busy_loop_is_stopped_at_either_end_of_its_memory() {
    const SOURCES: [&str; 2] = ["mov.u64 %a, table;", "call (%a), malloc, (4096);"];
    for (source, offset, step) in SOURCES.into_iter().flat_map(|source| [(source, 0, 8), (source, 4080, -8)])
    {
        let text = format!(
            ".global .b8 table[4096]; .extern .func (.param .b64 block) malloc (.param .b64 size);
            .entry test (.param .u64 unused) {{ .reg .b64 %a, %v, %n; .reg .pred %p; {source} add.u64 %a, %a, {offset};
            again: ld.u64 %v, [%a];\n st.u64 [%a+8], %v;\n
            add.u64 %n, %n, 1; setp.gt.u64 %p, %n, 100000; @%p add.u64 %a, %a, {step}; bra again; }}"
        );
        let [expected, actual] =
            [Native::Never, Native::Hot].map(|native| run(&text, 1, [1; 3], &[0], native).unwrap_err());
        assert!(matches!(expected.cause, Cause::Access(_)), "{expected:?}");
        assert_eq!(actual, expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// The address is near the start or the end of any region, or has stray high bits.
    #[test]
    fn the_same_accesses_are_refused(
        region in select(&[0u64, 1, 2, 3, 4, 4, 5, 5, 6, 8, 8, 15, 16, 24][..]),
        offset in (select(&[0u64, 256, 1024, 128 << 10, 1 << 24][..]), -17..17i64),
        space in select(&["", "", ".global", ".shared", ".local"][..]),
        (ty, size) in select(&[("u8", 1), ("s8", 1), ("u16", 2), ("s32", 4), ("u64", 8)][..]),
        distance in -2..3i64,
        threads in select(&[1, 32][..]),
    ) {
        let region = if matches!(space, ".shared" | ".local") && region < 8 { 0 } else { region };
        let address = (region << 40 | offset.0).wrapping_add_signed(offset.1);
        let text = format!(
            ".const .b8 fixed; .global .b8 variable; .shared .b8 common;
            .entry test (.param .u64 result) {{ .reg .b64 %a, %v, %w, %r; ld.param.u64 %r, [result]; ld.u64 %a, [%r];
            ld{space}.{ty} %v, [%a];\n ld{space}.{ty} %w, [%a+{}];\n st{space}.{ty} [%a], -2;\n
            ld{space}.{ty} %v, [%a]; add.u64 %v, %v, %w; st.u64 [%r+8], %v; }}",
            distance * size
        );
        let run = |native| run(&text, 1, [threads, 1, 1], &[address, 0], native);
        prop_assert_eq!(run(Native::Always), run(Native::Never));
    }
}
