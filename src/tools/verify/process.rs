//! Runs one of NVIDIA's programs, so that neither it nor anything that it starts outlives the run.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::ExitStatus;
use std::sync::Once;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::Duration;
use std::{mem, thread};

use crossbeam_channel::RecvTimeoutError;

pub enum Ending {
    Exited(i32),
    /// With the signal's name.
    Crashed(String),
    TimedOut,
}

/// No more programs than this run at once.
pub const MOST_AT_ONCE: usize = 1024;

/// The process groups now running; 0 is a free place.
static GROUPS: [AtomicI32; MOST_AT_ONCE] = [const { AtomicI32::new(0) }; MOST_AT_ONCE];

/// Gives how it ended, and all that it printed.
pub fn run(program: &duct::Expression, timeout: Option<Duration>) -> io::Result<(Ending, Vec<u8>)> {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(install_handlers);
    // A group of its own, because ptxas is often a script around the real one.
    let handle = (program.stderr_to_stdout().stdout_capture().unchecked())
        .before_spawn(|command| {
            // SAFETY: the hook makes one system call, which is safe between `fork` and `exec`.
            unsafe { command.process_group(0).pre_exec(die_with_parent) };
            Ok(())
        })
        .start()?;
    let group = handle.pids()[0] as i32;
    let place = GROUPS.iter().find(|place| place.compare_exchange(0, group, SeqCst, SeqCst).is_ok());
    let timed_out = wait_at_most(group, timeout);
    kill_group(group);
    place.inspect(|place| place.store(0, SeqCst));
    let output = handle.into_output()?;
    Ok((if timed_out? { Ending::TimedOut } else { ending(output.status) }, output.stdout))
}

/// Whether the time ran out. The leader is left unreaped, so that its number still names the group.
fn wait_at_most(group: i32, timeout: Option<Duration>) -> io::Result<bool> {
    let Some(timeout) = timeout else { return wait_for_leader(group).map(|()| false) };
    thread::scope(|scope| {
        let (running, ended) = crossbeam_channel::bounded::<()>(0);
        let watchdog = thread::Builder::new().spawn_scoped(scope, move || {
            let late = ended.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            if late {
                kill_group(group);
            }
            late
        })?;
        wait_for_leader(group)?;
        drop(running);
        Ok(watchdog.join().unwrap_or(true))
    })
}

fn wait_for_leader(group: i32) -> io::Result<()> {
    loop {
        // SAFETY: all zeros is a valid `siginfo_t`, and the call writes to nothing else.
        let status = unsafe {
            libc::waitid(libc::P_PID, group as libc::id_t, &mut mem::zeroed(), libc::WEXITED | libc::WNOWAIT)
        };
        match (status, io::Error::last_os_error()) {
            (0, _) => return Ok(()),
            (_, error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
    }
}

fn ending(status: ExitStatus) -> Ending {
    const CRASHES: [(i32, &str); 7] = [
        (libc::SIGILL, "SIGILL"),
        (libc::SIGABRT, "SIGABRT"),
        (libc::SIGBUS, "SIGBUS"),
        (libc::SIGFPE, "SIGFPE"),
        (libc::SIGKILL, "SIGKILL"),
        (libc::SIGSEGV, "SIGSEGV"),
        (libc::SIGTERM, "SIGTERM"),
    ];
    let code = status.code().unwrap_or(-1);
    // A shell script reports its command's signal as 128 more.
    let signal = status.signal().unwrap_or(code - 128);
    match CRASHES.iter().find(|(number, _)| *number == signal) {
        Some((_, name)) => Ending::Crashed(format!("signal {signal}, {name}")),
        None if status.signal().is_some() => Ending::Crashed(format!("signal {signal}")),
        None => Ending::Exited(code),
    }
}

fn kill_group(group: i32) {
    // SAFETY: no pointers; the group is that of our own child, which has not been reaped.
    unsafe { libc::killpg(group, libc::SIGKILL) };
}

/// For the signals that we cannot catch.
fn die_with_parent() -> io::Result<()> {
    // SAFETY: this request takes one integer.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
    Ok(())
}

/// Ctrl-C, and make's own signals, reach our group only.
fn install_handlers() {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
        // SAFETY: the handler has the signature that `signal` wants, and is async-signal-safe.
        unsafe {
            if libc::signal(signal, end_all as extern "C" fn(i32) as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
    // SAFETY: restores the default. Were SIGCHLD ignored, exit statuses would be thrown away.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

extern "C" fn end_all(signal: i32) {
    GROUPS.iter().map(|place| place.load(SeqCst)).filter(|&group| group != 0).for_each(kill_group);
    // SAFETY: both calls are async-signal-safe; the signal then has its usual effect.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
