//! The interface between the launcher and whatever executes an image.

use std::time::Duration;

use crate::error::Result;
use crate::object::Module;

/// The kernel is `__main(int *status, int argc, char **argv)`, in one block of `lanes` threads.
pub const KERNEL: &str = "__main";
pub const DYNAMIC_SHARED_BYTES: u32 = 1024;

/// One run of an image.
pub struct Launch<'a> {
    /// None is empty.
    pub modules: &'a [Module<'a>],
    /// The program's `argv`, with its name first.
    pub arguments: &'a [Vec<u8>],
    pub lanes: u32,
    /// Bytes for each lane; `None` leaves the choice to the device.
    pub stack_size: Option<u64>,
    pub heap_size: u64,
    pub timeout: Option<Duration>,
    /// Print calls and returns on standard error.
    pub trace: bool,
}

pub trait Device {
    /// Runs the kernel and returns its `*status`. What the program prints goes to standard output,
    /// also when it then faults.
    fn run(&self, launch: &Launch) -> Result<i32>;
}
