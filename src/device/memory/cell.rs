//! The bytes of one access, which other threads may be using too.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

use portable_atomic::AtomicU128;

/// Bytes that a kernel may access, aligned to their number.
#[derive(Clone, Copy)]
pub struct Cell<'m> {
    host: usize,
    size: u64,
    memory: PhantomData<&'m ()>,
}

/// The elements of a vector, side by side as they are in memory.
#[derive(Clone, Copy, Default)]
pub struct Packed([u128; 2]);

impl Packed {
    #[inline]
    pub fn of(elements: impl Iterator<Item = u64>, size: u64) -> Packed {
        let mut packed = Packed::default();
        for (byte, element) in (0..).step_by(size as usize).zip(elements) {
            packed.0[byte / 16] |= u128::from(element & u64::MAX >> (64 - 8 * size)) << (byte % 16 * 8);
        }
        packed
    }

    #[inline]
    pub fn element(self, index: usize, size: u64) -> u64 {
        let byte = index * size as usize;
        (self.0[byte / 16] >> (byte % 16 * 8)) as u64 & u64::MAX >> (64 - 8 * size)
    }
}

/// Evaluates `$body` with `$atomic` as element `$index` of the cell, each element having `$size` bytes.
macro_rules! with_element {
    ($cell:expr, $index:expr, $size:expr, $atomic:ident => $body:expr) => {{
        assert!(($index as u64 + 1) * $size <= $cell.size && $size <= 8);
        let pointer = std::ptr::with_exposed_provenance_mut::<u8>($cell.host + $index * $size as usize);
        // SAFETY: the element lies within the cell, which is aligned, and valid for as long as it
        // lives. Kernels share these bytes only as integers.
        unsafe {
            match $size {
                8 => {
                    let $atomic = AtomicU64::from_ptr(pointer.cast());
                    $body
                }
                4 => {
                    let $atomic = AtomicU32::from_ptr(pointer.cast());
                    $body
                }
                2 => {
                    let $atomic = AtomicU16::from_ptr(pointer.cast());
                    $body
                }
                _ => {
                    let $atomic = AtomicU8::from_ptr(pointer);
                    $body
                }
            }
        }
    }};
}

#[allow(clippy::unnecessary_cast, reason = "one of the macro's four types is u64 already")]
impl Cell<'_> {
    /// # Safety
    ///
    /// `size` must be a power of two up to 32, and `host` a multiple of it. That many bytes must be
    /// valid there for the cell's lifetime.
    #[inline]
    pub(crate) unsafe fn at(host: usize, size: u64) -> Self {
        Cell { host, size, memory: PhantomData }
    }

    /// The `index`th 16 bytes of a cell that has so many.
    #[inline]
    fn quadword(&self, index: usize) -> &AtomicU128 {
        assert!((index as u64 + 1) * 16 <= self.size);
        // SAFETY: as in `with_element`.
        unsafe { AtomicU128::from_ptr(std::ptr::with_exposed_provenance_mut(self.host + 16 * index)) }
    }

    /// All its bytes. PTX lets a vector tear, but a GPU moves 16 bytes whole, and CUB counts on that.
    #[inline]
    pub fn load_whole(self) -> Packed {
        let quadword = |index| self.quadword(index).load(Ordering::Relaxed);
        Packed(match self.size {
            32 => [quadword(0), quadword(1)],
            16 => [quadword(0), 0],
            size => [self.load(0, size).into(), 0],
        })
    }

    #[inline]
    pub fn store_whole(self, Packed(quadwords): Packed) {
        match self.size {
            16.. => (0..self.size as usize / 16)
                .for_each(|index| self.quadword(index).store(quadwords[index], Ordering::Relaxed)),
            size => self.store(0, size, quadwords[0] as u64),
        }
    }

    #[inline]
    pub fn load(self, index: usize, size: u64) -> u64 {
        with_element!(self, index, size, atomic => atomic.load(Ordering::Relaxed) as u64)
    }

    #[inline]
    pub fn store(self, index: usize, size: u64, value: u64) {
        with_element!(self, index, size, atomic => atomic.store(value as _, Ordering::Relaxed))
    }

    /// Adds to an integer atomically, and returns the old one.
    #[inline]
    pub fn add(self, size: u64, value: u64) -> u64 {
        with_element!(self, 0usize, size, atomic => atomic.fetch_add(value as _, Ordering::SeqCst) as u64)
    }

    /// Stores what `change` makes of the old value, atomically, and returns the old.
    #[inline]
    pub fn update(self, size: u64, change: impl Fn(u64) -> u64) -> u64 {
        with_element!(self, 0usize, size, atomic => {
            let result = atomic.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |old| Some(change(old as u64) as _));
            result.unwrap_or_else(|old| old) as u64
        })
    }
}
