//! The interpreter's rules for primitives: the host's own arithmetic, specialized by type.

use super::compare::{Relation, outcome};
use super::formula::Rule;
use super::primitive::{Operator, Primitive};
use crate::ptx::float::Format;
use crate::ptx::types::{Kind, Type};

macro_rules! integer_rule {
    ($operator:expr, $host:ty, $wide:ty) => {{
        let v = |slot: u64| slot as $host;
        let product = move |a, b| <$wide>::from(v(a)).wrapping_mul(v(b).into());
        Some(match $operator {
            Operator::MultiplyWide => Rule::new(move |[a, b, ..]| product(a, b) as u64),
            Operator::MultiplyAddWide => {
                Rule::new(move |[a, b, c, _]| (product(a, b) as u64).wrapping_add(c))
            }
            Operator::Minimum => Rule::new(move |[a, b, ..]| v(a).min(v(b)) as u64),
            Operator::Maximum => Rule::new(move |[a, b, ..]| v(a).max(v(b)) as u64),
            Operator::ShiftRight => Rule::new(move |[a, n, ..]| v(a).unbounded_shr(n as u32) as u64),
            Operator::Compare(Relation(holds)) => {
                Rule::new(move |[a, b, ..]| (holds & outcome(Some(v(a).cmp(&v(b)))) != 0).into())
            }
            Operator::Convert(to, _) if to.is_integer() => Rule::new(move |[a, ..]| to.extend(v(a) as u64)),
            _ => return None,
        })
    }};
}

macro_rules! float_rule {
    ($operator:expr, $host:ty, $format:expr) => {{
        let v = |slot: u64| <$host>::from_bits(slot as _);
        let result =
            |d: $host, sources: &[u64]| if d.is_nan() { $format.nan(sources) } else { d.to_bits().into() };
        Some(match $operator {
            Operator::Add => Rule::new(move |[a, b, ..]| result(v(a) + v(b), &[a, b])),
            Operator::Subtract => Rule::new(move |[a, b, ..]| result(v(a) - v(b), &[a, b])),
            Operator::Multiply => Rule::new(move |[a, b, ..]| result(v(a) * v(b), &[a, b])),
            Operator::Divide => Rule::new(move |[a, b, ..]| result(v(a) / v(b), &[a, b])),
            Operator::MultiplyAdd => {
                Rule::new(move |[a, b, c, _]| result(v(a).mul_add(v(b), v(c)), &[a, b, c]))
            }
            Operator::Compare(Relation(holds)) => {
                Rule::new(move |[a, b, ..]| (holds & outcome(v(a).partial_cmp(&v(b))) != 0).into())
            }
            _ => return None,
        })
    }};
}

/// `None` where the instruction's own formula is fast enough.
#[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "the macros serve several types")]
pub fn specialized_rule(Primitive { operator, ty }: Primitive) -> Option<Rule> {
    let is_float = ty.format().is_some();
    Some(match operator {
        Operator::Move => Rule::new(|[a, ..]| a),
        Operator::Select => Rule::new(|[a, b, p, _]| if p & 1 != 0 { a } else { b }),
        _ if ty == Type::F32 => return float_rule!(operator, f32, Format::Single),
        _ if is_float => return float_rule!(operator, f64, Format::Double),
        // The low bits of these results depend only on the low bits of the sources.
        Operator::Add => Rule::new(|[a, b, ..]| a.wrapping_add(b)),
        Operator::Subtract => Rule::new(|[a, b, ..]| a.wrapping_sub(b)),
        Operator::Multiply => Rule::new(|[a, b, ..]| a.wrapping_mul(b)),
        Operator::MultiplyAdd => Rule::new(|[a, b, c, _]| a.wrapping_mul(b).wrapping_add(c)),
        Operator::And => Rule::new(|[a, b, ..]| a & b),
        Operator::Or => Rule::new(|[a, b, ..]| a | b),
        Operator::Xor => Rule::new(|[a, b, ..]| a ^ b),
        Operator::ShiftLeft => Rule::new(|[a, n, ..]| a.unbounded_shl(n as u32)),
        _ => {
            return match (ty.kind == Kind::Signed, ty.bits) {
                (true, 8) => integer_rule!(operator, i8, i16),
                (true, 16) => integer_rule!(operator, i16, i32),
                (true, 32) => integer_rule!(operator, i32, i64),
                (true, _) => integer_rule!(operator, i64, i64),
                (false, 8) => integer_rule!(operator, u8, u16),
                (false, 16) => integer_rule!(operator, u16, u32),
                (false, 32) => integer_rule!(operator, u32, u64),
                (false, _) => integer_rule!(operator, u64, u64),
            };
        }
    })
}
