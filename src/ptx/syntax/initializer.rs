//! A variable's initial bytes.

use super::constant::Addresses;
use super::{Parsed, Tokens, Variable, about};
use crate::lexer::Kind;

impl Variable<'_> {
    /// Writes the initializer, if there is one, over the zeros that start `bytes`.
    pub fn initialize(&self, text: &[u8], addresses: Addresses, bytes: &mut [u8]) -> Parsed<()> {
        let Some(range) = self.initializer.clone() else { return Ok(()) };
        let tokens = &mut Tokens::new(text, range);
        let element = self.ty.bytes();
        // The bytes that a pair of braces may hold, at each depth.
        let mut spans = vec![self.size];
        let vector = Some(u64::from(self.vector)).filter(|&length| length > 1 && !self.is_b128);
        for length in self.dimensions.iter().copied().chain(vector) {
            spans.push(spans[spans.len() - 1] / length.max(1));
        }
        spans.pop();

        let too_many = || about(self.name, "has more initializers than elements");
        let mut open_ends: Vec<u64> = Vec::new();
        let mut position = 0;
        loop {
            while tokens.next.is(b'{') {
                let span = spans.get(open_ends.len()).ok_or_else(|| tokens.next.unexpected("a value"))?;
                if position + span > open_ends.last().copied().unwrap_or(self.size) {
                    return Err(too_many());
                }
                open_ends.push(position + span);
                tokens.take();
            }
            if !tokens.next.is(b'}') {
                let first = tokens.next;
                let value = tokens
                    .expression(addresses)?
                    .bits(self.ty)
                    .ok_or_else(|| first.unexpected("an integer"))?;
                let fits = position + element <= open_ends.last().copied().unwrap_or(self.size);
                let cell = bytes.get_mut(position as usize..(position + element) as usize).filter(|_| fits);
                cell.ok_or_else(too_many)?.copy_from_slice(&value.to_le_bytes()[..element as usize]);
                position += if self.is_b128 { 16 } else { element };
            }
            // The ISA says that a short row is padded, but `ptxas` goes straight on with the next.
            while open_ends.pop_if(|_| tokens.eat(b'}')).is_some() {}
            if open_ends.is_empty() {
                return if tokens.next.kind == Kind::End {
                    Ok(())
                } else {
                    Err(tokens.next.unexpected("';'"))
                };
            }
            tokens.expect(b',')?;
        }
    }
}
