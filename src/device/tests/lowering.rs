//! From text to the typed form. What each instruction gives is in the tables of `t/cpu/edges/`.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nvptx_filters_device::load::Source;
use nvptx_filters_device::runtime::Output;
use nvptx_filters_device::{Device, Launch, Module, Native, Settings};
use nvptx_filters_ptx::error::{Error, Result};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

struct Discard;

impl Output for Discard {
    fn print(&self, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn flush(&self) -> Result<()> {
        Ok(())
    }

    fn trace(&self, _: &str) -> Result<()> {
        Ok(())
    }
}

fn load(texts: &[&str]) -> Result<(Device, Arc<Module>)> {
    let settings = Settings { threads: NonZero::<usize>::MIN, native: Native::Always, ..Settings::default() };
    let device = Device::new(settings, Arc::default(), Arc::new(Discard))?;
    let source = |text: &&str| Arc::new(Source::new("image".into(), "image".into(), text.as_bytes()));
    let module = device.load(&texts.iter().map(source).collect::<Vec<_>>())?;
    Ok((device, module))
}

fn test_file(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../t").join(name)).unwrap()
}

/// Runs one of `t/cpu/programs/`.
fn run(support: &str, program: &str, lanes: u32, timeout: Duration) -> Result<()> {
    let (device, module) = load(&[support, program])?;
    let (kernel, _) = module.kernel(b"__main").unwrap();
    let status = device.allocate(4).unwrap().address;
    let usual = Launch::new(module, kernel, [status, 0, 0].map(u64::to_le_bytes).concat());
    device
        .run(Launch { block: [lanes, 1, 1], shared_bytes: 1024, timeout: Some(timeout), ..usual })
        .map_err(|fault| Error::from(&fault))
}

#[test]
fn the_dump_shows_typed_instructions_in_blocks() {
    let text = ".version 7.8 \n.target sm_70 \n.address_size 64
        .entry count (.param .u64 out) {
          .reg .b64 %out; .reg .u32 %n; .reg .pred %more;
          ld.param.u64 %out, [out];
          mov.u32 %n, %tid.x;
          bra test;
          trap;
        done:
          st.global.u32 [%out+4], %n;
          ret;
        test:
          add.u32 %n, %n, 3;
          setp.lt.u32 %more, %n, 10;
          @%more bra test;
          bra done;
        }";
    let (_, module) = load(&[text]).unwrap();
    let dump = module.dump(module.kernel(b"count").unwrap().0).unwrap();
    // The `trap` that nothing reaches is gone, and the exit comes after the loop.
    let expected = "\
0:
  r4:b64 = Reserve/8 0x10, r4:b64
  r3:b64 = Move.b64 r4:b64
  r7:b64 = Move.b64 r5:u64
  r10:b64 = Read Thread(0)
  r8:u32 = Move.b64 r10:b64
  Jump 6
6:
  r8:u32 = Add.u32 r8:u32, 0x3
  r9:pred = Compare(0001).u32 r8:u32, 0xa
  @r9 Jump 6
9:
  Jump 10
10:
  Store.Global.u32 +4 r8:u32, r7:b64
  Return
";
    assert_eq!(dump, expected, "\n{dump}");
}

#[test]
fn decoding_finds_what_the_device_lacks_in_a_function_that_is_never_called() {
    let text = ".version 7.8 \n.target sm_70 \n.address_size 64
        .func unused { .reg .b64 %t; .reg .b32 %r; txq.width.b32 %r, [%t], 1; }";
    let (_, module) = load(&[text]).unwrap();
    let error = (0..module.program().functions.len()).try_for_each(|function| module.decode(function));
    assert!(
        error.unwrap_err().to_string().starts_with("image:4: 'txq.width.b32' needs a handle in brackets")
    );
}

#[test]
fn a_damaged_program_runs_or_is_refused_with_a_place() {
    const NAMES: [&str; 7] =
        ["calls", "control", "initializers", "operands", "spaces", "warp-exchange", "sm_90"];
    const SPLINTERS: [&str; 10] =
        ["0 ", "-1,", "-1;", "0x7fffffffffffffff]", "4294967296]", "[] ", "<0>", "_,", "{", "}"];
    let support = test_file("cpu/support.ptx");
    let programs = NAMES.map(|name| test_file(&format!("cpu/programs/{name}.ptx")));
    for program in &programs {
        let lanes = if program.contains("// lanes: 32") { 32 } else { 1 };
        assert_eq!(run(&support, program, lanes, Duration::from_secs(600)), Ok(()));
    }
    let config = ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() };
    let swaps = prop::collection::vec(any::<(Index, Index)>(), 1..4);
    proptest!(config, |(program in any::<Index>(), swaps in swaps, lanes in select(&[1, 32][..]))| {
        let mut words: Vec<&str> = program.get(&programs).split_inclusive([' ', '.', ',', '+', '[', ']', ';']).collect();
        let length = words.len();
        words.extend(SPLINTERS);
        for (to, from) in swaps {
            words[to.index(length)] = *from.get(&words);
        }
        if let Err(error) = run(&support, &words[..length].concat(), lanes, Duration::from_millis(20)) {
            let error = error.to_string();
            prop_assert!(error.contains("image") || error.starts_with("timed out"), "{}", error);
        }
    });
}
