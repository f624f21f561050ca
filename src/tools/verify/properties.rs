//! What must hold for anything that NVIDIA's tools print or write. Each function panics when its
//! property fails; the fuzzers of `t/fuzz` call them, and so do the seeded tests below.

use bstr::ByteSlice;

use super::log::messages;
use super::resources::{self, Kernel};
use crate::object::cubin::constant_banks;
use crate::ptx::target::Target;

/// No error is lost, and the figures make a table of one printable line for each function.
/// Returns whether there were any figures.
pub fn ptxas_log(log: &[u8]) -> bool {
    let log = &String::from_utf8_lossy(log);
    let architecture = Target::of_gpu(30);
    for message in messages(log) {
        assert!(log.contains(message.text) && message.show("file", |line| line).starts_with("file:"));
        assert!(message.holds_for(architecture) || !message.is_error());
    }
    let planted = format!("{log}\nptxas /dev/stdin, line 7; error   : planted");
    let last = messages(&planted).last().map(|message| message.show("file", |line| line));
    assert_eq!(last.as_deref(), Some("file:7: error: planted"));

    let kernel =
        |(name, usage): (&str, _)| Kernel { name: name.into(), module: "m".into(), architecture, usage };
    let kernels: Vec<_> = resources::read(log, &[]).into_iter().map(kernel).collect();
    assert_eq!(resources::table(&kernels).matches(char::is_control).count(), kernels.len() + 1);
    assert_eq!(resources::json(&kernels)["kernels"].as_array().map(Vec::len), Some(kernels.len()));
    !kernels.is_empty()
}

/// A file is refused, or has banks whose names are in it and whose sizes add up without overflow.
pub fn cubin(bytes: &[u8]) -> bool {
    let Some(banks) = constant_banks(bytes) else { return false };
    assert!(banks.iter().all(|(kernel, _)| bytes.contains_str(kernel)));
    let log = "info : Function properties for k\ninfo : Used 1 registers, 1 bytes cmem[0]";
    let own = banks.iter().filter(|(kernel, _)| *kernel == b"k").map(|(_, size)| u128::from(*size));
    assert_eq!(u128::from(resources::read(log, bytes)["k"].constant), own.sum::<u128>().min(u64::MAX.into()));
    true
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    const LOG_PIECES: &[&str] = &[
        "\nptxas info    : ",
        "\nptxas x, line 4; warning : ",
        "\nERROR 9: ",
        "\n  ",
        "Function properties for ",
        "_Z1kv",
        "Used ",
        "18446744073709551615 ",
        "bytes cmem[0]",
        "registers",
        ", ",
        " sm_70 ",
        "\x1b",
        "\r",
    ];

    /// An ELF file with the section of names, and a bank of 360 bytes for the kernel `k`.
    fn small_cubin() -> Vec<u8> {
        let mut file = vec![0; 4 * 64];
        let mut put = |at: usize, bytes: &[u8]| file[at..at + bytes.len()].copy_from_slice(bytes);
        put(0, b"\x7fELF\x02\x01\x01");
        put(0x28, &[64]);
        put(0x3a, &[64, 0, 2, 0, 1]);
        put(64, &[1, 0, 0, 0, 1]);
        put(64 + 0x20, &360_u16.to_le_bytes());
        put(128 + 4, &[3]);
        put(128 + 0x18, &[192, 0, 0, 0, 0, 0, 0, 0, 64]);
        put(193, b".nv.constant0.k");
        file
    }

    #[test]
    fn reads_the_banks_of_a_small_cubin() {
        assert_eq!(super::constant_banks(&small_cubin()), Some(vec![(&b"k"[..], 360)]));
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_log_is_read(pieces in prop::collection::vec(prop::sample::select(LOG_PIECES), 0..24)) {
            super::ptxas_log(pieces.concat().as_bytes());
        }

        #[test]
        fn any_damage_to_a_cubin_is_survived(damage in prop::collection::vec(any::<(u8, u8)>(), 0..6)) {
            let mut file = small_cubin();
            damage.into_iter().for_each(|(at, byte)| file[usize::from(at)] = byte);
            super::cubin(&file);
        }
    }
}
