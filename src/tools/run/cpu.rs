//! The CPU device, as the commands use it.

use std::io::{self, Write};
use std::num::NonZero;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nvptx_filters_device::check::Inspector;
use nvptx_filters_device::coverage::Coverage;
use nvptx_filters_device::limits::{
    DEFAULT_STACK_BYTES, MOST_HEAP_BYTES, MOST_SHARED_BYTES, MOST_STACK_BYTES, USUAL_SHARED_BYTES,
};
use nvptx_filters_device::load::{Compilation, Compile, Source, Symbol};
use nvptx_filters_device::memory::Span;
use nvptx_filters_device::runtime::{Cause, Fault, Output};
use nvptx_filters_device::sync::lock;
use nvptx_filters_device::{self as device, Native, Settings};

use super::device::{Device, Launch, Limits, Loaded};
use crate::demangle::describe;
use crate::error::{Error, Result};
use crate::io::output::despite_closed_pipe;
use crate::object::Module;

/// newlib prints a character at a time, so text is gathered until there is this much, or until
/// the device asks for a flush, which it does every few milliseconds.
const MOST_PENDING: usize = 32 << 10;

struct StandardOutput {
    pending: Mutex<Vec<u8>>,
    outlives_reader: bool,
}

impl StandardOutput {
    fn write_out(&self, pending: &mut Vec<u8>) -> Result<()> {
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(&std::mem::take(pending)).and_then(|()| stdout.flush());
        let written = written.map_err(|error| Error::io("standard output", &error));
        if self.outlives_reader { despite_closed_pipe(written) } else { written }
    }
}

impl Output for StandardOutput {
    fn print(&self, text: &[u8]) -> Result<()> {
        let mut pending = lock(&self.pending);
        pending.extend(text);
        if pending.len() > MOST_PENDING { self.write_out(&mut pending) } else { Ok(()) }
    }

    fn flush(&self) -> Result<()> {
        self.write_out(&mut lock(&self.pending))
    }

    fn trace(&self, line: &str) -> Result<()> {
        self.flush()?;
        io::stderr()
            .write_all(format!("{line}\n").as_bytes())
            .map_err(|error| Error::io("standard error", &error))
    }
}

/// The choices that only this device has.
#[derive(Clone, Default)]
pub struct Options {
    /// How many blocks run at once; `None` is one for each core.
    pub threads: Option<NonZero<usize>>,
    /// What fresh memory holds, if not the usual byte.
    pub fill: Option<u8>,
    pub seed: u64,
    /// Print calls and returns on standard error.
    pub trace: bool,
    /// The checks to run.
    pub inspector: Option<Arc<Inspector>>,
    pub coverage: Option<Coverage>,
    /// Gives the registers and frames that a GPU would use.
    pub compile: Option<Arc<Compile>>,
}

pub struct Cpu {
    device: device::Device,
    compilation: Compilation,
    stack_size: u64,
    timeout: Option<Duration>,
}

struct OnCpu<'a>(&'a Cpu, Arc<device::Module>);

impl Cpu {
    pub fn new(options: &Options, limits: Limits) -> Result<Cpu> {
        let native = Native::named(std::env::var_os(Native::VARIABLE).unwrap_or_default().as_encoded_bytes());
        let usual = Settings::default();
        let settings = Settings {
            threads: options.threads.unwrap_or(usual.threads),
            native: native.map_err(Error::new)?,
            counts_time: options.threads == Some(NonZero::<usize>::MIN),
            fill: options.fill.unwrap_or(usual.fill),
            architecture: None,
            seed: options.seed,
            traces_calls: options.trace,
            coverage: options.coverage.clone(),
            heap_size: within("the heap size", limits.heap_size, MOST_HEAP_BYTES)?,
            inspector: options.inspector.clone(),
        };
        let stack_size = limits.stack_size.unwrap_or(DEFAULT_STACK_BYTES);
        let has_ample_stack = limits.stack_size.is_none();
        Ok(Cpu {
            compilation: Compilation {
                compile: options.compile.clone(),
                most_registers: None,
                has_ample_stack,
            },
            stack_size: within("the stack size", stack_size, MOST_STACK_BYTES)?,
            timeout: limits.timeout,
            device: device::Device::new(
                settings,
                Arc::default(),
                Arc::new(StandardOutput {
                    pending: Mutex::default(),
                    outlives_reader: limits.outlives_reader,
                }),
            )?,
        })
    }

