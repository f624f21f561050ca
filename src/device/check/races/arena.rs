//! What all blocks of a launch share for the race check. One launch after another uses it.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::clocks::Releases;
use super::history::History;
use crate::check::ledger::Ledger;
use crate::memory::layout::{SLOT_BITS, SLOT_BYTES};

/// So many reads of an allocation are recorded while the launch has not written it. An input is then taken
/// to be only that, until some thread does write it.
const READS_OF_INPUT: u32 = 1 << 16;

#[derive(Default)]
struct Usage {
    is_written: AtomicBool,
    reads: AtomicU32,
}

impl Usage {
    fn is_input(&self) -> bool {
        !self.is_written.load(Relaxed) && self.reads.load(Relaxed) >= READS_OF_INPUT
    }
}

pub struct Arena {
    pub history: History,
    pub releases: Releases,
    /// It may have synchronized with the host or with another launch, in a way that no stream shows.
    pub communicates: AtomicBool,
    /// By the slot of the address space, of which each allocation has its own.
    usage: [Usage; 251],
}

impl Default for Arena {
    fn default() -> Self {
        let (history, releases, communicates) = Default::default();
        Arena { history, releases, communicates, usage: std::array::from_fn(|_| Usage::default()) }
    }
}

impl Arena {
    #[inline]
    fn usage(&self, address: u64) -> &Usage {
        &self.usage[(address >> SLOT_BITS) as usize % self.usage.len()]
    }

    #[inline]
    pub fn note_reads(&self, ledger: &Ledger, address: u64, count: u32) {
        let usage = self.usage(address);
        let reads = usage.reads.load(Relaxed);
        if reads < READS_OF_INPUT && !usage.is_written.load(Relaxed) {
            usage.reads.store(reads + count, Relaxed);
            if usage.is_input() {
                ledger.expire_caches();
            }
        }
    }

    #[inline]
    pub fn note_write(&self, ledger: &Ledger, address: u64) {
        let usage = self.usage(address);
        if !usage.is_written.load(Relaxed) {
            usage.is_written.store(true, Relaxed);
            if usage.reads.load(Relaxed) >= READS_OF_INPUT {
                ledger.expire_caches();
            }
        }
    }

    /// The whole slots around some bytes, if reads there need no record.
    pub fn input_around(&self, hull: &Range<u64>) -> Option<Range<u64>> {
        let slots = hull.start & !(SLOT_BYTES - 1)..hull.end.next_multiple_of(SLOT_BYTES);
        slots.clone().step_by(SLOT_BYTES as usize).all(|start| self.usage(start).is_input()).then_some(slots)
    }

    pub fn clear(&self) {
        self.history.clear();
        self.releases.clear();
        self.communicates.store(false, Relaxed);
        for usage in &self.usage {
            usage.is_written.store(false, Relaxed);
            usage.reads.store(0, Relaxed);
        }
    }
}
