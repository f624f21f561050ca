//! `--check`, `--check-log` and `--suppress`, which every command that runs code has.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use nvptx_filters_device::check::{Checks, Entry, Inspector, Reporter, Suppressions};
use nvptx_filters_device::sync::lock;

use super::flags::{Flag, flag, set};
use super::{Command, sarif, to_stderr};
use crate::error::{Error, Result, printable_json};
use crate::io::output::{self, Pending};
use crate::io::source::Source;

#[derive(Default)]
pub struct CheckOptions {
    chosen: Checks,
    log: Option<PathBuf>,
    suppression_files: Vec<PathBuf>,
    /// The files that the run reads and writes are unknown, so the log may replace only an older log.
    pub has_unknown_files: bool,
}

/// A table for `Syntax::flags`, for any options that hold `CheckOptions`.
pub const fn flags<O: AsMut<CheckOptions>>() -> [Flag<O>; 3] {
    [
        flag(
            "--check[=LIST]",
            "Find mistakes: memory (the default), unset, races, sync, all, stale or leaks",
            |o, list| {
                let chosen = &mut o.as_mut().chosen;
                if list.is_empty() {
                    set(chosen, chosen.union(Checks::DEFAULT))
                } else {
                    chosen.add(list.as_encoded_bytes())
                }
            },
        ),
        flag(
            "--check-log=FILE",
            "Write the mistakes to FILE too: JSON lines, or SARIF for *.sarif",
            |o, path| set(&mut o.as_mut().log, Some(file_name(path)?)),
        ),
        flag("--suppress=FILE", "Do not report the mistakes that FILE lists", |o, path| {
            if path.is_empty() {
                return Err("expected a file's name".into());
            }
            o.as_mut().suppression_files.push(path.into());
            Ok(())
        }),
    ]
}

pub fn file_name(path: &OsStr) -> Result<PathBuf, String> {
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

    pub fn suppressions(&self) -> Result<Suppressions> {
        let mut all = Suppressions::default();
        for path in &self.suppression_files {
            let text = std::fs::read(path).map_err(|error| Error::io(path.display(), &error))?;
            let refusal = |(line, cause)| Error::new(format!("{}:{line}: {cause}", path.display()));
            all.add(&String::from_utf8_lossy(&text)).map_err(refusal)?;
        }
        Ok(all)
    }

    pub fn log(&self) -> Option<&Path> {
        self.log.as_deref()
    }

    fn protect_unknown_files(&self, path: &Path) -> Result<()> {
        if !self.has_unknown_files || !output::replaces_file(path) {
            return Ok(());
        }
        let Ok(file) = File::open(path) else { return Ok(()) };
        if File::open(path).is_ok_and(|file| sarif::is_ours(BufReader::new(file))) {
            return Ok(());
        }
        let is_entry =
            |line: Vec<u8>| serde_json::from_slice::<Entry>(&line).is_ok_and(|e| e["title"].is_string());
        let mut file = BufReader::new(file);
        let starts_well = file.fill_buf().is_ok_and(|start| start.first().is_none_or(|&byte| byte == b'{'));
        if starts_well && file.split(b'\n').all(|line| line.is_ok_and(is_entry)) {
            return Ok(());
        }
        Err(Error::new(format!("--check-log would replace {}, which is not a log", path.display())).note(
            "hint: it may be an input or an output of the command; name another file, or remove this one",
        ))
    }

    /// Refuses a log that cannot be written before the run, which may be long.
    pub fn prepare<'a>(&self, inputs: impl IntoIterator<Item = &'a Source>) -> Result<()> {
        let Some(path) = &self.log else { return Ok(()) };
        output::protect_inputs(path, inputs)?;
        output::protect_streams(path)?;
        self.protect_unknown_files(path)?;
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
        let suppressions = self.suppressions()?;
        if self.checks() == Checks::NONE {
            return work(None);
        }
        self.prepare(inputs)?;
        let findings = Findings::default();
        let reporter = InProcess { command: command.name.clone(), findings: findings.clone() };
        let outcome = work(Some(Arc::new(Inspector::new(self.checks(), suppressions, reporter))));
        command.conclude(outcome, self.conclude(&findings))
    }

    /// Writes the log. Fails, with a line for each place, if anything was found.
    pub fn conclude(&self, findings: &Findings) -> Result<()> {
        let entries = lock(&findings.0);
        let lines = printable_json(match self.log().is_some_and(sarif::is_named) {
            true => format!("{:#}\n", sarif::log(&entries)),
            false => entries.iter().map(|entry| format!("{entry}\n")).collect(),
        });
        let written = self.log.iter().try_for_each(|path| {
            self.protect_unknown_files(path).and_then(|()| output::write(path, &[lines.as_bytes()]))
        });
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
