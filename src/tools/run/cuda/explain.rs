//! The driver's failures, with what the user can do about each.

use super::api::{CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_UNSUPPORTED_PTX_VERSION, Failure};
use super::driver::Gpu;
use crate::demangle::describe;
use crate::error::Error;
use crate::object::Module;
use crate::ptx::target::{Requirements, Target};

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
    let notes = too_new(failure, gpu, modules);
    short_of_memory(error.note(log.trim()).note(notes.join("\n")), failure)
}

/// Why this GPU or its driver cannot take the image, if that is so. The driver's own log speaks of
/// one module only, in terms of its assembler's flags.
fn too_new(failure: &Failure, gpu: Gpu, modules: &[Module]) -> Vec<String> {
    let (modules, preambles): (Vec<_>, Vec<_>) =
        modules.iter().filter_map(|module| Some((module, module.preamble().ok()?))).unzip();
    let Some(needs) = Requirements::of(&preambles) else { return Vec::new() };
    let mut notes = Vec::new();
    if let Ok(number) = gpu.architecture() {
        let targets = modules.iter().zip(&preambles).filter_map(|(m, p)| Some((m, Target::parse(p.target)?)));
        let unfit = targets.filter(|(_, target)| !target.runs_on(number));
        if let Some((module, target)) = unfit.rev().max_by_key(|(_, target)| *target) {
            let (own, model) = (Target::of_gpu(number), gpu.name().unwrap_or("the GPU".into()));
            notes.push(format!("the image needs {}, but {model} is {own}", target.gpus()));
            notes.push(format!("{} has .target {target}", name(module)));
            notes.push(format!("hint: compile for this GPU (with GCC: -march-map={own})"));
        }
    }
    if failure.code() == Some(CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
        let release = gpu.driver_release().map_or(String::new(), |release| format!(" (CUDA {release})"));
        notes.push(format!(
            "the image needs PTX ISA {}, which is too new for the driver{release}",
            needs.version
        ));
        notes.push(format!("{} has .version {}", name(&modules[needs.version_module]), needs.version));
        notes.push("hint: update the driver, or compile for an older version (with GCC: -mptx=)".into());
    }
    notes
}

pub fn missing(what: &str, name: &[u8], failure: Failure) -> Error {
    Error::new(format!("could not find {what} {}: {failure}", describe(name)))
}

pub fn shared_memory(bytes: u32, failure: Failure) -> Error {
    Error::new(format!("could not give the kernel {bytes} bytes of dynamic shared memory: {failure}"))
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
