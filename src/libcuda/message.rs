//! What the library says on standard error, since an error code alone tells a user little.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use crate::device::emulation;
use crate::status::Error;

/// One write, so that the lines of several threads or processes don't mix.
pub fn say(message: impl Display) {
    let _ = std::io::stderr().write_all(format!("nvptx-emulate: {message}\n").as_bytes());
}

/// Adds a line to the report that `nvptx-emulate` reads, in one write.
pub fn append(report: &Path, line: &str) {
    if let Err(error) = emulation::append(report, line) {
        say(crate::ptx::error::Error::io(format_args!("cannot write to {}", report.display()), &error));
    }
}

/// Gives the reason for an error that a call is about to return.
pub fn explain(error: Error, reason: impl Display) -> Error {
    say(reason);
    error
}

/// `1 module`, `2 modules`
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
