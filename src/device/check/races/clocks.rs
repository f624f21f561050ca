//! Which accesses happen before those of one block's threads, by PTX's memory model: vector clocks.
//!
//! Where the model needs a clock for each thread, a warp or the block shares one. A thread may then seem to
//! know more than it does, which can hide a race but never invents one.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use foldhash::HashMap;

use super::knowledge::{Knowledge, Time, Times, join_times};
use crate::ir::{Fence, Scope};
use crate::lanes::{Mask, members};
use crate::limits::{BARRIERS, WARP_SIZE};
use crate::sync::lock;

#[derive(Clone, Default)]
pub struct Clock {
    own_block: Times,
    grid: Knowledge,
}

impl Clock {
    fn join(&mut self, other: &Clock) {
        join_times(&mut self.own_block, &other.own_block);
        self.grid.join(&other.grid);
    }
}

/// What has been released to the whole grid through each word.
///
/// A word keeps all that was ever released through it, so a chain of atomic operations loses nothing.
#[derive(Default)]
pub struct Releases {
    has_any: AtomicBool,
    shards: [Mutex<HashMap<u64, Knowledge>>; 16],
}

impl Releases {
    fn shard(&self, word: u64) -> &Mutex<HashMap<u64, Knowledge>> {
        &self.shards[(word ^ word >> 4 ^ word >> 8) as usize % self.shards.len()]
    }

    pub fn clear(&self) {
        if self.has_any.swap(false, SeqCst) {
            self.shards.iter().for_each(|shard| *lock(shard) = HashMap::default());
        }
    }
}

/// What one instruction releases.
pub struct Offer {
    to_block: Clock,
    to_grid: Option<Knowledge>,
}

#[derive(Default)]
struct WarpClock {
    now: Time,
    /// Its own entry is what all its lanes know of each other.
    known: Clock,
    /// What each lane knows of each other, once only some have met.
    lanes: Option<Box<[Times; WARP_SIZE]>>,
}

/// Indexes for what differs by scope.
const NARROW: usize = 0;
const WIDE: usize = 1;

#[derive(Default)]
pub struct Clocks {
    block: u64,
    block_bits: u32,
    warps: Vec<WarpClock>,
    barriers: [Option<Clock>; BARRIERS],
    exited: Clock,
    /// What fences have made ready for a relaxed write to release.
    fenced: [Option<Clock>; 2],
    /// What relaxed reads have met, and the next fence acquires.
    observed: [Option<Clock>; 2],
    /// What the block's own threads have released through each word, at any scope.
    released: HashMap<u64, Clock>,
}

impl Clocks {
    pub fn new(block: u64, block_bits: u32, warps: usize) -> Clocks {
        let warps = (0..warps).map(|_| WarpClock { now: 1, ..WarpClock::default() }).collect();
        Clocks { block, block_bits, warps, ..Clocks::default() }
    }

    #[inline]
    pub fn block(&self) -> u64 {
        self.block
    }

    #[inline]
    pub fn now(&self, warp: usize) -> Time {
        self.warps[warp].now
    }

    /// All that a warp has done or knows of. What it does from now on is not part of that.
    fn snapshot(&mut self, warp: usize) -> Clock {
        let own = &mut self.warps[warp];
        let mut clock = own.known.clone();
        (clock.own_block[warp], own.now) = (own.now, own.now.saturating_add(1));
        clock
    }

    /// Whether a thread of this block is ordered after what another, of any block, did at some time.
    #[inline]
    pub fn follows(&self, thread: usize, block: u64, other: usize, time: Time) -> bool {
        let (own, warp) = (&self.warps[thread / WARP_SIZE], other / WARP_SIZE % WARP_SIZE);
        let has_met = || {
            let lanes = own.lanes.as_ref().filter(|_| warp == thread / WARP_SIZE);
            lanes.is_some_and(|lanes| time <= lanes[thread % WARP_SIZE][other % WARP_SIZE])
        };
        (block == self.block && (time <= own.known.own_block[warp] || has_met()))
            || time <= own.known.grid.time(block, warp)
    }

