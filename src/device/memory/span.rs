//! The host's access to device memory.

use std::sync::Arc;

use super::allocation::Allocation;
use super::racy;
use super::shadow::Shadow;

/// Device bytes that the host may copy to and from. They stay valid even if they are freed meanwhile.
#[derive(Clone)]
pub struct Span {
    allocation: Arc<Allocation>,
    /// These two lie within the allocation.
    offset: u64,
    length: usize,
}

impl Allocation {
    /// The `length` bytes at a device address, if they all lie within this allocation.
    pub fn span(self: &Arc<Self>, address: u64, length: u64) -> Option<Span> {
        let offset = address.checked_sub(self.address)?;
        let fits = offset.checked_add(length)? <= self.size.min(self.backing().length() as u64);
        fits.then(|| Span { allocation: self.clone(), offset, length: length as usize })
    }

    pub fn whole(self: &Arc<Self>) -> Span {
        Span { allocation: self.clone(), offset: 0, length: self.backing().length().min(self.size as usize) }
    }
}

impl Span {
    pub fn address(&self) -> u64 {
        self.allocation.address + self.offset
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// Valid for `length` bytes while the span lives, but only through `racy`.
    pub fn pointer(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.allocation.backing().address() + self.offset as usize)
    }

    fn shadow(&self, offset: u64) -> Option<(&Shadow, u64)> {
        Some((self.allocation.shadow()?, self.offset + offset))
    }

    /// Whoever writes through `pointer` says so first. For the check of unset memory, bytes that are
    /// copied from an offset in another span are as set as they are there.
    pub fn note_write(&self, offset: u64, length: u64, source: Option<(&Span, u64)>) {
        let is_from_itself = source.is_some_and(|(span, _)| Arc::ptr_eq(&span.allocation, &self.allocation));
        if self.offset + offset == 0 && length == self.allocation.size && !is_from_itself {
            self.allocation.prepare_to_overwrite();
        }
        let Some((shadow, offset)) = self.shadow(offset) else { return };
        match source.and_then(|(span, offset)| span.shadow(offset)) {
            Some((source, source_offset)) => shadow.copy(offset, source, source_offset, length),
            None => shadow.fill(offset, length, true),
        }
    }

    /// Copies as much as both sides have.
    pub fn write(&self, bytes: &[u8]) {
        self.note_write(0, bytes.len().min(self.length) as u64, None);
        // SAFETY: both sides have that many bytes.
        unsafe { racy::copy(self.pointer(), bytes.as_ptr(), bytes.len().min(self.length)) }
    }

    /// Copies as much as both sides have.
    pub fn read(&self, bytes: &mut [u8]) {
        // SAFETY: as for `write`.
        unsafe { racy::copy(bytes.as_mut_ptr(), self.pointer(), bytes.len().min(self.length)) }
    }

    /// Lets `fill` write the bytes of an allocation that nobody else knows of yet.
    pub(crate) fn initialize<T>(&self, fill: impl FnOnce(&mut [u8]) -> T) -> T {
        // SAFETY: the bytes are valid, and no kernel has been given their address.
        fill(unsafe { std::slice::from_raw_parts_mut(self.pointer(), self.length) })
    }
}
