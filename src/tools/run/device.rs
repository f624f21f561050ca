//! The interface between the commands and whatever executes an image.

use std::time::Duration;

use crate::error::Result;
use crate::object::Module;

/// What holds for a whole run, on either device.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Bytes for each thread; `None` leaves the choice to the device.
    pub stack_size: Option<u64>,
    /// The compiler can tell how much stack the kernel needs, so a GPU need set no more aside.
    pub has_bounded_stack: bool,
    pub heap_size: u64,
    pub timeout: Option<Duration>,
    /// The run goes on when nobody reads what the kernel prints, since it has other results.
    pub outlives_reader: bool,
}

pub struct Launch<'a> {
    pub kernel: &'a [u8],
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory.
    pub shared_bytes: u32,
    /// Lifts the usual limit of 48 KiB on a block's shared memory.
    pub opts_in_to_shared: bool,
    /// The bytes of each parameter. The caller has checked them against the kernel's signature.
    pub arguments: &'a [Vec<u8>],
}

/// What a kernel prints goes to standard output, also when it then faults.
pub trait Device {
    /// Links the modules, none of which is empty.
    fn load(&self, modules: &[Module]) -> Result<Box<dyn Loaded + '_>>;

    /// Global memory, which lasts as long as the device.
    fn allocate(&self, size: usize) -> Result<u64>;

    /// Says what a check's report is to call an allocation.
    fn name(&self, _address: u64, _size: usize, _name: &str) {}

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()>;

    /// Waits first, as `wait` does.
    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()>;

    /// Waits for the kernel to end, and reports its fault.
    fn wait(&self) -> Result<()>;
}

/// An image on a device.
pub trait Loaded {
    /// The address of a `.global` or `.const` variable.
    fn variable(&self, name: &[u8]) -> Result<u64>;

    /// This may return before the kernel has ended.
    fn launch(&self, launch: &Launch) -> Result<()>;
}
