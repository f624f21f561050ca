//! Shared libraries loaded at run time, so that nothing of CUDA's is needed to build.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;

/// Never unloaded, so its functions stay valid for the life of the process.
#[derive(Clone, Copy)]
pub struct Library(NonNull<c_void>);

// SAFETY: a handle from `dlopen` may be used from any thread.
unsafe impl Send for Library {}
// SAFETY: as above; `dlsym` is thread-safe.
unsafe impl Sync for Library {}

impl Library {
    /// A name without a slash is searched for as the dynamic linker does. An `Err` is its message.
    pub fn open(name: impl AsRef<OsStr>) -> Result<Self, String> {
        let name = CString::new(name.as_ref().as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: the name ends in NUL. The library's initializers run, which is what is asked for.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
        NonNull::new(handle).map(Self).ok_or_else(last_error)
    }

    /// # Safety
    ///
    /// `F` must be an `unsafe extern "C" fn` type with the signature that the library gives `name`.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Result<F, String> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: the handle is open and the name ends in NUL.
        let address = unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) };
        if address.is_null() {
            return Err(last_error());
        }
        // SAFETY: the caller vouches for the type, whose size was checked above.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }
}

fn last_error() -> String {
    // SAFETY: `dlerror` returns null, or a string that lasts until this thread's next `dl` call.
    let message = unsafe { NonNull::new(libc::dlerror()).map(|message| CStr::from_ptr(message.as_ptr())) };
    message.map_or("unknown error".into(), |message| message.to_string_lossy().into_owned())
}
