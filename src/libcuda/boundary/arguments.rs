//! The arguments of exported functions: integers, and pointers to the client's values.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ptr;

use crate::handle::Handle;
use crate::status::{Error, Status, require};

/// Every argument of the functions that we implement is an integer or a pointer. Each takes one
/// 64-bit register or stack slot on all our hosts, and a narrower one lies in the low bits.
pub trait Argument {
    /// # Safety
    ///
    /// The word must be an argument from the client, for a parameter of the matching C type.
    unsafe fn from_word(word: usize) -> Self;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Argument for $integer {
            unsafe fn from_word(word: usize) -> Self {
                word as $integer
            }
        }
    )*};
}
integers!(u8 u16 u32 i32 u64);

impl Argument for Handle {
    unsafe fn from_word(word: usize) -> Self {
        Handle(word as u64)
    }
}

/// A pointer, perhaps null, to one or more values that the client lets us read.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(usize, PhantomData<T>);

/// A pointer, perhaps null, to one or more values that the client lets us write.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(usize, PhantomData<T>);

/// A string that ends in NUL.
pub type Text = In<u8>;

impl<T> Argument for In<T> {
    unsafe fn from_word(word: usize) -> Self {
        In(word, PhantomData)
    }
}

impl<T> Argument for Out<T> {
    unsafe fn from_word(word: usize) -> Self {
        Out(word, PhantomData)
    }
}

fn element<T>(start: usize, index: usize) -> usize {
    if start == 0 { 0 } else { start + index * size_of::<T>() }
}

impl<T: Copy> In<T> {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn address(self) -> usize {
        self.0
    }

    pub fn at(self, index: usize) -> In<T> {
        In(element::<T>(self.0, index), PhantomData)
    }

    /// For a `void *`, whose type follows from another argument.
    pub fn cast<U>(self) -> In<U> {
        In(self.0, PhantomData)
    }

    pub fn get(self) -> Status<T> {
        require(!self.is_null())?;
        // SAFETY: the client vouches for the pointer, and our C types have no invalid bit patterns.
        Ok(unsafe { ptr::with_exposed_provenance::<T>(self.0).read_unaligned() })
    }

    /// An array, whose pointer may be null if it is empty.
    pub fn list(self, count: u64) -> Status<Vec<T>> {
        (0..count as usize).map(|index| self.at(index).get()).collect()
    }
}

impl<T> In<T> {
    pub const NULL: In<T> = In(0, PhantomData);

    /// Shows values of ours to the client, for as long as they live. It may pass the pointer back.
    pub fn lend(values: &[T]) -> In<T> {
        In(values.as_ptr().expose_provenance(), PhantomData)
    }
}

impl In<u8> {
    pub fn bytes(&self, length: usize) -> Status<&[u8]> {
        require(!self.is_null() && isize::try_from(length).is_ok())?;
        // SAFETY: the client vouches for the pointer and the length, until the call returns.
        Ok(unsafe { std::slice::from_raw_parts(ptr::with_exposed_provenance(self.0), length) })
    }

    /// The bytes before the first NUL.
    pub fn text(&self) -> Status<&[u8]> {
        require(!self.is_null())?;
        // SAFETY: the client vouches that a NUL follows, until the call returns.
        Ok(unsafe { CStr::from_ptr(ptr::with_exposed_provenance::<c_char>(self.0)) }.to_bytes())
    }
}

impl<T: Copy> Out<T> {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    /// For a function that would otherwise make something and then have nowhere to put it.
    pub fn require(self) -> Status {
        require(!self.is_null())
    }

    pub fn at(self, index: usize) -> Out<T> {
        Out(element::<T>(self.0, index), PhantomData)
    }

    /// For a `void *`, whose type follows from another argument.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0, PhantomData)
    }

    /// For a value that goes both ways.
    pub fn get(self) -> Status<T> {
        In(self.0, PhantomData).get()
    }

    pub fn set(self, value: T) -> Status {
        self.require()?;
        // SAFETY: the client vouches for the pointer.
        unsafe { ptr::with_exposed_provenance_mut::<T>(self.0).write_unaligned(value) };
        Ok(())
    }

    /// For a result that the client may decline with a null pointer.
    pub fn offer(self, value: T) {
        let _ = self.set(value);
    }
}

impl<T> Out<T> {
    pub const NULL: Out<T> = Out(0, PhantomData);
}

impl Out<u8> {
    /// Writes as much of a text as fits before a NUL, and returns how much that was.
    pub fn set_text(self, text: &str, room: usize) -> Status<usize> {
        let length = text.len().min(room.checked_sub(1).ok_or(Error::INVALID_VALUE)?);
        let terminated = text.bytes().take(length).chain([0]);
        terminated.enumerate().try_for_each(|(index, byte)| self.at(index).set(byte)).map(|()| length)
    }
}
