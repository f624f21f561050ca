//! A kernel's fault as the user reads it, and as the client gets it.

use crate::device::memory::Problem;
use crate::device::runtime::{Cause, Fault};
use crate::hardware::STACK_BYTES;
use crate::ptx::error;
use crate::status::Error;

/// What a GPU would give.
pub fn error_of(cause: &Cause) -> Error {
    match cause {
        Cause::Access(access) => match access.problem {
            Problem::Misaligned(_) => Error::MISALIGNED_ADDRESS,
            Problem::WrongSpace(_) => Error::INVALID_ADDRESS_SPACE,
            _ => Error::ILLEGAL_ADDRESS,
        },
        Cause::StackOverflow { .. } => Error::ILLEGAL_ADDRESS,
        Cause::TooManyRegisters { .. } => Error::HARDWARE_STACK_ERROR,
        Cause::Assertion(_) => Error::ASSERT,
        Cause::IllegalInstruction(_) => Error::ILLEGAL_INSTRUCTION,
        Cause::BadCall(_) => Error::INVALID_PC,
        Cause::Timeout(_) => Error::LAUNCH_TIMEOUT,
        Cause::BadLaunch(_) => Error::INVALID_VALUE,
        Cause::BadCode(_) => Error::INVALID_PTX,
        Cause::Host(_) => Error::OPERATING_SYSTEM,
        _ => Error::LAUNCH_FAILED,
    }
}

pub fn describe(fault: &Fault) -> error::Error {
    let mut message = error::Error::from(fault);
    if fault.is_host_pointer() {
        message = message.note(
            "hint: a GPU cannot follow a pointer to the host's memory; the data probably lacks a map clause \
             (OpenMP) or a data clause (OpenACC)",
        );
    }
    if fault.place.as_ref().is_some_and(|place| place.stack.iter().all(|frame| frame.source.is_none())) {
        message = message.note("hint: compile with -g to see source lines");
    }
    message
}

/// Adds the cure if the stack that overflowed is the launch's, and the context's limit kept it small.
pub fn hint_at_stack_limit(message: error::Error, cause: &Cause, stack_size: u64) -> error::Error {
    match *cause {
        Cause::StackOverflow { size, .. } if size == stack_size && size < STACK_BYTES => message.note(
            "hint: a GPU gives a small stack to code that can recurse or uses alloca; raise it with \
             GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE=BYTES (GCC 15 or later) or with cuCtxSetLimit",
        ),
        _ => message,
    }
}
