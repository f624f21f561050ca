//! What an instruction has been seen to do, from which the code generator guesses what it will do.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// Threads write here without locking. What is lost is seen again.
#[derive(Default)]
pub struct History {
    signs: AtomicU8,
    runs: AtomicU8,
}

#[derive(Clone, Copy)]
pub enum Sign {
    /// Its result, its arguments or the way of its branch differed between lanes.
    Varied = 1,
    /// Its result was not even affine.
    Scattered = 2,
    /// The checks need a probe for its accesses.
    Roaming = 4,
    /// Of a load by all lanes: in some four neighbours, the elements did not lie side by side.
    QuadApart = 8,
    /// The same, but they were not all one element.
    QuadVaried = 16,
    /// Of a call: the warp has come to a barrier in it.
    Waited = 32,
}

impl History {
    #[inline]
    pub fn has(&self, sign: Sign) -> bool {
        self.signs.load(Relaxed) & sign as u8 != 0
    }

    #[inline]
    pub fn note(&self, sign: Sign) {
        if !self.has(sign) {
            self.signs.fetch_or(sign as u8, Relaxed);
        }
    }

    pub fn skip_first_runs(&mut self) {
        *self.runs.get_mut() = u8::MAX;
    }

    /// Counts a run, and says whether it is among the first `limit`.
    #[inline]
    pub fn is_among_first(&self, limit: u8) -> bool {
        let runs = self.runs.load(Relaxed);
        if runs < limit {
            self.runs.store(runs + 1, Relaxed);
        }
        runs < limit
    }
}
