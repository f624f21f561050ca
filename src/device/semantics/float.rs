//! Floating-point arithmetic in every format, scalar and paired.

use super::formula::Formula;
use super::mnemonic::Mnemonic;
use super::real::{Adjustments, Arithmetic, compute, compute_flushing, rounding, square_root};
use crate::ptx::float::{Format, NEAREST};
use crate::ptx::types::{Kind, Type};

/// `sources` is how many the instruction is written with, which tells the two forms of `min` apart.
pub fn formula(m: &mut Mnemonic, sources: usize) -> Option<Formula> {
    let ty = m.ty()?;
    let format = ty.format()?;
    let can_saturate = format != Format::Double && matches!(m.name, "add" | "sub" | "mul" | "fma" | "mad");
    let adjust = Adjustments {
        format,
        flush: m.flag("ftz"),
        saturate: can_saturate && m.flag("sat"),
        relu: m.name == "fma" && format.bits() == 16 && m.flag("relu"),
    };
    let sign = format.sign();
    let shape = Shape { ty, adjust };
    let arithmetic = if adjust.flush { compute_flushing } else { compute };
    let name = m.name;
    Some(match name {
        "add" | "sub" | "mul" => {
            let what = match m.name {
                "add" => Arithmetic::Add,
                "sub" => Arithmetic::Subtract,
                _ => Arithmetic::Multiply,
            };
            let round = rounding(m, "").unwrap_or(NEAREST);
            shape.numeric(2, move |sources| arithmetic(format, what, round, sources))
        }
        "fma" | "mad" => {
            // Code for the first GPUs has `mad.f32` with no rounding.
            let round = rounding(m, "").or((name == "mad").then_some(NEAREST))?;
            shape.numeric(3, move |sources| arithmetic(format, Arithmetic::MultiplyAdd, round, sources))
        }
        // a * (1/b), rounded twice. A subnormal b is scaled up first, and a subnormal 1/b is zero.
        "div" if ty == Type::F32 && m.flag("approx") => shape.numeric(2, move |[a, b, _]| {
            let scale = if format.is_subnormal(b) { 2f32.powi(24) } else { 1.0 };
            let [a, b] = [a, b].map(|slot| f32::from_bits(slot as u32) * scale);
            let reciprocal = format.flush(b.recip().to_bits().into());
            arithmetic(format, Arithmetic::Multiply, NEAREST, [a.to_bits().into(), reciprocal, 0])
        }),
        "div" => {
            let round = if m.flag("full") { NEAREST } else { rounding(m, "")? };
            shape.numeric(2, move |sources| arithmetic(format, Arithmetic::Divide, round, sources))
        }
        // These see and give only the upper word.
        "rcp" | "rsqrt" if format == Format::Double && adjust.flush && m.flag("approx") => {
            const UPPER: u64 = 0xffff_ffff << 32;
            let function: fn(f64) -> f64 = if name == "rcp" { f64::recip } else { |x| x.sqrt().recip() };
            shape.bitwise(1, move |[a, ..]| match function(f64::from_bits(a & UPPER)) {
                d if d.is_nan() => !sign & UPPER,
                d => d.to_bits() & UPPER,
            })
        }
        "rcp" | "sqrt" => {
            let round = if m.flag("approx") { NEAREST } else { rounding(m, "")? };
            if m.name == "sqrt" {
                shape.numeric(1, move |[a, ..]| square_root(format, a, round))
            } else {
                let one = format.encode(1.0, NEAREST);
                shape.numeric(1, move |[a, ..]| arithmetic(format, Arithmetic::Divide, round, [one, a, 0]))
            }
        }
        // The ISA bounds the error of these without fixing their bits. Ours is about half a unit
        // in the last place.
        "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" if m.flag("approx") => {
            let function: fn(f64) -> f64 = match name {
                "rsqrt" => |x| 1.0 / x.sqrt(),
                "sin" if m.flag("2pi") => |turns| (turns % 1.0 * std::f64::consts::TAU).sin(),
                "cos" if m.flag("2pi") => |turns| (turns % 1.0 * std::f64::consts::TAU).cos(),
                "sin" => f64::sin,
                "cos" => f64::cos,
                "lg2" => f64::log2,
                "ex2" => f64::exp2,
                _ => f64::tanh,
            };
            shape.numeric(1, move |[a, ..]| format.encode(function(format.decode(a)), NEAREST))
        }
        // A GPU does these by adding, so a NaN comes out as it does from any addition.
        "abs" => shape.numeric(1, move |[a, ..]| a & !sign),
        "neg" => shape.numeric(1, move |[a, ..]| a ^ sign),
        // The sign comes from the first operand, unlike C's.
        "copysign" => shape.bitwise(2, move |[a, b, _]| a & sign | b & !sign),
        "min" | "max" if sources == 3 && ty == Type::F32 => {
            let (greatest, propagate_nan) = (m.name == "max", m.flag("NaN"));
            let kept = if m.flag("abs") { !sign } else { u64::MAX };
            shape.numeric(3, move |all @ [a, b, c]| match all.iter().any(|&x| format.is_nan(x)) {
                true if propagate_nan => format.nan(&[]),
                _ => extreme(format, greatest, extreme(format, greatest, a & kept, b & kept), c & kept),
            })
        }
        "min" | "max" => {
            let (greatest, propagate_nan) = (m.name == "max", m.flag("NaN"));
            let by_magnitude = m.flag("xorsign");
            if by_magnitude != m.flag("abs") {
                return None;
            }
            shape.numeric(2, move |[a, b, _]| {
                if propagate_nan && (format.is_nan(a) || format.is_nan(b)) {
                    format.nan(&[a, b])
                } else if by_magnitude {
                    extreme(format, greatest, a & !sign, b & !sign) | (a ^ b) & sign
                } else {
                    extreme(format, greatest, a, b)
                }
            })
        }
        _ => return None,
    })
}

/// `min` and `max` prefer a number to a NaN, and rank -0 below +0.
fn extreme(format: Format, greatest: bool, a: u64, b: u64) -> u64 {
    if format.is_nan(b) {
        a
    } else if format.is_nan(a) || format.decode(a).total_cmp(&format.decode(b)).is_lt() == greatest {
        b
    } else {
        a
    }
}

/// What turns an operation on single values into an instruction.
#[derive(Clone, Copy)]
struct Shape {
    ty: Type,
    adjust: Adjustments,
}

impl Shape {
    /// An operation whose NaN results are the format's own.
    fn numeric(self, arity: usize, operation: impl Fn([u64; 3]) -> u64 + Send + Sync + 'static) -> Formula {
        let format = self.adjust.format;
        self.bitwise(arity, move |sources| {
            let d = operation(sources);
            if format.is_nan(d) { format.nan(&sources[..arity]) } else { d }
        })
    }

    fn bitwise(self, arity: usize, operation: impl Fn([u64; 3]) -> u64 + Send + Sync + 'static) -> Formula {
        let Shape { ty, adjust } = self;
        let paired = matches!(ty.kind, Kind::FloatPair(_));
        Formula::new(ty, &[ty; 3][..arity], move |[a, b, c, _]| {
            let at = |shift| adjust.result(operation([a, b, c].map(|slot| adjust.input(slot >> shift))));
            if paired { at(16) << 16 | at(0) & 0xffff } else { at(0) }
        })
    }
}
