//! Who has called the driver.

use std::ffi::{CStr, c_void};

use crate::ptx::error::printable;

/// The path of the program or library that has called the driver.
pub fn caller() -> Option<String> {
    let file_at = |address: *const c_void| {
        // SAFETY: the structure is pointers alone. `dladdr` takes any address, and on success gives a C string.
        unsafe {
            let mut place: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(address, &mut place) != 0)
                .then(|| printable(CStr::from_ptr(place.dli_fname).to_bytes()).to_string())
        }
    };
    let mut frames = [std::ptr::null_mut(); 32];
    // SAFETY: the array has this length.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as i32) };
    let own = file_at(caller as *const c_void);
    frames[..count as usize]
        .iter()
        .filter_map(|&frame| file_at(frame))
        .find(|file| Some(file) != own.as_ref())
}
