//! Turns what the device has counted into a tracefile, and says what that lacks.

mod definition;
mod lcov;

use std::fs;
use std::path::Path;

use nvptx_filters_device::coverage::{Omission, gather};

use crate::error::{Error, Result};
pub use lcov::FIRST_LINE;

const MOST_NAMED: usize = 5;
const LINES_HINT: &str = "hint: compile with -g (GCC), -lineinfo (nvcc, NVRTC), -gline-tables-only (Clang)
or lineinfo=True (numba)";
const FILES_HINT: &str =
    "hint: run the command in the folder where it was compiled, or give the compiler absolute paths";

pub struct Tracefile {
    /// Empty if no line of any source was loaded.
    pub text: String,
    pub warnings: Vec<Error>,
}

/// One warning for any number of names.
fn warning(heading: &str, names: &[String], hint: &str) -> Option<Error> {
    let more = names.len().checked_sub(MOST_NAMED + 1).map(|more| format!("and {} more", more + 1));
    let notes = names.iter().take(MOST_NAMED).cloned().chain(more);
    (!names.is_empty()).then(|| notes.fold(Error::new(heading), Error::note).note(hint))
}

impl Tracefile {
    pub fn of(folder: &Path) -> Result<Tracefile> {
        let gathered = gather(folder).map_err(|error| Error::io("the coverage was lost", &error))?;
        let (mut unlined, mut missing, mut changed) = (Vec::new(), Vec::new(), Vec::new());
        for omission in gathered.omissions {
            match omission {
                Omission::Lines(kernel) => unlined.push(format!("the module with {kernel}")),
                Omission::File(path) => missing.push(path),
            }
        }
        let (mut text, dialect) = (String::new(), lcov::Dialect::installed());
        for (path, counts) in gathered.files {
            // genhtml refuses a file that is not there, or is too short.
            let bytes = fs::read(&path).unwrap_or_default();
            let source: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
            if counts.iter().any(|count| count.line as usize > source.len()) {
                changed.push(path);
            } else {
                text += &lcov::Section::of(path, &source, counts, dialect).to_string();
            }
        }
        let warnings = [
            warning("the coverage lacks code that has no line numbers", &unlined, LINES_HINT),
            warning("the coverage lacks sources that were not found", &missing, FILES_HINT),
            warning(
                "the coverage lacks sources that have changed or gone",
                &changed,
                "hint: compile them again",
            ),
        ];
        Ok(Tracefile { text, warnings: warnings.into_iter().flatten().collect() })
    }
}
