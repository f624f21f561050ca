//! The typed form that functions are executed in, and the lowering from PTX to it.

mod body;
mod dump;
mod instruction;
mod lower;

pub use body::{Body, SourceLine};
pub use instruction::{
    Access, AsyncCopy, Atomic, AtomicOperation, Barrier, Call, Callee, Collective, Compute, DISCARD, FRAME,
    Guard, Instruction, LaunchRegister, Op, Order, Reg, STACK, Special, ZERO,
};
pub use lower::lower;
