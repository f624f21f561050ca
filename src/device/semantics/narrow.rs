//! `cvt` to and from pairs of 8-bit floats.

use rustc_apfloat::ieee::{Double, Float8E4M3FN, Float8E5M2};
use rustc_apfloat::{Float, FloatConvert};

use super::formula::Formula;
use super::mnemonic::Mnemonic;
use crate::ptx::float::NEAREST;
use crate::ptx::types::{Kind, Type};

const PAIR: Type = Type::new(Kind::Bits, 16);
const NAN: u64 = 0x7f;

#[derive(Clone, Copy)]
pub struct Narrow {
    encode: fn(f64) -> u64,
    decode: fn(u64) -> f64,
}

pub fn named(name: &str) -> Option<Narrow> {
    match name {
        "e4m3x2" => Some(Narrow { encode: encode::<Float8E4M3FN>, decode: decode::<Float8E4M3FN> }),
        "e5m2x2" => Some(Narrow { encode: encode::<Float8E5M2>, decode: decode::<Float8E5M2> }),
        _ => None,
    }
}

/// What is too large becomes the largest finite value, as `.satfinite` asks.
fn encode<Byte: Float + FloatConvert<Double>>(value: f64) -> u64
where
    Double: FloatConvert<Byte>,
{
    if value.is_nan() {
        return NAN;
    }
    let largest = decode::<Byte>(Byte::largest().to_bits() as u64);
    let narrowed: Byte =
        Double::from_bits(value.clamp(-largest, largest).to_bits().into()).convert(&mut false).value;
    narrowed.to_bits() as u64
}

fn decode<Byte: Float + FloatConvert<Double>>(bits: u64) -> f64 {
    let widened: Double = Byte::from_bits((bits & 0xff).into()).convert(&mut false).value;
    f64::from_bits(widened.to_bits() as u64)
}

/// The first of two sources, or the upper half of a pair, goes to the upper half of the result.
pub fn formula(m: &mut Mnemonic) -> Option<Formula> {
    let (narrows, relu) = (m.flag("satfinite"), m.flag("relu"));
    let (narrow, wide) = (m.claim(named)?, m.ty()?);
    let format = wide.format().filter(|_| m.flag("rn"))?;
    let clamp = move |value: f64| if relu && value <= 0.0 { 0.0 } else { value };
    let byte = move |slot| (narrow.encode)(clamp(format.decode(slot)));
    Some(match (narrows, wide.kind) {
        (true, _) if wide == Type::F32 => {
            Formula::new(PAIR, &[wide; 2], move |[a, b, ..]| byte(a) << 8 | byte(b))
        }
        (true, Kind::FloatPair(_)) => {
            Formula::new(PAIR, &[wide], move |[a, ..]| byte(a >> 16) << 8 | byte(a))
        }
        (false, Kind::FloatPair(_)) => Formula::new(wide, &[PAIR], move |[a, ..]| {
            let half = |bits| match clamp((narrow.decode)(bits)) {
                value if value.is_nan() => format.nan(&[]),
                value => format.encode(value, NEAREST),
            };
            half(a >> 8) << 16 | half(a)
        }),
        _ => return None,
    })
}
