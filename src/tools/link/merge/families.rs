//! `.reg .b32 r<4>;` declares `r1` without naming it, and so hides a static `r1` that is being renamed.

use std::ops::Range;

use crate::ptx::lexer::{Kind, Lexer, Token};

pub struct Family<'a> {
    prefix: &'a [u8],
    count: u64,
    scope: Range<usize>,
}

/// Those that a function's body declares.
pub fn declared_in(text: &[u8], body: Range<usize>) -> Vec<Family<'_>> {
    let tokens: Vec<_> = Lexer::within(text, body.clone()).filter(|token| !token.is_comment()).collect();
    let (mut families, mut open, mut block_starts) = (Vec::<Family>::new(), Vec::<usize>::new(), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        if token.is(b'{') {
            block_starts.push(open.len());
        } else if token.is(b'}') {
            let closed = open.drain(block_starts.pop().unwrap_or_default()..);
            closed.for_each(|family| families[family].scope.end = token.offset);
        } else if let [name, less, count, greater, ..] = &tokens[index..]
            && name.kind == Kind::Word
            && less.is(b'<')
            && greater.is(b'>')
            && let Some(count) = number(count.text)
        {
            open.push(families.len());
            families.push(Family { prefix: name.text, count, scope: name.offset..body.end });
        }
    }
    families
}

impl Family<'_> {
    /// Whether the token is one of its registers, or its own name.
    pub fn owns(&self, token: Token) -> bool {
        let index = token.text.strip_prefix(self.prefix).and_then(number);
        token.offset == self.scope.start
            || (self.scope.contains(&token.offset) && index.is_some_and(|index| index < self.count))
    }
}

fn number(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}
