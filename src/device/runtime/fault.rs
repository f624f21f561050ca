//! Why a launch ended early.

use std::fmt::{self, Display};
use std::time::Duration;

use super::place::Place;
use crate::memory::{BadAccess, Problem};
use crate::ptx::error::Error;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub cause: Cause,
    /// `None` if no thread is to blame.
    pub place: Option<Box<Place>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Access(BadAccess),
    Trap(&'static str),
    Assertion(String),
    IllegalInstruction(String),
    /// A bad handle, or a place outside a surface.
    Texture(String),
    BadCall(String),
    BadFree(String),
    StackOverflow {
        wanted: u64,
        left: u64,
        size: u64,
    },
    TooManyRegisters {
        limit: usize,
    },
    Deadlock,
    Timeout(Duration),
    /// The grid, the block or the shared memory is not one that the kernel can be launched with.
    BadLaunch(String),
    /// A function could not be lowered.
    BadCode(Error),
    /// The host could not do its part, such as taking the output.
    Host(Error),
    /// Another thread has faulted, or the device is being shut down.
    Cancelled,
}

impl From<BadAccess> for Cause {
    fn from(access: BadAccess) -> Self {
        Cause::Access(access)
    }
}

impl From<Cause> for Fault {
    fn from(cause: Cause) -> Self {
        Fault { cause, place: None }
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cause::Access(access) => access.fmt(f),
            Cause::Trap(text) => f.write_str(text),
            Cause::Assertion(text) | Cause::BadCall(text) | Cause::BadFree(text) | Cause::BadLaunch(text) => {
                f.write_str(text)
            }
            Cause::Texture(text) => write!(f, "illegal address: {text}"),
            Cause::IllegalInstruction(text) => write!(f, "illegal instruction: {text}"),
            Cause::StackOverflow { wanted, left, size } => {
                write!(
                    f,
                    "stack overflow: {wanted} more bytes are needed, {left} are left, and the stack has {size} in all"
                )
            }
            Cause::TooManyRegisters { limit } => write!(
                f,
                "stack overflow: the calls in progress hold more registers than there is memory for (the limit is {limit} for each lane)"
            ),
            Cause::Deadlock => {
                f.write_str("deadlock: every thread of the block waits for threads that cannot come")
            }
            Cause::Timeout(limit) => write!(f, "timed out after {} seconds", limit.as_secs_f64()),
            Cause::BadCode(error) | Cause::Host(error) => error.fmt(f),
            Cause::Cancelled => f.write_str("the kernel was cancelled"),
        }
    }
}

impl Fault {
    /// Our own code has panicked.
    pub fn of_panic() -> Fault {
        Cause::Host(Error::new("the CPU device has a bug; please report it")).into()
    }

    /// Whether the kernel followed a pointer into the host's own memory.
    pub fn is_host_pointer(&self) -> bool {
        matches!(self.cause, Cause::Access(BadAccess { problem: Problem::Host, .. }))
    }
}

impl From<&Fault> for Error {
    fn from(fault: &Fault) -> Error {
        match (&fault.cause, &fault.place) {
            (Cause::BadCode(error) | Cause::Host(error), _) => error.clone(),
            (cause, None) => Error::new(cause.to_string()),
            (cause, Some(place)) => Error::new(cause.to_string()).note(format!("in {place}")),
        }
    }
}
