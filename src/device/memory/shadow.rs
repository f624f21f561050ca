//! Which bits of an allocation have been written, for the check that asks.

use std::io;

use super::backing::Backing;

/// A bit for each bit of the allocation, 1 if it is set. What lies beyond its end is ignored.
pub struct Shadow(Backing);

impl Shadow {
    pub fn new(size: u64) -> io::Result<Shadow> {
        Backing::zeroed(size).map(Shadow)
    }

    #[inline]
    fn bytes(&self, offset: u64, length: u64) -> Option<*mut u8> {
        let fits = offset.checked_add(length)? <= self.0.length() as u64;
        fits.then(|| std::ptr::with_exposed_provenance_mut(self.0.address() + offset as usize))
    }

    /// For a value of 1, 2, 4 or 8 bytes.
    #[inline]
    pub fn get(&self, offset: u64, size: u64) -> Option<u64> {
        let bytes = self.bytes(offset, size)?;
        // SAFETY: `size` bytes are valid there, and they are shared only as integers.
        Some(unsafe {
            match size {
                8 => bytes.cast::<u64>().read_unaligned(),
                4 => bytes.cast::<u32>().read_unaligned().into(),
                2 => bytes.cast::<u16>().read_unaligned().into(),
                _ => bytes.read().into(),
            }
        })
    }

    #[inline]
    pub fn put(&self, offset: u64, size: u64, set: u64) {
        if let Some(bytes) = self.bytes(offset, size) {
            // SAFETY: as for `get`, and no more than the 8 bytes of `set` are copied.
            unsafe { bytes.copy_from_nonoverlapping(set.to_le_bytes().as_ptr(), size.min(8) as usize) }
        }
    }

    pub fn fill(&self, offset: u64, length: u64, is_set: bool) {
        if let Some(bytes) = self.bytes(offset, length) {
            // SAFETY: `length` bytes are valid there.
            unsafe { bytes.write_bytes(if is_set { u8::MAX } else { 0 }, length as usize) }
        }
    }

    pub fn copy(&self, offset: u64, source: &Shadow, source_offset: u64, length: u64) {
        if let (Some(to), Some(from)) = (self.bytes(offset, length), source.bytes(source_offset, length)) {
            // SAFETY: both sides have that many bytes, and `copy_from` allows them to overlap.
            unsafe { to.copy_from(from, length as usize) }
        }
    }
}
