//! Which accesses of a launch happen before which: vector clocks, with a warp as the actor.
//!
//! Blocks run one after another, so what a warp knows of earlier blocks is kept in short. It may
//! seem to know more than it does, which can hide a race but never invents one.

use std::rc::Rc;

use foldhash::HashMap;

use crate::lanes::members;
use crate::limits::{BARRIERS, WARP_SIZE};

/// A time in the life of a warp, which moves on whenever the warp lets others see what it has done.
pub type Time = u32;

#[derive(Clone, Default)]
struct Clock {
    /// The latest time of each warp of the block that is known to be past.
    warps: [Time; WARP_SIZE],
    /// What the blocks before this one have published is past too.
    horizon: u32,
}

impl Clock {
    fn join(&mut self, other: &Clock) {
        self.warps.iter_mut().zip(other.warps).for_each(|(own, other)| *own = other.max(*own));
        self.horizon = self.horizon.max(other.horizon);
    }
}

#[derive(Default)]
pub struct Clocks {
    /// How many blocks have started, and so the running one's number, counted from 1.
    pub block: u32,
    warps: [Clock; WARP_SIZE],
    barriers: [Clock; BARRIERS],
    exited: Clock,
    /// For each word that an atomic, a lock or a flag is in: who last released it, and when.
    released: HashMap<u64, (u32, Rc<Clock>)>,
    /// For each earlier block, all that later ones have acquired from it.
    published: HashMap<u32, Clock>,
}

impl Clocks {
    pub fn block_starts(&mut self) {
        self.block = self.block.saturating_add(1);
        (self.warps, self.barriers, self.exited) = Default::default();
        (0..WARP_SIZE).for_each(|warp| self.tick(warp));
    }

    #[inline]
    pub fn now(&self, warp: usize) -> Time {
        self.warps[warp].warps[warp]
    }

    fn tick(&mut self, warp: usize) {
        self.warps[warp].warps[warp] = self.now(warp).saturating_add(1);
    }

    /// Whether `warp` is ordered after what another warp, of any block, did at some time.
    #[inline]
    pub fn follows(&self, warp: usize, block: u32, other: usize, time: Time) -> bool {
        let own = &self.warps[warp];
        if block == self.block {
            time <= own.warps[other]
        } else {
            block <= own.horizon && self.published.get(&block).is_some_and(|clock| time <= clock.warps[other])
        }
    }

    pub fn acquire(&mut self, warp: usize, word: u64) {
        match self.released.get(&word) {
            Some((block, clock)) if *block == self.block => self.warps[warp].join(clock),
            Some((block, clock)) => {
                self.published.entry(*block).or_default().join(clock);
                self.warps[warp].horizon = self.warps[warp].horizon.max(*block);
            }
            None => {}
        }
    }

    /// The warp must have acquired the words first, so that a chain of releases loses nothing.
    pub fn release(&mut self, warp: usize, words: impl Iterator<Item = u64>) {
        let clock = Rc::new(self.warps[warp].clone());
        self.released.extend(words.map(|word| (word, (self.block, clock.clone()))));
        self.tick(warp);
    }

    pub fn arrive(&mut self, warp: usize, barrier: usize) {
        self.barriers[barrier].join(&self.warps[warp]);
        self.tick(warp);
    }

    /// To a barrier, an exit is as good as coming.
    pub fn exit(&mut self, warp: usize) {
        self.exited.join(&self.warps[warp]);
    }

    pub fn open(&mut self, barrier: usize, waiting: u32, counts_exits: bool) {
        let mut all = std::mem::take(&mut self.barriers[barrier]);
        if counts_exits {
            all.join(&self.exited);
        }
        members(waiting).for_each(|warp| self.warps[warp].join(&all));
    }
}
