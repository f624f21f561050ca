//! The memory on either side of a copy: the device's, the client's own, or a buffer between them.

use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::arguments::Argument;
use super::host_faults::while_copying;
use crate::device::memory::{Backing, Span, racy};
use crate::status::{Error, Status};

/// A `CUdeviceptr`, or a pointer to bytes that the client lets us copy.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Address(u64);

impl Argument for Address {
    unsafe fn from_word(word: usize) -> Self {
        Address(word as u64)
    }
}

impl Address {
    pub fn of(span: &Span) -> Address {
        Address(span.address())
    }

    pub fn value(self) -> u64 {
        self.0
    }

    pub fn plus(self, offset: u64) -> Status<Address> {
        self.0.checked_add(offset).map(Address).ok_or(Error::INVALID_VALUE)
    }

    /// The client's own memory, which must not be used after the call that names it has returned,
    /// unless that call has put it in a graph.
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
    Staging { _buffer: Vec<u8> },
}

impl From<Span> for Bytes {
    fn from(span: Span) -> Bytes {
        let (start, length) = (span.pointer().expose_provenance(), span.length() as u64);
        Bytes { start, length, owner: Owner::Device(span) }
    }
}

impl Bytes {
    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn staging(length: u64) -> Status<Bytes> {
        let mut buffer = Vec::<u8>::new();
        buffer.try_reserve_exact(length as usize).map_err(|_| Error::OUT_OF_MEMORY)?;
        Ok(Bytes {
            start: buffer.as_mut_ptr().expose_provenance(),
            length,
            owner: Owner::Staging { _buffer: buffer },
        })
    }

    fn pointer(&self, offset: u64, length: u64) -> *mut u8 {
        assert!(offset.checked_add(length).is_some_and(|end| end <= self.length));
        // Device memory moves when it is first shared with another process.
        let start = self.span().map_or(ptr::with_exposed_provenance_mut(self.start), Span::pointer);
        start.wrapping_add(offset as usize)
    }

    fn span(&self) -> Option<&Span> {
        if let Owner::Device(span) = &self.owner { Some(span) } else { None }
    }

    pub fn copy_from(&self, offset: u64, source: &Bytes, source_offset: u64, length: u64) {
        let (to, from) = (self.pointer(offset, length), source.pointer(source_offset, length));
        self.span().inspect(|span| span.note_write(offset, length, source.span().zip(Some(source_offset))));
        // SAFETY: both ranges lie within their owners' memory, and they may overlap.
        let copy = || unsafe { racy::copy(to, from, length as usize) };
        match (&self.owner, &source.owner) {
            (Owner::Client, _) | (_, Owner::Client) => while_copying(to.addr(), length as usize, copy),
            _ => copy(),
        }
    }

    /// Reads all the bytes at once. They must be an aligned word of 4 or 8.
    pub fn load(&self) -> u64 {
        let word = self.word();
        // SAFETY: the word is aligned, and lies within its owner's memory.
        unsafe {
            match self.length {
                4 => AtomicU32::from_ptr(word.cast()).load(Ordering::SeqCst).into(),
                _ => AtomicU64::from_ptr(word.cast()).load(Ordering::SeqCst),
            }
        }
    }

    /// The opposite of `load`.
    pub fn store(&self, value: u64) {
        let word = self.word();
        self.span().inspect(|span| span.note_write(0, self.length, None));
        // SAFETY: as for `load`.
        unsafe {
            match self.length {
                4 => AtomicU32::from_ptr(word.cast()).store(value as u32, Ordering::SeqCst),
                _ => AtomicU64::from_ptr(word.cast()).store(value, Ordering::SeqCst),
            }
        }
    }

    fn word(&self) -> *mut u8 {
        assert!(matches!(self.length, 4 | 8) && (self.start as u64).is_multiple_of(self.length));
        self.pointer(0, self.length)
    }

    /// Repeats a pattern over `length` bytes, a multiple of its size.
    pub fn fill(&self, offset: u64, length: u64, pattern: &[u8]) {
        self.span().inspect(|span| span.note_write(offset, length, None));
        let (start, length) = (self.pointer(offset, length), length as usize);
        let mut done = pattern.len().min(length);
        // SAFETY: every write lies within the range, and so within the owner's memory.
        unsafe {
            if pattern.iter().all(|byte| *byte == pattern[0]) {
                return racy::fill(start, pattern[0], length);
            }
            racy::copy(start, pattern.as_ptr(), done);
            while done < length {
                racy::copy(start.add(done), start, done.min(length - done));
                done *= 2;
            }
        }
    }
}
