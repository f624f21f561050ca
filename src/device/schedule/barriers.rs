//! The sixteen barriers of a block. They count whole warps, as a GPU's do.

use crate::interpret::Arrival;
use crate::limits::{BARRIERS, WARP_SIZE};

/// Bit n stands for the block's nth warp.
pub type WarpSet = u32;

#[derive(Clone, Copy, Default)]
pub struct Barrier {
    /// How many warps it waits for; 0 stands for all.
    expected: u32,
    arrived: u32,
    pub waiting: WarpSet,
    /// Of `bar.red`: the threads with a true predicate, and all that have come.
    pub ayes: u32,
    pub voters: u32,
}

/// A barrier that has opened.
pub struct Release {
    pub number: usize,
    pub barrier: Barrier,
    /// How many warps it would have waited for, had they not exited.
    pub absent: u32,
}

pub struct Barriers {
    barriers: [Barrier; BARRIERS],
    warps: u32,
    exited: u32,
}

impl Barriers {
    pub fn new(warps: usize) -> Barriers {
        Barriers { barriers: Default::default(), warps: warps as u32, exited: 0 }
    }

    pub fn arrive(&mut self, warp: usize, lanes: u32, arrival: Arrival) -> Option<Release> {
        let barrier = &mut self.barriers[arrival.number];
        barrier.expected = arrival.threads / WARP_SIZE as u32;
        barrier.arrived += 1;
        barrier.waiting |= WarpSet::from(arrival.waits) << warp;
        barrier.ayes += arrival.ayes;
        barrier.voters += lanes;
        self.open_if(arrival.number, Self::is_complete)
    }

    /// A warp has ended, so no barrier waits for it any longer.
    pub fn leave(&mut self) -> Option<Release> {
        self.exited += 1;
        (0..BARRIERS).find_map(|number| self.open_if(number, Self::is_complete))
    }

    /// When no warp can run: opens a barrier that lacks only warps which have exited.
    pub fn give_up_on_exited(&mut self) -> Option<Release> {
        let lacks_only_exited =
            |all: &Self, barrier: &Barrier| barrier.arrived + all.exited >= all.expected(barrier);
        (0..BARRIERS).find_map(|number| self.open_if(number, lacks_only_exited))
    }

    fn expected(&self, barrier: &Barrier) -> u32 {
        if barrier.expected == 0 { self.warps } else { barrier.expected }
    }

    fn is_complete(&self, barrier: &Barrier) -> bool {
        let expected = self.expected(barrier);
        barrier.arrived
            >= if expected <= self.warps { expected.min(self.warps - self.exited) } else { expected }
    }

    fn open_if(&mut self, number: usize, test: impl Fn(&Self, &Barrier) -> bool) -> Option<Release> {
        (self.barriers[number].arrived > 0 && test(self, &self.barriers[number])).then(|| {
            let barrier = std::mem::take(&mut self.barriers[number]);
            Release { number, barrier, absent: self.expected(&barrier).saturating_sub(barrier.arrived) }
        })
    }
}