    /// Some lanes wait for each other.
    pub fn meet(&mut self, warp: usize, lanes: Mask, are_all: bool) {
        let own = &mut self.warps[warp];
        if are_all {
            own.known.own_block[warp] = own.now;
        } else {
            let (rows, mut joined) = (own.lanes.get_or_insert_default(), Times::default());
            members(lanes).for_each(|lane| join_times(&mut joined, &rows[lane]));
            members(lanes).for_each(|lane| joined[lane] = own.now);
            members(lanes).for_each(|lane| rows[lane] = joined);
        }
        own.now = own.now.saturating_add(1);
    }

    pub fn fence(&mut self, warp: usize, Fence { order, scope }: Fence) {
        let reach = if scope == Scope::Block { NARROW } else { WIDE };
        if order.acquires() {
            self.observed[..=reach].iter().flatten().for_each(|clock| self.warps[warp].known.join(clock));
        }
        if order.releases() {
            let clock = self.snapshot(warp);
            self.fenced[..=reach].iter_mut().for_each(|fenced| fenced.get_or_insert_default().join(&clock));
        }
    }

    /// What a strong write releases: all that its warp knows if it `is_release`, and else only the part of
    /// that which a fence has covered. The fence may be another warp's, before a barrier.
    pub fn offer(&mut self, warp: usize, is_release: bool, scope: Scope) -> Option<Offer> {
        let (to_block, to_grid) = if is_release {
            let clock = self.snapshot(warp);
            (clock.clone(), Some(clock))
        } else {
            let own = &self.warps[warp];
            let covered = |fenced: &Clock| {
                let known = |other| if other == warp { own.now } else { own.known.own_block[other] };
                let own_block = std::array::from_fn(|other| fenced.own_block[other].min(known(other)));
                Clock { own_block, grid: fenced.grid.clone() }
            };
            (covered(self.fenced[NARROW].as_ref()?), self.fenced[WIDE].as_ref().map(covered))
        };
        let to_grid = to_grid.filter(|_| scope != Scope::Block).map(|Clock { own_block, mut grid }| {
            grid.join(&Knowledge::of_block(self.block, self.block_bits, own_block));
            grid
        });
        Some(Offer { to_block, to_grid })
    }

    pub fn release(&mut self, releases: &Releases, word: u64, offer: &Offer) {
        self.released.entry(word).or_default().join(&offer.to_block);
        if let Some(knowledge) = &offer.to_grid {
            releases.has_any.store(true, SeqCst);
            lock(releases.shard(word)).entry(word).or_default().join(knowledge);
        }
    }

    /// A strong read has been made. Unless it `is_acquire`, it orders nothing until a fence follows.
    pub fn observe(&mut self, releases: &Releases, warp: usize, word: u64, is_acquire: bool, scope: Scope) {
        if let Some(clock) = self.released.get(&word) {
            let own = if is_acquire {
                &mut self.warps[warp].known
            } else {
                self.observed[NARROW].get_or_insert_default()
            };
            own.join(clock);
        }
        if scope != Scope::Block
            && releases.has_any.load(SeqCst)
            && let Some(knowledge) = lock(releases.shard(word)).get(&word)
        {
            let own = if is_acquire {
                &mut self.warps[warp].known
            } else {
                self.observed[WIDE].get_or_insert_default()
            };
            own.grid.join(knowledge);
        }
    }

    pub fn arrive(&mut self, warp: usize, barrier: usize) {
        let clock = self.snapshot(warp);
        self.barriers[barrier].get_or_insert_default().join(&clock);
    }

    /// To a barrier, an exit is as good as coming.
    pub fn exit(&mut self, warp: usize) {
        let clock = self.snapshot(warp);
        self.exited.join(&clock);
    }

    pub fn open(&mut self, barrier: usize, waiting: u32, counts_exits: bool) {
        let mut all = self.barriers[barrier].take().unwrap_or_default();
        if counts_exits {
            all.join(&self.exited);
        }
        members(waiting).for_each(|warp| self.warps[warp].known.join(&all));
    }
}
