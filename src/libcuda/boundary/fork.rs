//! The forks of the client's process.

use std::sync::atomic::{AtomicBool, Ordering};

static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// From now on, `is_forked` knows. Asking for the process's number in each call would be slower.
pub fn watch_for_forks() {
    extern "C" fn in_child() {
        IS_FORKED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only stores a flag, and this library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

pub fn is_forked() -> bool {
    IS_FORKED.load(Ordering::Relaxed)
}
