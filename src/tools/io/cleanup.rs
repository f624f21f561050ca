//! What must not outlast a command: temporary files, child processes and make's tokens. Each is
//! undone when its `Guard` is dropped, or when a signal or a lack of memory ends the command first.
//!
//! A signal handler cannot wait for a lock. So it notes the signal and tries the lock; if another
//! thread or the interrupted code holds it, that one acts on the signal when it lets go.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst, fence};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{io, mem, ptr, thread};

use signal_hook::low_level::emulate_default_handler;

const SIGNALS: [c_int; 5] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGTSTP];

pub enum Leftover {
    /// A file, or a folder that holds only files.
    Path(CString),
    /// Its leader is our child, and must not be reaped before the guard is dropped.
    ProcessGroup(libc::pid_t),
    Token(&'static jobserver::Client),
}

impl Leftover {
    pub fn path(path: &Path) -> io::Result<Self> {
        Ok(Self::Path(CString::new(path.as_os_str().as_bytes())?))
    }

    /// Makes system calls only, so that a signal handler may call it.
    fn undo(&self) {
        match self {
            // SAFETY: the path ends in NUL.
            Self::Path(path) => unsafe {
                if libc::unlink(path.as_ptr()) != 0 {
                    empty_folder(path);
                    libc::rmdir(path.as_ptr());
                }
            },
            Self::ProcessGroup(_) => self.forward(libc::SIGKILL),
            Self::Token(client) => drop(client.release_raw()),
        }
    }

    fn forward(&self, signal: c_int) {
        if let Self::ProcessGroup(group) = self {
            // SAFETY: no pointers; the leader is not reaped, so the number still names its group.
            unsafe { libc::killpg(*group, signal) };
        }
    }
}

/// Without `readdir`, which allocates.
fn empty_folder(path: &CStr) {
    const LENGTH_AT: usize = mem::offset_of!(libc::dirent64, d_reclen);
    const NAME_AT: usize = mem::offset_of!(libc::dirent64, d_name);
    let mut buffer = [0u8; 1024];
    // SAFETY: the path ends in NUL. The kernel fills the buffer with whole records, whose names do too.
    unsafe {
        let folder = libc::open(path.as_ptr(), libc::O_DIRECTORY | libc::O_NOFOLLOW | libc::O_CLOEXEC);
        while let filled @ 1.. =
            libc::syscall(libc::SYS_getdents64, folder, buffer.as_mut_ptr(), buffer.len())
        {
            let mut rest = &buffer[..filled as usize];
            while !rest.is_empty() {
                libc::unlinkat(folder, rest[NAME_AT..].as_ptr().cast(), 0);
                rest = &rest[u16::from_ne_bytes([rest[LENGTH_AT], rest[LENGTH_AT + 1]]).into()..];
            }
        }
        libc::close(folder);
    }
}

struct Registry {
    /// In the order in which they were made.
    leftovers: BTreeMap<u64, Leftover>,
    /// Which of `SIGNALS` have our handler.
    caught: [bool; SIGNALS.len()],
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { leftovers: BTreeMap::new(), caught: [false; SIGNALS.len()] });
/// The signal that is to end the process, or 0.
static FATAL_SIGNAL: AtomicI32 = AtomicI32::new(0);
static SUSPEND: AtomicBool = AtomicBool::new(false);

/// Undoes its leftover when it is dropped.
pub struct Guard(u64);

/// Makes something and registers it in one step, so that no signal comes between the two.
/// `make` must not wait for long, nor drop a `Guard`.
pub fn track<T>(make: impl FnOnce() -> io::Result<(T, Leftover)>) -> io::Result<(T, Guard)> {
    with_registry(|registry| {
        if registry.leftovers.is_empty() {
            registry.caught = SIGNALS.map(catch_if_default);
        }
        let (made, leftover) = make()?;
        let key = registry.leftovers.last_key_value().map_or(0, |(last, _)| last + 1);
        registry.leftovers.insert(key, leftover);
        Ok((made, Guard(key)))
    })
}

impl Guard {
    /// For a leftover that is gone already, whose name may soon be another's.
    pub fn dismiss(self) {
        with_registry(|registry| registry.leftovers.remove(&self.0));
        mem::forget(self);
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        with_registry(|registry| registry.leftovers.remove(&self.0).inspect(Leftover::undo));
    }
}

/// Undoes everything and ends the process at once, from any thread. It allocates nothing.
pub fn exit(status: u8) -> ! {
    // The lock may be this thread's own, so the wait for it has an end.
    for _ in 0..1000 {
        if let Ok(registry) = REGISTRY.try_lock() {
            registry.undo_all();
            mem::forget(registry);
            break;
        }
        thread::sleep(Duration::from_millis(1));
    }
    signal_hook::low_level::exit(status.into())
}

impl Registry {
    fn undo_all(&self) {
        self.leftovers.values().rev().for_each(Leftover::undo);
    }

    fn forward(&self, signal: c_int) {
        self.leftovers.values().for_each(|leftover| leftover.forward(signal));
    }
}

fn with_registry<T>(change: impl FnOnce(&mut Registry) -> T) -> T {
    let mut registry = REGISTRY.lock().unwrap_or_else(PoisonError::into_inner);
    let result = change(&mut registry);
    // While there is nothing to undo, the signals are free for other uses.
    if registry.leftovers.is_empty() {
        for (signal, _) in SIGNALS.iter().zip(mem::take(&mut registry.caught)).filter(|(_, caught)| *caught) {
            // SAFETY: the default action is no code of ours.
            unsafe { libc::signal(*signal, libc::SIG_DFL) };
        }
    }
    drop(registry);
    act_on_signals();
    result
}

/// A signal that is ignored, as under `nohup`, or that has another handler, is left as it is.
fn catch_if_default(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`. The handler has the signature that `signal` wants, and
    // uses only atomics, `try_lock` and system calls.
    unsafe {
        let mut present: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut present);
        present.sa_sigaction == libc::SIG_DFL
            && libc::signal(signal, on_signal as extern "C" fn(c_int) as libc::sighandler_t) != libc::SIG_ERR
    }
}

extern "C" fn on_signal(signal: c_int) {
    // SAFETY: the pointer is to this thread's `errno`, which the interrupted code may be about to read.
    let errno = unsafe { *libc::__errno_location() };
    if signal == libc::SIGTSTP {
        SUSPEND.store(true, SeqCst)
    } else {
        FATAL_SIGNAL.store(signal, SeqCst)
    }
    act_on_signals();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

fn act_on_signals() {
    loop {
        // Either the handler finds the lock free, or its holder finds the signal.
        fence(SeqCst);
        let fatal = FATAL_SIGNAL.load(SeqCst);
        if fatal == 0 && !SUSPEND.load(SeqCst) {
            return;
        }
        let Ok(registry) = REGISTRY.try_lock() else { return };
        if fatal != 0 {
            registry.undo_all();
            let _ = emulate_default_handler(fatal);
        } else if SUSPEND.swap(false, SeqCst) {
            // Children have process groups of their own, which the terminal's signals do not reach.
            registry.forward(libc::SIGSTOP);
            let _ = emulate_default_handler(libc::SIGTSTP);
            registry.forward(libc::SIGCONT);
        }
    }
}
