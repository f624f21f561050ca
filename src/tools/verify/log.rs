//! Reads what NVIDIA's tools print, so that it can be shown with the user's own names and lines.

use crate::ptx::target::Target;

/// What ptxas calls its input. Given `-`, it would copy the pipe to a temporary file.
pub const INPUT: &str = "/dev/stdin";

/// A run that ended with an exit status.
#[derive(Clone, Default)]
pub struct Run {
    pub status: i32,
    pub log: String,
    /// The machine code, when it was asked for.
    pub code: Vec<u8>,
}

impl Run {
    pub fn passed(&self) -> bool {
        self.status == 0
    }
}

/// A line such as `ptxas /dev/stdin, line 12; error   : Unknown symbol '%r2'`.
#[derive(Debug, PartialEq)]
pub struct Message<'a> {
    /// In the text that the tool was given.
    pub line: Option<usize>,
    /// `error`, `warning`, `info` and so on; empty for a line of any other form.
    pub severity: &'a str,
    pub text: &'a str,
}

impl Message<'_> {
    pub fn is_error(&self) -> bool {
        matches!(self.severity, "error" | "fatal")
    }

    /// False for a warning about later architectures only, such as "may produce unpredictable results
    /// on sm_70 and later", which a compiler gives when one of those stands in for `architecture`.
    pub fn holds_for(&self, architecture: Target) -> bool {
        let words = self.text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let oldest_named = words.filter_map(Target::parse).map(|named| named.number).min();
        self.severity != "warning" || oldest_named.is_none_or(|oldest| oldest <= architecture.number)
    }

    /// As `file:line: severity: text`. `source_line` says where a line of the tool's input came from.
    pub fn show(&self, file: &str, source_line: impl Fn(usize) -> usize) -> String {
        let line = self.line.map(|line| format!(":{}", source_line(line))).unwrap_or_default();
        let gap = if self.severity.is_empty() { "" } else { ": " };
        format!("{file}{line}: {}{gap}{}", self.severity, self.text.replace(INPUT, file))
    }
}

pub fn messages(log: &str) -> impl Iterator<Item = Message<'_>> {
    let mut in_info = false;
    let lines = log.lines().filter(|line| !line.trim().is_empty() && !names_a_step(line));
    lines.map(move |line| {
        let message = parse(line).unwrap_or_else(|| match continuation(line) {
            Some(text) => Message { line: None, severity: if in_info { "info" } else { "" }, text },
            None => Message { line: None, severity: "", text: line },
        });
        in_info = message.severity == "info";
        message
    })
}

/// nvJitLink ends a failure with a line that only names its own step: `ERROR 9: finish`.
fn names_a_step(line: &str) -> bool {
    let numbered = line.strip_prefix("ERROR ").and_then(|rest| rest.split_once(": "));
    line.contains("JIT the PTX (")
        || numbered.is_some_and(|(code, step)| code.parse::<u32>().is_ok() && !step.trim_end().contains(' '))
}

fn parse(line: &str) -> Option<Message<'_>> {
    let (head, text) = line.split_once(':')?;
    let (place, severity) = head.trim_end().rsplit_once([' ', '@']).unwrap_or(("", head.trim_end()));
    let number = place.strip_suffix(';').and_then(|place| place.rsplit_once(", line "));
    ["info", "warning", "error", "fatal"].contains(&severity).then(|| Message {
        line: number.and_then(|(_, number)| number.parse().ok()),
        severity,
        text: text.trim(),
    })
}

/// The later lines of a message are indented, by nvJitLink after `ptxas .`.
fn continuation(line: &str) -> Option<&str> {
    let rest =
        line.strip_prefix("ptxas  ").and_then(|rest| rest.trim_start().strip_prefix('.')).unwrap_or(line);
    rest.starts_with(' ').then(|| rest.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_every_form_of_line_at_the_users_place() {
        let log = "ptxas /dev/stdin, line 4; fatal   : Not defined at start of file '/dev/stdin'\n\
                   ptxas application ptx input, line 5; warning : Odd: very\n\
                   @E@error   : Prototype doesn't match\n\
                   ptxas info    : Function properties for k\n\
                   ptxas         .     8 bytes stack frame\n\
                   ERROR 9: finish\n\
                   ERROR 9: complete\n\
                   ERROR 4: bad input: k\n\
                   sh: exec: not found\n";
        let shown: Vec<_> = messages(log).map(|message| message.show("a.s", |line| line * 10)).collect();
        let expected = [
            "a.s:40: fatal: Not defined at start of file 'a.s'",
            "a.s:50: warning: Odd: very",
            "a.s: error: Prototype doesn't match",
            "a.s: info: Function properties for k",
            "a.s: info: 8 bytes stack frame",
            "a.s: ERROR 4: bad input: k",
            "a.s: sh: exec: not found",
        ];
        assert_eq!(shown, expected);
    }
}
