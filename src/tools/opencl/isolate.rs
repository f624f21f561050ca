//! Runs a vendor's compiler library in a second process of the same command, the helper, so that its
//! crash is an error of ours and nothing that it prints reaches the PTX on standard output.
//!
//! The helper reads the program on standard input, logs to standard error, and answers on standard
//! output with a text and one last byte that says what the text is.

use std::ffi::{CStr, CString, OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::attempt::{Attempt, Outcome};
use crate::error::{Error, Result};
use crate::io::process;

/// The first argument of a helper. Then come the back end, its options, and perhaps its path.
pub const HELPER_FLAG: &str = "--opencl-helper";

/// What the helper found. Its log is whatever it has printed.
pub enum Answer {
    Unavailable(String),
    Ran(Outcome),
}

pub struct Request<'a> {
    pub backend: &'a str,
    pub path: Option<&'a Path>,
    pub options: &'a CStr,
    pub text: &'a [u8],
}

/// `by` names the compiler.
pub fn attempt(by: String, request: &Request) -> Result<Attempt> {
    let arguments =
        [HELPER_FLAG.as_ref(), request.backend.as_ref(), OsStr::from_bytes(request.options.to_bytes())];
    let arguments = arguments.into_iter().chain(request.path.map(Path::as_os_str));
    // The driver's cache does not notice that an included file has changed.
    let helper = duct::cmd("/proc/self/exe", arguments).env("CUDA_CACHE_DISABLE", "1");
    let options = process::Options { input: request.text, separate_output: true, ..Default::default() };
    let finished = process::run(&helper, &options)
        .map_err(|error| Error::io(format_args!("cannot run {by}"), &error))?;
    let status = finished.status.unwrap_or_default();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let outcome = match finished.output.split_last().filter(|_| status.success()) {
        Some((b'U', why)) => return Ok(Attempt::Unavailable(text(why))),
        Some((b'P', ptx)) => Outcome::Ptx(ptx.to_vec()),
        Some((b'R', _)) => Outcome::Rejected,
        Some((_, how)) => Outcome::Broke(text(how)),
        None => Outcome::Broke(format!("crashed ({status})")),
    };
    Ok(Attempt::Ran { by, log: finished.log, outcome })
}

/// The work of a helper, given the arguments after `HELPER_FLAG`.
pub fn serve(arguments: &[OsString], compile: fn(&Request) -> Answer) -> io::Result<()> {
    let [backend, options, path @ ..] = arguments else {
        return Err(io::Error::other("it is for internal use"));
    };
    let mut text = Vec::new();
    io::stdin().read_to_end(&mut text)?;
    let mut reply = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // SAFETY: both descriptors stay open, and the default action is no code of ours.
    unsafe {
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        // Rust's handler would take the compiler's stack overflow for ours.
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
    }
    let answer = compile(&Request {
        backend: &backend.to_string_lossy(),
        path: path.first().map(Path::new),
        options: &CString::new(options.as_bytes())?,
        text: &text,
    });
    reply.write_all(&encode(answer))?;
    // SAFETY: null means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    // The library's exit handlers have nothing to do for us, and could still crash.
    signal_hook::low_level::exit(0)
}

/// Adds to the log, from the helper.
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
