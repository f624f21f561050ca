//! `cvt`. An integer result is extended to 64 bits, because its register may be wider than its type.

use super::real::{Adjustments, Format, NEAREST, round_to_integer, rounding};
use super::{Formula, Kind, Mnemonic, Type};

pub fn formula(m: &mut Mnemonic) -> Option<Formula> {
    let (to, from) = (m.ty()?, m.ty()?);
    let saturate = m.flag("sat");
    if to.is_integer() && from.is_integer() {
        return Some(Formula::new(to, &[from], move |[a, ..]| {
            if saturate { to.saturate(from.value(a)) } else { to.extend(from.extend(a)) }
        }));
    }
    // Here `.ftz` concerns only the sides that are single precision.
    let flush = (to == Type::F32 || from == Type::F32) && m.flag("ftz");
    let side =
        |format| Adjustments { format, flush: flush && format == Format::Single, saturate, relu: false };
    match (to.format(), from.kind) {
        (None, Kind::Float(source)) if to.is_integer() => float_to_integer(m, to, from, side(source)),
        (Some(target), _) if from.is_integer() && to.bits == target.bits() => {
            let (round, target) = (rounding(m, "")?, side(target));
            Some(Formula::new(to, &[from], move |[a, ..]| {
                target.result(target.format.encode_integer(from.value(a), round))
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
        None if to == from || to.bits() > from.bits() => NEAREST,
        None => return None,
    };
    target.relu = to.bits() == 16 && m.flag("relu");
    let finite = to.bits() == 16 && m.flag("satfinite");
    Some(move |a| {
        let value = from.decode(source.input(a));
        if value.is_nan() {
            return target.result(converted_nan(to, from, a));
        }
        let d = to.encode(to_integer.map_or(value, |round| round_to_integer(value, round)), round);
        target.result(if finite && to.magnitude(d) == to.infinity() { d - 1 } else { d })
    })
}

/// Between single and double precision a NaN keeps its sign and leading payload, and is quiet.
fn converted_nan(to: Format, from: Format, a: u64) -> u64 {
    match (to, from) {
        (Format::Double, Format::Single) => a >> 31 << 63 | 0x7ff8 << 48 | (a & 0x7f_ffff) << 29,
        (Format::Single, Format::Double) => a >> 63 << 31 | 0x7fc0_0000 | (a >> 29) & 0x7f_ffff,
        (_, Format::Double) => to.nan(&[a]),
        _ => to.nan(&[]),
    }
}
