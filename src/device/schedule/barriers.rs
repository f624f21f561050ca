//! The sixteen barriers of a block. They count whole warps, as a GPU's do.

use crate::interpret::Arrival;
use crate::lanes::members;
use crate::limits::{BARRIERS, WARP_SIZE};

/// Bit n stands for the block's nth warp.
pub type WarpSet = u32;

#[derive(Clone, Copy, Default)]
pub struct Barrier {
    /// How many warps it waits for; 0 stands for all.
    expected: u32,
    arrived: u32,
    pub waiting: WarpSet,
    /// Those of them that go on first.
    pub leading: WarpSet,
    /// Of `bar.red`: the threads with a true predicate, and all that have come.
    pub true_votes: u32,
    pub votes: u32,
}

/// A barrier that has opened.
pub struct Release {
    pub number: usize,
    pub barrier: Barrier,
    /// How many warps it would have waited for, had they not exited.
    pub absent: u32,
}

#[derive(Default)]
pub struct Barriers {
    barriers: [Barrier; BARRIERS],
    /// A bit for each barrier that some warp has come to.
    in_use: u32,
    warps: u32,
    exited: u32,
}

impl Barriers {
    pub fn reset(&mut self, warps: usize) {
        members(self.in_use).for_each(|number| self.barriers[number] = Barrier::default());
        (self.in_use, self.warps, self.exited) = (0, warps as u32, 0);
    }

    #[inline]
    pub fn arrive(&mut self, warp: usize, lanes: u32, arrival: Arrival) -> Option<Release> {
        let barrier = &mut self.barriers[arrival.number];
        barrier.expected = arrival.threads / WARP_SIZE as u32;
        self.in_use |= 1 << arrival.number;
        barrier.arrived += 1;
        barrier.waiting |= WarpSet::from(arrival.waits) << warp;
        barrier.leading |= WarpSet::from(arrival.waits && arrival.leads) << warp;
        barrier.true_votes += arrival.true_votes;
        barrier.votes += lanes;
        self.open_if(arrival.number, Self::is_complete)
    }

    /// A warp has ended, so no barrier waits for it any longer.
    pub fn leave(&mut self) -> Option<Release> {
        self.exited += 1;
        members(self.in_use).find_map(|number| self.open_if(number, Self::is_complete))
    }

    /// Whether some warps are all that have not exited, and no barrier counts any.
    pub fn are_all_left(&self, warps: WarpSet) -> bool {
        self.in_use == 0 && warps.count_ones() == self.warps - self.exited
    }

    /// When no warp can run: opens a barrier that lacks only warps which have exited.
    pub fn give_up_on_exited(&mut self) -> Option<Release> {
        let lacks_only_exited =
            |all: &Self, barrier: &Barrier| barrier.arrived + all.exited >= all.expected(barrier);
        members(self.in_use).find_map(|number| self.open_if(number, lacks_only_exited))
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
            self.in_use &= !(1 << number);
            let barrier = std::mem::take(&mut self.barriers[number]);
            Release { number, barrier, absent: self.expected(&barrier).saturating_sub(barrier.arrived) }
        })
    }
}
