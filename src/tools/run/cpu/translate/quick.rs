//! The instructions that have an operation of their own. Each gives what its formula gives, which
//! a property test holds them to.

use super::super::code::{Code, Op};
use super::super::isa::{Kind, Mnemonic, Relation, Type};

/// An operation to be completed with the instruction's operands. If the instruction has a single
/// source, the immediate stands in for the second.
pub fn quick_op(text: &str) -> Option<Op> {
    let m = &mut Mnemonic::new(text);
    let ty = m.ty()?;
    let op = match m.name {
        "setp" => comparison(m.claim(|name| Relation::named(name, ty))?, ty)?,
        "selp" => Op::new(Code::Select),
        "cvt" => conversion(ty, m.ty()?)?,
        "not" => Op { immediate: u64::MAX, ..Op::new(Code::Xor) },
        "neg" if matches!(ty, Type::F32 | Type::F64) => {
            Op { immediate: 1 << (ty.bits - 1), ..Op::new(Code::Xor) }
        }
        "abs" if matches!(ty, Type::F32 | Type::F64) => {
            Op { immediate: ty.mask() >> 1, ..Op::new(Code::And) }
        }
        _ if ty.format().is_some() => {
            m.flag("rn");
            Op::new(float(m.name, ty)?)
        }
        _ => Op::new(integer(m, ty)?),
    };
    m.is_understood().then_some(op)
}

fn integer(m: &mut Mnemonic, ty: Type) -> Option<Code> {
    Some(match (m.name, m.one_of(&["lo", "wide"]), ty.bits, ty.is_signed()) {
        ("add", None, ..) => Code::Add,
        ("sub", None, ..) => Code::Subtract,
        ("and", None, ..) => Code::And,
        ("or", None, ..) => Code::Or,
        ("xor", None, ..) => Code::Xor,
        ("shl", None, ..) => Code::ShiftLeft,
        ("shr", None, 32, false) => Code::ShiftRightU32,
        ("shr", None, 64, false) => Code::ShiftRightU64,
        ("shr", None, 32, true) => Code::ShiftRightS32,
        ("shr", None, 64, true) => Code::ShiftRightS64,
        ("mul", Some("lo"), ..) => Code::Multiply,
        ("mad", Some("lo"), ..) => Code::MultiplyAdd,
        ("mul", Some("wide"), 32, false) => Code::MultiplyWideU32,
        ("mul", Some("wide"), 32, true) => Code::MultiplyWideS32,
        _ => return None,
    })
}

fn float(name: &str, ty: Type) -> Option<Code> {
    Some(match (name, ty) {
        ("add", Type::F32) => Code::AddF32,
        ("sub", Type::F32) => Code::SubtractF32,
        ("mul", Type::F32) => Code::MultiplyF32,
        ("div", Type::F32) => Code::DivideF32,
        ("fma", Type::F32) => Code::MultiplyAddF32,
        ("add", Type::F64) => Code::AddF64,
        ("sub", Type::F64) => Code::SubtractF64,
        ("mul", Type::F64) => Code::MultiplyF64,
        ("div", Type::F64) => Code::DivideF64,
        ("fma", Type::F64) => Code::MultiplyAddF64,
        _ => return None,
    })
}

fn comparison(relation: Relation, ty: Type) -> Option<Op> {
    match ty {
        Type::F32 => return Some(Op { detail: relation.0, ..Op::new(Code::CompareF32) }),
        Type::F64 => return Some(Op { detail: relation.0, ..Op::new(Code::CompareF64) }),
        _ if ty.format().is_some() => return None,
        _ => {}
    }
    let (outcome, negated) = relation.as_one_outcome();
    let code = match (outcome, ty.bits, ty.is_signed()) {
        (Relation::EQUAL, 16, _) => Code::Equal16,
        (Relation::EQUAL, 32, _) => Code::Equal32,
        (Relation::EQUAL, 64, _) => Code::Equal64,
        (Relation::LESS, 32, false) => Code::LessU32,
        (Relation::LESS, 64, false) => Code::LessU64,
        (Relation::LESS, 32, true) => Code::LessS32,
        (Relation::LESS, 64, true) => Code::LessS64,
        (Relation::GREATER, 32, false) => Code::GreaterU32,
        (Relation::GREATER, 64, false) => Code::GreaterU64,
        (Relation::GREATER, 32, true) => Code::GreaterS32,
        (Relation::GREATER, 64, true) => Code::GreaterS64,
        _ => return None,
    };
    Some(Op { detail: negated.into(), ..Op::new(code) })
}

fn conversion(to: Type, from: Type) -> Option<Op> {
    if !to.is_integer() || !from.is_integer() {
        None
    } else if to.bits <= from.bits {
        Some(extension(to))
    } else {
        // A negative value in a wider unsigned type is extended twice.
        (to.is_signed() || !from.is_signed() || to.bits == 64).then(|| extension(from))
    }
}

/// The operation that extends slot `a`, a value of type `ty`, to 64 bits.
pub fn extension(ty: Type) -> Op {
    match (ty.kind, ty.bits) {
        (Kind::Signed, 8) => Op::new(Code::Extend8),
        (Kind::Signed, 16) => Op::new(Code::Extend16),
        (Kind::Signed, 32) => Op::new(Code::Extend32),
        _ => Op { immediate: ty.mask(), ..Op::new(Code::And) },
    }
}
