//! Compiles busy code with Cranelift. `docs/architecture.md` explains the design.
//!
//! Generated code only accelerates the interpreter, and runs a warp in lockstep as that does. A unit
//! starts from the interpreter's frame and hands one back wherever it cannot go on, so every fault and
//! every end of a turn is the interpreter's own.

mod analysis;
mod call_stack;
mod callbacks;
mod compiler;
mod context;
mod convoy;
mod dispatch;
mod executable;
mod pause;
mod profile;
mod restore;
mod resume;
mod slots;
#[cfg(test)]
mod tests;
mod translate;
mod unit;

pub use compiler::Accelerator;
pub use dispatch::Dispatcher;
pub use pause::{Pause, Seat};
