//! The operating system: bytes in (mapped or read), bytes out (an atomic file, a pipe or a device),
//! threads and other programs.

pub mod cleanup;
pub mod dylib;
pub mod make;
pub mod mapping;
pub mod output;
pub mod parallel;
mod pipe;
pub mod process;
pub mod source;
mod system;
pub mod temporary;

use std::path::Path;

pub use system::with_stdout_on_stderr;

/// `-` names standard input or output everywhere.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}
