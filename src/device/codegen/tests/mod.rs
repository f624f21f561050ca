//! Generated code and the interpreter must agree on everything that PTX defines.

mod instructions;
mod programs;

use std::num::NonZero;
use std::sync::Arc;

use crate::load::Source;
use crate::ptx::error::Result;
use crate::runtime::{Fault, Output};
use crate::{Device, Launch, Native, Settings};

const PREAMBLE: &str = ".version 7.8\n.target sm_70\n.address_size 64\n";

struct Silence;

impl Output for Silence {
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

/// Runs the kernel `test`, whose one parameter points to `words`, and returns them as it leaves them.
fn run(text: &str, blocks: u32, block: [u32; 3], words: &[u64], native: Native) -> Result<Vec<u64>, Fault> {
    let settings = Settings { threads: NonZero::<usize>::MIN, native, ..Settings::default() };
    let device = Device::new(settings, Arc::default(), Arc::new(Silence)).unwrap();
    let source = Source::new("test".into(), "test".into(), format!("{PREAMBLE}{text}").as_bytes());
    let module = device.load(&[Arc::new(source)]).unwrap();
    let (kernel, _) = module.kernel(b"test").unwrap();
    module.decode(kernel).unwrap();
    let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let buffer = device.allocate(bytes.len() as u64).unwrap().whole();
    buffer.write(&bytes);
    let usual = Launch::new(module.clone(), kernel, buffer.address().to_le_bytes().into());
    let outcome = device.run(Launch { grid: [blocks, 1, 1], block, ..usual });
    if native != Native::Hot {
        assert_eq!(module.accelerator.has_generated_code(), native == Native::Always);
    }
    buffer.read(&mut bytes);
    outcome.map(|()| bytes.chunks(8).map(|word| u64::from_le_bytes(word.try_into().unwrap())).collect())
}
