//! The unset bits of the memory that a block sees.
//!
//! The host's allocations, heap blocks, shared memory and each call's variables start unset. So do the
//! variables of OpenACC that have no value. Other variables and the host's own memory are always set.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::taint::{Origin, Taint};
use crate::interpret::Position;
use crate::memory::layout::{SLOT_BITS, window};
use crate::memory::{Allocation, Region, Shadow};
use crate::ptx::types::Space;

const REMEMBERED: usize = 16;
/// Beyond so many copies of unset bits, a report names the copy instead of the original.
const MOST_ORIGINS: usize = 1 << 16;
const PAGE_WORDS: u64 = 128;

/// Words of 8 bytes that are zero until they are written, and take memory only then.
#[derive(Default)]
struct Sparse {
    pages: Vec<[u64; PAGE_WORDS as usize]>,
    indexes: HashMap<u64, usize>,
    latest: Option<(u64, usize)>,
}

impl Sparse {
    #[inline]
    fn word(&mut self, word: u64) -> &mut u64 {
        let number = word / PAGE_WORDS;
        let index = match self.latest {
            Some((latest, index)) if latest == number => index,
            _ => *self.indexes.entry(number).or_insert_with(|| {
                self.pages.push([0; PAGE_WORDS as usize]);
                self.pages.len() - 1
            }),
        };
        self.latest = Some((number, index));
        &mut self.pages[index][(word % PAGE_WORDS) as usize]
    }

    /// The bytes from the one at `address`, which lies in this word.
    #[inline]
    fn get(&mut self, word: u64, address: u64) -> u64 {
        *self.word(word) >> (address % 8 * 8)
    }

    #[inline]
    fn put(&mut self, word: u64, address: u64, size: u64, bits: u64) {
        let (word, shift) = (self.word(word), address % 8 * 8);
        *word = *word & !(all_bits(size) << shift) | (bits & all_bits(size)) << shift;
    }
}

#[derive(Default)]
pub struct UnsetMemory {
    recent: [Option<Arc<Allocation>>; REMEMBERED],
    /// The bits of shared memory that are set.
    shared: Sparse,
    /// What `shared` will have when the bytes of a `cp.async` arrive.
    in_flight: Sparse,
    /// The bits of the stacks that are unset.
    local: Sparse,
    /// Where the unset bits that were stored at an address came from. A local address comes with its thread.
    origins: BTreeMap<(usize, u64), Origin>,
}

fn all_bits(size: u64) -> u64 {
    u64::MAX >> (64 - 8 * size)
}

/// The words that the lanes of a warp have at one local address lie side by side.
#[inline]
fn local_word(at: Position, lane: usize, address: u64) -> u64 {
    let offset = address - window(Space::Local);
    ((at.warp.index as u64) << 48) + offset / 8 * u64::from(at.warp.launched.count_ones()) + lane as u64
}

fn origin_key(at: Position, lane: usize, address: u64) -> (usize, u64) {
    (if Region::containing(address) == Some(Region::Local) { at.warp.thread(lane) } else { 0 }, address)
}

/// A range in pieces that each lie within a word, as their addresses and sizes.
fn pieces(range: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
    let starts = std::iter::successors(Some(range.start), |start| (start | 7).checked_add(1));
    starts
        .take_while(move |&start| start < range.end)
        .map(move |start| (start, (range.end - start).min(8 - start % 8)))
}

impl UnsetMemory {
    pub fn block_starts(&mut self) {
        self.shared.pages.iter_mut().chain(&mut self.in_flight.pages).for_each(|page| page.fill(0));
        self.origins.clear();
    }

    /// Shared memory is unset from the start of a `cp.async` to the wait for it.
    pub fn hold_back(&mut self, bytes: Range<u64>, is_held: bool) {
        for (address, size) in pieces(bytes) {
            let word = address / 8;
            let set = self.shared.get(word, address) | self.in_flight.get(word, address);
            self.in_flight.put(word, address, size, if is_held { set } else { 0 });
            self.shared.put(word, address, size, if is_held { 0 } else { set });
        }
    }

