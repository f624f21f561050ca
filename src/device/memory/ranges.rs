//! Hands out the ranges of addresses that allocations take.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::gaps::Gaps;
use super::layout::{Region, SLOT_BYTES};
use crate::sync::lock;

/// So many freed ranges wait before they are used again, so that a stale pointer faults.
const QUARANTINED: usize = 256;

pub struct Ranges(Mutex<Books>);

struct Books {
    /// For each region, by its digit.
    gaps: Vec<Gaps>,
    in_use: [usize; Region::Device as usize + 1],
    quarantine: VecDeque<(u64, u64)>,
}

/// One byte more than the allocation, so that the address just past its end is nobody's.
fn extent(size: u64) -> Option<u64> {
    size.checked_add(1)?.checked_next_multiple_of(SLOT_BYTES)
}

impl Default for Ranges {
    fn default() -> Self {
        let regions =
            (0..=Region::Device as u64).map(|digit| Region::containing(digit * Region::Variables.base()));
        // The last slot stays empty: generated code counts on that where an address wraps around.
        let gaps = regions.map(|region| region.map_or(0..0, |r| r.base()..r.extent().end - SLOT_BYTES));
        Ranges(Mutex::new(Books {
            gaps: gaps.map(Gaps::new).collect(),
            in_use: Default::default(),
            quarantine: VecDeque::new(),
        }))
    }
}

impl Ranges {
    pub fn reserve(&self, region: Region, size: u64) -> Option<u64> {
        let books = &mut *lock(&self.0);
        books.gaps[region as usize].take(extent(size)?).inspect(|_| books.in_use[region as usize] += 1)
    }

    /// How many ranges of a region are reserved.
    pub fn in_use(&self, region: Region) -> usize {
        lock(&self.0).in_use[region as usize]
    }

    pub fn release(&self, address: u64, size: u64) {
        let books = &mut *lock(&self.0);
        Region::containing(address).into_iter().for_each(|region| books.in_use[region as usize] -= 1);
        books.quarantine.push_back((address, size));
        if books.quarantine.len() > QUARANTINED
            && let Some((address, size)) = books.quarantine.pop_front()
            && let (Some(region), Some(extent)) = (Region::containing(address), extent(size))
        {
            books.gaps[region as usize].give(address, extent);
        }
    }
}
