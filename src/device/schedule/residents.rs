//! Which of a grid's blocks are resident, and which of those wait for a thread of the host.
//!
//! Any thread may resume any block. So when the system has too few processors for our threads, the one
//! that runs can finish a whole chain of blocks that wait for each other.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::sync::lock;

pub struct Residents<B> {
    state: Mutex<State<B>>,
    /// The length of `State::resting`, which is read after every block.
    resting: AtomicUsize,
}

struct State<B> {
    /// By their index in the grid.
    resting: BTreeMap<u64, B>,
    /// The slots that have never been used, and those that are free again.
    unused: std::ops::Range<usize>,
    free: Vec<usize>,
}

impl<B> Residents<B> {
    pub fn new(slots: usize) -> Self {
        let state = State { resting: BTreeMap::new(), unused: 0..slots, free: Vec::new() };
        Residents { state: Mutex::new(state), resting: AtomicUsize::new(0) }
    }

    pub fn take_slot(&self) -> Option<usize> {
        let mut state = lock(&self.state);
        state.free.pop().or_else(|| state.unused.next())
    }

    pub fn free_slot(&self, slot: usize) {
        lock(&self.state).free.push(slot);
    }

    pub fn resting(&self) -> usize {
        self.resting.load(Relaxed)
    }

    pub fn rest(&self, index: u64, block: B) {
        let mut state = lock(&self.state);
        state.resting.insert(index, block);
        self.resting.store(state.resting.len(), Relaxed);
    }

    /// The first block from an index on, or else the first of all.
    pub fn wake(&self, from: u64) -> Option<B> {
        let mut state = lock(&self.state);
        let index = *state.resting.range(from..).chain(&state.resting).next()?.0;
        self.resting.store(state.resting.len() - 1, Relaxed);
        state.resting.remove(&index)
    }
}
