//! Which bits of an allocation have been written, for the check that asks.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::backing::Backing;
use super::cell::Cell;
use super::racy;

/// A bit for each bit of the allocation, 1 if it is set. What lies beyond its end is ignored.
pub struct Shadow {
    bits: Backing,
    size: u64,
    /// So many bytes at the start are known to be set.
    prefix: AtomicU64,
}

/// How far the search for set bytes goes beyond the prefix.
const REACH: u64 = 8 << 10;

impl Shadow {
    pub fn new(size: u64) -> io::Result<Shadow> {
        Backing::zeroed(size).map(|bits| Shadow { bits, size, prefix: AtomicU64::new(0) })
    }

    #[inline]
    fn bytes(&self, offset: u64, length: u64) -> Option<*mut u8> {
        let fits = offset.checked_add(length)? <= self.bits.length() as u64;
        fits.then(|| std::ptr::with_exposed_provenance_mut(self.bits.address() + offset as usize))
    }

    /// For a value of 1, 2, 4 or 8 bytes. The device refuses one that is not aligned.
    #[inline]
    fn cell(&self, offset: u64, size: u64) -> Option<Cell<'_>> {
        let is_aligned = size.is_power_of_two() && size <= 8 && offset & (size - 1) == 0;
        let bytes = self.bytes(offset, size).filter(|_| is_aligned)?;
        // SAFETY: the bytes are ours, and a backing is aligned for every access.
        Some(unsafe { Cell::at(bytes.expose_provenance(), size) })
    }

    #[inline]
    pub fn get(&self, offset: u64, size: u64) -> Option<u64> {
        self.cell(offset, size).map(|cell| cell.load(0, size))
    }

    #[inline]
    pub fn put(&self, offset: u64, size: u64, set: u64) {
        self.cell(offset, size).into_iter().for_each(|cell| cell.store(0, size, set));
        if !set << (64 - 8 * size) != 0 {
            self.prefix.fetch_min(offset, Relaxed);
        }
    }

    /// The first byte of a range that is not like `pattern`, or else its end.
    fn find_other(&self, range: Range<u64>, pattern: u64) -> u64 {
        let mut offset = range.start;
        while offset < range.end {
            if self.get(offset, 8) == Some(pattern) {
                offset += 8;
            } else if self.get(offset, 1) == Some(pattern & 0xff) {
                offset += 1;
            } else {
                break;
            }
        }
        offset.min(range.end)
    }

    /// Bytes around an offset that are all set, though perhaps not all that are.
    pub fn set_around(&self, offset: u64) -> Range<u64> {
        let known = self.prefix.load(Relaxed);
        let prefix = self.find_other(known..self.size, u64::MAX);
        if prefix != known {
            self.prefix.store(prefix, Relaxed);
        }
        if offset < prefix {
            0..prefix
        } else {
            offset..self.find_other(offset..self.size.min(offset + REACH), u64::MAX)
        }
    }

    pub fn is_all_unset(&self, offset: u64, length: u64) -> bool {
        self.find_other(offset..offset + length, 0) == offset + length
    }

    #[inline]
    pub fn fill(&self, offset: u64, length: u64, is_set: bool) {
        if !is_set {
            self.prefix.fetch_min(offset, Relaxed);
        }
        if let Some(cell) = self.cell(offset, length) {
            cell.store(0, length, if is_set { u64::MAX } else { 0 });
        } else if self.bytes(offset, length).is_some() {
            self.bits.fill(offset as usize..(offset + length) as usize, if is_set { u8::MAX } else { 0 });
        }
    }

    pub fn copy(&self, offset: u64, source: &Shadow, source_offset: u64, length: u64) {
        self.prefix.fetch_min(offset, Relaxed);
        if let (Some(to), Some(from)) = (self.bytes(offset, length), source.bytes(source_offset, length)) {
            // SAFETY: both sides have that many bytes.
            unsafe { racy::copy(to, from, length as usize) }
        }
    }
}
