//! A device's global memory, as the checks see it.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::objects::{Object, Objects};
use crate::sync::lock;

#[derive(Default)]
pub struct Ledger {
    pub objects: Mutex<Objects>,
    generation: AtomicU64,
    pub heap: Mutex<HeapUse>,
}

#[derive(Default)]
pub struct HeapUse {
    /// What the live blocks would take without red zones.
    pub live_bytes: u64,
    /// The freed blocks that are held back, oldest first, each with the room that it takes.
    pub quarantine: VecDeque<(u64, u64)>,
    pub quarantined_bytes: u64,
}

impl Ledger {
    /// Changes whenever what a check remembers of memory may have become wrong.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    pub fn expire_caches(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    /// The live object that has this byte.
    pub fn owner(&self, address: u64) -> Option<Object> {
        lock(&self.objects).nearest(address).filter(|object| object.holds(address, 1)).cloned()
    }
}
