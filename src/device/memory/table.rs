//! The table that translates device addresses, with an entry for each slot. Generated code reads it too.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use super::backing::Backing;
use super::layout::{ADDRESS_BITS, SLOT_BITS};

pub const SLOTS: usize = 1 << (ADDRESS_BITS - SLOT_BITS);
/// Accesses have 1, 2, 4, 8, 16 or 32 bytes.
const SIZES: usize = 6;

/// One comparison checks both bounds and alignment. An address rotated right by the logarithm of
/// the size is below the end divided by the size only if it is aligned and before that end.
#[repr(C, align(128))]
pub struct Entry {
    /// The host's address less the device's.
    pub displacement: AtomicU64,
    /// The end of the allocation, divided by each size.
    pub readable: [AtomicU64; SIZES],
    /// The same, but zero for constant memory.
    pub writable: [AtomicU64; SIZES],
    /// The start of the allocation, or of the slot if the allocation has gaps.
    pub start: AtomicU64,
}

pub struct Table(Backing);

impl Table {
    pub fn new() -> io::Result<Table> {
        Backing::zeroed((SLOTS * size_of::<Entry>()) as u64).map(Table)
    }

    pub fn address(&self) -> usize {
        self.0.address()
    }

    /// High bits are ignored here. An address that has any is beyond every end.
    #[inline]
    fn entry(&self, address: u64) -> &Entry {
        let entries = std::ptr::with_exposed_provenance::<Entry>(self.0.address());
        // SAFETY: the mapping is page-aligned and holds `SLOTS` entries, for which zeros are valid.
        unsafe { &*entries.add((address >> SLOT_BITS) as usize % SLOTS) }
    }

    /// Makes the first `length` bytes of `backing` accessible at `address`, which starts a slot.
    ///
    /// # Safety
    ///
    /// `backing` must outlive every access through the table, those begun before `unmap` included.
    pub unsafe fn map(&self, address: u64, length: u64, backing: &Backing, is_writable: bool) {
        let end = address + length.min(backing.length() as u64);
        for entry in self.entries(address, length) {
            entry.displacement.store((backing.address() as u64).wrapping_sub(address), Ordering::Relaxed);
            entry.start.store(address, Ordering::Relaxed);
            for size in 0..SIZES {
                entry.readable[size].store(end >> size, Ordering::Release);
                entry.writable[size].store(if is_writable { end >> size } else { 0 }, Ordering::Release);
            }
        }
    }

    pub fn unmap(&self, address: u64, length: u64) {
        for entry in self.entries(address, length) {
            entry.readable.iter().chain(&entry.writable).for_each(|end| end.store(0, Ordering::Release));
        }
    }

    /// Makes a mapped slot reach only as far as these ends, for loads and for stores.
    ///
    /// # Safety
    ///
    /// Neither end may lie beyond the backing that the slot was mapped with.
    pub unsafe fn limit(&self, slot: u64, [readable, writable]: [u64; 2]) {
        let entry = self.entry(slot);
        entry.start.store(slot, Ordering::Relaxed);
        for size in 0..SIZES {
            entry.readable[size].store(readable >> size, Ordering::Release);
            entry.writable[size].store(writable >> size, Ordering::Release);
        }
    }

    fn entries(&self, address: u64, length: u64) -> impl Iterator<Item = &Entry> {
        (address..address + length).step_by(1 << SLOT_BITS).map(|slot| self.entry(slot))
    }

    /// The start, the length and the host's address of what may be accessed around an address.
    #[inline]
    pub fn extent(&self, address: u64, needs_writable: bool) -> (u64, u64, usize) {
        let entry = self.entry(address);
        let end =
            if needs_writable { &entry.writable[0] } else { &entry.readable[0] }.load(Ordering::Acquire);
        let start = entry.start.load(Ordering::Relaxed);
        (
            start,
            end.saturating_sub(start),
            start.wrapping_add(entry.displacement.load(Ordering::Relaxed)) as usize,
        )
    }
}
