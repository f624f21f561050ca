//! Where the checks' findings go: to standard error, and to `nvptx-emulate`, which counts them.

use std::path::PathBuf;

use crate::device::check::{Entry, Reporter};
use crate::message::{append, say};
use crate::ptx::error::Error;

/// Holds the path of the report.
pub struct Findings(pub Option<PathBuf>);

impl Reporter for Findings {
    fn show(&self, report: &Error) {
        say(report);
    }

    fn log(&self, entry: Entry) {
        self.0.iter().for_each(|path| append(path, &format!("{entry}\n")));
    }
}
