//! Literals and constant expressions, which follow C's rules in 64 bits.

use super::DEEPEST_NESTING;
use super::{Parsed, Tokens, about};
use crate::SyntaxError;
use crate::float::NEAREST;
use crate::lexer::{Gap, Kind, Token};
use crate::types::{Kind as TypeKind, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Signed(i64),
    Unsigned(u64),
    Double(f64),
    /// `0f3F800000` keeps its exact bits.
    Single(u32),
}

use Constant::{Double, Signed, Single, Unsigned};

/// The address of a name; generic if the flag is set, and otherwise in its own state space.
pub type Addresses<'r> = &'r dyn Fn(Token, bool) -> Parsed<u64>;

impl Constant {
    pub fn parse(text: &[u8]) -> Option<Constant> {
        let digits = |digits, radix| u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
        let (number, unsigned) = text.strip_suffix(b"U").map_or((text, false), |number| (number, true));
        let value = match number {
            [b'0', b'f' | b'F', bits @ ..] if bits.len() == 8 => {
                return Some(Single(digits(bits, 16)? as u32));
            }
            [b'0', b'd' | b'D', bits @ ..] if bits.len() == 16 => {
                return Some(Double(f64::from_bits(digits(bits, 16)?)));
            }
            [b'0', b'x' | b'X', rest @ ..] => digits(rest, 16)?,
            [b'0', b'b' | b'B', rest @ ..] => digits(rest, 2)?,
            _ if !number.iter().all(u8::is_ascii_digit) => {
                return str::from_utf8(text).ok()?.parse().ok().map(Double);
            }
            [b'0', ..] => digits(number, 8)?,
            _ => digits(number, 10)?,
        };
        Some(i64::try_from(value).ok().filter(|_| !unsigned).map_or(Unsigned(value), Signed))
    }

    pub fn integer(self) -> Option<u64> {
        match self {
            Signed(value) => Some(value as u64),
            Unsigned(value) => Some(value),
            Double(_) | Single(_) => None,
        }
    }

    fn float(self) -> f64 {
        match self {
            Signed(value) => value as f64,
            Unsigned(value) => value as f64,
            Double(value) => value,
            Single(bits) => f32::from_bits(bits).into(),
        }
    }

    /// The constant as a value of type `ty`, if it can be one.
    pub fn bits(self, ty: Type) -> Option<u64> {
        match (self, ty.kind) {
            (_, TypeKind::Predicate) => Some((self.integer()? != 0).into()),
            (Single(bits), TypeKind::Float(_) | TypeKind::Bits) if ty.bits == 32 => Some(bits.into()),
            (Double(value), TypeKind::Bits) if ty.bits == 64 => Some(value.to_bits()),
            (Double(_), TypeKind::Bits) if ty.bits == 32 => self.bits(Type::F32),
            (_, TypeKind::Float(format)) => Some(format.encode(self.float(), NEAREST)),
            _ => self.integer(),
        }
    }

    fn with_bits(self, bits: u64) -> Constant {
        if matches!(self, Unsigned(_)) { Unsigned(bits) } else { Signed(bits as i64) }
    }
}