    /// The shadow of the allocation that has an address, and the offset there.
    #[inline]
    pub fn shadow(&mut self, at: Position, address: u64) -> Option<(&Shadow, u64)> {
        let recent = &mut self.recent[(address >> SLOT_BITS) as usize % REMEMBERED];
        let has_it =
            |allocation: &Arc<Allocation>| address.wrapping_sub(allocation.address) < allocation.size;
        if !recent.as_ref().is_some_and(has_it) {
            *recent = at.surroundings.services.memory.at_or_before(address).filter(has_it);
        }
        let allocation = recent.as_ref()?;
        Some((allocation.shadow()?, address - allocation.address))
    }

    /// The unset bits of a value of at most 8 bytes.
    #[inline]
    pub fn load(&mut self, at: Position, lane: usize, address: u64, size: u64) -> u64 {
        let unset = match Region::containing(address) {
            Some(Region::Device | Region::Heap | Region::Variables) => self
                .shadow(at, address)
                .and_then(|(shadow, offset)| shadow.get(offset, size))
                .map_or(0, |set| !set),
            Some(Region::Shared) => !self.shared.get(address / 8, address),
            Some(Region::Local) => self.local.get(local_word(at, lane, address), address),
            _ => 0,
        };
        unset & all_bits(size)
    }

    /// Where the unset bits at an address came from, if they were copied there.
    pub fn origin(&self, at: Position, lane: usize, address: u64, size: u64) -> Option<Origin> {
        let key = origin_key(at, lane, address);
        self.origins.range(key..(key.0, address.saturating_add(size))).next().map(|(_, &origin)| origin)
    }

    /// Returns whether bits that generated code may take to be set are no longer so.
    #[inline]
    pub fn store(&mut self, at: Position, lane: usize, address: u64, size: u64, taint: Taint) -> bool {
        let region = Region::containing(address);
        let spoils =
            !taint.is_clean() && region != Some(Region::Local) && self.load(at, lane, address, size) == 0;
        match region {
            Some(Region::Device | Region::Heap | Region::Variables) => {
                self.shadow(at, address).inspect(|(shadow, offset)| shadow.put(*offset, size, !taint.bits));
            }
            Some(Region::Shared) => self.shared.put(address / 8, address, size, !taint.bits),
            Some(Region::Local) => self.local.put(local_word(at, lane, address), address, size, taint.bits),
            _ => return false,
        }
        let key = origin_key(at, lane, address);
        if !taint.is_clean() && (self.origins.len() < MOST_ORIGINS || self.origins.contains_key(&key)) {
            self.origins.insert(key, taint.origin);
        }
        spoils
    }

    /// Makes all of a range within one object set or unset.
    #[inline]
    pub fn fill(&mut self, at: Position, lane: usize, range: Range<u64>, is_set: bool) {
        let set = if is_set { u64::MAX } else { 0 };
        match Region::containing(range.start) {
            Some(Region::Shared) => {
                pieces(range.clone()).for_each(|(at, size)| self.shared.put(at / 8, at, size, set))
            }
            Some(Region::Local) => pieces(range.clone()).for_each(|(address, size)| {
                self.local.put(local_word(at, lane, address), address, size, !set)
            }),
            _ => {
                let length = range.end.wrapping_sub(range.start);
                self.shadow(at, range.start).inspect(|(shadow, offset)| shadow.fill(*offset, length, is_set));
            }
        }
        if !is_set && !self.origins.is_empty() {
            let keys = origin_key(at, lane, range.start)..(origin_key(at, lane, range.start).0, range.end);
            while let Some((&key, _)) = self.origins.range(keys.clone()).next() {
                self.origins.remove(&key);
            }
        }
    }

    /// Bytes around a range, and within an object, that are all set. `None` if it is not all set itself.
    pub fn set_around(&mut self, at: Position, hull: &Range<u64>, object: Range<u64>) -> Option<Range<u64>> {
        if Region::containing(hull.start) == Some(Region::Shared) {
            let mut is_set = |(address, size)| self.load(at, 0, address, size) == 0;
            let end = pieces(hull.start..object.end)
                .find(|&piece| !is_set(piece))
                .map_or(object.end, |(end, _)| end);
            let start = if pieces(object.start..hull.start).all(is_set) { object.start } else { hull.start };
            return (hull.end <= end).then_some(start..end);
        }
        let Some((shadow, offset)) = self.shadow(at, hull.start) else { return Some(object) };
        let (base, set) = (hull.start - offset, shadow.set_around(offset));
        (hull.end <= base + set.end)
            .then(|| object.start.max(base + set.start)..object.end.min(base + set.end))
    }
}
