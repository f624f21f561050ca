//! Properties of the whole device. What each instruction gives is in the tables of `t/cpu/edges/`.

use std::fmt::Write;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::isa::{Formula, Type};
use super::native::Policy;
use super::{decode_all, run};
use crate::error::Result;
use crate::io::source::Source;
use crate::object::Input;
use crate::run::device::Launch;

const SUPPORT: &str = include_str!("../../../../t/cpu/support.ptx");
const PROGRAMS: [&str; 5] = [
    include_str!("../../../../t/cpu/programs/calls.ptx"),
    include_str!("../../../../t/cpu/programs/control.ptx"),
    include_str!("../../../../t/cpu/programs/initializers.ptx"),
    include_str!("../../../../t/cpu/programs/spaces.ptx"),
    include_str!("../../../../t/cpu/programs/warp-exchange.ptx"),
];

fn image(program: &str) -> Result<Input> {
    Input::from_source(Source::from_bytes("image", format!("{SUPPORT}\0{program}").into_bytes()))
}

/// What the program prints, and how it ends.
fn outcome(program: &str, lanes: u32, native: Policy, timeout: Duration) -> (String, Result<i32>) {
    let mut output = Vec::new();
    let status = image(program).and_then(|image| {
        let launch = Launch {
            modules: &image.modules().collect::<Vec<_>>(),
            arguments: &[],
            lanes,
            stack_size: None,
            heap_size: 1 << 20,
            timeout: Some(timeout),
            trace: false,
        };
        run(&launch, native, &mut output)
    });
    (String::from_utf8_lossy(&output).into_owned(), status)
}

/// Every spelling in the families that have operations of their own.
fn common_instructions() -> Vec<(String, Formula)> {
    const STEMS: &str =
        "add sub and or xor not shl shr mul mul.lo mul.wide mad.lo div.rn fma.rn neg abs selp";
    const RELATIONS: &str = "eq ne lt le gt ge lo hs equ neu ltu leu gtu geu num nan";
    const TYPES: &str = "pred b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64";
    let comparisons = RELATIONS.split(' ').map(|relation| format!("setp.{relation}"));
    let conversions = TYPES.split(' ').map(|ty| format!("cvt.{ty}"));
    let stems = STEMS.split(' ').map(String::from).chain(comparisons).chain(conversions);
    let names = stems.flat_map(|stem| TYPES.split(' ').map(move |ty| format!("{stem}.{ty}")));
    names.filter_map(|name| Formula::of(&name, &[]).map(|formula| (name, formula))).collect()
}

/// Values near the edges of each type, with anything at all in the bits above a narrow one.
fn edge_value() -> impl Strategy<Value = u64> {
    const EDGES: [u64; 16] = [
        0,
        16,
        32,
        64,
        1 << 7,
        1 << 15,
        1 << 31,
        1 << 32,
        1 << 63,
        0x0080_0000,
        0x3f80_0000,
        0x7f80_0000,
        0xff80_0000,
        0x3ff0 << 48,
        0x7ff0 << 48,
        0xfff0 << 48,
    ];
    let near = (select(&EDGES[..]), -1..=1i64).prop_map(|(edge, step)| edge.wrapping_add_signed(step));
    let littered = (near.clone(), any::<u32>()).prop_map(|(value, high)| value ^ u64::from(high) << 32);
    prop_oneof![3 => near, 2 => littered, 1 => any::<u64>()]
}

