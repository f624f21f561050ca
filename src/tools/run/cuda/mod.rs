//! The CUDA device: the driver compiles and links the image, and the GPU runs it.

mod api;
mod driver;
mod explain;
mod limits;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use super::device::{DYNAMIC_SHARED_BYTES, Device, KERNEL, Launch};
use crate::error::{Error, Result};
use crate::object::Module;
use crate::ptx::SyntaxError;
use crate::ptx::lexer::Lexer;
use crate::ptx::statement::{Kind, statements};
use driver::{Context, Linker, Loaded};
pub use driver::{Gpu, NoGpu, exit_abandoning_kernel};

/// What GCC's `crt0.o` also starts with, so that a kernel that sets no status has not passed.
const UNSET_STATUS: i32 = 255;

/// The options of the driver's compiler.
#[derive(Clone, Copy)]
pub struct Jit {
    pub optimization_level: u32,
    pub line_info: bool,
    pub debug_info: bool,
}

pub struct Cuda<'a> {
    pub gpu: Gpu,
    pub jit: Jit,
    /// Called on another thread when the time is up. The driver can cancel neither its compiler
    /// nor a kernel, so this has to end the process.
    pub on_timeout: &'a (dyn Fn(Error) + Sync),
}

impl Device for Cuda<'_> {
    fn run(&self, launch: &Launch) -> Result<i32> {
        let Some(timeout) = launch.timeout else { return self.run_and_flush(launch) };
        let (running, finished) = mpsc::channel::<()>();
        let on_timeout = self.on_timeout;
        thread::scope(|scope| {
            let watch = move || {
                if finished.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout) {
                    on_timeout(Error::new(format!("timed out after {} seconds", timeout.as_secs_f64())));
                }
            };
            let watcher = thread::Builder::new().spawn_scoped(scope, watch);
            watcher.map_err(|error| Error::io("cannot start the timer", &error))?;
            let _running = running;
            self.run_and_flush(launch)
        })
    }
}

impl Cuda<'_> {
    fn run_and_flush(&self, launch: &Launch) -> Result<i32> {
        let status =
            Context::new(self.gpu).map_err(Error::from).and_then(|context| self.run_in(&context, launch));
        let flushed =
            driver::flush_kernel_output().map_err(|error| Error::io("cannot write <stdout>", &error));
        status.and_then(|status| flushed.map(|()| status))
    }

    fn run_in(&self, context: &Context, launch: &Launch) -> Result<i32> {
        let [status_address, argc, argv] = upload_arguments(context, launch.arguments)?;
        let stack_size = limits::set(self.gpu, context, launch)?;
        let kernel =
            self.compile(context, launch.modules)?.kernel(KERNEL).map_err(explain::missing_kernel)?;
        launch.modules.iter().try_for_each(check_parameters)?;
        kernel
            .start(launch.lanes, DYNAMIC_SHARED_BYTES, [status_address, argc, argv])
            .map_err(explain::launch)?;
        let mut status = [0; 4];
        context.read(status_address, &mut status).map_err(|failure| explain::fault(&failure, stack_size))?;
        Ok(i32::from_le_bytes(status))
    }

    fn compile<'a>(&self, context: &'a Context, modules: &[Module]) -> Result<Loaded<'a>> {
        let mut linker = Linker::new(
            context,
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

/// Puts the status, `argv` and its strings in one block, and returns the kernel's parameters.
fn upload_arguments(context: &Context, arguments: &[Vec<u8>]) -> Result<[u64; 3]> {
    const WORD: usize = size_of::<u64>();
    let strings_offset = WORD * (1 + arguments.len() + 1);
    let block = context.allocate(strings_offset + arguments.iter().map(|a| a.len() + 1).sum::<usize>())?;
    let (mut bytes, mut strings) = (i64::from(UNSET_STATUS).to_le_bytes().to_vec(), Vec::new());
    for argument in arguments {
        bytes.extend((block + (strings_offset + strings.len()) as u64).to_le_bytes());
        strings.extend(argument.iter().chain(&[0]));
    }
    bytes.resize(strings_offset, 0);
    bytes.append(&mut strings);
    context.write(block, &bytes)?;
    Ok([block, arguments.len() as u64, block + WORD as u64])
}

/// The driver would read a fourth parameter, or an array, from beyond the values that it is given.
fn check_parameters(module: &Module) -> Result<()> {
    if memchr::memmem::find(module.text, KERNEL.as_bytes()).is_none() {
        return Ok(());
    }
    for statement in statements(module.text).flatten().filter(|statement| statement.kind == Kind::Entry) {
        let (Some(name), Some(body)) = (statement.name, statement.body) else { continue };
        let head = || Lexer::within(module.text, name.end()..body.start);
        let too_many = head().filter(|token| token.text.starts_with(b".param")).count() > 3;
        if name.text == KERNEL.as_bytes() && (too_many || head().any(|token| token.is(b'['))) {
            let message = format!("the parameters of {KERNEL} are not (int *status, int argc, char **argv)");
            return Err(module.error(&SyntaxError::new(name.offset, message)));
        }
    }
    Ok(())
}
