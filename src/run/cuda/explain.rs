//! The driver's failures, with what the user can do about each.

use super::api::{CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, Failure};
use super::driver::Gpu;
use crate::demangle::describe;
use crate::error::Error;
use crate::object::Module;
use crate::run::device::KERNEL;

/// A module's place, with a symbol that it defines even when it is alone in its file.
pub fn name(module: &Module) -> String {
    match module.symbols().find(|symbol| symbol.class.defined) {
        Some(symbol) if module.origin.ordinal.is_none() => {
            format!("{} (defines {})", module.origin, describe(symbol.name))
        }
        _ => module.label(),
    }
}

/// `what` is the step that failed, such as `link the image`.
pub fn jit(what: &str, failure: &Failure, log: &str, gpu: Gpu, modules: &[Module]) -> Error {
    let error = Error::new(format!("the driver cannot {what}: {} failed: {failure}", failure.function()));
    let _ = (gpu.name(), gpu.driver_release(), modules, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    short_of_memory(error.note(log), failure)
}

pub fn missing_kernel(failure: Failure) -> Error {
    Error::new(format!("could not find kernel {KERNEL}: {failure}"))
        .note("hint: crt0.o defines it; link with that, or with nvptx-none-gcc -mmainkernel")
}

pub fn launch(failure: Failure) -> Error {
    short_of_memory(Error::new(format!("error launching kernel: {failure}")), &failure)
}

pub fn fault(failure: &Failure, stack_size: u64) -> Error {
    Error::new(format!("error getting kernel result: {failure}"))
        .note(format!("the stack was {stack_size} bytes; --device=cpu shows where a program faults"))
}

fn short_of_memory(error: Error, failure: &Failure) -> Error {
    match failure.code() {
        Some(CUDA_ERROR_OUT_OF_MEMORY) => error.note("hint: try a smaller --heap-size or --stack-size"),
        _ => error,
    }
}
