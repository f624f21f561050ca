//! One number as text, and as the bits of a PTX type.

use std::fmt::{Display, LowerExp, Write};

use crate::ptx::float::{Format, NEAREST};
use crate::ptx::types::{Kind, Type};

/// The type that a user may name.
pub fn type_named(name: &[u8]) -> Option<Type> {
    Type::named(name).filter(|ty| ty.is_integer() || matches!(ty.kind, Kind::Float(_)))
}

/// Untyped bits take a signed or an unsigned integer. An `Err` says what is wrong with the text.
pub fn parse(text: &[u8], ty: Type) -> Result<u64, String> {
    let text = str::from_utf8(text).map_err(|_| NO_NUMBER)?;
    match ty.format() {
        Some(format) => parse_float(text, format, ty),
        None => parse_integer(text, ty),
    }
}

pub const NO_NUMBER: &str = "is not a number";

/// Whether it is written as `42` or `-0x2a`, not as `42.0`.
pub fn is_integer(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| integer(text).is_some())
}

fn integer(text: &str) -> Option<i128> {
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    match magnitude.strip_prefix("0x").or_else(|| magnitude.strip_prefix("0X")) {
        Some(digits) if !digits.starts_with(['+', '-']) => i128::from_str_radix(digits, 16)
            .ok()
            .map(|value| if text.starts_with('-') { -value } else { value }),
        _ => text.parse().ok(),
    }
}

fn parse_integer(text: &str, ty: Type) -> Result<u64, String> {
    let value = integer(text).map_or_else(|| whole_decimal(text, ty), Ok)?;
    let lowest = if ty.kind == Kind::Unsigned { 0 } else { -1 << (ty.bits - 1) };
    let highest = i128::from(ty.mask() >> u32::from(ty.is_signed()));
    match (lowest..=highest).contains(&value) {
        true => Ok(value as u64),
        false => Err(format!("is out of range: it must be from {lowest} to {highest}")),
    }
}

/// NumPy and spreadsheets write integers as `3.0` or `1e+06`. This reads them exactly.
fn whole_decimal(text: &str, ty: Type) -> Result<i128, String> {
    let text = with_c_exponent(text);
    text.parse::<f64>().map_err(|_| NO_NUMBER)?;
    let no_integer = || format!("is not an integer of {} bits", ty.bits);
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let fraction = fraction.trim_end_matches('0');
    let exact = || {
        let value: i128 = format!("{whole}{fraction}0").parse().ok()?;
        let shift = exponent.parse::<i64>().ok()?.checked_sub(fraction.len() as i64 + 1)?;
        let scale = 10i128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
        if shift >= 0 { value.checked_mul(scale) } else { (value % scale == 0).then(|| value / scale) }
    };
    exact().ok_or_else(no_integer)
}

/// Fortran writes `1.5D+00`.
fn with_c_exponent(text: &str) -> String {
    text.replace(['d', 'D'], "e")
}

fn parse_float(text: &str, format: Format, ty: Type) -> Result<u64, String> {
    // Going through a double would round a float twice.
    let read = |text: &str| match format {
        Format::Single => text.parse::<f32>().map(f64::from),
        _ => text.parse::<f64>(),
    };
    let value = read(text).or_else(|_| read(&with_c_exponent(text))).map_err(|_| NO_NUMBER)?;
    let bits = format.encode(value, NEAREST);
    if format.magnitude(bits) == format.infinity() && text.contains(|c: char| c.is_ascii_digit()) {
        return Err(format!("is too large for {ty}"));
    }
    Ok(bits)
}

/// Appends the number. A float gets the fewest digits that read back as the same value.
pub fn print(bits: u64, ty: Type, text: &mut String) {
    fn float<F: Display + LowerExp + Into<f64> + Copy>(value: F, text: &mut String) -> std::fmt::Result {
        match value.into().abs() {
            magnitude if magnitude.is_nan() => text.write_str("nan"),
            0.0 | 1e-5..1e16 => write!(text, "{value}"),
            _ => write!(text, "{value:e}"),
        }
    }
    // Writing to a string cannot fail.
    let _ = match ty.format() {
        Some(Format::Double) => float(f64::from_bits(bits), text),
        Some(narrow) => float(narrow.decode(bits) as f32, text),
        None => write!(text, "{}", ty.value(bits)),
    };
}
