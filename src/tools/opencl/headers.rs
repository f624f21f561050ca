//! The headers that a program may include. NVIDIA's compiler has no option to list them, so they are
//! found by reading every `#include`, whether or not an `#if` would skip it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::program::Program;
use crate::io::is_standard_stream;
use crate::io::source::{FileId, Source};
use crate::ptx::line_number;

#[derive(Default)]
pub struct Headers {
    /// The inputs that the program includes are among them.
    pub files: Vec<(PathBuf, Source)>,
    /// The places of the `#include MACRO` lines whose file only a preprocessor could name.
    pub unknown: Vec<String>,
}

/// What follows `#include`, and where.
struct Include {
    operand: Vec<u8>,
    folder: PathBuf,
    place: String,
}

#[derive(Default)]
struct Search {
    headers: Headers,
    seen: BTreeSet<(FileId, Option<FileId>)>,
    includes: Vec<Include>,
    /// Every value that each macro is given anywhere.
    macros: BTreeMap<Vec<u8>, BTreeSet<Vec<u8>>>,
}

pub fn find(program: &Program) -> Headers {
    let mut search = Search::default();
    search.read(&program.text, Path::new(""), |line| program.place(line));
    // A header may define a macro that an earlier one includes, so those are tried until none helps.
    let mut by_macro = Vec::new();
    loop {
        let known = search.headers.files.len();
        while !search.includes.is_empty() {
            for include in std::mem::take(&mut search.includes) {
                if !search.follow(&include.operand, &include.folder, program) {
                    by_macro.push(include);
                }
            }
        }
        search.headers.unknown.clear();
        for include in &by_macro {
            let values = search.macros.get(word(&include.operand)).cloned().unwrap_or_default();
            let followed =
                values.iter().filter(|value| search.follow(value, &include.folder, program)).count();
            if followed == 0 || followed < values.len() {
                search.headers.unknown.push(include.place.clone());
            }
        }
        if search.headers.files.len() == known && search.includes.is_empty() {
            return search.headers;
        }
    }
}

impl Search {
    fn read(&mut self, text: &[u8], folder: &Path, place: impl Fn(usize) -> String) {
        for hash in text.find_iter("#") {
            let directive = skip_blanks(&text[hash + 1..]);
            let keyword = word(directive);
            let operand = skip_blanks(&directive[keyword.len()..]);
            let line = |text: &[u8]| text.lines().next().unwrap_or_default().to_vec();
            match keyword {
                b"include" if operand.starts_with(b"\"") || operand.starts_with(b"<") => self
                    .includes
                    .push(Include { operand: line(operand), folder: folder.into(), place: String::new() }),
                // Prose in a comment may hold the word too, but rarely at the start of a line.
                b"include" if starts_line(&text[..hash]) => {
                    let place = place(line_number(text, hash));
                    self.includes.push(Include { operand: line(operand), folder: folder.into(), place })
                }
                b"define" => {
                    let name = word(operand);
                    self.macros
                        .entry(name.into())
                        .or_default()
                        .insert(line(skip_blanks(&operand[name.len()..])));
                }
                _ => {}
            }
        }
    }

    /// Reads the file that `"name"` or `<name>` finds, if any. Returns false for any other operand.
    fn follow(&mut self, operand: &[u8], folder: &Path, program: &Program) -> bool {
        let (name, beside) = match operand {
            [b'"', rest @ ..] => (rest.split_once_str("\""), Some(folder)),
            [b'<', rest @ ..] => (rest.split_once_str(">"), None),
            _ => return false,
        };
        let name = Path::new(OsStr::from_bytes(name.unwrap_or_default().0));
        let folders = beside.into_iter().chain(program.include_folders.iter().map(PathBuf::as_path));
        let candidates =
            folders.map(|folder| folder.join(name)).chain(name.is_absolute().then(|| name.into()));
        // A file that cannot be read is for the compiler to report, if it gets that far.
        let Some(path) = candidates.into_iter().find(|path| path.is_file()) else { return true };
        let openable = if is_standard_stream(&path) { Path::new("./-") } else { &path };
        let Ok(source) = Source::open_text(openable) else { return true };
        let folder = path.parent().unwrap_or(folder);
        // Through a link in another folder, the same file finds other headers beside it.
        let folder_id = folder.join(".").metadata().ok().map(|metadata| FileId::of(&metadata));
        if source.id.is_some_and(|id| self.seen.insert((id, folder_id))) {
            self.read(source.bytes(), folder, |line| format!("{}:{line}", path.display()));
            self.headers.files.push((path, source));
        }
        true
    }
}

fn word(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()]
}

fn starts_line(before: &[u8]) -> bool {
    matches!(before.iter().rfind(|byte| !b" \t".contains(byte)), None | Some(b'\n'))
}

/// Spaces, comments and the ends of continued lines.
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b' ' | b'\t', rest @ ..] | [b'\\', b'\n', rest @ ..] | [b'\\', b'\r', b'\n', rest @ ..] => rest,
            [b'/', b'*', rest @ ..] => rest.split_once_str("*/").unwrap_or_default().1,
            _ => return text,
        }
    }
}
