//! The typed form that functions are executed in, and the lowering from PTX to it.

mod body;
mod counter;
mod dump;
mod history;
mod instruction;
mod lower;
mod ordering;
mod pressure;
mod rows;

pub use body::{Body, SourceLine};
pub use counter::{Counter, Weight};
pub use history::{History, Sign};
pub use instruction::{
    Access, AsyncCopy, Atomic, AtomicOperation, Barrier, Call, Callee, Collective, Compute, DISCARD, FRAME,
    Guard, Instruction, LaunchRegister, MatrixStep, Op, Reg, STACK, Special, Texture, ZERO,
};
pub use lower::{lower, lower_instructions};
pub use ordering::{Caching, Fence, Order, Scope};
pub use pressure::Pressure;
pub use rows::{Home, RowKind, Rows};
