//! The client's functions that we call.

use std::mem::transmute;

use super::arguments::Argument;
use super::thread::as_work;
use crate::handle::Handle;

macro_rules! function_pointer {
    ($name:ident: $signature:ty) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name($signature);

        impl Argument for Option<$name> {
            unsafe fn from_word(word: usize) -> Self {
                // SAFETY: the client vouches that it is null or a function of this signature.
                unsafe { transmute::<usize, Option<$signature>>(word) }.map($name)
            }
        }
    };
}

function_pointer!(StreamCallback: extern "C" fn(u64, u32, u64));
function_pointer!(HostFunction: extern "C" fn(u64));
function_pointer!(BlockToSharedBytes: extern "C" fn(i32) -> usize);

impl StreamCallback {
    pub fn call(self, stream: Handle, status: u32, data: u64) {
        as_work(|| self.0(stream.0, status, data));
    }
}

impl HostFunction {
    pub fn call(self, data: u64) {
        as_work(|| self.0(data));
    }
}

impl BlockToSharedBytes {
    pub fn call(self, threads: u32) -> u64 {
        self.0(threads as i32) as u64
    }
}
