//! Compiles busy code with Cranelift. `docs/architecture.md` explains the design.
//!
//! Generated code only accelerates the interpreter. A unit starts from the interpreter's frame and
//! hands one back wherever it cannot go on, so every fault, barrier and end of a turn is the
//! interpreter's own.

mod analysis;
mod compiler;
mod context;
mod dispatch;
mod executable;
mod profile;
mod resume;
mod shortcut;
mod slots;
#[cfg(test)]
mod tests;
mod translate;
mod unit;

pub use compiler::Accelerator;
pub use dispatch::Dispatcher;
pub use shortcut::Shortcuts;
