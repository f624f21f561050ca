//! Translates part of a function to Cranelift's form.
//!
//! Blocks are visited in the function's own order, in which only loops go back, so SSA form comes
//! out in one pass. Whatever a unit cannot do is an exit to the interpreter.

mod arithmetic;
mod calls;
mod entry;
mod exits;
mod floats;
mod flow;
mod instruction;
mod memory;
mod translator;
mod values;
mod warp;

pub use entry::translate;
pub use translator::{Request, Start};
