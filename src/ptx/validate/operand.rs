//! An instruction's operands as they are written.

use std::ops::Range;

use crate::lexer::Token;
use crate::syntax::{Parsed, Scalar, Tokens};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Scalar,
    /// `[a+8]`
    Address,
    /// `{a, b}`
    Vector,
    /// `(a, b)`, in a call.
    List,
    /// `d|p`
    Pair,
}

#[derive(Clone, Copy)]
pub struct Operand<'o, 'a> {
    pub shape: Shape,
    /// Where it starts.
    pub first: Token<'a>,
    pub scalars: &'o [Scalar<'a>],
}

/// Unlike `Tokens::operands`, this allocates nothing once it has grown.
#[derive(Default)]
pub struct Operands<'a> {
    operands: Vec<(Shape, Token<'a>, Range<usize>)>,
    scalars: Vec<Scalar<'a>>,
}

impl<'a> Operands<'a> {
    /// Reads up to the `;`.
    pub fn read(&mut self, tokens: &mut Tokens<'a>, is_call: bool) -> Parsed<()> {
        self.operands.clear();
        self.scalars.clear();
        while !tokens.next.is(b';') {
            if !self.operands.is_empty() && !tokens.eat(b',') {
                return Err(tokens.next.unexpected("';'"));
            }
            let (first, start) = (tokens.next, self.scalars.len());
            let shape = match first.text {
                b"[" => self.enclosed(tokens, b']').map(|()| Shape::Address),
                b"{" => self.enclosed(tokens, b'}').map(|()| Shape::Vector),
                b"(" if is_call => self.enclosed(tokens, b')').map(|()| Shape::List),
                _ => {
                    self.scalar(tokens)?;
                    if tokens.eat(b'|') {
                        self.scalar(tokens).map(|()| Shape::Pair)
                    } else {
                        Ok(Shape::Scalar)
                    }
                }
            }?;
            // `[a].unified`
            if shape == Shape::Address && tokens.next.text == b".unified" {
                tokens.take();
            }
            self.operands.push((shape, first, start..self.scalars.len()));
        }
        Ok(())
    }

    fn enclosed(&mut self, tokens: &mut Tokens<'a>, closer: u8) -> Parsed<()> {
        tokens.take();
        let mut has_more = !(closer == b')' && tokens.next.is(closer));
        while has_more {
            self.scalar(tokens)?;
            has_more = closer != b']' && tokens.eat(b',');
        }
        tokens.expect(closer)
    }

    fn scalar(&mut self, tokens: &mut Tokens<'a>) -> Parsed<()> {
        let mut scalar = tokens.scalar()?;
        // `%tid .x` is one name.
        if let Scalar::Name(name, 0) = &mut scalar
            && matches!(tokens.next.text, b".x" | b".y" | b".z" | b".w")
        {
            *name = tokens.take_joined(*name);
        }
        self.scalars.push(scalar);
        Ok(())
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Operand<'_, 'a>> {
        self.operands.iter().map(|(shape, first, range)| Operand {
            shape: *shape,
            first: *first,
            scalars: &self.scalars[range.clone()],
        })
    }
}
