//! IEEE arithmetic on bit patterns, in four formats and four rounding directions.
//!
//! The host computes what it rounds the same way (single and double, to nearest); `rustc_apfloat`
//! computes the rest. NaN results never depend on the host.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::mnemonic::Mnemonic;
use crate::ptx::float::{Format, NEAREST, Round};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    MultiplyAdd,
}

/// Evaluates `$body` with `$soft` as the software type of `$format`.
macro_rules! in_software {
    ($format:expr, $soft:ident => $body:expr) => {
        match $format {
            Format::Half => {
                type $soft = Half;
                $body
            }
            Format::Brain => {
                type $soft = BFloat;
                $body
            }
            Format::Single => {
                type $soft = Single;
                $body
            }
            Format::Double => {
                type $soft = Double;
                $body
            }
        }
    };
}

/// Claims `.rn`, `.rz`, `.rm` or `.rp`, followed by `suffix`.
pub fn rounding(m: &mut Mnemonic, suffix: &str) -> Option<Round> {
    m.claim(|text| match text.strip_suffix(suffix)? {
        "rn" => Some(NEAREST),
        "rz" => Some(Round::TowardZero),
        "rm" => Some(Round::TowardNegative),
        "rp" => Some(Round::TowardPositive),
        _ => None,
    })
}

pub fn encode_integer(format: Format, value: i128, round: Round) -> u64 {
    // An integer that a double holds exactly is rounded only once on the way through one.
    if value.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS {
        return format.encode(value as i64 as f64, round);
    }
    in_software!(format, Soft => Soft::from_i128_r(value, round).value.to_bits() as u64)
}

/// The correctly rounded result. `c` matters only to a multiply-add.
pub fn compute(format: Format, what: Arithmetic, round: Round, [a, b, c]: [u64; 3]) -> u64 {
    macro_rules! on_host {
        ($host:ty) => {{
            let [a, b, c] = [a, b, c].map(|slot| <$host>::from_bits(slot as _));
            match what {
                Arithmetic::Add => a + b,
                Arithmetic::Subtract => a - b,
                Arithmetic::Multiply => a * b,
                Arithmetic::Divide => a / b,
                Arithmetic::MultiplyAdd => a.mul_add(b, c),
            }
            .to_bits()
        }};
    }
    match format {
        Format::Single if round == NEAREST => on_host!(f32).into(),
        Format::Double if round == NEAREST => on_host!(f64),
        _ => in_software!(format, Soft => {
            let mask = u64::MAX >> (64 - format.bits());
            let [a, b, c] = [a, b, c].map(|slot| Soft::from_bits((slot & mask).into()));
            let result = match what {
                Arithmetic::Add => a.add_r(b, round),
                Arithmetic::Subtract => a.sub_r(b, round),
                Arithmetic::Multiply => a.mul_r(b, round),
                Arithmetic::Divide => a.div_r(b, round),
                Arithmetic::MultiplyAdd => a.mul_add_r(b, c, round),
            };
            result.value.to_bits() as u64
        }),
    }
}

/// The correctly rounded root: the nearest one, moved a step if its exact square shows that
/// it lies on the wrong side.
pub fn square_root(format: Format, a: u64, round: Round) -> u64 {
    let value = format.decode(a);
    let root = format.encode(value.sqrt(), NEAREST);
    if round == NEAREST {
        return root;
    }
    let exact = |x: f64| -> Quad { Double::from_bits(x.to_bits().into()).convert(&mut false).value };
    let wide_root = exact(format.decode(root));
    match ((wide_root * wide_root).value.partial_cmp(&exact(value)), round) {
        (Some(Ordering::Less), Round::TowardPositive) => root + 1,
        (Some(Ordering::Greater), Round::TowardZero | Round::TowardNegative) => root - 1,
        _ => root,
    }
}

/// With `.ftz`, a result is flushed if it is tiny before it is rounded into the subnormal range,
/// even where that rounding would make it the least normal number.
pub fn compute_flushing(format: Format, what: Arithmetic, round: Round, [a, b, c]: [u64; 3]) -> u64 {
    const LEAST_NORMAL: u64 = 0x0080_0000;
    let d = compute(format, what, round, [a, b, c]);
    if format != Format::Single || format.magnitude(d) != LEAST_NORMAL {
        return d;
    }
    let doubled = |x| format.encode(2.0 * format.decode(x), NEAREST);
    let b = if matches!(what, Arithmetic::Add | Arithmetic::Subtract) { doubled(b) } else { b };
    let twice = compute(format, what, round, [doubled(a), b, doubled(c)]);
    if format.magnitude(twice) < 2 * LEAST_NORMAL { d & format.sign() } else { d }
}

pub fn round_to_integer(value: f64, round: Round) -> f64 {
    match round {
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
        Round::NearestTiesToEven => value.round_ties_even(),
        Round::NearestTiesToAway => value.round(),
    }
}

/// The modifiers that adjust a floating-point instruction's inputs and result.
#[derive(Clone, Copy)]
pub struct Adjustments {
    pub format: Format,
    pub flush: bool,
    pub saturate: bool,
    pub relu: bool,
}

impl Adjustments {
    pub fn input(self, a: u64) -> u64 {
        if self.flush { self.format.flush(a) } else { a }
    }

    /// `.sat` clamps to [+0, 1] and turns NaN into +0; `.relu` turns what is negative into +0.
    pub fn result(self, d: u64) -> u64 {
        let (format, d) = (self.format, self.input(d));
        if format.is_nan(d) {
            if self.saturate { 0 } else { d }
        } else if (self.saturate || self.relu) && d & format.sign() != 0 {
            0
        } else if self.saturate && format.decode(d) > 1.0 {
            format.encode(1.0, NEAREST)
        } else {
            d
        }
    }
}
