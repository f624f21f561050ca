//! Gathers the accesses of a loop, so that they can be checked together.

use super::history::{PAGE_WORDS, WORD_BYTES};
use crate::lanes::Mask;

const PAGE_BYTES: u64 = PAGE_WORDS * WORD_BYTES;
pub const MOST_RUNS: usize = 64;

/// The evenly spaced places that one instruction has reached in the rounds of a loop, with all its lanes together.
/// They lie in one page, where nothing synchronizes, so their order among the warp's other runs does not matter.
#[derive(Clone, Copy)]
pub struct Run {
    pub pc: usize,
    pub lanes: Mask,
    pub first: u64,
    pub last: u64,
    pub stride: u64,
}

pub struct Runs {
    pub open: Vec<Run>,
    /// Where the latest run of an instruction may be.
    indexes: [u8; 4 * MOST_RUNS],
}

impl Default for Runs {
    fn default() -> Self {
        Runs { open: Vec::new(), indexes: [0; 4 * MOST_RUNS] }
    }
}

impl Runs {
    pub fn start(&mut self, pc: usize, lanes: Mask, address: u64, size: u64) {
        self.indexes[pc % (4 * MOST_RUNS)] = self.open.len() as u8;
        self.open.push(Run { pc, lanes, first: address, last: address, stride: size });
    }

    #[inline]
    pub fn extend(&mut self, pc: usize, lanes: Mask, address: u64) -> bool {
        let Some(run) = self.open.get_mut(usize::from(self.indexes[pc % (4 * MOST_RUNS)])) else {
            return false;
        };
        let stride = address.wrapping_sub(run.last);
        let fits = (run.pc, run.lanes, run.last / PAGE_BYTES) == (pc, lanes, address / PAGE_BYTES)
            && (stride == run.stride
                || (run.first == run.last && address > run.last && stride.is_multiple_of(run.stride)));
        if fits {
            (run.last, run.stride) = (address, stride);
        }
        fits
    }
}
