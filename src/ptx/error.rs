//! The one error type: a list of diagnostics, each a message with notes under it.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io;

use bstr::ByteSlice;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message of one line, and the lines that explain it.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub message: String,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    Failed(Vec<Diagnostic>),
    /// The command line is wrong; the usage line follows the message.
    Usage(String),
    /// The reader of our output has gone, which ends a tool quietly.
    ClosedPipe,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Failed(vec![Diagnostic { message: message.into(), notes: Vec::new() }])
    }

    /// An operating system error, as `what: cause`.
    pub fn io(what: impl Display, error: &io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            return Self::ClosedPipe;
        }
        let cause = error.to_string();
        let cause = cause.split(" (os error").next().unwrap_or_default();
        Self::new(format!("{what}: {cause}"))
    }

    /// Adds lines under the last message.
    pub fn note(mut self, note: impl AsRef<str>) -> Self {
        if let Self::Failed(diagnostics) = &mut self
            && let Some(last) = diagnostics.last_mut()
        {
            last.notes.extend(note.as_ref().lines().map(String::from));
        }
        self
    }

    /// Succeeds when there are no errors, and otherwise reports them all, in order.
    pub fn all(errors: impl IntoIterator<Item = Error>) -> Result<()> {
        let mut all = Vec::new();
        for error in errors {
            match error {
                Self::Failed(diagnostics) => all.extend(diagnostics),
                other => return Err(other),
            }
        }
        if all.is_empty() { Ok(()) } else { Err(Self::Failed(all)) }
    }

    /// Like collecting into a `Result`, but keeps every error.
    pub fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let mut errors = Vec::new();
        let values =
            results.into_iter().filter_map(|result| result.map_err(|e| errors.push(e)).ok()).collect();
        Self::all(errors).map(|()| values)
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(self.message.as_bytes()))?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  {}", printable(note.as_bytes())))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(diagnostics) => {
                let lines: Vec<_> = diagnostics.iter().map(Diagnostic::to_string).collect();
                f.write_str(&lines.join("\n"))
            }
            Self::Usage(message) => f.write_str(&printable(message.as_bytes())),
            Self::ClosedPipe => f.write_str("the output pipe is closed"),
        }
    }
}

/// Input bytes as text that is safe on a terminal: control characters are escaped.
pub fn printable(bytes: &[u8]) -> Cow<'_, str> {
    // A fold, unlike `all`, is vectorised; `nm` passes every name through here.
    if bytes.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte))
        && let Ok(text) = str::from_utf8(bytes)
    {
        return text.into();
    }
    let mut escaped = String::new();
    for c in bytes.chars() {
        if c.is_control() { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}

/// JSON escapes only the control characters below a space, and a terminal obeys the others too.
pub fn printable_json(json: String) -> String {
    let is_raw_control = |c: char| c.is_control() && c > ' ';
    if !json.contains(is_raw_control) {
        return json;
    }
    json.chars()
        .map(|c| if is_raw_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}
