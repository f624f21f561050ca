//! Places in PTX text, and faults at them.

use std::fmt::Display;

use crate::error::Error;

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// A fault in PTX text, at a byte offset. Whoever knows the file's name turns it into an `Error`.
#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
}

impl SyntaxError {
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }

    /// The error as `file:line: cause`.
    pub fn in_file(&self, file: impl Display, text: &[u8]) -> Error {
        Error::new(format!("{file}:{}: {}", line_number(text, self.offset), self.message))
    }
}

/// The line, counted from 1, that holds a byte.
pub fn line_number(text: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count()
}

/// `line_number` for many offsets of one text, without counting again for each.
pub struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn new(text: &[u8]) -> Self {
        Self(memchr::memchr_iter(b'\n', text).collect())
    }

    pub fn line(&self, offset: usize) -> usize {
        1 + self.0.partition_point(|&newline| newline < offset)
    }
}
