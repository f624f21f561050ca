//! `cvt`. An integer result is extended to 64 bits, because its register may be wider than its type.

use super::formula::Formula;
use super::mnemonic::Mnemonic;
use super::narrow;
use super::real::{Adjustments, encode_integer, round_to_integer, rounding};
use crate::ptx::float::{Format, NEAREST, Round};
use crate::ptx::types::{Kind, Type};

pub fn formula(m: &mut Mnemonic) -> Option<Formula> {
    if m.flag("pack") {
        return pack(m);
    }
    if m.clone().claim(narrow::named).is_some() {
        return narrow::formula(m);
    }
    if m.flag("tf32") {
        return to_tensor_float(m);
    }
    let (to, from) = (m.ty()?, m.ty()?);
    // Without modifiers these only move bits, so even a NaN stays as it is.
    match (to, from.kind) {
        (Type::F32 | Type::F64, _) if to == from && m.is_understood() => {
            return Some(Formula::new(to, &[from], |[a, ..]| a));
        }
        (Type::F32, Kind::Float(Format::Brain)) if m.is_understood() => {
            return Some(Formula::new(to, &[from], |[a, ..]| a << 16));
        }
        _ => {}
    }
    let saturate = m.flag("sat");
    if to.is_integer() && from.is_integer() {
        return Some(Formula::new(to, &[from], move |[a, ..]| {
            if saturate { to.saturate(from.value(a)) } else { to.extend(from.extend(a)) }
        }));
    }
    // Here `.ftz` concerns only the sides that are single precision, and not the way to `f16`.
    let flush = (to == Type::F32 || from == Type::F32) && m.flag("ftz") && to.format() != Some(Format::Half);
    let side =
        |format| Adjustments { format, flush: flush && format == Format::Single, saturate, relu: false };
    match (to.format(), from.kind) {
        (None, Kind::Float(source)) if to.is_integer() => float_to_integer(m, to, from, side(source)),
        (Some(target), _) if from.is_integer() && to.bits == target.bits() => {
            let (round, target) = (rounding(m, "")?, side(target));
            Some(Formula::new(to, &[from], move |[a, ..]| {
                target.result(encode_integer(target.format, from.value(a), round))
            }))
        }
        (Some(target), Kind::Float(source)) => {
            let convert = float_to_float(m, side(target), side(source))?;
            Some(if to.bits == target.bits() {
                Formula::new(to, &[from], move |[a, ..]| convert(a))
            } else {
                Formula::new(to, &[from; 2], move |[a, b, ..]| convert(a) << 16 | convert(b))
            })
        }
        _ => None,
    }
}

/// `cvt.pack.sat.TO.s32`: two saturated integers side by side, below what is left of a third.
fn pack(m: &mut Mnemonic) -> Option<Formula> {
    let to = m.claim(|name| {
        let kind = if name.starts_with('s') { Kind::Signed } else { Kind::Unsigned };
        let bits = name.strip_prefix(['s', 'u'])?.parse().ok().filter(|bits| [2, 4, 8, 16].contains(bits))?;
        Some(Type::new(kind, bits))
    })?;
    let has_third = to.bits < 16;
    if !m.flag("sat") || !m.flag("s32") || has_third != m.flag("b32") {
        return None;
    }
    let sources = &[Type::S32, Type::S32, Type::B32][..2 + usize::from(has_third)];
    Some(Formula::new(Type::B32, sources, move |[a, b, c, _]| {
        let field = |slot| to.saturate(Type::S32.value(slot)) & to.mask();
        (c << to.bits | field(a)) << to.bits | field(b)
    }))
}

/// `tf32` is single precision with the last 13 bits zero.
fn to_tensor_float(m: &mut Mnemonic) -> Option<Formula> {
    const LAST_PLACE: u64 = 1 << 13;
    let round = if m.flag("rna") { Round::NearestTiesToAway } else { rounding(m, "")? };
    let (finite, relu, single) = (m.flag("satfinite"), m.flag("relu"), Format::Single);
    m.flag("f32").then(|| {
        Formula::new(Type::B32, &[Type::F32], move |[a, ..]| {
            let units = round_to_integer(single.magnitude(a) as f64 / LAST_PLACE as f64, round) as u64;
            let most = single.infinity() - if finite { LAST_PLACE } else { 0 };
            match a & single.sign() {
                // `.rna` is done with integers, which cut a NaN short and may make it an infinity.
                _ if single.is_nan(a) && round == Round::NearestTiesToAway => {
                    (a & !(LAST_PLACE - 1)) - if finite { LAST_PLACE } else { 0 }
                }
                _ if single.is_nan(a) => single.nan(&[]) & !(LAST_PLACE - 1),
                1.. if relu => 0,
                sign => sign | (units * LAST_PLACE).min(most),
            }
        })
    })
}

/// Out-of-range values are clamped. A NaN gives 0, or only the top bit if either side has 64 bits.
fn float_to_integer(m: &mut Mnemonic, to: Type, from: Type, source: Adjustments) -> Option<Formula> {
    let round = rounding(m, "i")?;
    let for_nan = if from.bits == 64 || to.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
    Some(Formula::new(to, &[from], move |[a, ..]| {
        let value = round_to_integer(source.format.decode(source.input(a)), round);
        if value.is_nan() {
            for_nan
        } else if value < 0.0 {
            to.saturate((value as i64).into())
        } else {
            to.saturate((value as u64).into())
        }
    }))
}

fn float_to_float(
    m: &mut Mnemonic,
    mut target: Adjustments,
    source: Adjustments,
) -> Option<impl Fn(u64) -> u64 + use<>> {
    let (to, from) = (target.format, source.format);
    let to_integer = if to == from { rounding(m, "i") } else { None };
    let round = match rounding(m, "") {
        Some(round) => round,
        None if to.bits() >= from.bits() => NEAREST,
        None => return None,
    };
    target.relu = to.bits() == 16 && m.flag("relu");
    let finite = to.bits() == 16 && m.flag("satfinite");
    Some(move |a| {
        let value = from.decode(source.input(a));
        if value.is_nan() {
            return target.result(converted_nan(to, source, a));
        }
        // As in arithmetic, `.ftz` looks at the result before it is rounded into the subnormal range.
        if target.flush
            && from == Format::Double
            && to.decode(to.encode(2.0 * value, round)).abs() < 2.0 * f64::from(f32::MIN_POSITIVE)
        {
            return target.result(to.encode(0f64.copysign(value), round));
        }
        let d = to.encode(to_integer.map_or(value, |round| round_to_integer(value, round)), round);
        target.result(if finite && to.magnitude(d) == to.infinity() { d - 1 } else { d })
    })
}

/// Between single and double precision a NaN keeps its sign and leading payload, and is quiet.
/// One that is narrower, or flushed, becomes single precision's own NaN on the way to double.
fn converted_nan(to: Format, from: Adjustments, a: u64) -> u64 {
    let widened = |a: u64| a >> 31 << 63 | 0x7ff8 << 48 | (a & 0x7f_ffff) << 29;
    match (to, from.format) {
        (Format::Double, Format::Single) if !from.flush => widened(a),
        (Format::Single, Format::Double) => a >> 63 << 31 | 0x7fc0_0000 | (a >> 29) & 0x7f_ffff,
        (_, Format::Double) => to.nan(&[a]),
        (Format::Double, _) => widened(Format::Single.nan(&[])),
        _ => to.nan(&[]),
    }
}
