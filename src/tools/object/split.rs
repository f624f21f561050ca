//! Finds the modules and archives in a text, from what the scan noted.

use std::ops::Range;

use bstr::ByteSlice;

use super::scan::{PREAMBLE_MARKER, Sign, nul_run, starts_line};
use super::symbol::{Record, is_cut_marker};
use crate::ptx::lexer::{Kind, Lexer};
use crate::ptx::{BYTE_ORDER_MARK, SyntaxError};

/// Each empty object of a link adds a NUL to the image; far more of them are a zeroed file.
const LONGEST_NUL_RUN: usize = 1 << 17;

/// One module's place in the text.
#[derive(Clone, Debug)]
pub struct Extent {
    pub range: Range<usize>,
    /// Its markers, in `Splitter::records`.
    pub records: Range<usize>,
    /// GCC wrote it, or it has markers for another reason.
    pub marked: bool,
}

/// Walks a text from left to right, one range after another.
pub struct Splitter<'a> {
    text: &'a [u8],
    signs: &'a [(usize, Sign)],
    /// The scan's markers. Those that count are moved down over those that don't.
    pub records: &'a mut Vec<Record>,
    unread: Range<usize>,
    kept: usize,
}

#[derive(Default)]
struct Open {
    start: usize,
    first_record: usize,
    has_preamble: bool,
    has_version: bool,
}

impl<'a> Splitter<'a> {
    /// The markers that go with `signs` are `records[first..]`.
    pub fn new(
        text: &'a [u8],
        signs: &'a [(usize, Sign)],
        records: &'a mut Vec<Record>,
        first: usize,
    ) -> Self {
        Self { text, signs, unread: first..records.len(), kept: first, records }
    }

    /// Adds the modules of `range`, up to the first archive, whose offset it returns.
    pub fn split(
        &mut self,
        range: Range<usize>,
        found: &mut Vec<Extent>,
    ) -> Result<Option<usize>, SyntaxError> {
        self.skip_to(range.start);
        let mut open = self.open(range.start);
        let mut block_comment = 0..0;
        while let Some((&(at, sign), later)) = self.signs.split_first().filter(|((at, _), _)| *at < range.end)
        {
            self.signs = later;
            match sign {
                Sign::Preamble => {
                    self.keep_markers(at);
                    if open.has_preamble || open.has_version || self.kept > open.first_record {
                        found.push(self.close(&open, at)?);
                        open = self.open(at);
                    }
                    open.has_preamble = true;
                }
                Sign::Version => {
                    if open.has_version {
                        let start = open.start + module_start(&self.text[open.start..at]);
                        let start = if block_comment.contains(&start) { block_comment.start } else { start };
                        found.push(self.close(&open, start)?);
                        open = self.open(start);
                        open.has_preamble = self.text[start..].starts_with(PREAMBLE_MARKER);
                    }
                    open.has_version = true;
                }
                Sign::Nul => {
                    let run = nul_run(&self.text[at..range.end]);
                    if run > LONGEST_NUL_RUN {
                        return Err(SyntaxError::new(
                            at,
                            format!("{run} NUL bytes in a row: this is not PTX"),
                        ));
                    }
                    for nul in at..at + run {
                        found.push(self.close(&open, nul)?);
                        open = self.open(nul + 1);
                    }
                }
                Sign::Archive => {
                    let is_module = !self.text[open.start..at].trim_ascii_start().is_empty();
                    found.extend(is_module.then(|| self.close(&open, at)).transpose()?);
                    return Ok(Some(at));
                }
                Sign::BlockComment => {
                    let comment = Lexer::within(self.text, at..range.end).token();
                    if comment.kind == Kind::Invalid {
                        return Err(comment.unexpected(""));
                    }
                    self.keep_markers(at);
                    self.skip_to(comment.end());
                    block_comment = at..comment.end();
                }
                Sign::BrokenMarker => return Err(broken_marker(at)),
            }
        }
        // An editor adds a newline after an image's last NUL.
        let rest = &self.text[open.start..range.end];
        let is_module =
            !rest.is_empty() && (open.start == range.start || !rest.trim_ascii_start().is_empty());
        found.extend(is_module.then(|| self.close(&open, range.end)).transpose()?);
        Ok(None)
    }

    fn open(&self, start: usize) -> Open {
        Open { start, first_record: self.kept, ..Open::default() }
    }

    fn close(&mut self, open: &Open, end: usize) -> Result<Extent, SyntaxError> {
        self.keep_markers(end);
        let text = &self.text[open.start..end];
        // The driver would refuse a byte-order mark: this module's, or the next one's.
        let after_mark = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let start = end - after_mark.len();
        let length = after_mark.strip_suffix(BYTE_ORDER_MARK).unwrap_or(after_mark).len();
        let records = open.first_record..self.kept;
        // What follows the module may have seemed to finish the line of its last marker.
        if let Some(last) = self.records[records.clone()].last()
            && last.offset + last.length as usize >= start + length
        {
            return Err(broken_marker(last.offset));
        }
        Ok(Extent { range: start..start + length, marked: open.has_preamble || !records.is_empty(), records })
    }

    fn keep_markers(&mut self, end: usize) {
        let markers = self.read_markers(end);
        if markers.start != self.kept {
            self.records.copy_within(markers.clone(), self.kept);
        }
        self.kept += markers.len();
    }

    fn skip_to(&mut self, start: usize) {
        self.signs = &self.signs[self.signs.iter().take_while(|(at, _)| *at < start).count()..];
        self.read_markers(start);
    }

    fn read_markers(&mut self, end: usize) -> Range<usize> {
        let first = self.unread.start;
        self.unread.start +=
            self.records[self.unread.clone()].iter().take_while(|marker| marker.offset < end).count();
        first..self.unread.start
    }
}

/// A text that ends inside a marker line has lost a part of the name, at least.
pub fn check_last_line(text: &[u8]) -> Result<(), SyntaxError> {
    let line = text.rfind_byte(b'\n').map_or(0, |newline| newline + 1);
    if is_cut_marker(&text[line..]) { Err(broken_marker(line)) } else { Ok(()) }
}

fn broken_marker(at: usize) -> SyntaxError {
    SyntaxError::new(at, "unfinished marker line: the module is cut short or damaged")
}

/// Where a module starts, given the text before its `.version`: at `// BEGIN PREAMBLE`, or else
/// at the comments directly before the directive. Looking backwards can't tell that a line is inside
/// a block comment, so callers check for that.
pub fn module_start(before: &[u8]) -> usize {
    let mut start = before.trim_end_with(|c| c == ' ' || c == '\t').len();
    if !starts_line(before, start) {
        start = before.len();
    }
    let mut rest = before;
    loop {
        rest = rest.trim_ascii_end();
        if rest.strip_suffix(PREAMBLE_MARKER).is_some_and(|before| !before.ends_with(b"/")) {
            return rest.len() - PREAMBLE_MARKER.len();
        }
        let line_start = rest.rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        let line = rest[line_start..].trim_ascii_start();
        let comment = match line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line) {
            // GCC's own comments end the module before.
            own if own.starts_with(b"//:")
                || own.starts_with(b"// END ")
                || own.starts_with(b"// BEGIN ") =>
            {
                None
            }
            [b'/', b'/', ..] => Some(line_start),
            [.., b'*', b'/'] => rest.rfind("/*").filter(|&open| starts_line(rest, open)),
            _ => None,
        };
        let Some(comment) = comment else { return start };
        start = comment;
        rest = &rest[..comment];
    }
}
