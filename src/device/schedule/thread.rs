//! Starts the device's own threads, in a process that may be another program's.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::thread::{Builder, JoinHandle};
use std::{io, ptr};

/// Starts a thread that takes none of the process's signals, and that computes in the default
/// floating-point mode even if the process, say through `-ffast-math`, has set another.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` fills the one set, and `pthread_sigmask` the other.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
    }
    let thread = Builder::new().name(name.into()).spawn(|| {
        use_default_floating_point_mode();
        work();
    });
    // SAFETY: the set was filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut()) };
    thread
}

/// For a thread that was started elsewhere, before it runs a launch.
pub fn use_default_floating_point_mode() {
    unsafe extern "C" {
        fn fesetenv(environment: *const c_void) -> c_int;
        #[cfg(all(target_arch = "powerpc64", target_env = "gnu"))]
        static __fe_dfl_env: f64;
    }
    #[cfg(all(target_arch = "powerpc64", target_env = "gnu"))]
    let default = (&raw const __fe_dfl_env).cast();
    #[cfg(not(all(target_arch = "powerpc64", target_env = "gnu")))]
    let default = ptr::without_provenance(usize::MAX);
    // SAFETY: that is `FE_DFL_ENV` of `fenv.h`, the mode that Rust itself assumes.
    unsafe { fesetenv(default) };
}
