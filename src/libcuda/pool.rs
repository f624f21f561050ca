//! The pools of the stream-ordered allocator. A pool keeps only figures and rights: each allocation
//! gets fresh addresses, so that a use after its free faults.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use crate::handle::{Handle, Table};

pub static POOLS: Table<Pool> = Table::new();

/// Where a pool's memory lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    Device(usize),
    Host,
}

/// With other processes.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    None,
    Exportable,
    Imported,
}

pub struct Pool {
    pub handle: Handle,
    pub location: Location,
    pub is_managed: bool,
    /// 0 is no limit.
    pub most_bytes: u64,
    pub sharing: Sharing,
    pub state: Mutex<PoolState>,
}

#[derive(Default)]
pub struct PoolState {
    /// The other devices that may reach its memory.
    pub guests: BTreeSet<usize>,
    /// The policies for reuse, which are all allowed at first.
    pub forbids_reuse: [bool; 3],
    pub release_threshold: u64,
    pub used: u64,
    pub most_used: u64,
    pub most_reserved: u64,
    /// The most that has been used since the last trim.
    peak: u64,
}

impl Pool {
    pub fn create(location: Location, is_managed: bool, most_bytes: u64, sharing: Sharing) -> Arc<Pool> {
        let handle = Handle::unique();
        POOLS.insert(
            handle,
            Pool { handle, location, is_managed, most_bytes, sharing, state: Mutex::default() },
        )
    }
}

impl PoolState {
    pub fn take(&mut self, bytes: u64) {
        self.used += bytes;
        for high in [&mut self.peak, &mut self.most_used, &mut self.most_reserved] {
            *high = self.used.max(*high);
        }
    }

    /// What a real pool would have kept.
    pub fn reserved(&self) -> u64 {
        self.peak.min(self.release_threshold).max(self.used)
    }

    pub fn trim(&mut self, keep: u64) {
        self.peak = self.peak.min(keep).max(self.used);
    }
}
