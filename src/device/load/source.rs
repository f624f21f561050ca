//! A module's text, owned, so that nothing outside can change it while it runs.

use std::sync::OnceLock;

use foldhash::HashMap;

use crate::ptx::error::{Error, printable};
use crate::ptx::lexer::{Kind, Lexer};
use crate::ptx::syntax::Tokens;
use crate::ptx::{LineIndex, SyntaxError};

pub struct Source {
    /// What comes before a line number in a message, such as `a.out[3]`.
    pub name: String,
    /// The name, perhaps with a hint at what the module holds.
    pub label: String,
    pub text: Box<[u8]>,
    lines: OnceLock<LineIndex>,
    files: OnceLock<HashMap<u64, String>>,
    is_from_gcc: OnceLock<bool>,
}

impl Source {
    pub fn has_gcc_preamble(&self) -> bool {
        self.text.trim_ascii_start().starts_with(b"// BEGIN PREAMBLE")
    }

    /// Other compilers' code gets that preamble from the assembler, but has other names for parameters.
    pub fn is_from_gcc(&self) -> bool {
        let is_gccs_parameter = |[before, name]: [&[u8]; 2]| {
            before.starts_with(b".") && matches!(name, b"%in_ar0" | b"%value_out")
        };
        *self.is_from_gcc.get_or_init(|| {
            let mut before = &[][..];
            self.has_gcc_preamble()
                && Lexer::new(&self.text)
                    .any(|token| is_gccs_parameter([std::mem::replace(&mut before, token.text), token.text]))
        })
    }

    pub fn new(name: String, label: String, text: &[u8]) -> Source {
        let (lines, files, is_from_gcc) = Default::default();
        Source { name, label, text: text.into(), lines, files, is_from_gcc }
    }

    pub fn error(&self, error: &SyntaxError) -> Error {
        error.in_file(&self.name, &self.text)
    }

    pub fn line(&self, offset: usize) -> usize {
        self.lines.get_or_init(|| LineIndex::new(&self.text)).line(offset)
    }

    /// The path that `.file NUMBER "path"` gives, inside a function or outside.
    pub fn file(&self, number: u32) -> Option<&str> {
        let text = &*self.text;
        let read = |after: usize| {
            let mut tokens = Tokens::new(text, after..text.len());
            let (number, mut parts) = (tokens.literal().ok()?, Vec::new());
            while tokens.next.kind == Kind::String {
                let quoted = tokens.take().text;
                let part = unescape(&quoted[1..quoted.len() - 1]);
                // Clang writes a folder first, even before a path that needs none.
                if part.starts_with(b"/") {
                    parts.clear();
                }
                parts.push(part);
            }
            Some((number, printable(&parts.join(&b'/')).into_owned()))
        };
        let directives = || Lexer::new(text).filter(|token| token.text == b".file");
        let files = self.files.get_or_init(|| directives().filter_map(|token| read(token.end())).collect());
        files.get(&number.into()).map(String::as_str)
    }
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match *text {
            [] => return bytes,
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ref rest @ ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, rest)
            }
            [b'\\', byte @ (b'\\' | b'"'), ref rest @ ..] | [byte, ref rest @ ..] => (byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}