/// A program that shows each instruction's result, and what the formulas say that it shows.
fn exercise(values: [u64; 3], constant: bool, branch: bool) -> (String, Vec<(String, u64, u64)>) {
    let mut text = String::from(
        ".version 7.8\n.target sm_70\n.address_size 64\n.extern .func show (.reg .b64 %v);
        .visible .func test { .reg .b64 %s<3>, %d; .reg .pred %p<3>, %q;\n",
    );
    for (i, value) in values.iter().enumerate() {
        _ = writeln!(text, "mov.b64 %s{i}, {value}; mov.pred %p{i}, {};", value & 1);
    }
    let mut expected = Vec::new();
    for (name, formula) in common_instructions() {
        let source = |(i, &ty): (usize, &Type)| match ty {
            Type::PRED => format!(", %p{i}"),
            Type::F32 if constant && i == 1 => format!(", 0f{:08x}", values[i] as u32),
            Type::F64 if constant && i == 1 => format!(", 0d{:016x}", values[i]),
            _ if constant && i == 1 => format!(", {}", values[i]),
            _ => format!(", %s{i}"),
        };
        let sources: String = formula.sources.iter().enumerate().map(source).collect();
        _ = match formula.result {
            Type::PRED if branch => {
                write!(text, "{{ mov.b64 %d, 0; {name} %q{sources}; @!%q bra L; mov.b64 %d, 1; L: }}")
            }
            Type::PRED => write!(text, "{name} %q{sources}; selp.b64 %d, 1, 0, %q;"),
            _ => write!(text, "{name} %d{sources};"),
        };
        text.push_str(" call show, (%d);\n");
        let mask = if name.starts_with("cvt") && formula.result.is_integer() {
            u64::MAX
        } else {
            formula.result.mask()
        };
        expected.push((name, mask, (formula.rule)([values[0], values[1], values[2], 0]) & mask));
    }
    (text + "}", expected)
}

#[test]
fn decoding_everything_finds_a_fault_in_a_function_that_is_never_called() {
    let decode = |program: &str| decode_all(&image(program)?.modules().collect::<Vec<_>>());
    assert_eq!(decode(PROGRAMS[0]), Ok(()));
    let error = decode(&format!("{} .func unused {{ bogus; }}", PROGRAMS[0])).unwrap_err();
    assert!(error.to_string().contains("'bogus' is not an instruction"), "{error}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_interpreter_and_machine_code_agree_with_the_formulas(
        values in [edge_value(), edge_value(), edge_value()],
        constant: bool,
        branch: bool,
    ) {
        let (program, expected) = exercise(values, constant, branch);
        for native in [Policy::Never, Policy::Always] {
            let (output, status) = outcome(&program, 1, native, Duration::MAX);
            prop_assert_eq!((status, output.lines().count()), (Ok(0), expected.len()));
            for (line, (name, mask, value)) in output.lines().zip(&expected) {
                prop_assert_eq!(u64::from_str_radix(line, 16).unwrap() & mask, *value, "{} ({:?})", name, native);
            }
        }
    }

    /// The address is near the start or the end of any region, or has stray high bits.
    #[test]
    fn machine_code_refuses_the_accesses_that_the_interpreter_does(
        region in 0..18u64,
        offset in (select(&[0u64, 256, 1024, 2048, 128 << 10][..]), -9..9i64),
        space in select(&["", ".global"][..]),
        ty in select(&["u8", "s8", "u16", "s16", "u32", "s32", "u64"][..]),
    ) {
        let address = (region << 40 | offset.0).wrapping_add_signed(offset.1);
        let program = format!(
            ".version 7.8\n.target sm_70\n.address_size 64\n.extern .func show (.reg .b64 %v); .const .b8 fixed;
            .visible .func test {{ .reg .b64 %a, %v; mov.b64 %a, {address}; ld{space}.{ty} %v, [%a];
            st{space}.{ty} [%a], -2; ld{space}.{ty} %v, [%a]; call show, (%v); }}"
        );
        let run = |native| outcome(&program, 1, native, Duration::MAX);
        prop_assert_eq!(run(Policy::Always), run(Policy::Never));
    }

    #[test]
    fn a_damaged_program_runs_or_is_refused_with_a_place(
        program in select(&PROGRAMS[..]),
        swaps in prop::collection::vec(any::<(Index, Index)>(), 1..4),
        lanes in select(&[1, 32][..]),
    ) {
        let mut words: Vec<&str> = program.split_inclusive([' ', '.', ',', '+', '[', ']', ';']).collect();
        let length = words.len();
        words.extend(["0 ", "-1,", "-1;", "0x7fffffffffffffff]", "4294967296]", "[] ", "<0>", "_,", "{", "}"]);
        for (to, from) in swaps {
            let to = to.index(length);
            words[to] = *from.get(&words);
        }
        if let (_, Err(error)) = outcome(&words[..length].concat(), lanes, Policy::Always, Duration::from_millis(20)) {
            prop_assert!(error.to_string().contains("image"), "{}", error);
        }
    }
}
