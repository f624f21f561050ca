//! Tokens with look-ahead, which every parser here reads from.

use std::ops::Range;

use crate::SyntaxError;
use crate::error::printable;
use crate::lexer::{Kind, Lexer, Token};

/// Of blocks in a function, of an array's dimensions and of operators in a constant expression.
pub const DEEPEST_NESTING: usize = 256;

pub type Parsed<T> = Result<T, SyntaxError>;

/// The error `'token' complaint`.
pub fn about(token: Token, complaint: impl std::fmt::Display) -> SyntaxError {
    SyntaxError::new(
        token.offset,
        format!("'{}' {complaint}", printable(&token.text[..token.text.len().min(500)])),
    )
}

/// A part of a module as tokens, without comments and with one token of look-ahead.
#[derive(Clone)]
pub struct Tokens<'a> {
    lexer: Lexer<'a>,
    pub next: Token<'a>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8], range: Range<usize>) -> Self {
        let mut lexer = Lexer::within(text, range);
        Tokens { next: lexer.code(), lexer }
    }

    pub fn take(&mut self) -> Token<'a> {
        std::mem::replace(&mut self.next, self.lexer.code())
    }

    /// Takes the next token, as the end of one that starts with `first`.
    pub fn take_joined(&mut self, first: Token<'a>) -> Token<'a> {
        let end = self.take().end();
        Token { text: &self.lexer.text()[first.offset..end], ..first }
    }

    pub fn after_next(&self) -> Token<'a> {
        self.lexer.clone().code()
    }

    /// Takes the next token if it is this punctuation.
    #[inline]
    pub fn eat(&mut self, punct: u8) -> bool {
        let found = self.next.is(punct);
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, punct: u8) -> Parsed<()> {
        if self.eat(punct) { Ok(()) } else { Err(self.next.unexpected(&format!("'{}'", char::from(punct)))) }
    }

    pub fn name(&mut self) -> Parsed<Token<'a>> {
        if self.next.kind == Kind::Word { Ok(self.take()) } else { Err(self.next.unexpected("a name")) }
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        // Most lists are an instruction's operands.
        let mut items = Vec::with_capacity(4);
        items.push(item(self)?);
        while self.eat(b',') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The rest of a list in parentheses, which may be empty, after the `(`.
    pub(super) fn parenthesized<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let items = if self.next.is(b')') { Vec::new() } else { self.list(item)? };
        self.expect(b')')?;
        Ok(items)
    }

    /// Moves to the first of `stops` that is outside all brackets, or to the end.
    pub fn skip_to(&mut self, stops: &[u8]) {
        let mut depth = 0usize;
        while self.next.kind != Kind::End && (depth > 0 || !stops.iter().any(|&stop| self.next.is(stop))) {
            match self.take().text {
                b"{" | b"(" => depth += 1,
                b"}" | b")" => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
    }
}
