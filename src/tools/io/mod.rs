//! Bytes in (mapped or read) and bytes out (an atomic file, a pipe or a device).

pub mod dylib;

pub mod output;
pub mod parallel;
mod pipe;
pub mod source;
mod system;

use std::path::Path;

/// `-` names standard input or output everywhere.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}
