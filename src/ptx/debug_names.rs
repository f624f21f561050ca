//! Clang's debug data names a static `main.msg`, though it declares that variable as `main_$_msg`.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;

use crate::SyntaxError;
use crate::error::printable;
use crate::lexer::{Kind, Lexer, Token};

/// A name as LLVM declares it.
pub fn declared_spelling(name: &[u8]) -> Vec<u8> {
    name.replace(".", "_$_")
}

/// The names with a dot in the bodies of a module's sections. It is an error when the module has
/// no variable or function that one of them could mean.
pub fn dotted_names<'a>(
    text: &'a [u8],
    module: Range<usize>,
    sections: impl Iterator<Item = Range<usize>>,
) -> Result<Vec<Token<'a>>, SyntaxError> {
    let words = |range| Lexer::within(text, range).filter(|token| token.kind == Kind::Word);
    let known = LazyCell::new(|| words(module).map(|word| word.text).collect::<HashSet<_>>());
    let check = |name: Token<'a>| {
        if known.contains(&declared_spelling(name.text)[..]) {
            return Ok(name);
        }
        let shown = printable(name.text);
        let cause = format!("the debug data names '{shown}', which PTX does not allow: compile without -g");
        Err(SyntaxError::new(name.offset, cause))
    };
    let suspects = sections.filter(|body| may_have_dotted_name(&text[body.clone()]));
    suspects.flat_map(words).filter(|word| word.text.contains(&b'.')).map(check).collect()
}

/// Debug data is large, and nearly all of its dots start a directive or lie in a comment.
fn may_have_dotted_name(body: &[u8]) -> bool {
    let mut position = 0;
    while let Some(at) = memchr::memchr(b'.', &body[position..]).map(|at| position + at) {
        if body[..at].last().is_some_and(|before| !before.is_ascii_whitespace()) {
            let line = &body[body[..at].rfind_byte(b'\n').unwrap_or(0)..at];
            if !line.contains_str("//") || line.find_byteset(b"\"*").is_some() {
                return true;
            }
            position = body[at..].find_byte(b'\n').map_or(body.len(), |end| at + end);
        } else {
            position = at + 1;
        }
    }
    false
}
