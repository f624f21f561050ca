//! A kernel's fault as the user reads it, and as the client gets it.

use crate::boundary::is_mapped_by_libgomp;
use crate::device::emulation::Event;
use crate::device::memory::Problem;
use crate::device::runtime::{Cause, Fault};
use crate::driver::Driver;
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
        Cause::StackOverflow { .. } | Cause::Texture(_) => Error::ILLEGAL_ADDRESS,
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
    let message = error::Error::from(fault);
    match fault.place.as_ref().is_some_and(|place| place.stack.iter().all(|frame| frame.source.is_none())) {
        true => message.note("hint: compile with -g (GCC) or -lineinfo (nvcc) to see source lines"),
        false => message,
    }
}

/// The message for the fault that has ended a launch with this stack. A hang also fails the whole run.
pub fn report(driver: &Driver, ordinal: usize, fault: &Fault, stack_size: u64) -> error::Error {
    let message = describe(fault);
    match fault.cause {
        Cause::Timeout(_) | Cause::Deadlock => {
            driver.report(Event::Hang);
            message
        }
        Cause::Access(ref access) if fault.is_host_pointer() => {
            message.note(hint_at_host_pointer(fault, access.address, ordinal))
        }
        // Only if the stack that overflowed is the launch's, and the context's limit kept it small.
        Cause::StackOverflow { size, .. } if size == stack_size && size < STACK_BYTES => message.note(
            "hint: a GPU gives a small stack to code that can recurse or uses alloca; raise it with \
             GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE=BYTES (GCC 15 or later), cudaDeviceSetLimit or cuCtxSetLimit",
        ),
        _ => message,
    }
}

fn hint_at_host_pointer(fault: &Fault, address: u64, ordinal: usize) -> &'static str {
    let is_from_gcc = fault.place.as_ref().is_some_and(|place| place.kernel.contains("_omp_fn"));
    if !is_from_gcc {
        "hint: a GPU cannot follow a pointer to the host's memory; copy the data to the device, or allocate it as \
         managed or pinned memory"
    } else if is_mapped_by_libgomp(address, ordinal) {
        "hint: this data is mapped to the device, but the kernel was given its address on the host; GCC translates \
         a pointer when the construct names the data behind it, as in present(p[:n]) (OpenACC) or map(s.p[:n]) (OpenMP)"
    } else {
        "hint: a GPU cannot follow a pointer to the host's memory; the data probably lacks a map clause (OpenMP) or a \
         data clause (OpenACC)"
    }
}
