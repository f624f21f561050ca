//! PTX's fundamental types, and how a value of each sits in a 64-bit slot.
//!
//! A value occupies the low bits of its slot. The rest is arbitrary, so whoever reads a slot
//! narrows it first.

use super::real::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float(Format),
    /// Two 16-bit floats in 32 bits.
    FloatPair(Format),
    Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

impl Type {
    pub const PRED: Type = Type::new(Kind::Predicate, 1);
    pub const B32: Type = Type::new(Kind::Bits, 32);
    pub const B64: Type = Type::new(Kind::Bits, 64);
    pub const U32: Type = Type::new(Kind::Unsigned, 32);
    pub const S32: Type = Type::new(Kind::Signed, 32);
    pub const F32: Type = Type::new(Kind::Float(Format::Single), 32);
    pub const F64: Type = Type::new(Kind::Float(Format::Double), 64);

    pub const fn new(kind: Kind, bits: u32) -> Type {
        Type { kind, bits }
    }

    /// The type that `name` spells, without its dot.
    pub fn named(name: &[u8]) -> Option<Type> {
        Some(match name {
            b"pred" => Type::PRED,
            b"f32" => Type::F32,
            b"f64" => Type::F64,
            b"f16" => Type::new(Kind::Float(Format::Half), 16),
            b"bf16" => Type::new(Kind::Float(Format::Brain), 16),
            b"f16x2" => Type::new(Kind::FloatPair(Format::Half), 32),
            b"bf16x2" => Type::new(Kind::FloatPair(Format::Brain), 32),
            [letter, width @ ..] => {
                let kind = match letter {
                    b'b' => Kind::Bits,
                    b'u' => Kind::Unsigned,
                    b's' => Kind::Signed,
                    _ => return None,
                };
                let bits = match width {
                    b"8" => 8,
                    b"16" => 16,
                    b"32" => 32,
                    b"64" => 64,
                    _ => return None,
                };
                Type::new(kind, bits)
            }
            [] => return None,
        })
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.bits.div_ceil(8))
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    /// Signed or unsigned; not untyped bits.
    pub fn is_integer(self) -> bool {
        matches!(self.kind, Kind::Signed | Kind::Unsigned)
    }

    /// The format of a float, or of each half of a pair.
    pub fn format(self) -> Option<Format> {
        match self.kind {
            Kind::Float(format) | Kind::FloatPair(format) => Some(format),
            _ => None,
        }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The slot's value, extended to 64 bits as the type's signedness asks.
    pub fn extend(self, slot: u64) -> u64 {
        let unused = 64 - self.bits;
        if self.is_signed() { (((slot << unused) as i64) >> unused) as u64 } else { slot & self.mask() }
    }

    /// The integer in the slot, in a type that holds them all.
    pub fn value(self, slot: u64) -> i128 {
        if self.is_signed() { i128::from(self.extend(slot) as i64) } else { i128::from(slot & self.mask()) }
    }

    /// The nearest value of this integer type, extended to 64 bits.
    pub fn saturate(self, value: i128) -> u64 {
        let highest = i128::from(self.mask() >> u32::from(self.is_signed()));
        let lowest = if self.is_signed() { -highest - 1 } else { 0 };
        value.clamp(lowest, highest) as u64
    }
}
