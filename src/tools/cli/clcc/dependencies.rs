//! `-MD` and its kin: a rule for make that lists the files which the PTX was compiled from.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::cli::flags::{Flag, flag, push, set};
use crate::error::{Error, Result};
use crate::io::is_standard_stream;

#[derive(Default)]
pub struct Dependencies {
    wanted: bool,
    file: Option<PathBuf>,
    targets: Vec<OsString>,
    empty_rules: bool,
}

pub const fn flags<O: AsMut<Dependencies>>() -> [Flag<O>; 4] {
    [
        flag("-MD, -MMD", "Also write a rule for make that lists the headers", |o, _| {
            set(&mut o.as_mut().wanted, true)
        }),
        flag("-MF FILE", "Write that rule to FILE (default: the output's name with .d)", |o, value| {
            set(&mut o.as_mut().file, Some(value.into()))
        }),
        flag("-MT NAME", "Make NAME the rule's target (default: the output)", |o, value| {
            push(&mut o.as_mut().targets, value.into())
        }),
        flag("-MP", "Add an empty rule for each header", |o, _| set(&mut o.as_mut().empty_rules, true)),
    ]
}

pub struct Rule {
    pub file: PathBuf,
    targets: Vec<u8>,
    empty_rules: bool,
}

impl Dependencies {
    /// `None` when no rule is wanted.
    pub fn rule(&self, output: &Path) -> Result<Option<Rule>> {
        if !self.wanted {
            let stray = self.file.is_some() || !self.targets.is_empty() || self.empty_rules;
            return if stray { Err(Error::Usage("-MF, -MT and -MP need -MD".into())) } else { Ok(None) };
        }
        if is_standard_stream(output) && (self.file.is_none() || self.targets.is_empty()) {
            return Err(Error::Usage("-MD needs -o, or both -MF and -MT".into()));
        }
        let targets = match self.targets.is_empty() {
            true => quote(output)?,
            false => self.targets.join(" ".as_ref()).as_bytes().into(),
        };
        let file = self.file.clone().unwrap_or_else(|| output.with_extension("d"));
        Ok(Some(Rule { file, targets, empty_rules: self.empty_rules }))
    }
}

impl Rule {
    pub fn text(&self, inputs: &[&Path], headers: &[&Path]) -> Result<Vec<u8>> {
        let mut text = [&self.targets[..], b":"].concat();
        for path in inputs.iter().chain(headers) {
            text.extend([&b" "[..], &quote(path)?].concat());
        }
        text.push(b'\n');
        for header in headers.iter().filter(|_| self.empty_rules) {
            text.extend([&quote(header)?[..], b":\n"].concat());
        }
        Ok(text)
    }
}

fn quote(path: &Path) -> Result<Vec<u8>> {
    let mut quoted = Vec::new();
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'\n' => {
                return Err(Error::new(format!("{}: make takes no name with a newline", path.display())));
            }
            b'$' => quoted.push(b'$'),
            b' ' | b'\t' | b'#' | b':' => quoted.push(b'\\'),
            _ => {}
        }
        quoted.push(byte);
    }
    Ok(quoted)
}
