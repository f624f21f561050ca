//! The commands: their flags and defaults, diagnostics and exit statuses. Nothing else prints
//! to standard error.

pub mod arch;
pub mod assemble;
mod check_flags;
pub mod clcc;
mod coverage_flags;
mod device_flags;
pub mod emulate;
pub mod extract;
mod figures;
mod flags;
pub mod last_words;
pub mod launch;
pub mod link;
pub mod nm;
mod progress;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod response_file;
pub mod run;
mod sarif;
mod verifier_flags;
pub mod verify;
mod wrapper;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use crate::error::{Error, Result, printable, printable_json};
use crate::io::source::Source;
use crate::io::{make, mapping, output, parallel};
use flags::{Request, Syntax};

/// Which set of defaults a command has. Every flag works in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    /// `nvptx-as` and its kin, which read standard input and write standard output.
    Filter,
    /// `nvptx-none-as` and its kin, which GCC calls.
    Gcc,
}

/// One run of a command.
struct Command {
    name: String,
    /// The exit status of any failure but a bad command line, which is 1.
    failure_status: u8,
    /// It works for milliseconds and exits, unlike those that wait for other programs or run one.
    is_brief: bool,
}

impl Command {
    fn new(family: Family, tool: &str) -> Self {
        let infix = if family == Family::Gcc { "none-" } else { "" };
        Self {
            name: format!("nvptx-{infix}{tool}"),
            failure_status: 1,
            is_brief: matches!(tool, "as" | "ld" | "nm"),
        }
    }

    /// Parses the process's arguments over `defaults` and calls `work`, which gives the exit status.
    fn main<O>(&self, syntax: &Syntax<O>, defaults: O, work: impl FnOnce(O) -> Result<u8>) -> ExitCode {
        self.main_with(Ok(arguments()), syntax, defaults, work)
    }

    /// Like `main`, with each `@FILE` expanded. `work` gets those files, which are inputs too.
    fn main_with_response_files<O>(
        &self,
        syntax: &Syntax<O>,
        defaults: O,
        work: impl FnOnce(O, &[Source]) -> Result<u8>,
    ) -> ExitCode {
        self.prepare();
        let mut files = Vec::new();
        let arguments = response_file::expand(arguments()).map(|(expanded, read)| {
            files = read;
            expanded
        });
        self.main_with(arguments, syntax, defaults, |options| work(options, &files))
    }

    fn main_with<O>(
        &self,
        arguments: Result<Vec<OsString>>,
        syntax: &Syntax<O>,
        mut options: O,
        work: impl FnOnce(O) -> Result<u8>,
    ) -> ExitCode {
        self.prepare();
        let print = |text: String| output::print(text.as_bytes()).map(|()| 0);
        let outcome = arguments.and_then(|arguments| match syntax.parse(&mut options, arguments)? {
            Request::Work => work(options),
            Request::Help => print(syntax.help(&self.name)),
            Request::Version => {
                print(format!("{} (nvptx-filters) {}\n", self.name, env!("CARGO_PKG_VERSION")))
            }
        });
        ExitCode::from(outcome.unwrap_or_else(|error| {
            // What was read from a file while it changed means nothing, nor does an error about it.
            let error = mapping::check_unchanged().err().unwrap_or(error);
            self.report("", &error);
            match error {
                Error::ClosedPipe => 0,
                Error::Failed(_) => self.failure_status,
                Error::Usage(_) => {
                    to_stderr(format_args!("Usage: {} {}", self.name, syntax.usage));
                    1
                }
            }
        }))
    }

    fn prepare(&self) {
        last_words::prepare(&self.name, self.failure_status);
        make::connect();
        if self.is_brief {
            parallel::expect_brief_run();
        }
    }

    /// One line on standard error that is no failure, such as the output of `-v`.
    fn say(&self, message: impl Display) {
        to_stderr(format_args!("{}: {}", self.name, printable(message.to_string().as_bytes())));
    }

    fn warn(&self, warning: &Error) {
        self.report("warning: ", warning);
    }

    /// The `outcome` of a run is its exit status. A `verdict` on it fails the command, and hides no failure.
    fn conclude(&self, outcome: Result<u8>, verdict: Result<()>) -> Result<u8> {
        match (outcome, verdict) {
            (outcome, Ok(()) | Err(Error::ClosedPipe)) => outcome,
            (Ok(0) | Err(Error::ClosedPipe), Err(verdict)) => Err(verdict),
            (Ok(status), Err(verdict)) => {
                self.report("", &verdict);
                Ok(status)
            }
            (Err(error), Err(verdict)) => Error::all([error, verdict]).map(|()| 0),
        }
    }

    fn report(&self, severity: &str, error: &Error) {
        match error {
            Error::Failed(all) => {
                all.iter().for_each(|one| to_stderr(format_args!("{}: {severity}{one}", self.name)))
            }
            Error::Usage(_) => self.say(error),
            Error::ClosedPipe => {}
        }
    }
}

fn arguments() -> Vec<OsString> {
    std::env::args_os().skip(1).collect()
}

fn print_json(value: &serde_json::Value) -> Result<()> {
    output::print(printable_json(format!("{value:#}\n")).as_bytes())
}

/// One write, so that the lines of parallel jobs don't mix. If it fails there is nobody to tell.
fn to_stderr(line: impl Display) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}
