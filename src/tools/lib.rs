//! The commands of nvptx-filters. Each function is a whole command: it reads the process's
//! arguments, does the work, prints any diagnostics and returns the exit status.

mod arch;
mod assemble;
mod cli;
mod coverage;
mod emulate;
mod extract;
mod io;
mod launch;
mod link;
mod object;
mod opencl;
#[cfg(test)]
mod properties;
#[cfg(all(fuzzing, not(test)))]
pub mod properties;
mod run;
mod symbols;
mod verify;

use nvptx_filters_ptx::{self as ptx, demangle, error};

pub use cli::Family;
pub use cli::arch::arch;
pub use cli::assemble::assemble;
pub use cli::clcc::clcc;
pub use cli::emulate::emulate;
pub use cli::extract::extract;
pub use cli::last_words::Allocator;
pub use cli::launch::launch;
pub use cli::link::link;
pub use cli::nm::list_symbols;
pub use cli::run::run;
pub use cli::verify::verify;
