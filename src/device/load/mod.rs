//! Links modules as the driver would, and places their variables in memory.

mod assign;
mod link;
mod outline;
mod placement;
mod program;
mod source;
mod usage;

pub use assign::load;
pub use placement::{Placement, natural_alignment};
pub use program::{Definition, Function, Kernel, Parameter, Placed, Program, Symbol, Unit};
pub use source::Source;
