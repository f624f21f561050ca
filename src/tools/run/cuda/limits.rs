//! The sizes of the stack and the heap on a GPU.

use super::api::{
    CU_LIMIT_MALLOC_HEAP_SIZE, CU_LIMIT_STACK_SIZE, CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_OUT_OF_MEMORY,
    Failure,
};
use super::driver::{Context, Gpu};
use crate::error::{Error, Result};
use crate::run::device::Limits;

/// Left for the program's code and data.
const RESERVED_BYTES: u64 = 128 << 20;
const LARGEST_DEFAULT_STACK: u64 = 128 << 10;
/// What a new context has already set aside, so that less would save nothing.
const SMALLEST_DEFAULT_STACK: u64 = 1 << 10;

/// Sets both limits, and returns the size of the stack.
pub fn set(gpu: Gpu, context: &Context, limits: Limits) -> Result<u64> {
    let mut stack = match limits.stack_size {
        Some(size) => size,
        // The driver raises this at a launch, to what the kernel needs.
        None if limits.has_bounded_stack => SMALLEST_DEFAULT_STACK,
        None => default_stack(context.free_memory()?, limits.heap_size, gpu.resident_threads()?),
    };
    while let Err(failure) = context.set_limit(CU_LIMIT_STACK_SIZE, stack) {
        if limits.stack_size.is_some() || stack == SMALLEST_DEFAULT_STACK || !is_too_large(&failure) {
            return Err(refused("stack", stack, &failure));
        }
        stack = within_bounds(stack / 2);
    }
    let heap = limits.heap_size;
    context.set_limit(CU_LIMIT_MALLOC_HEAP_SIZE, heap).map_err(|failure| refused("heap", heap, &failure))?;
    Ok(stack)
}

/// The driver sets a stack aside for every thread that the GPU could hold, however few are launched.
fn default_stack(free_memory: u64, heap: u64, resident_threads: u64) -> u64 {
    within_bounds(free_memory.saturating_sub(heap).saturating_sub(RESERVED_BYTES) / resident_threads.max(1))
}

fn within_bounds(stack: u64) -> u64 {
    stack.clamp(SMALLEST_DEFAULT_STACK, LARGEST_DEFAULT_STACK) / 8 * 8
}

fn is_too_large(failure: &Failure) -> bool {
    matches!(failure.code(), Some(CUDA_ERROR_OUT_OF_MEMORY | CUDA_ERROR_INVALID_VALUE))
}

fn refused(what: &str, size: u64, failure: &Failure) -> Error {
    let error = Error::new(format!("could not set {what} limit to {size} bytes: {failure}"));
    if is_too_large(failure) { error.note(format!("hint: try a smaller --{what}-size")) } else { error }
}
