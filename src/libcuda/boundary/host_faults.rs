//! Explains the host's segmentation faults that concern the device. The signal then takes the course
//! that it would have taken without us.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::io::Write;
use std::mem::{transmute, zeroed};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use libc::{SA_SIGINFO, SIG_DFL, SIG_IGN, SIGSEGV, siginfo_t};

use crate::device::memory::Region;

/// `si_code` for a page that exists, but forbids the access.
const SEGV_ACCERR: c_int = 2;

static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();
static HAS_EXPLAINED: AtomicBool = AtomicBool::new(false);
/// A thread's first look at `COPY` may allocate, so the handler looks only while some thread copies.
static COPIES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The start and the length of the target of the copy in progress.
    static COPY: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// Runs a copy from or to the client's own memory, whose pointer may be bad.
pub(super) fn while_copying(target: usize, length: usize, copy: impl FnOnce()) {
    COPY.set(Some((target, length)));
    COPIES.fetch_add(1, Ordering::SeqCst);
    copy();
    COPIES.fetch_sub(1, Ordering::SeqCst);
    COPY.set(None);
}

fn reason(address: usize, code: c_int) -> Option<(&'static str, &'static str)> {
    let copy = if COPIES.load(Ordering::SeqCst) > 0 { COPY.get() } else { None };
    let is_target = copy.map(|(start, length)| address.wrapping_sub(start) < length);
    Some(match (is_target, Region::containing(address as u64)) {
        (Some(true), _) if code == SEGV_ACCERR => (
            "a copy from the device cannot write to",
            "the host's memory there is read-only\n  hint: GCC copies a constant back when a region uses it, as \
             with a Fortran parameter array; make it a variable",
        ),
        (Some(true), _) => ("a copy from the device cannot write to", "the host has no memory there"),
        (Some(false), _) => ("a copy cannot read from", "the host has no readable memory there"),
        (None, Some(Region::Host)) => (
            "the host's code cannot reach",
            "it is pinned or managed memory that is freed or too short, or a kernel's address of registered memory",
        ),
        (None, Some(_)) => (
            "the host's code cannot reach",
            "it is an address on the device\n  hint: copy the data to the host first; a pointer from use_device or \
             use_device_ptr is only for kernels, and for libraries that know of the GPU",
        ),
        (None, None) => return None,
    })
}

/// Neither allocates nor locks.
fn explain(address: usize, code: c_int) {
    let Some((action, cause)) = reason(address, code) else { return };
    if HAS_EXPLAINED.swap(true, Ordering::Relaxed) {
        return;
    }
    let mut line = std::io::Cursor::new([0; 512]);
    let _ = writeln!(line, "nvptx-emulate: {action} {address:#x}: {cause}");
    // SAFETY: the buffer holds that many bytes.
    unsafe { libc::write(libc::STDERR_FILENO, line.get_ref().as_ptr().cast(), line.position() as usize) };
}

extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes a valid record. The previous handler has the signature that its flags
    // say, and gets the arguments that it would have got.
    unsafe {
        let is_fault = (*info).si_code > 0;
        if is_fault {
            explain((*info).si_addr().addr(), (*info).si_code);
        }
        match PREVIOUS.get().map_or((SIG_DFL, 0), |previous| (previous.sa_sigaction, previous.sa_flags)) {
            (SIG_IGN, _) if !is_fault => {}
            (SIG_DFL | SIG_IGN, _) => {
                // A fault comes again when its instruction is repeated.
                libc::signal(signal, SIG_DFL);
                if !is_fault {
                    libc::raise(signal);
                }
            }
            (handler, flags) if flags & SA_SIGINFO != 0 => {
                transmute::<usize, extern "C" fn(c_int, *mut siginfo_t, *mut c_void)>(handler)(
                    signal, info, context,
                );
            }
            (handler, _) => transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// A handler that the client installs later takes the place of ours.
pub fn explain_memory_faults() {
    // SAFETY: zeros are a valid `sigaction`, and our handler keeps the mask and the flags of the old one.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(SIGSEGV, ptr::null(), &mut action);
        if PREVIOUS.set(action).is_ok() {
            action.sa_sigaction = handle as *const () as usize;
            action.sa_flags |= SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(SIGSEGV, &action, ptr::null_mut());
        }
    }
}

/// For a thread of ours that runs the client's callbacks. With the signal blocked, a fault would end
/// the process without calling any handler.
pub fn take_memory_faults() {
    // SAFETY: `sigemptyset` initializes the set.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, SIGSEGV);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}
