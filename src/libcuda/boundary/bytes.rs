//! The memory on either side of a copy: the device's, the client's own, or a buffer between them.

use std::ptr::{self, NonNull};

use super::arguments::Argument;
use crate::device::memory::{Backing, Span};
use crate::status::{Error, Status};

/// A `CUdeviceptr`, or a pointer to bytes that the client lets us copy.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Address(u64);

impl Argument for Address {
    unsafe fn from_word(word: usize) -> Self {
        Address(word as u64)
    }
}

impl Address {
    pub fn value(self) -> u64 {
        self.0
    }

    pub fn plus(self, offset: u64) -> Status<Address> {
        self.0.checked_add(offset).map(Address).ok_or(Error::INVALID_VALUE)
    }

    /// The client's own memory, which must not be used after the call that names it has returned.
    pub fn pageable(self, length: u64) -> Bytes {
        Bytes { start: self.0 as usize, length, owner: Owner::Client }
    }

    /// Memory that the client registers, from the multiple of `alignment` before it. Also gives the
    /// bytes that this adds. `alignment` must divide the size of a page.
    pub fn lend(self, length: u64, alignment: u64) -> Status<(Backing, u64)> {
        let lead = self.0 % alignment;
        let start = NonNull::new(ptr::with_exposed_provenance_mut((self.0 - lead) as usize));
        // SAFETY: the client vouches for these pages until it unregisters them, which waits for
        // all work that may use them.
        Ok((unsafe { Backing::borrowed(start.ok_or(Error::INVALID_VALUE)?, (lead + length) as usize) }, lead))
    }
}

/// Kernels may use the same bytes meanwhile, so there is never a reference to them.
pub struct Bytes {
    start: usize,
    length: u64,
    owner: Owner,
}

enum Owner {
    Client,
    Device(Span),
    Staging { _buffer: Backing },
}

impl From<Span> for Bytes {
    fn from(span: Span) -> Bytes {
        let (start, length) = (span.pointer().expose_provenance(), span.length as u64);
        Bytes { start, length, owner: Owner::Device(span) }
    }
}

impl Bytes {
    pub fn staging(length: u64) -> Status<Bytes> {
        let buffer = Backing::zeroed(length).map_err(|_| Error::OUT_OF_MEMORY)?;
        Ok(Bytes { start: buffer.address(), length, owner: Owner::Staging { _buffer: buffer } })
    }

    fn pointer(&self, offset: u64, length: u64) -> *mut u8 {
        assert!(offset.checked_add(length).is_some_and(|end| end <= self.length));
        ptr::with_exposed_provenance_mut(self.start + offset as usize)
    }

    fn span(&self) -> Option<&Span> {
        if let Owner::Device(span) = &self.owner { Some(span) } else { None }
    }

    pub fn copy_from(&self, offset: u64, source: &Bytes, source_offset: u64, length: u64) {
        let (to, from) = (self.pointer(offset, length), source.pointer(source_offset, length));
        self.span().inspect(|span| span.note_write(offset, length, source.span().zip(Some(source_offset))));
        // SAFETY: both ranges lie within their owners' memory, and they may overlap.
        unsafe { to.copy_from(from, length as usize) }
    }

    /// Repeats a pattern over `length` bytes, a multiple of its size.
    pub fn fill(&self, offset: u64, length: u64, pattern: &[u8]) {
        self.span().inspect(|span| span.note_write(offset, length, None));
        let (start, length) = (self.pointer(offset, length), length as usize);
        let mut done = pattern.len().min(length);
        // SAFETY: every write lies within the range, and so within the owner's memory.
        unsafe {
            if pattern.iter().all(|byte| *byte == pattern[0]) {
                return start.write_bytes(pattern[0], length);
            }
            start.copy_from(pattern.as_ptr(), done);
            while done < length {
                start.add(done).copy_from(start, done.min(length - done));
                done *= 2;
            }
        }
    }
}
