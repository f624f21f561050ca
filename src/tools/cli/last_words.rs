//! Failures that cannot be returned as an `Error`: memory runs out, or a mapped input changes under
//! the code that reads it. Each still ends in a message, a cleanup and the command's failing status.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, panic, ptr, thread};

use crate::io::{cleanup, mapping};

/// The command's name and its failing status.
static COMMAND: OnceLock<(String, u8)> = OnceLock::new();

pub fn prepare(name: &str, failure_status: u8) {
    if COMMAND.set((name.into(), failure_status)).is_err() {
        return;
    }
    let report_bug = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        // The standard library panics when it cannot map a new thread's signal stack.
        let message = panic.payload().downcast_ref::<String>();
        if message.is_some_and(|message| message.ends_with(&format!("(os error {})", libc::ENOMEM))) {
            fail("out of memory");
        }
        mapping::check_unchanged().unwrap_or_else(|error| fail(error));
        report_bug(panic)
    }));
    // SAFETY: zeros are a valid `sigaction`, and the handler has the signature for `SA_SIGINFO`.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_bus_error as extern "C" fn(_, _, _) as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &action, ptr::null_mut());
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *const libc::siginfo_t, _context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`.
    let address = unsafe { ((*info).si_code == libc::BUS_ADRERR).then(|| (*info).si_addr().addr()) };
    // The fault comes from reading an input, which neither the allocator nor the list of mappings
    // does, so this handler may use both.
    match address.and_then(mapping::explain_fault) {
        Some(error) => fail(error),
        None => drop(signal_hook::low_level::emulate_default_handler(signal)),
    }
}

/// Takes no lock, and allocates only if `cause` does.
fn fail(cause: impl Display) -> ! {
    static FAILING: AtomicBool = AtomicBool::new(false);
    thread_local!(static FAILING_HERE: Cell<bool> = const { Cell::new(false) });
    // Several threads may meet the same fault, and one of them reports it.
    if !FAILING_HERE.replace(true) && FAILING.swap(true, Ordering::SeqCst) {
        loop {
            thread::sleep(std::time::Duration::MAX);
        }
    }
    let (name, status) = COMMAND.get().map_or(("nvptx-filters", 1), |(name, status)| (name, *status));
    let mut line = std::io::Cursor::new([0; 8192]);
    let _ = writeln!(line, "{name}: {cause}");
    // SAFETY: the buffer holds at least as many bytes as were written to it.
    unsafe { libc::write(libc::STDERR_FILENO, line.get_ref().as_ptr().cast(), line.position() as usize) };
    cleanup::exit(status)
}

/// The system's allocator, but running out of memory ends the running command with a message and its
/// failing status, not with an abort. The commands set it as their `#[global_allocator]`.
pub struct Allocator;

fn granted(memory: *mut u8, size: usize) -> *mut u8 {
    if memory.is_null() {
        fail(format_args!("out of memory: cannot allocate {size} bytes"));
    }
    memory
}

// SAFETY: every call goes to `System` with the caller's own arguments, and `fail` does not unwind.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        granted(unsafe { System.realloc(memory, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}
