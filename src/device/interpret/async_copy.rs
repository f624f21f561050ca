//! `cp.async`, whose bytes a thread may count on only after it has waited for them.
//!
//! The copy is an ordinary load and store, so that faults and checks see it at its own line. The bytes
//! are then taken away again until the wait, so that a kernel which reads them early gets a wrong result.

use std::collections::VecDeque;

use super::copies::{CopiesInFlight, Copy};
use super::machine::Machine;
use crate::ir::{Access, AsyncCopy};
use crate::lanes::{Mask, members};
use crate::limits::WARP_SIZE;
use crate::memory::{AccessKind, Cell};

/// What stands in for each word until it arrives: -1, or a NaN in every format.
const NOT_ARRIVED: u64 = u32::MAX as u64;
/// A thread that starts more copies than this without waiting has its oldest arrive.
const MOST_IN_FLIGHT: usize = 4096;

impl<'m> Machine<'m, '_> {
    pub(super) fn async_copy(&mut self, step: &AsyncCopy, lanes: Mask) {
        self.warp.copies_in_flight.resize_with(WARP_SIZE, CopiesInFlight::default);
        for lane in members(lanes) {
            let committed = &mut self.warp.copies_in_flight[lane].committed_groups;
            match step {
                AsyncCopy::Withhold(access) => self.withhold(access, lane),
                AsyncCopy::Commit => *committed += 1,
                AsyncCopy::Complete => self.deliver_while(lane, |_| true),
                &AsyncCopy::Wait { groups_left } => {
                    let awaited = committed.saturating_sub(groups_left);
                    self.deliver_while(lane, |copies| copies[0].group < awaited);
                }
            }
        }
    }

    /// The copies of threads that exit arrive all the same.
    pub(super) fn deliver_copies(&mut self, lanes: Mask) {
        if !self.warp.copies_in_flight.is_empty() {
            members(lanes).for_each(|lane| self.deliver_while(lane, |_| true));
        }
    }

    fn destination(&self, lane: usize, address: u64, size: u64) -> Option<Cell<'m>> {
        self.surroundings.memory.cell(lane, None, address, size, AccessKind::Store)
    }

    fn withhold(&mut self, access: &Access, lane: usize) {
        let (address, size) = (access.address(self.frame().get(access.base, lane)), access.size);
        // A check has reported the store, and dropped it.
        let Some(cell) = self.destination(lane, address, size) else { return };
        let mut words = [0; 4];
        for (index, word) in words.iter_mut().enumerate().take(size as usize / 4) {
            *word = cell.load(index, 4) as u32;
            cell.store(index, 4, NOT_ARRIVED);
        }
        self.observers.iter_mut().for_each(|observer| observer.holds_back(address..address + size, true));
        let own = &mut self.warp.copies_in_flight[lane];
        own.copies.push_back(Copy { group: own.committed_groups, address, size, words });
        self.deliver_while(lane, |copies| copies.len() > MOST_IN_FLIGHT);
    }

    fn deliver_while(&mut self, lane: usize, is_due: impl Fn(&VecDeque<Copy>) -> bool) {
        while let copies = &mut self.warp.copies_in_flight[lane].copies
            && !copies.is_empty()
            && is_due(copies)
            && let Some(Copy { address, size, words, .. }) = copies.pop_front()
            && let Some(cell) = self.destination(lane, address, size)
        {
            (0..size as usize / 4).for_each(|index| cell.store(index, 4, words[index].into()));
            self.observers
                .iter_mut()
                .for_each(|observer| observer.holds_back(address..address + size, false));
        }
    }
}
