//! Changes to a module's text, and the declarations that the linker writes into one.

use std::ops::Range;

use crate::object::Module;
use crate::ptx::lexer::{Lexer, Token};
use crate::ptx::statement::{Kind, Linkage, Statement};

pub struct Edit {
    pub range: Range<usize>,
    pub replacement: Vec<u8>,
}

impl Edit {
    pub fn new(range: Range<usize>, replacement: impl Into<Vec<u8>>) -> Self {
        Self { range, replacement: replacement.into() }
    }

    pub fn of_token(token: Token, replacement: impl Into<Vec<u8>>) -> Self {
        Self::new(token.offset..token.end(), replacement)
    }
}

/// The pieces of `text[range]` after `edits`, which are in order. One that starts inside an earlier
/// one has no effect.
pub fn edited<'t>(text: &'t [u8], range: Range<usize>, edits: &'t [Edit]) -> impl Iterator<Item = &'t [u8]> {
    let mut position = range.start;
    let end = Some((range.end..range.end, &[][..]));
    let edits = edits.iter().map(|edit| (edit.range.clone(), &edit.replacement[..]));
    edits.chain(end).flat_map(move |(range, replacement)| {
        let Some(unchanged) = text.get(position..range.start) else { return [&[][..]; 2] };
        position = range.end;
        [unchanged, replacement]
    })
}

/// With a space after it, if there is one.
pub fn directive(linkage: Linkage) -> &'static [u8] {
    match linkage {
        Linkage::Local => b"",
        Linkage::Visible => b".visible ",
        Linkage::Extern => b".extern ",
        Linkage::Weak => b".weak ",
        Linkage::Common => b".common ",
    }
}

/// The linkage directives that start a statement, and the space after them.
pub fn linkage_range(text: &[u8], statement: &Statement) -> Range<usize> {
    let mut tokens = Lexer::within(text, statement.code.clone());
    let rest = tokens.find(|token| !token.is_comment() && Linkage::of(token.text).is_none());
    statement.code.start..rest.map_or(statement.code.end, |token| token.offset)
}

/// A marker on a line of its own. `what` is like `FUNCTION DEF`.
pub fn marker(linkage: Linkage, what: &str, name: &[u8]) -> Vec<u8> {
    let scope = if linkage == Linkage::Local { "" } else { "GLOBAL " };
    [format!("\n// BEGIN {scope}{what}: ").as_bytes(), name, b"\n"].concat()
}

/// Removes the marker among a statement's comments, if it has one.
pub fn without_marker(module: &Module, statement: &Statement) -> Option<Edit> {
    let name = statement.name?.text;
    let comments = Lexer::within(module.text, statement.comments_start..statement.code.start);
    let is_marker = |line: &[u8]| {
        line.starts_with(b"// BEGIN ")
            && line.trim_ascii_end().strip_suffix(name).is_some_and(|rest| rest.ends_with(b": "))
    };
    comments.filter(|comment| is_marker(comment.text)).last().map(|marker| Edit::of_token(marker, ""))
}

/// The header of a function or kernel on one line, under another name and linkage, without a `;`.
pub fn header(text: &[u8], function: &Statement, linkage: Linkage, name: &[u8]) -> Vec<u8> {
    let end = function.body.as_ref().map_or(function.code.end, |body| body.start);
    let tokens = Lexer::within(text, linkage_range(text, function).end..end);
    let mut line = directive(linkage).to_vec();
    let mut previous_end = None;
    // Directives such as a kernel's `.maxntid` may only stand before its body.
    let (mut in_parentheses, name_end) = (false, function.name.map_or(end, |name| name.end()));
    for token in tokens.filter(|token| !token.is_comment() && !token.is(b';')) {
        in_parentheses = token.is(b'(') || (in_parentheses && !token.is(b')'));
        if function.kind == Kind::Entry && token.offset >= name_end && !in_parentheses && !token.is(b')') {
            break;
        }
        line.extend(previous_end.is_some_and(|end| end != token.offset).then_some(b' '));
        line.extend(if function.name.is_some_and(|own| own.offset == token.offset) {
            name
        } else {
            token.text
        });
        previous_end = Some(token.end());
    }
    line
}
