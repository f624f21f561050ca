//! Hands out the positions in which a grid's blocks start.
//!
//! A thread takes several at once, so that its blocks are neighbours in memory and threads seldom meet
//! here. It gives back the rest as soon as one has to wait, since that one may be waiting for them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::sync::lock;

const LARGEST_BATCH: u64 = 128;
/// A batch is at most one of so many parts of a thread's share of what is left.
const PARTS: u64 = 32;

/// On a cache line of its own, so that writing it does not slow down those who read its neighbours.
#[repr(align(128))]
pub struct Claims {
    next: AtomicU64,
    count: u64,
    threads: u64,
    has_returns: AtomicBool,
    has_waited: AtomicBool,
    returned: Mutex<BTreeSet<u64>>,
}

impl Claims {
    pub fn new(count: u64, threads: usize) -> Claims {
        let (next, (has_returns, has_waited, returned)) = (AtomicU64::new(0), Default::default());
        Claims { next, count, threads: threads as u64, has_returns, has_waited, returned }
    }

    fn never_claimed(&self) -> u64 {
        self.count.saturating_sub(self.next.load(Relaxed))
    }

    pub fn left(&self) -> u64 {
        self.never_claimed()
            + if self.has_returns.load(Relaxed) { lock(&self.returned).len() as u64 } else { 0 }
    }

    /// The earliest positions that are left. Once blocks have waited, they come one at a time.
    pub fn take(&self) -> Range<u64> {
        if self.has_returns.load(Relaxed) {
            let mut returned = lock(&self.returned);
            match returned.pop_first() {
                Some(position) => return position..position + 1,
                None => self.has_returns.store(false, Relaxed),
            }
        }
        let largest = if self.has_waited.load(Relaxed) { 1 } else { LARGEST_BATCH };
        let size = (self.never_claimed() / self.threads / PARTS).clamp(1, largest);
        let start = self.next.fetch_add(size, Relaxed);
        start.min(self.count)..(start + size).min(self.count)
    }

    pub fn give_back(&self, positions: Range<u64>, has_waited: bool) {
        if !positions.is_empty() {
            let mut returned = lock(&self.returned);
            returned.extend(positions);
            self.has_returns.store(true, Relaxed);
            self.has_waited.fetch_or(has_waited, Relaxed);
        }
    }
}
