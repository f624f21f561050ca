//! Translates part of a function to Cranelift's form.
//!
//! Blocks are visited in the function's own order, so SSA form comes out in one pass. When a loop's end
//! shows that its header assumed too much, the pass is made again. Whatever a unit cannot do is an exit
//! to the interpreter.
//!
//! Each register has a shape among the running lanes. Uniform and affine values and masks are scalars.
//! The others are left to `vector`.

mod affine;
mod arithmetic;
mod barriers;
mod calls;
mod count;
mod divergence;
mod entry;
mod exits;
mod floats;
mod flow;
mod held;
mod instruction;
mod joins;
mod matrix;
mod memory;
mod probes;
mod texture;
mod translator;
mod values;
mod vector;
mod warp;

pub use entry::translate;
pub use translator::{Request, Start};