/// From the loosest binding to the tightest.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl Tokens<'_> {
    /// An expression without names.
    pub fn constant(&mut self) -> Parsed<Constant> {
        self.expression(&|name, _| Err(name.unexpected("a constant")))
    }

    pub fn integer(&mut self) -> Parsed<u64> {
        let first = self.next;
        self.constant()?.integer().ok_or_else(|| first.unexpected("an integer"))
    }

    /// A single number, where an operator that follows would mean something else.
    pub fn literal(&mut self) -> Parsed<u64> {
        let token = self.take();
        let value = Some(token.text).filter(|_| token.kind == Kind::Number).and_then(Constant::parse);
        value.and_then(Constant::integer).ok_or_else(|| token.unexpected("an integer"))
    }

    pub fn expression(&mut self, addresses: Addresses) -> Parsed<Constant> {
        self.conditional(addresses, 0)
    }

    fn conditional(&mut self, addresses: Addresses, depth: usize) -> Parsed<Constant> {
        let condition = self.binary(addresses, depth, 0)?;
        if !self.eat(b'?') {
            return Ok(condition);
        }
        let yes = self.conditional(addresses, depth + 1)?;
        self.expect(b':')?;
        let no = self.conditional(addresses, depth + 1)?;
        Ok(if condition.float() != 0.0 { yes } else { no })
    }

    /// The binary operator that comes next, and its level in `OPERATORS`.
    fn operator(&self) -> Option<(&'static str, usize)> {
        let &[first] = self.next.text else { return None };
        if !b"|&^=!<>+-*/%".contains(&first) {
            return None;
        }
        let find = |text: &[u8]| {
            let mut levels = OPERATORS.iter().enumerate();
            levels
                .find_map(|(level, names)| Some((*names.iter().find(|name| name.as_bytes() == text)?, level)))
        };
        let second =
            Some(self.after_next()).filter(|token| token.kind == Kind::Punct && token.gap == Gap::None);
        second.and_then(|second| find(&[first, second.text[0]])).or_else(|| find(&[first]))
    }

    fn binary(&mut self, addresses: Addresses, depth: usize, loosest: usize) -> Parsed<Constant> {
        let mut left = self.unary(addresses, depth)?;
        while let Some((operator, level)) = self.operator().filter(|&(_, level)| level >= loosest) {
            let offset = self.next.offset;
            (0..operator.len()).for_each(|_| _ = self.take());
            let right = self.binary(addresses, depth + 1, level + 1)?;
            left = apply(operator, left, right).ok_or_else(|| {
                SyntaxError::new(offset, format!("the constant operands of '{operator}' have no result"))
            })?;
        }
        Ok(left)
    }

    fn unary(&mut self, addresses: Addresses, depth: usize) -> Parsed<Constant> {
        let token = self.take();
        if depth > DEEPEST_NESTING {
            let cause =
                format!("the expression is nested more than {DEEPEST_NESTING} deep, which is the limit");
            return Err(SyntaxError::new(token.offset, cause));
        }
        let integer = |value: Constant| value.integer().ok_or_else(|| about(token, "needs an integer"));
        Ok(match (token.kind, token.text) {
            (Kind::Number, text) => {
                let value = Constant::parse(text)
                    .ok_or_else(|| about(token, "is not a number of at most 64 bits"))?;
                if !self.next.is(b'(') {
                    return Ok(value);
                }
                // `0xff00(x)` is one byte of x.
                let (mask, whole) = (integer(value)?, integer(self.unary(addresses, depth + 1)?)?);
                Unsigned((whole & mask).unbounded_shr(mask.trailing_zeros()))
            }
            (Kind::Word, b"WARP_SZ") => Signed(32),
            (Kind::Word, b"generic") if self.eat(b'(') => {
                let address = addresses(self.name()?, true)?;
                self.expect(b')')?;
                Unsigned(address)
            }
            (Kind::Word, _) => Unsigned(addresses(token, false)?),
            (_, b"(") if matches!(self.next.text, b".s64" | b".u64") => {
                let like = if self.take().text == b".s64" { Signed(0) } else { Unsigned(0) };
                self.expect(b')')?;
                like.with_bits(integer(self.unary(addresses, depth + 1)?)?)
            }
            (_, b"(") => {
                let value = self.conditional(addresses, depth + 1)?;
                self.expect(b')')?;
                value
            }
            (_, b"+") => self.unary(addresses, depth + 1)?,
            (_, b"-") => match self.unary(addresses, depth + 1)? {
                Double(value) => Double(-value),
                Single(bits) => Single(bits ^ 1 << 31),
                value => value.with_bits(integer(value)?.wrapping_neg()),
            },
            (_, b"!") => Signed((integer(self.unary(addresses, depth + 1)?)? == 0).into()),
            (_, b"~") => Unsigned(!integer(self.unary(addresses, depth + 1)?)?),
            _ => return Err(token.unexpected("an operand")),
        })
    }
}

