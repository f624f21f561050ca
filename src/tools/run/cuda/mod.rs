//! The CUDA device: the driver compiles and links the image, and the GPU runs it.

mod api;
mod driver;
mod explain;
mod limits;

use std::cell::Cell;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use super::device::{Device, Launch, Limits, Loaded};
use crate::error::{Error, Result};
use crate::io::output::despite_closed_pipe;
use crate::object::Module;
use driver::{Context, Linked, Linker};
pub use driver::{Gpu, NoGpu, exit_abandoning_kernel};

/// The options of the driver's compiler.
#[derive(Clone, Copy)]
pub struct Jit {
    pub optimization_level: u32,
    pub line_info: bool,
    pub debug_info: bool,
}

pub struct Cuda {
    gpu: Gpu,
    context: Context,
    jit: Jit,
    limits: Limits,
    /// What `load` has settled on.
    stack_size: Cell<u64>,
}

impl Cuda {
    /// Makes a context for `work`. When the time is up, `on_timeout` is called on another thread.
    /// The driver can cancel neither its compiler nor a kernel, so that has to end the process.
    pub fn with<T>(
        gpu: Gpu,
        jit: Jit,
        limits: Limits,
        on_timeout: &(dyn Fn(Error) + Sync),
        work: impl FnOnce(&dyn Device) -> Result<T>,
    ) -> Result<T> {
        let work_and_flush = || {
            let cuda =
                Context::new(gpu).map(|context| Cuda { gpu, context, jit, limits, stack_size: 0.into() });
            let outcome = cuda.map_err(Error::from).and_then(|cuda| work(&cuda));
            let flushed =
                driver::flush_kernel_output().map_err(|error| Error::io("cannot write <stdout>", &error));
            let flushed = if limits.outlives_reader { despite_closed_pipe(flushed) } else { flushed };
            outcome.and_then(|value| flushed.map(|()| value))
        };
        let Some(timeout) = limits.timeout else { return work_and_flush() };
        let (running, finished) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let watch = move || {
                if finished.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
                    on_timeout(Error::new(format!("timed out after {} seconds", timeout.as_secs_f64())));
                }
            };
            let watcher = thread::Builder::new().spawn_scoped(scope, watch);
            watcher.map_err(|error| Error::io("cannot start the timer", &error))?;
            let _running = running;
            work_and_flush()
        })
    }

    fn compile(&self, modules: &[Module]) -> Result<Linked<'_>> {
        let mut linker = Linker::new(
            &self.context,
            &[
                (api::CU_JIT_OPTIMIZATION_LEVEL, self.jit.optimization_level),
                (api::CU_JIT_GENERATE_LINE_INFO, self.jit.line_info.into()),
                (api::CU_JIT_GENERATE_DEBUG_INFO, self.jit.debug_info.into()),
            ],
        )?;
        let explain = |what: String, failure, linker: &Linker| {
            explain::jit(&what, &failure, &linker.error_log(), self.gpu, modules)
        };
        for module in modules {
            (linker.add(module.text, &module.label()))
                .map_err(|failure| explain(format!("compile {}", explain::name(module)), failure, &linker))?;
        }
        linker.link_and_load().map_err(|failure| explain("link the image".into(), failure, &linker))
    }
}

impl Device for Cuda {
    /// The default stack depends on the memory that is free, so the caller allocates first.
    fn load(&self, modules: &[Module]) -> Result<Box<dyn Loaded + '_>> {
        self.stack_size.set(limits::set(self.gpu, &self.context, self.limits)?);
        Ok(Box::new(self.compile(modules)?))
    }

    fn allocate(&self, size: usize) -> Result<u64> {
        Ok(self.context.allocate(size.max(1))?)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        Ok(self.context.write(address, bytes)?)
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        self.context.read(address, bytes).map_err(|failure| explain::fault(&failure, self.stack_size.get()))
    }

    fn wait(&self) -> Result<()> {
        self.context.wait().map_err(|failure| explain::fault(&failure, self.stack_size.get()))
    }
}

impl Loaded for Linked<'_> {
    fn variable(&self, name: &[u8]) -> Result<u64> {
        self.global(name).map_err(|failure| explain::missing("variable", name, failure))
    }

    fn launch(&self, launch: &Launch) -> Result<()> {
        let missing = |failure| explain::missing("kernel", launch.kernel, failure);
        let kernel = self.kernel(launch.kernel).map_err(missing)?;
        if launch.opts_in_to_shared {
            let refused = |failure| explain::shared_memory(launch.shared_bytes, failure);
            kernel.allow_dynamic_shared(launch.shared_bytes).map_err(refused)?;
        }
        kernel.start(launch).map_err(explain::launch)
    }
}
