//! Runs a vendor's compiler in a child process, so that its crash is an error of ours and nothing
//! that it prints reaches the PTX on standard output.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::{Attempt, Outcome};
use crate::error::{Error, Result};

/// What the child found. Its log is whatever it has printed.
pub enum Answer {
    Unavailable(String),
    Ran(Outcome),
}

/// Call it only while the process has one thread. `by` names the compiler.
pub fn attempt(by: String, work: impl FnOnce() -> Answer) -> Result<Attempt> {
    let (status, answer, log) =
        run_child(work).map_err(|error| Error::io(format_args!("cannot run {by}"), &error))?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let outcome = match answer.split_last().filter(|_| status.success()) {
        Some((b'U', why)) => return Ok(Attempt::Unavailable(text(why))),
        Some((b'P', ptx)) => Outcome::Ptx(ptx.to_vec()),
        Some((b'R', _)) => Outcome::Rejected,
        Some((_, how)) => Outcome::Broke(text(how)),
        None => Outcome::Broke(format!("crashed ({status})")),
    };
    Ok(Attempt::Ran { by, log, outcome })
}

/// Adds to the log, from the child.
pub fn log(text: &[u8]) {
    let _ = io::stderr().write_all(&[text.trim_ascii_end(), b"\n"].concat());
}

fn encode(answer: Answer) -> Vec<u8> {
    let (mut bytes, tag) = match answer {
        Answer::Unavailable(why) => (why.into(), b'U'),
        Answer::Ran(Outcome::Ptx(ptx)) => (ptx, b'P'),
        Answer::Ran(Outcome::Rejected) => (Vec::new(), b'R'),
        Answer::Ran(Outcome::Broke(how)) => (how.into(), b'B'),
    };
    bytes.push(tag);
    bytes
}

/// The child's status, its encoded answer, and what it printed.
fn run_child(work: impl FnOnce() -> Answer) -> io::Result<(ExitStatus, Vec<u8>, Vec<u8>)> {
    let (mut answer, printed) = (tempfile::tempfile()?, tempfile::tempfile()?);
    // SAFETY: there is no other thread, so the child may do all that the parent could.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: the descriptors are open, and there is still no other thread to read the environment.
        unsafe {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            // Rust's handler would take the compiler's stack overflow for ours.
            libc::signal(libc::SIGSEGV, libc::SIG_DFL);
            libc::dup2(printed.as_raw_fd(), libc::STDOUT_FILENO);
            libc::dup2(printed.as_raw_fd(), libc::STDERR_FILENO);
            // The driver's cache does not notice that an included file has changed.
            std::env::set_var("CUDA_CACHE_DISABLE", "1");
        }
        let written =
            answer.write_all(&encode(work())).inspect_err(|error| log(error.to_string().as_bytes()));
        // SAFETY: null means every stream; `_exit` keeps the child out of the parent's code.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(written.is_err().into())
        }
    }
    let mut status = 0;
    // SAFETY: the pointer is to a live integer.
    if child < 0 || unsafe { libc::waitpid(child, &mut status, 0) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), contents(answer)?, contents(printed)?))
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}