fn apply(operator: &str, left: Constant, right: Constant) -> Option<Constant> {
    let compare = |order: Option<std::cmp::Ordering>| {
        let holds = match operator {
            "==" => order.is_some_and(|order| order.is_eq()),
            "!=" => order.is_none_or(|order| order.is_ne()),
            "<" => order.is_some_and(|order| order.is_lt()),
            ">" => order.is_some_and(|order| order.is_gt()),
            "<=" => order.is_some_and(|order| order.is_le()),
            ">=" => order.is_some_and(|order| order.is_ge()),
            _ => return None,
        };
        Some(Signed(holds.into()))
    };
    let (Some(a), Some(b)) = (left.integer(), right.integer()) else {
        let (a, b) = (left.float(), right.float());
        return Some(Double(match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            _ => return compare(a.partial_cmp(&b)),
        }));
    };
    let signed = matches!((left, right), (Signed(_), Signed(_)));
    let usual = if signed { Signed(0) } else { Unsigned(0) };
    Some(match operator {
        "+" => usual.with_bits(a.wrapping_add(b)),
        "-" => usual.with_bits(a.wrapping_sub(b)),
        "*" => usual.with_bits(a.wrapping_mul(b)),
        "/" if signed && b != 0 => Signed((a as i64).wrapping_div(b as i64)),
        "/" => Unsigned(a.checked_div(b)?),
        "%" => Signed(a.checked_rem(b)? as i64),
        "<<" => left.with_bits(a.unbounded_shl(b as u32)),
        ">>" if matches!(left, Signed(_)) => Signed((a as i64).unbounded_shr(b as u32)),
        ">>" => Unsigned(a.unbounded_shr(b as u32)),
        // The ISA calls these unsigned, but `ptxas` keeps the sign.
        "&" => usual.with_bits(a & b),
        "|" => usual.with_bits(a | b),
        "^" => usual.with_bits(a ^ b),
        "&&" => Signed((a != 0 && b != 0).into()),
        "||" => Signed((a != 0 || b != 0).into()),
        _ => compare(Some(if signed { (a as i64).cmp(&(b as i64)) } else { a.cmp(&b) }))?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(text: &str) -> Result<Constant, String> {
        Tokens::new(text.as_bytes(), 0..text.len()).constant().map_err(|error| error.message)
    }

    #[test]
    fn follows_the_rules_of_c() {
        for (text, value) in [
            ("1 + 2 * 3 - 010 + 0b11", Signed(2)),
            ("-7 / 2", Signed(-3)),
            ("-1 < 0", Signed(1)),
            ("-1 < 0U", Signed(0)),
            ("-8 >> 1", Signed(-4)),
            ("(.u64) -8 >> 60", Unsigned(15)),
            ("1 << 4 | 1", Signed(17)),
            ("(-8 & -1) >> 60", Signed(-1)),
            ("7 % 4 == 3 && !0 ? WARP_SZ : 0", Signed(32)),
            ("0xff00(0x1234)", Unsigned(0x12)),
            ("18446744073709551615", Unsigned(u64::MAX)),
            ("-1.5e1 * 2.0", Double(-30.0)),
            ("-0f3F800000", Single(0xbf80_0000)),
        ] {
            assert_eq!(evaluate(text), Ok(value), "{text}");
        }
    }

    #[test]
    fn refuses_what_has_no_value() {
        assert!(evaluate("1 / 0").unwrap_err().contains("no result"));
        assert!(evaluate("18446744073709551616").unwrap_err().contains("at most 64 bits"));
        assert!(evaluate(&"(".repeat(100_000)).unwrap_err().contains("nested more than"));
    }
}
