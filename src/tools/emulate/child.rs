//! Stands between a command and its caller, so that signals and the exit status pass as if we did not.

use std::ffi::c_int;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

const FORWARDED: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2];

pub fn run(command: &mut Command) -> io::Result<ExitStatus> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new([SIGCHLD])?;
    let mut child = command.spawn()?;
    // Only now, so that the command inherits those that our caller ignores.
    FORWARDED.into_iter().try_for_each(|signal| signals.add_signal(signal))?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // The terminal signals the command itself.
        let is_only_ours =
            |info: &libc::siginfo_t| info.si_signo != SIGCHLD && info.si_code != libc::SI_KERNEL;
        for info in signals.wait().filter(is_only_ours) {
            // SAFETY: no pointers; the child is not reaped, so the number is still its own.
            unsafe { libc::kill(child.id() as libc::pid_t, info.si_signo) };
        }
    }
}

/// Dies of the signal that a command died of, or else gives its exit status.
pub fn end_like(status: ExitStatus) -> u8 {
    let Some(signal) = status.signal() else { return status.code().unwrap_or_default() as u8 };
    // SAFETY: no pointers, and the default action is no code of ours. A core of this process would
    // be of no use, and might replace the command's.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    128 + signal as u8
}
