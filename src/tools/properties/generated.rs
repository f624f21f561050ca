//! The properties, on seeded random modules and on damaged copies of real ones.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::*;

const DEMO: &str = concat!(include_str!("../../../t/demo/start.s"), include_str!("../../../t/demo/hello.s"));
const FATBINS: [&[u8]; 4] = [
    include_bytes!("../../../t/extract/plain.fatbin"),
    include_bytes!("../../../t/extract/lz4.fatbin"),
    include_bytes!("../../../t/extract/zstd.fatbin"),
    include_bytes!("../../../t/extract/grouped.fatbin"),
];

fn seeded() -> Config {
    Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Tokens with any spacing and comments between them.
fn spaced(tokens: String) -> impl Strategy<Value = String> {
    let gaps = [" ", " ", " ", "\t", "  ", "\n", "\r\n\t", " /* é\n */ ", " // c\n"];
    let words: Vec<_> = tokens.split(' ').map(String::from).collect();
    prop::collection::vec(select(gaps.to_vec()), words.len())
        .prop_map(move |gaps| words.iter().zip(gaps).map(|(word, gap)| format!("{word}{gap}")).collect())
}

fn statement(number: usize) -> impl Strategy<Value = String> {
    let linkage = select(vec!["", ".visible ", ".weak "]);
    (0..6, linkage, 0..8, 0..8).prop_flat_map(move |(form, linkage, a, b)| {
        spaced(match form {
            0 => format!(".extern .func ( .param.u32 r ) e{number} ( .param.u64 a , .param.u64 b ) ;"),
            1 => format!(
                "{linkage}.func n{number} {{ L : @!%p bra L ; {{ mov.b64 %r , {{ %a , n{a} }} ; }} ret ; }}"
            ),
            2 => format!("{linkage}.shared .u8 n{number} [ 4 ] ;"),
            3 => ".pragma \"a\\\"é\\\\\" ;".into(),
            _ => format!("{linkage}.global .u64 n{number} [ 2 ] = {{ generic ( n{a} ) + 8 , n{b} }} ;"),
        })
    })
}

fn module() -> impl Strategy<Value = String> {
    let statements: Vec<_> = (0..8).map(statement).collect();
    statements.prop_map(|statements| format!(".version 6.3\n.target sm_52\n{}", statements.concat()))
}

/// With pieces overwritten, cut out or moved.
fn damaged(whole: &'static [u8]) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec((any::<Index>(), any::<Index>(), 0..40_usize, any::<u8>(), 0..4), 1..4).prop_map(
        move |changes| {
            let mut text = whole.to_vec();
            for (at, other, length, byte, change) in changes {
                let (at, other) = (at.index(text.len()), other.index(text.len()));
                let range = at..(at + length).min(text.len() - 1).max(at);
                match change {
                    0 => text[at] = byte,
                    1 => text.truncate(at + 1),
                    2 => drop(text.drain(range)),
                    _ => drop(text.splice(other..other, text[range].to_vec())),
                }
            }
            text
        },
    )
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn assembling_is_idempotent_and_keeps_every_token(modules in prop::collection::vec(module(), 1..3)) {
        prop_assert!(assembling(modules.concat().as_bytes()));
    }

    #[test]
    fn a_stream_links_to_its_modules(modules in prop::collection::vec(module(), 1..4)) {
        let options = Options { warn_unresolved: true, tolerates_flaws: true, ..Options::default() };
        let modules: Vec<_> = modules.iter().map(|module| module.replace(".visible", ".weak") + ".extern .func last;\n").collect();
        let image = linked(modules.concat().as_bytes(), &options);
        prop_assert_eq!(image, Some((modules.join("\0") + "\0").into_bytes()));
    }

    #[test]
    fn damage_is_refused_or_read_soundly(text in damaged(DEMO.as_bytes())) {
        assembling(&text);
        linking(&text);
        loading(&assembled(&text).unwrap_or(text));
    }

    #[test]
    fn a_damaged_fatbin_is_refused_or_read_soundly(bytes in select(FATBINS.to_vec()).prop_flat_map(damaged)) {
        extracting(&bytes);
    }
}

#[test]
fn the_undamaged_program_passes_every_stage() {
    assert!(assembling(DEMO.as_bytes()) && linking(DEMO.as_bytes()));
    assert!(loading(&assembled(DEMO.as_bytes()).unwrap()));
}

#[test]
fn an_undamaged_fatbin_gives_both_modules() {
    assert_eq!(FATBINS.map(extracting), [2; 4]);
}
