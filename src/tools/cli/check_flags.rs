//! `--check` and `--check-log`, which every command that runs code has.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use nvptx_filters_device::check::{Checks, Entry, Inspector, Reporter};
use nvptx_filters_device::sync::lock;

use super::flags::{Flag, flag, set};
use super::{Command, to_stderr};
use crate::error::{Error, Result, printable_json};
use crate::io::output::{self, Pending};
use crate::io::source::Source;

#[derive(Default)]
pub struct CheckOptions {
    chosen: Checks,
    log: Option<PathBuf>,
}

/// A table for `Syntax::flags`, for any options that hold `CheckOptions`.
pub const fn flags<O: AsMut<CheckOptions>>() -> [Flag<O>; 2] {
    [
        flag(
            "--check[=LIST]",
            "Find mistakes: memory (the default), unset, races, sync or all",
            |o, list| {
                let chosen = &mut o.as_mut().chosen;
                if list.is_empty() {
                    set(chosen, chosen.union(Checks::DEFAULT))
                } else {
                    chosen.add(list.as_encoded_bytes())
                }
            },
        ),
        flag("--check-log=FILE", "Write the mistakes to FILE too, as JSON lines", |o, path| {
            set(&mut o.as_mut().log, Some(file_name(path)?))
        }),
    ]
}

fn file_name(path: &OsStr) -> Result<PathBuf, String> {
    if path.is_empty() {
        Err("expected a file's name, or - for standard output".into())
    } else {
        Ok(path.into())
    }
}

/// An entry for each place, in the order in which they were found.
#[derive(Clone, Default)]
pub struct Findings(Arc<Mutex<Vec<Entry>>>);

impl Findings {
    /// Takes what `Reporter::log` gets, from any number of processes.
    pub fn add(&self, entry: Entry) {
        let mut entries = lock(&self.0);
        match entries.iter_mut().find(|known| known["title"] == entry["title"]) {
            Some(known) => {
                let count = count_of(known) + count_of(&entry);
                // One thread may log a repetition just before another logs the report.
                if known["kind"].is_null() {
                    *known = entry;
                }
                known["count"] = count.into();
            }
            None => entries.push(entry),
        }
    }
}

fn count_of(entry: &Entry) -> u64 {
    entry["count"].as_u64().unwrap_or(0)
}

struct InProcess {
    command: String,
    findings: Findings,
}

impl Reporter for InProcess {
    fn show(&self, report: &Error) {
        to_stderr(format_args!("{}: {report}", self.command));
    }

    fn log(&self, entry: Entry) {
        self.findings.add(entry);
    }
}

impl CheckOptions {
    /// A log alone asks for the default check.
    pub fn checks(&self) -> Checks {
        if self.chosen == Checks::NONE && self.log.is_some() { Checks::DEFAULT } else { self.chosen }
    }

    /// Refuses a log that cannot be written before the run, which may be long.
    pub fn prepare<'a>(&self, inputs: impl IntoIterator<Item = &'a Source>) -> Result<()> {
        let Some(path) = &self.log else { return Ok(()) };
        output::protect_inputs(path, inputs)?;
        Pending::new(path, &[]).map(drop)
    }

    /// Does `work` with an inspector for a device in this process, if there are checks, and concludes.
    /// `work` gives an exit status.
    pub(super) fn inspect<'a>(
        &self,
        command: &Command,
        inputs: impl IntoIterator<Item = &'a Source>,
        work: impl FnOnce(Option<Arc<Inspector>>) -> Result<u8>,
    ) -> Result<u8> {
        if self.checks() == Checks::NONE {
            return work(None);
        }
        self.prepare(inputs)?;
        let findings = Findings::default();
        let reporter = InProcess { command: command.name.clone(), findings: findings.clone() };
        let outcome = work(Some(Arc::new(Inspector::new(self.checks(), reporter))));
        match (outcome, self.conclude(&findings)) {
            (outcome, Ok(())) => outcome,
            (Ok(0) | Err(Error::ClosedPipe), Err(verdict)) => Err(verdict),
            (Ok(status), Err(verdict)) => {
                command.report("", &verdict);
                Ok(status)
            }
            (Err(error), Err(verdict)) => Error::all([error, verdict]).map(|()| 0),
        }
    }

    /// Writes the log. Fails, with a line for each place, if anything was found.
    pub fn conclude(&self, findings: &Findings) -> Result<()> {
        let entries = lock(&findings.0);
        let lines: String = entries.iter().map(|entry| printable_json(format!("{entry}\n"))).collect();
        let written = self.log.iter().try_for_each(|path| output::write(path, &[lines.as_bytes()]));
        let heading = match entries.len() {
            0 => return written,
            1 => "the checks found 1 mistake".into(),
            count => format!("the checks found {count} mistakes"),
        };
        let line = |entry: &Entry| match (entry["title"].as_str().unwrap_or_default(), count_of(entry)) {
            (title, 1) => format!("{title}, once"),
            (title, count) => format!("{title}, {count} times"),
        };
        let verdict = entries.iter().map(line).fold(Error::new(heading), Error::note);
        Error::all(written.err().filter(|error| *error != Error::ClosedPipe).into_iter().chain([verdict]))
    }
}
