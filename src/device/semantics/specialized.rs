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
            Operator::MultiplyWide => Rule::vectorized(move |[a, b, ..]| product(a, b) as u64),
            Operator::MultiplyAddWide => {
                Rule::vectorized(move |[a, b, c, _]| (product(a, b) as u64).wrapping_add(c))
            }
            Operator::Minimum => Rule::vectorized(move |[a, b, ..]| v(a).min(v(b)) as u64),
            Operator::Maximum => Rule::vectorized(move |[a, b, ..]| v(a).max(v(b)) as u64),
            Operator::ShiftRight => Rule::vectorized(move |[a, n, ..]| v(a).unbounded_shr(n as u32) as u64),
            Operator::Compare(Relation(holds)) => {
                Rule::vectorized(move |[a, b, ..]| (holds & outcome(Some(v(a).cmp(&v(b)))) != 0).into())
            }
            Operator::Convert(to, _) if to.is_integer() => {
                Rule::vectorized(move |[a, ..]| to.extend(v(a) as u64))
            }
            _ => return None,
        })
    }};
}

macro_rules! float_rule {
    ($operator:expr, $host:ty, $format:expr) => {{
        let v = |slot: u64| <$host>::from_bits(slot as _);
        // The NaN of single precision is a constant, which leaves the loop over lanes without a branch.
        let nan =
            |sources: &[u64]| if $format == Format::Single { i32::MAX as u64 } else { $format.nan(sources) };
        let result =
            move |d: $host, sources: &[u64]| if d.is_nan() { nan(sources) } else { d.to_bits().into() };
        Some(match $operator {
            Operator::Add => Rule::vectorized(move |[a, b, ..]| result(v(a) + v(b), &[a, b])),
            Operator::Subtract => Rule::vectorized(move |[a, b, ..]| result(v(a) - v(b), &[a, b])),
            Operator::Multiply => Rule::vectorized(move |[a, b, ..]| result(v(a) * v(b), &[a, b])),
            Operator::Divide => Rule::vectorized(move |[a, b, ..]| result(v(a) / v(b), &[a, b])),
            Operator::MultiplyAdd => {
                Rule::vectorized(move |[a, b, c, _]| result(v(a).mul_add(v(b), v(c)), &[a, b, c]))
            }
            Operator::Compare(Relation(holds)) => {
                Rule::vectorized(move |[a, b, ..]| (holds & outcome(v(a).partial_cmp(&v(b))) != 0).into())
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
        Operator::Move => Rule::vectorized(|[a, ..]| a),
        Operator::Select => Rule::vectorized(|[a, b, p, _]| if p & 1 != 0 { a } else { b }),
        Operator::Not => Rule::vectorized(|[a, ..]| !a),
        _ if ty == Type::F32 => return float_rule!(operator, f32, Format::Single),
        _ if is_float => return float_rule!(operator, f64, Format::Double),
        // The low bits of these results depend only on the low bits of the sources.
        Operator::Add => Rule::vectorized(|[a, b, ..]| a.wrapping_add(b)),
        Operator::Subtract => Rule::vectorized(|[a, b, ..]| a.wrapping_sub(b)),
        Operator::Multiply => Rule::vectorized(|[a, b, ..]| a.wrapping_mul(b)),
        Operator::MultiplyAdd => Rule::vectorized(|[a, b, c, _]| a.wrapping_mul(b).wrapping_add(c)),
        Operator::And => Rule::vectorized(|[a, b, ..]| a & b),
        Operator::Or => Rule::vectorized(|[a, b, ..]| a | b),
        Operator::Xor => Rule::vectorized(|[a, b, ..]| a ^ b),
        Operator::ShiftLeft => Rule::vectorized(|[a, n, ..]| a.unbounded_shl(n as u32)),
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::semantics::formula::Formula;
    use crate::semantics::lookup::formula_of;

    /// Every spelling that has a specialized rule, with its formula.
    fn specialized_instructions() -> Vec<(String, Formula, Rule)> {
        const STEMS: &str = "mov selp add add.rn sub mul mul.lo mul.wide mad.lo mad.wide mad.rn fma.rn \
            div.rn div.full min max and or xor not shl shr";
        const RELATIONS: &str = "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan";
        const TYPES: &str = "pred b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f32 f64";
        let comparisons = RELATIONS.split(' ').map(|relation| format!("setp.{relation}"));
        let conversions = TYPES.split(' ').map(|ty| format!("cvt.{ty}"));
        let stems = STEMS.split(' ').map(String::from).chain(comparisons).chain(conversions);
        let names = stems.flat_map(|stem| TYPES.split(' ').map(move |ty| format!("{stem}.{ty}")));
        let with_both = |name: String| {
            let formula = formula_of(&name, &[""; 3])?;
            let rule = specialized_rule(Primitive::of(&name, formula.sources.len())?)?;
            Some((name, formula, rule))
        };
        names.filter_map(with_both).collect()
    }

    /// Values near the edges of each type, with anything at all in the bits above a narrow one.
    fn edge_value() -> impl Strategy<Value = u64> {
        const INTEGERS: [u64; 9] = [0, 16, 32, 64, 1 << 7, 1 << 15, 1 << 31, 1 << 32, 1 << 63];
        const FLOATS: [u64; 7] =
            [0x0080_0000, 0x3f80_0000, 0x7f80_0000, 0xff80_0000, 0x3ff0 << 48, 0x7ff0 << 48, 0xfff0 << 48];
        let edges = select([&INTEGERS[..], &FLOATS].concat());
        let near = (edges, -1..=1i64).prop_map(|(edge, step)| edge.wrapping_add_signed(step));
        let littered = (near.clone(), any::<u32>()).prop_map(|(value, high)| value ^ u64::from(high) << 32);
        prop_oneof![3 => near, 2 => littered, 1 => any::<u64>()]
    }

    #[test]
    fn specialized_rules_equal_the_formulas() {
        let instructions = specialized_instructions();
        assert!(instructions.len() > 250, "only {} were found", instructions.len());
        let config = ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() };
        proptest!(config, |([a, b, c] in [edge_value(), edge_value(), edge_value()])| {
            for (name, formula, rule) in &instructions {
                // `cvt` extends its result to the whole register.
                let kept = if name.starts_with("cvt") { u64::MAX } else { formula.result.mask() };
                let sources = [a, b, c, 0];
                prop_assert_eq!(rule.apply(sources) & kept, formula.rule.apply(sources) & kept, "{}", name);
            }
        });
    }
}
