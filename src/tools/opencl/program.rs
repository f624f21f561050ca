//! The one text that a compiler gets, and its messages put back in the user's terms.
//!
//! NVIDIA's compiler takes no file name and ignores `#line`, but it does name the files that it
//! includes. So the text includes each input, which also lets it find the headers beside it.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::options::{BuildOptions, Macro};
use crate::error::{Error, Result, printable};
use crate::io::is_standard_stream;
use crate::io::source::Source;
use crate::ptx::{BYTE_ORDER_MARK, line_number};

/// What NVIDIA's compiler and Clang call the text.
const NAMES_OF_THE_TEXT: [&str; 2] = ["<kernel>", "<stdin>"];

pub struct Program {
    pub text: Vec<u8>,
    pub include_folders: Vec<PathBuf>,
    /// The macros, then each input.
    parts: Vec<Part>,
}

struct Part {
    name: String,
    first_line: usize,
    /// The part is one `#include` line, not the input itself.
    included: bool,
}

impl Program {
    pub fn new(inputs: &[(&Path, &Source)], options: &BuildOptions) -> Result<Self> {
        let mut program =
            Self { text: Vec::new(), include_folders: options.include_folders.clone(), parts: Vec::new() };
        program.add("<command line>", false, &options.macros.iter().flat_map(directive).collect::<Vec<_>>());
        for &(path, source) in inputs {
            check_is_text(source)?;
            let bytes = path.as_os_str().as_bytes();
            // Under /dev and /proc a name may mean another file to the compiler's process.
            let is_plain_file = source.id.is_some()
                && !is_standard_stream(path)
                && !["/dev", "/proc"].iter().any(|folder| path.starts_with(folder));
            if is_plain_file && bytes.find_byteset(b"\"\\\r\n").is_none() && !bytes.contains_str("??") {
                program.add(&source.name, true, &[b"#include \"", bytes, b"\"\n"].concat());
            } else {
                let text = source.bytes();
                program.add(&source.name, false, text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text));
                // The second ends a last line that a backslash continues.
                program.text.extend(b"\n\n");
                let folder = path.parent().filter(|folder| is_plain_file && *folder != Path::new(""));
                program.include_folders.extend(folder.map(PathBuf::from));
            }
        }
        Ok(program)
    }

    fn add(&mut self, name: &str, included: bool, text: &[u8]) {
        let first_line = line_number(&self.text, self.text.len());
        self.parts.push(Part { name: name.into(), first_line, included });
        self.text.extend(text);
    }

    /// The inputs' names.
    pub fn name(&self) -> String {
        self.parts[1..].iter().map(|part| part.name.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// A line of the text, as `input:line`.
    pub fn place(&self, line: usize) -> String {
        let part = self.parts.iter().rfind(|part| part.first_line <= line).unwrap_or(&self.parts[0]);
        format!("{}:{}", part.name, line + 1 - part.first_line)
    }

    /// A compiler's log as plain text, with the user's names and lines.
    pub fn messages(&self, log: &[u8]) -> String {
        let log = log.to_str_lossy();
        let lines = log.trim_end_matches('\0').lines().filter(|line| !is_noise(line));
        let mut messages = String::new();
        for line in lines.filter_map(|line| self.rename(line)) {
            let pieces: Vec<_> = line.split('\t').map(|piece| printable(piece.as_bytes())).collect();
            messages += &(pieces.join("\t") + "\n");
        }
        if messages.trim().is_empty() { String::new() } else { messages }
    }

    /// `None` for a line about nothing but our own `#include`.
    fn rename(&self, line: &str) -> Option<String> {
        const INCLUDED: &str = "In file included from ";
        let (lead, place) = line.strip_prefix(INCLUDED).map_or(("", line), |place| (INCLUDED, place));
        let Some((part, number, rest)) = self.locate(place) else {
            // A compiler finds a relative name in `.`, and shows it so.
            let as_typed = place.strip_prefix("./").filter(|rest| rest.contains(':'));
            return Some(format!("{lead}{}", as_typed.unwrap_or(place)));
        };
        (!part.included || lead.is_empty()).then(|| format!("{lead}{}:{number}{rest}", part.name))
    }

    /// Splits `<kernel>:12:5: ...` into a part, a line of it and what follows the line number.
    fn locate<'a>(&self, place: &'a str) -> Option<(&Part, usize, &'a str)> {
        let place = NAMES_OF_THE_TEXT.iter().find_map(|name| place.strip_prefix(name))?.strip_prefix(':')?;
        let (digits, rest) = place.split_at(place.find(|c: char| !c.is_ascii_digit())?);
        let line: usize = digits.parse().ok()?;
        let part = self.parts.iter().rfind(|part| part.first_line <= line)?;
        Some((part, line - part.first_line + 1, rest))
    }
}

/// A count of the messages, or what NVIDIA's compiler says of every program about its own doings.
fn is_noise(line: &str) -> bool {
    const PHRASES: [&str; 3] =
        ["is a kernel, so overriding noinline attribute", "Deprecated data layout", "64-bit: e-p:64:64:64-"];
    PHRASES.iter().any(|phrase| line.contains(phrase))
        || line.starts_with(|c: char| c.is_ascii_digit()) && line.ends_with(" generated.")
}

/// As a directive, a value needs none of the quoting that NVIDIA's option string lacks.
fn directive(change: &Macro) -> Vec<u8> {
    match change {
        Macro::Define(definition) => {
            let (name, value) =
                definition.as_bytes().split_once_str("=").unwrap_or((definition.as_bytes(), b"1"));
            // The comment keeps a last backslash from joining the next line.
            let end = if value.ends_with(b"\\") { "/**/\n" } else { "\n" };
            [b"#define ", name, b" ", value, end.as_bytes()].concat()
        }
        Macro::Undefine(name) => [b"#undef ", name.as_bytes(), b"\n"].concat(),
    }
}

/// NVIDIA's compiler would stop reading at a NUL, and say nothing.
fn check_is_text(source: &Source) -> Result<()> {
    if source.id.is_none() {
        source.require_content()?;
    }
    match source.bytes().find_byte(0) {
        Some(at) => Err(Error::new(format!(
            "{}:{}: this is not OpenCL C: it holds a NUL byte",
            source.name,
            line_number(source.bytes(), at)
        ))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_name_each_input_and_its_own_line() {
        let sources = [Source::from_bytes("a", b"1\n2".into()), Source::from_bytes("b", b"1\n2\n".into())];
        let options = BuildOptions { macros: vec![Macro::Define("X".into())], ..Default::default() };
        let program = Program::new(&sources.each_ref().map(|s| (Path::new("-"), s)), &options).unwrap();
        assert_eq!(program.text, b"#define X 1\n1\n2\n\n1\n2\n\n\n");
        assert_eq!(
            program.messages(
                b"<kernel>:1:9: x\n<kernel>:3:1: y\nIn file included from <stdin>:5:\n./h:1: \x1b\tz"
            ),
            "<command line>:1:9: x\na:2:1: y\nIn file included from b:1:\nh:1: \\u{1b}\tz\n"
        );
    }
}
