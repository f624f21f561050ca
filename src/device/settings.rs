//! The choices that hold for a device's whole life.

use std::num::NonZero;
use std::sync::Arc;

use crate::check::Inspector;

#[derive(Clone, Debug)]
pub struct Settings {
    /// How many blocks run at once. With 1, every run gives the same result.
    pub threads: NonZero<usize>,
    pub native: Native,
    /// `%clock` counts its readings instead of the time, so that every run sees the same.
    pub counts_time: bool,
    /// Each call and return is a line of `Output::trace`.
    pub traces_calls: bool,
    /// The size of the heap, until `Services::set_heap_size` gives another.
    pub heap_size: u64,
    /// The checks to run, if any. With them, one thread interprets all of a launch.
    pub inspector: Option<Arc<Inspector>>,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            threads: std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
            native: Native::Hot,
            counts_time: false,
            traces_calls: false,
            heap_size: 8 << 20,
            inspector: None,
        }
    }
}

/// Which code is compiled to the host's machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Native {
    /// What has been busy for long enough to repay it.
    Hot,
    Never,
    Always,
}

impl Native {
    /// The environment variable that the commands and the driver take this from.
    pub const VARIABLE: &str = "NVPTX_CPU_NATIVE";

    pub fn named(name: &[u8]) -> Result<Native, String> {
        match name {
            b"" | b"hot" => Ok(Native::Hot),
            b"never" => Ok(Native::Never),
            b"always" => Ok(Native::Always),
            _ => Err(format!("{} must be hot, never or always", Native::VARIABLE)),
        }
    }
}
