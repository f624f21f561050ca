//! An instruction's operands, before names are looked up.

use super::{Constant, Parsed, Tokens};
use crate::lexer::{Kind, Token};

#[derive(Clone, Copy)]
pub enum Scalar<'a> {
    Constant(Constant),
    /// `name` or `name+8`.
    Name(Token<'a>, u64),
    /// `array[1]` or `array[%i]`, as `Name` but counted in elements.
    Element(Token<'a>, Option<Token<'a>>, u64),
    /// `!p`
    Not(Token<'a>),
}

pub enum Operand<'a> {
    Scalar(Scalar<'a>),
    /// `[name+8]`
    Address(Scalar<'a>),
    /// `{a, b}`
    Vector(Vec<Scalar<'a>>),
    /// `(a, b)`, in a call.
    List(Vec<Scalar<'a>>),
    /// `d|p`
    Pair(Scalar<'a>, Scalar<'a>),
}

impl<'a> Tokens<'a> {
    /// All operands, and the `;`.
    pub fn operands(&mut self, is_call: bool) -> Parsed<Vec<Operand<'a>>> {
        let operands =
            if self.next.is(b';') { Vec::new() } else { self.list(|tokens| tokens.operand(is_call))? };
        self.expect(b';')?;
        Ok(operands)
    }

    pub fn operand(&mut self, is_call: bool) -> Parsed<Operand<'a>> {
        if self.eat(b'[') {
            let address = self.scalar()?;
            self.expect(b']')?;
            Ok(Operand::Address(address))
        } else if self.eat(b'{') {
            let elements = self.list(Tokens::scalar)?;
            self.expect(b'}')?;
            Ok(Operand::Vector(elements))
        } else if is_call && self.eat(b'(') {
            self.parenthesized(Tokens::scalar).map(Operand::List)
        } else {
            let first = self.scalar()?;
            Ok(if self.eat(b'|') { Operand::Pair(first, self.scalar()?) } else { Operand::Scalar(first) })
        }
    }

    pub fn scalar(&mut self) -> Parsed<Scalar<'a>> {
        if self.next.is(b'!') && self.after_next().kind == Kind::Word {
            self.take();
            Ok(Scalar::Not(self.take()))
        } else if self.next.kind == Kind::Word && self.next.text != b"WARP_SZ" {
            let name = self.take();
            if !self.eat(b'[') {
                return Ok(Scalar::Name(name, self.displacement()?));
            }
            let element = match self.next.kind {
                Kind::Word => Scalar::Element(name, Some(self.take()), self.displacement()?),
                _ => Scalar::Element(name, None, self.integer()?),
            };
            self.expect(b']')?;
            Ok(element)
        } else {
            self.constant().map(Scalar::Constant)
        }
    }

    /// The `+8` after a name, if there is one.
    fn displacement(&mut self) -> Parsed<u64> {
        if self.next.is(b'+') || self.next.is(b'-') { self.integer() } else { Ok(0) }
    }
}