    fn link(&self, modules: &[Module]) -> Result<Arc<device::Module>> {
        let source = |module: &Module| Source::new(module.origin.to_string(), module.label(), module.text);
        let module = self.device.load(&modules.iter().map(source).map(Arc::new).collect::<Vec<_>>())?;
        module.program().figures.set_compilation(self.compilation.clone());
        Ok(module)
    }

    fn span(&self, address: u64, length: usize) -> Result<Span> {
        let missing = || Error::new(format!("the device has no {length} bytes at address {address:#x}"));
        self.device.span(address, length as u64).ok_or_else(missing)
    }
}

impl Drop for Cpu {
    fn drop(&mut self) {
        // The buffers are ours, but the heap is the program's.
        self.device.report_leaks(std::iter::empty());
    }
}

fn within(what: &str, value: u64, most: u64) -> Result<u64> {
    let refusal = || Error::new(format!("{what} {value} is out of range: the CPU device takes 0 to {most}"));
    Some(value).filter(|&value| value <= most).ok_or_else(refusal)
}

impl Device for Cpu {
    fn load(&self, modules: &[Module]) -> Result<Box<dyn Loaded + '_>> {
        Ok(Box::new(OnCpu(self, self.link(modules)?)))
    }

    fn allocate(&self, size: usize) -> Result<u64> {
        let refusal = |error| Error::io(format_args!("could not allocate {size} bytes"), &error);
        Ok(self.device.allocate(size as u64).map_err(refusal)?.address)
    }

    fn name(&self, address: u64, size: usize, name: &str) {
        self.device.describe(address, size as u64, name);
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.span(address, bytes.len()).map(|span| span.write(bytes))
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        self.span(address, bytes.len()).map(|span| span.read(bytes))
    }

    /// A launch returns only at its end.
    fn wait(&self) -> Result<()> {
        Ok(())
    }
}

impl Loaded for OnCpu<'_> {
    fn variable(&self, name: &[u8]) -> Result<u64> {
        match self.1.program().find(name) {
            Some(Symbol::Variable(index)) => Ok(self.1.program().variables[index].address),
            _ => Err(Error::new(format!("could not find variable {}", describe(name)))),
        }
    }

    fn launch(&self, launch: &Launch) -> Result<()> {
        let OnCpu(cpu, module) = self;
        let missing = || Error::new(format!("could not find kernel {}", describe(launch.kernel)));
        let (index, kernel) = module.kernel(launch.kernel).ok_or_else(missing)?;
        let mut parameters = Vec::new();
        for (parameter, argument) in kernel.parameters.iter().zip(launch.arguments) {
            parameters.resize(parameter.offset, 0);
            parameters.extend(argument);
        }
        let launch = device::Launch {
            grid: launch.grid,
            block: launch.block,
            shared_bytes: launch.shared_bytes,
            shared_limit: if launch.opts_in_to_shared { MOST_SHARED_BYTES } else { USUAL_SHARED_BYTES },
            stack_size: cpu.stack_size,
            timeout: cpu.timeout,
            ..device::Launch::new(module.clone(), index, parameters)
        };
        module.check_registers(index, launch.block_threads()).map_err(Error::new)?;
        cpu.device.run(launch).map_err(explain)
    }
}

fn explain(fault: Fault) -> Error {
    match fault.cause {
        Cause::StackOverflow { .. } => Error::from(&fault).note("hint: see --stack-size"),
        _ => Error::from(&fault),
    }
}

/// Links the modules and decodes every function, without running any.
#[cfg(any(test, fuzzing))]
pub fn decode_all(modules: &[Module]) -> Result<()> {
    let limits = Limits {
        stack_size: None,
        has_bounded_stack: false,
        heap_size: 1 << 20,
        timeout: None,
        outlives_reader: false,
    };
    let module = Cpu::new(&Options::default(), limits)?.link(modules)?;
    (0..module.program().functions.len()).try_for_each(|function| module.decode(function))
}
