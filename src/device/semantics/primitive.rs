//! The common instructions, as typed operators that a code generator can see through.

use std::fmt::{self, Display};

use super::compare::Relation;
use super::mnemonic::Mnemonic;
use super::real::rounding;
use crate::ptx::float::{NEAREST, Round};
use crate::ptx::types::Type;

/// Floating-point arithmetic here rounds to nearest, and keeps subnormals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Move,
    Add,
    Subtract,
    Multiply,
    MultiplyHigh,
    MultiplyWide,
    MultiplyAdd,
    MultiplyAddWide,
    Divide,
    Remainder,
    Reciprocal,
    SquareRoot,
    Negate,
    Absolute,
    Minimum,
    Maximum,
    CopySign,
    And,
    Or,
    Xor,
    Not,
    /// `cnot`
    IsZero,
    ShiftLeft,
    ShiftRight,
    /// `shf`, with a count that wraps.
    Funnel {
        is_left: bool,
    },
    CountOnes,
    LeadingZeros,
    /// `bfe`
    Extract,
    Select,
    Compare(Relation),
    /// `set`, with all of 32 bits for true.
    Set(Relation),
    /// From the primitive's type to this one. The direction is that of rounding to an integer.
    Convert(Type, Option<Round>),
}

/// An operator on sources of one type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Primitive {
    pub operator: Operator,
    pub ty: Type,
}

fn is_host_float(ty: Type) -> bool {
    ty == Type::F32 || ty == Type::F64
}

impl Primitive {
    /// The primitive that a valid instruction with so many sources amounts to, if any.
    pub fn of(text: &str, sources: usize) -> Option<Primitive> {
        use Operator::*;
        let m = &mut Mnemonic::new(text);
        let mut ty = m.ty().filter(|&ty| ty.format().is_none() || is_host_float(ty))?;
        let is_float = is_host_float(ty);
        if m.name != "cvt" {
            m.flag("rn");
        }
        let operator = match (m.name, m.one_of(&["lo", "hi", "wide"]).filter(|_| !m.name.starts_with("set")))
        {
            ("setp", _) => {
                // `lo` and `hi` are relations too.
                *m = Mnemonic::new(text);
                m.ty();
                Compare(m.claim(|name| Relation::named(name, ty))?)
            }
            ("set", _) if ty.is_integer() && ty.bits == 32 => {
                *m = Mnemonic::new(text);
                m.ty();
                ty = m.ty().filter(|&ty| ty.format().is_none() || is_host_float(ty))?;
                Set(m.claim(|name| Relation::named(name, ty))?)
            }
            ("cvt", _) => {
                let to =
                    std::mem::replace(&mut ty, m.ty().filter(|&ty| ty.is_integer() || is_host_float(ty))?);
                m.flag("rn");
                Convert(to, rounding(m, "i"))
            }
            ("mov", _) => Move,
            ("add", _) => Add,
            ("sub", _) => Subtract,
            ("mul", None | Some("lo")) => Multiply,
            ("mul", Some("hi")) => MultiplyHigh,
            ("mul", _) => MultiplyWide,
            ("mad" | "fma", None | Some("lo")) => MultiplyAdd,
            ("mad", Some("wide")) => MultiplyAddWide,
            ("div", _) => {
                m.flag("full");
                Divide
            }
            ("rcp" | "sqrt", _) => {
                m.flag("approx");
                if m.name == "rcp" { Reciprocal } else { SquareRoot }
            }
            ("rem", _) => Remainder,
            ("neg", _) => Negate,
            ("abs", _) => Absolute,
            ("min", _) if sources == 2 => Minimum,
            ("max", _) if sources == 2 => Maximum,
            ("copysign", _) => CopySign,
            ("and", _) => And,
            ("or", _) => Or,
            ("xor", _) => Xor,
            ("not", _) => Not,
            ("cnot", _) => IsZero,
            ("shl", _) => ShiftLeft,
            ("shr", _) => ShiftRight,
            ("shf", _) if m.flag("wrap") => Funnel { is_left: m.one_of(&["l", "r"])? == "l" },
            ("popc", _) => CountOnes,
            ("clz", _) => LeadingZeros,
            ("bfe", _) if !is_float => Extract,
            ("selp", _) => Select,
            _ => return None,
        };
        let is_exact_copy = matches!(operator, Convert(to, None) if to == ty && is_host_float(ty));
        (m.is_understood() && !is_exact_copy).then_some(Primitive { operator, ty })
    }

    /// Whether it computes a float, so that a NaN result must be the one that a GPU gives.
    pub fn is_float_arithmetic(self) -> bool {
        use Operator::*;
        match self.operator {
            Convert(to, round) => to == self.ty && round.is_some(),
            Move | Select | CopySign | Compare(_) | Set(_) => false,
            _ => is_host_float(self.ty),
        }
    }
}

impl Display for Primitive {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.operator {
            Operator::Compare(Relation(outcomes)) => write!(f, "Compare({outcomes:04b}).{}", self.ty),
            Operator::Convert(to, round) => {
                write!(f, "Convert({to}, {:?}).{}", round.unwrap_or(NEAREST), self.ty)
            }
            operator => write!(f, "{operator:?}.{}", self.ty),
        }
    }
}
