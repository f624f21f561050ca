//! The types of registers and operands, and which goes with which. There are more here than the
//! CPU device computes with.

use std::fmt::{self, Display};

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Predicate,
    Bits,
    Integer,
    Float,
    /// `f16x2`
    FloatPair,
    /// Such as `bf16` or `e4m3x2`, which only untyped registers hold.
    Packed,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
}

impl Type {
    pub const PREDICATE: Type = Type { class: Class::Predicate, bits: 1 };

    /// Without its dot.
    pub fn named(name: &[u8]) -> Option<Type> {
        let (class, bits) = match name {
            b"pred" => return Some(Type::PREDICATE),
            b"f16x2" => (Class::FloatPair, 32),
            b"bf16" | b"e4m3x2" | b"e5m2x2" => (Class::Packed, 16),
            b"bf16x2" | b"tf32" | b"u16x2" | b"s16x2" => (Class::Packed, 32),
            b"f32x2" => (Class::Packed, 64),
            [b'b', width @ ..] => (Class::Bits, width_of(width)?),
            [b'u' | b's', width @ ..] => (Class::Integer, width_of(width)?),
            [b'f', width @ ..] => (Class::Float, width_of(width)?),
            _ => return None,
        };
        Some(Type { class, bits })
    }

    pub fn bytes(self) -> u64 {
        self.bits.div_ceil(8).into()
    }

    pub fn is_integral(self) -> bool {
        matches!(self.class, Class::Bits | Class::Integer)
    }

    /// Whether a register can stand where this type is wanted.
    pub fn takes(self, register: Type, may_be_wider: bool) -> bool {
        let is_wider = may_be_wider && register.bits > self.bits;
        match (self.class, register.class) {
            // `ptxas` takes such a pair for any integer.
            (Class::Predicate, Class::FloatPair) => true,
            (Class::Predicate, _) | (_, Class::Predicate) => self == register,
            (Class::Bits, _)
            | (_, Class::Bits)
            | (Class::Integer, Class::Integer)
            | (Class::Integer | Class::Packed, Class::FloatPair) => register.bits == self.bits || is_wider,
            _ => self == register,
        }
    }
}

fn width_of(digits: &[u8]) -> Option<u32> {
    Some(match digits {
        b"32" => 32,
        b"64" => 64,
        b"16" => 16,
        b"8" => 8,
        b"128" => 128,
        b"4" => 4,
        b"2" => 2,
        _ => return None,
    })
}

/// `a 32-bit integer`
impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let article = if self.bits == 8 { "an" } else { "a" };
        match self.class {
            Class::Predicate => f.write_str("a predicate"),
            Class::Integer => write!(f, "{article} {}-bit integer", self.bits),
            Class::Float => write!(f, "{article} {}-bit float", self.bits),
            Class::FloatPair => f.write_str("a pair of 16-bit floats"),
            Class::Bits | Class::Packed => write!(f, "{} untyped bits", self.bits),
        }
    }
}
