//! Makes a message useful without its file: names the function, and quotes the line.

use std::ops::Range;

use bstr::ByteSlice;

use crate::demangle::describe;
use crate::error::{Error, printable};
use crate::io::source::Source;
use crate::ptx::statement::{Kind, statements_from};

const MOST_QUOTED_BYTES: usize = 160;

/// Adds notes to each message that starts with `FILE:LINE:`.
pub fn add_context(mut error: Error, source: &Source) -> Error {
    let Error::Failed(diagnostics) = &mut error else { return error };
    let text = source.bytes();
    let line_starts: Vec<_> = [0].into_iter().chain(text.find_iter("\n").map(|at| at + 1)).collect();
    let definitions = definitions(text);
    for diagnostic in diagnostics {
        let place = diagnostic.message.strip_prefix(&source.name).and_then(|rest| rest.strip_prefix(':'));
        let number = place.and_then(|place| place.split_once(':')?.0.parse::<usize>().ok());
        let Some(&start) = number.and_then(|number| line_starts.get(number.checked_sub(1)?)) else {
            continue;
        };
        let line = text[start..].lines().next().unwrap_or_default();
        let around = definitions.get(definitions.partition_point(|(code, ..)| code.end <= start));
        if let Some((_, noun, name)) = around.filter(|(code, ..)| code.start <= start + line.len()) {
            diagnostic.notes.push(format!("in {noun} {}", describe(name)));
        }
        let line = line.trim_ascii();
        if !line.is_empty() {
            let cut = if line.len() > MOST_QUOTED_BYTES { "..." } else { "" };
            let shown = line[..line.len().min(MOST_QUOTED_BYTES)].replace("\t", " ");
            diagnostic.notes.push(format!("| {}{cut}", printable(&shown)));
        }
    }
    error
}

/// The extent, kind and name of each named statement, up to and with the first broken one.
fn definitions(text: &[u8]) -> Vec<(Range<usize>, &'static str, &[u8])> {
    let mut found = Vec::new();
    let mut statements = statements_from(text, 0);
    while let Some((statement, outcome)) = statements.next_partial() {
        let noun = match statement.kind {
            Kind::Entry => "kernel",
            Kind::Variable(_) => "variable",
            _ => "function",
        };
        let end = if outcome.is_ok() { statement.code.end } else { text.len() };
        found.extend(statement.name.map(|name| (statement.code.start..end, noun, name.text)));
    }
    found
}
