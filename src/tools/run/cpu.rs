//! The CPU device, as the commands use it.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use nvptx_filters_device::limits::{DEFAULT_STACK_BYTES, MOST_HEAP_BYTES, MOST_STACK_BYTES};
use nvptx_filters_device::load::Source;
use nvptx_filters_device::runtime::{Cause, Fault, Output};
use nvptx_filters_device::sync::lock;
use nvptx_filters_device::{self as device, Native, Settings};

use super::device::{DYNAMIC_SHARED_BYTES, Device, KERNEL, Launch};
use crate::error::{Error, Result};
use crate::object::Module;
use crate::ptx::syntax::Signature;

/// newlib prints a character at a time, so text is gathered until there is this much, or until
/// the device asks for a flush, which it does every few milliseconds.
const MOST_PENDING: usize = 32 << 10;

#[derive(Default)]
struct StandardOutput(Mutex<Vec<u8>>);

fn write_out(pending: &mut Vec<u8>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout
        .write_all(&std::mem::take(pending))
        .and_then(|()| stdout.flush())
        .map_err(|error| Error::io("standard output", &error))
}

impl Output for StandardOutput {
    fn print(&self, text: &[u8]) -> Result<()> {
        let mut pending = lock(&self.0);
        pending.extend(text);
        if pending.len() > MOST_PENDING { write_out(&mut pending) } else { Ok(()) }
    }

    fn flush(&self) -> Result<()> {
        write_out(&mut lock(&self.0))
    }

    fn trace(&self, line: &str) -> Result<()> {
        self.flush()?;
        io::stderr()
            .write_all(format!("{line}\n").as_bytes())
            .map_err(|error| Error::io("standard error", &error))
    }
}

pub struct Cpu;

fn within(what: &str, value: u64, most: u64) -> Result<u64> {
    let refusal = || Error::new(format!("{what} {value} is out of range: the CPU device takes 0 to {most}"));
    Some(value).filter(|&value| value <= most).ok_or_else(refusal)
}

fn sources(modules: &[Module]) -> Vec<Arc<Source>> {
    modules
        .iter()
        .map(|module| Arc::new(Source::new(module.origin.to_string(), module.label(), module.text)))
        .collect()
}

fn explain(fault: Fault) -> Error {
    match fault.cause {
        Cause::StackOverflow { .. } => Error::from(&fault).note("hint: see --stack-size"),
        _ => Error::from(&fault),
    }
}

impl Device for Cpu {
    fn run(&self, launch: &Launch) -> Result<i32> {
        let native = Native::named(std::env::var_os(Native::VARIABLE).unwrap_or_default().as_encoded_bytes());
        let stack_size =
            within("the stack size", launch.stack_size.unwrap_or(DEFAULT_STACK_BYTES), MOST_STACK_BYTES)?;
        let settings = Settings {
            threads: std::num::NonZero::<usize>::MIN,
            native: native.map_err(Error::new)?,
            counts_time: true,
            traces_calls: launch.trace,
            heap_size: within("the heap size", launch.heap_size, MOST_HEAP_BYTES)?,
        };
        let device = device::Device::new(settings, Arc::default(), Arc::new(StandardOutput::default()))?;
        let module = device.load(&sources(launch.modules))?;
        let (kernel, _) = module.kernel(KERNEL.as_bytes()).ok_or_else(|| {
            Error::new(format!("could not find kernel {KERNEL}"))
                .note("hint: link with crt0.o, as GCC does when it is given -mmainkernel")
        })?;
        let (actual, launched) =
            (&module.program().functions[kernel].signature, Signature::of_integers(&[], &[8, 4, 8]));
        if !actual.can_be_called_as(&launched) {
            return Err(Error::new(format!(
                "the kernel {KERNEL} is {actual}, but it is launched as {launched}"
            )));
        }
        let strings_offset = 8 * (launch.arguments.len() + 2);
        let size = (strings_offset
            + launch.arguments.iter().map(|argument| argument.len() + 1).sum::<usize>())
            as u64;
        let block = device
            .allocate(size)
            .map_err(|error| Error::io("could not allocate the program's arguments", &error))?;
        let (mut bytes, mut strings) = (255u64.to_le_bytes().to_vec(), Vec::new());
        for argument in launch.arguments {
            bytes.extend((block.address + (strings_offset + strings.len()) as u64).to_le_bytes());
            strings.extend(argument.iter().chain(&[0]));
        }
        bytes.resize(strings_offset, 0);
        bytes.append(&mut strings);
        let span = block.whole();
        span.write(&bytes);
        let parameters =
            [block.address, launch.arguments.len() as u64, block.address + 8].map(u64::to_le_bytes).concat();
        let usual = device::Launch::new(module, kernel, parameters);
        let (block, shared_bytes, timeout) = ([launch.lanes, 1, 1], DYNAMIC_SHARED_BYTES, launch.timeout);
        device.run(device::Launch { block, shared_bytes, stack_size, timeout, ..usual }).map_err(explain)?;
        let mut status = [0; 4];
        span.read(&mut status);
        Ok(i32::from_le_bytes(status))
    }
}

/// Links the modules and decodes every function, without running any.
#[cfg(any(test, fuzzing))]
pub fn decode_all(modules: &[Module]) -> Result<()> {
    let device =
        device::Device::new(Settings::default(), Arc::default(), Arc::new(StandardOutput::default()))?;
    let module = device.load(&sources(modules))?;
    (0..module.program().functions.len()).try_for_each(|function| module.decode(function))
}
