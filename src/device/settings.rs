//! The choices that hold for a device's whole life.

use std::num::NonZero;
use std::sync::Arc;

use crate::check::Inspector;
use crate::coverage::Coverage;
use crate::limits::blocks_per_multiprocessor;
use crate::native::Native;

#[derive(Clone, Debug)]
pub struct Settings {
    /// How many threads of the host run blocks. With 1, every run gives the same result.
    pub threads: NonZero<usize>,
    pub native: Native,
    /// The GPU whose tensor cores to follow, such as 80. Without one, each module's target says.
    pub architecture: Option<u32>,
    /// `%clock` counts its readings instead of the time, so that every run sees the same.
    pub counts_time: bool,
    /// Each call and return is a line of `Output::trace`.
    pub traces_calls: bool,
    /// What each byte of fresh device, shared, local and heap memory holds.
    pub fill: u8,
    /// Varies the order of warps, blocks and streams. With 0, they come in the order of their numbers.
    pub seed: u64,
    /// The size of the heap, until `Services::set_heap_size` gives another.
    pub heap_size: u64,
    pub coverage: Option<Coverage>,
    /// The checks to run, if any.
    pub inspector: Option<Arc<Inspector>>,
}

impl Settings {
    /// Repeated, it is a NaN in every format, and a pointer to nowhere.
    pub const USUAL_FILL: u8 = 0xff;

    /// How many multiprocessors the device reports. libgomp starts four teams on each, and every team
    /// pays for libgomp's start-up, so this is no more than gives each thread of the host a team.
    /// With only one, programs that ask for seven teams would fail, though every GPU grants them.
    pub fn multiprocessors(&self) -> usize {
        self.threads.get().div_ceil(4).max(2)
    }

    /// How many blocks of a size may have started and not ended: as many as the occupancy functions say,
    /// unless that would leave threads of the host idle.
    pub fn resident_blocks(&self, block_threads: u32) -> usize {
        (self.multiprocessors() * blocks_per_multiprocessor(block_threads) as usize).max(self.threads.get())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            threads: std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
            native: Native::Hot,
            architecture: None,
            counts_time: false,
            traces_calls: false,
            fill: Settings::USUAL_FILL,
            seed: 0,
            heap_size: 8 << 20,
            coverage: None,
            inspector: None,
        }
    }
}
