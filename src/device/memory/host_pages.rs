//! The host's own memory, as kernels see it when memory is unified.

use std::cell::Cell;
use std::ops::Range;

use super::backing::is_mapped_in_host;

/// No system has smaller pages.
const PAGE_BYTES: u64 = 4096;
const REMEMBERED: usize = 32;

/// The pages that a block has lately found to be mapped, so that a wild pointer is still a fault, and not
/// every access a system call. 0 is none.
#[derive(Default)]
pub struct HostPages([Cell<u64>; REMEMBERED]);

impl HostPages {
    /// The page of an address, or nothing if the process has none there.
    pub fn around(&self, address: u64) -> Range<u64> {
        let start = address & !(PAGE_BYTES - 1);
        // Arrays often lie a power of two apart.
        let known = &self.0[(start.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % REMEMBERED];
        if start == 0 || (known.get() != start && !is_mapped_in_host(start)) {
            return 0..0;
        }
        known.set(start);
        start..start + PAGE_BYTES
    }
}
