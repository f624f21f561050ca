//! Copies and fills of memory that a kernel may be using at the same time.
//!
//! A program can race its own copy against its own kernel, and then gets any mixture of the bytes.
//! `ptr::copy` would make that undefined behaviour of ours. So the C library does the work, through
//! pointers that the compiler cannot see through. To Rust, those are foreign functions which access
//! each byte with a relaxed atomic, as generated code does.

use std::ffi::{c_int, c_void};

static MEMMOVE: unsafe extern "C" fn(*mut c_void, *const c_void, usize) -> *mut c_void = libc::memmove;
static MEMSET: unsafe extern "C" fn(*mut c_void, c_int, usize) -> *mut c_void = libc::memset;

/// # Safety
///
/// Both sides must have `length` valid bytes. They may overlap.
pub unsafe fn copy(to: *mut u8, from: *const u8, length: usize) {
    if length > 0 {
        // SAFETY: a static can be read, and the caller vouches for the bytes.
        unsafe { (&raw const MEMMOVE).read_volatile()(to.cast(), from.cast(), length) };
    }
}

/// # Safety
///
/// `length` bytes must be valid for writes.
pub unsafe fn fill(to: *mut u8, byte: u8, length: usize) {
    if length > 0 {
        // SAFETY: as for `copy`.
        unsafe { (&raw const MEMSET).read_volatile()(to.cast(), byte.into(), length) };
    }
}
