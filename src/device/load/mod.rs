//! Links modules as the driver would, and places their variables in memory.

mod assign;
mod calls;
mod figures;
mod link;
mod outline;
mod placement;
mod program;
mod source;
mod usage;
mod validation;

pub use assign::load;
pub use figures::{Compilation, Compile, Figure};
pub use placement::{Placement, natural_alignment};
pub use program::{Definition, Function, Kernel, Parameter, Placed, Program, Symbol, Unit};
pub use source::Source;
