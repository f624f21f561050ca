//! The unset bits of the memory that a block sees.
//!
//! The host's allocations, heap blocks and shared memory start unset. Stacks start set, and only
//! keep what is copied to them. Variables and the host's own memory are always set.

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

#[derive(Default)]
pub struct UnsetMemory {
    recent: [Option<Arc<Allocation>>; REMEMBERED],
    /// A bit for each bit of shared memory that is set.
    shared: Vec<u8>,
    /// The bytes that have unset bits, by thread and local address.
    local: BTreeMap<(usize, u64), (u8, Origin)>,
    /// Where the unset bits that were stored at an address came from.
    origins: HashMap<u64, Origin>,
}

fn all_bits(size: u64) -> u64 {
    u64::MAX >> (64 - 8 * size)
}

impl UnsetMemory {
    pub fn block_starts(&mut self) {
        self.shared.clear();
        self.local.clear();
        self.origins.clear();
    }

    /// The shadow of the allocation that has an address, and the offset there.
    #[inline]
    fn shadow(&mut self, at: Position, address: u64) -> Option<(&Shadow, u64)> {
        let recent = &mut self.recent[(address >> SLOT_BITS) as usize % REMEMBERED];
        let has_it =
            |allocation: &Arc<Allocation>| address.wrapping_sub(allocation.address) < allocation.size;
        if !recent.as_ref().is_some_and(has_it) {
            *recent = at.surroundings.services.memory.at_or_before(address).filter(has_it);
        }
        let allocation = recent.as_ref()?;
        Some((allocation.shadow()?, address - allocation.address))
    }

    #[inline]
    fn shared(&mut self, at: Position, address: u64, size: u64) -> Option<&mut [u8]> {
        if self.shared.is_empty() {
            self.shared.resize(at.surroundings.memory.shared().1 as usize, 0);
        }
        self.shared.get_mut((address - window(Space::Shared)) as usize..)?.get_mut(..size as usize)
    }

    /// The unset bits of a value of at most 8 bytes.
    #[inline]
    pub fn load(&mut self, at: Position, lane: usize, address: u64, size: u64) -> u64 {
        let set = match Region::containing(address) {
            Some(Region::Device | Region::Heap) => {
                self.shadow(at, address).and_then(|(shadow, offset)| shadow.get(offset, size))
            }
            Some(Region::Shared) => self
                .shared(at, address, size)
                .map(|bytes| bytes.iter().rev().fold(0, |set, &byte| set << 8 | u64::from(byte))),
            Some(Region::Local) if !self.local.is_empty() => {
                let bytes = self.local.range(keys(at, lane, address..address + size));
                return bytes.fold(0, |unset, (&(_, byte), &(bits, _))| {
                    unset | u64::from(bits) << (8 * (byte - address))
                });
            }
            _ => None,
        };
        set.map_or(0, |set| !set & all_bits(size))
    }

    /// Where the unset bits at an address came from, if they were copied there.
    pub fn origin(&self, at: Position, lane: usize, address: u64, size: u64) -> Option<Origin> {
        let local = self.local.range(keys(at, lane, address..address + size)).next();
        local.map(|(_, &(_, origin))| origin).or_else(|| self.origins.get(&address).copied())
    }

    #[inline]
    pub fn store(&mut self, at: Position, lane: usize, address: u64, size: u64, taint: Taint) {
        let bytes = (!taint.bits).to_le_bytes();
        match Region::containing(address) {
            Some(Region::Device | Region::Heap) => {
                self.shadow(at, address)
                    .into_iter()
                    .for_each(|(shadow, offset)| shadow.put(offset, size, !taint.bits));
            }
            Some(Region::Shared) => {
                self.shared(at, address, size)
                    .into_iter()
                    .for_each(|set| set.copy_from_slice(&bytes[..size as usize]));
            }
            Some(Region::Local) if !(self.local.is_empty() && taint.is_clean()) => {
                for (byte, set) in (address..address + size).zip(bytes) {
                    let key = (at.warp.thread(lane), byte);
                    _ = if set == u8::MAX {
                        self.local.remove(&key)
                    } else {
                        self.local.insert(key, (!set, taint.origin))
                    };
                }
                return;
            }
            _ => return,
        }
        if !taint.is_clean() && (self.origins.len() < MOST_ORIGINS || self.origins.contains_key(&address)) {
            self.origins.insert(address, taint.origin);
        }
    }

    /// Makes all of a range of global memory set or unset.
    pub fn fill(&mut self, at: Position, range: Range<u64>, is_set: bool) {
        if let Some((shadow, offset)) = self.shadow(at, range.start) {
            shadow.fill(offset, range.end - range.start, is_set);
        }
    }

    pub fn has_unset_locals(&self) -> bool {
        !self.local.is_empty()
    }

    /// Drops what calls that have returned left below a lane's stack pointer.
    pub fn forget_locals(&mut self, at: Position, lane: usize, below: u64) {
        let dead = keys(at, lane, 0..window(Space::Local) + below);
        while let Some((&key, _)) = self.local.range(dead.clone()).next() {
            self.local.remove(&key);
        }
    }
}

fn keys(at: Position, lane: usize, addresses: Range<u64>) -> Range<(usize, u64)> {
    (at.warp.thread(lane), addresses.start)..(at.warp.thread(lane), addresses.end)
}
