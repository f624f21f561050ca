//! The functions that return no error of their own: those about errors, and those that compilers
//! call to register a program's code. Clang's `CGCUDANV.cpp` shows how the latter are used.

#![allow(non_snake_case)]

use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicUsize;

use super::entry::{LAST_ERROR, Needs, enter};
use crate::api::launch::{Configuration, Dimensions};
use crate::driver::Word;
use crate::{call, registry, status};

const UNKNOWN_ERROR: &CStr = c"unrecognized error code";

#[unsafe(no_mangle)]
extern "C" fn cudaGetLastError() -> u32 {
    LAST_ERROR.take()
}

#[unsafe(no_mangle)]
extern "C" fn cudaPeekAtLastError() -> u32 {
    LAST_ERROR.get()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorName(code: u32) -> *const c_char {
    status::name(code).unwrap_or(UNKNOWN_ERROR).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorString(code: u32) -> *const c_char {
    match (status::own_description(code), status::name(code)) {
        (Some(description), _) => description.as_ptr(),
        (None, Some(name)) => {
            let mut description = name.as_ptr();
            call!(cuGetErrorString(code, &mut description)).map_or(name.as_ptr(), |()| description)
        }
        (None, None) => UNKNOWN_ERROR.as_ptr(),
    }
}

#[unsafe(no_mangle)]
extern "C" fn __cudaPushCallConfiguration(
    grid: Dimensions,
    block: Dimensions,
    shared: usize,
    stream: Word,
) -> u32 {
    Configuration { grid, block, shared, stream }.push();
    0
}

/// A name on the device.
#[repr(transparent)]
struct Name(*const c_char);

impl Name {
    fn text(&self) -> &CStr {
        // SAFETY: compilers pass a string literal.
        unsafe { CStr::from_ptr(self.0) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinary(image: Word) -> Word {
    registry::add_binary(image)
}

/// Nothing is loaded until it is used.
#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinaryEnd(_binary: Word) {}

#[unsafe(no_mangle)]
extern "C" fn __cudaUnregisterFatBinary(binary: Word) {
    registry::remove_binary(binary);
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFunction(binary: Word, host: Word, _: Word, name: Name) {
    registry::add_kernel(binary, host, name.text());
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterVar(binary: Word, host: Word, _: Word, name: Name) {
    registry::add_variable(binary, host, name.text());
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterManagedVar(binary: Word, pointer: &'static AtomicUsize, _: Word, name: Name) {
    registry::add_managed(binary, pointer, name.text());
}

#[unsafe(no_mangle)]
extern "C" fn __cudaInitModule(binary: Word) -> bool {
    enter("__managed__", false, Needs::Context, || registry::share_managed(binary)) == 0
}
