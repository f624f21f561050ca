//! The commands of nvptx-filters. Each function is a whole command: it reads the process's
//! arguments, does the work, prints any diagnostics and returns the exit status.

mod cli;
mod demangle;
mod error;
mod io;
mod object;
mod ptx;
mod run;

pub use cli::Family;
pub use cli::run::run;
