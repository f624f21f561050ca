//! A buffer as text: a list or a table of numbers, as people and spreadsheets write them.
//!
//! Nothing in such a file says what its commas and points mean. So it is read in each dialect that it
//! could be in, and is refused when two likely ones give different numbers.

mod comments;
mod dialect;
mod notation;
mod reading;

use bstr::ByteSlice;

use crate::error::{Error, Result};
use crate::ptx::types::Type;
use dialect::Dialect;
pub use dialect::{DECIMALS, Decimal, Format, SEPARATORS, Separator};
use reading::{Problem, Reading};

/// The bytes of the numbers, row by row.
pub fn read(name: &str, text: &[u8], ty: Type, format: Format) -> Result<Vec<u8>> {
    let data = comments::strip(text);
    let (fitting, misfits): (Vec<_>, Vec<_>) = dialects(&data, format)
        .map(|dialect| Reading::of(&data, dialect, ty))
        .partition(|reading| reading.misfit.is_none());
    let failure = |problem: &Problem| {
        Error::new(format!("{name}:{}: {}", problem.line, problem.cause)).note(problem.hint)
    };
    let mut readings = likeliest(fitting, &data);
    match &mut readings[..] {
        [] => {
            let furthest =
                misfits.iter().rev().max_by_key(|one| (one.misfit.as_ref().map(|m| m.line), one.count));
            let first_fault = furthest.and_then(|one| one.problem.as_ref().or(one.misfit.as_ref()));
            Err(first_fault.map_or_else(|| Error::new(format!("{name}: {COMMA_TWICE}")), failure))
        }
        [Reading { problem: Some(problem), .. }, ..] => Err(failure(problem)),
        [only] => Ok(std::mem::take(&mut only.bytes)),
        several => Err(ambiguity(name, several)),
    }
}

const COMMA_TWICE: &str = "a comma cannot be both the decimal mark and one of mixed separators";

/// Where two give the same numbers, the earlier decides whether a cell is empty.
fn dialects(data: &[u8], format: Format) -> impl Iterator<Item = Dialect> {
    let has = |byte| data.find_byte(byte).is_some();
    // In `1,5<TAB>2.5` the comma is more likely a slip than a second kind of separator.
    let is_loose = |at: usize| {
        let is_digit = |at: Option<usize>| at.and_then(|at| data.get(at)).is_some_and(u8::is_ascii_digit);
        !is_digit(at.checked_sub(1)) || !is_digit(Some(at + 1))
    };
    let separators = match format.separator {
        Some(separator) => vec![separator],
        None if has(b';') => vec![Separator::Semicolon],
        None if has(b'|') => vec![Separator::Bar],
        None => {
            let has_gap = || data.contains_str("\t\t");
            let is_mixed = has(b',')
                && if has(b'\t') { !has_gap() && data.find_iter(",").any(is_loose) } else { has(b' ') };
            let possible = [
                (Separator::Comma, has(b',')),
                // Without any tab, this is one column.
                (Separator::Tab, true),
                (Separator::Space, has(b' ')),
                (Separator::Mixed, is_mixed),
            ];
            possible
                .into_iter()
                .filter_map(|(separator, is_possible)| is_possible.then_some(separator))
                .collect()
        }
    };
    let decimals = match format.decimal {
        Some(decimal) => vec![decimal],
        None if has(b',') || has(b'.') => vec![Decimal::Point, Decimal::Comma],
        None => vec![Decimal::Point],
    };
    let all = decimals.into_iter().flat_map(move |decimal| {
        separators.clone().into_iter().map(move |separator| Dialect { separator, decimal })
    });
    // Unquoted, `1,5` is never a number in a file that commas separate.
    let is_quoted = has(b'"');
    all.filter(move |dialect| match (dialect.separator, dialect.decimal) {
        (Separator::Mixed, Decimal::Comma) => false,
        (Separator::Comma, Decimal::Comma) => is_quoted || format.separator.is_some(),
        _ => true,
    })
}

/// One reading for each list of numbers that the author may have meant.
fn likeliest(mut readings: Vec<Reading>, data: &[u8]) -> Vec<Reading> {
    // `1.234` and `1 234` are what they seem, unless something else in the file is amiss.
    if let Some(plain) = readings.iter().find(|reading| reading.example.is_none()) {
        let separator = plain.dialect.separator;
        let doubts_spaces = plain.is_ragged
            || plain.has_padded_number
            || separator == Separator::Mixed
            || data.contains(&b'\t');
        let doubts_points = separator == Separator::Semicolon || (plain.has_integer && plain.has_spare_zero);
        let doubts_lakhs = plain.is_ragged || plain.has_padded_number;
        readings.retain(|Reading { marks, example, .. }| {
            example.is_none()
                || marks.decimal_comma
                || marks.comma_groups
                || (marks.space_groups && doubts_spaces)
                || (marks.point_groups && doubts_points)
                || (marks.lakh_groups && doubts_lakhs)
        });
    }
    let mut distinct: Vec<Reading> = Vec::new();
    for reading in readings {
        let is_same = |known: &Reading| (known.count, &known.bytes) == (reading.count, &reading.bytes);
        if !distinct.iter().any(is_same) {
            distinct.push(reading);
        }
    }
    // `1,5` is two numbers when the buffer holds integers. An empty cell is no such evidence.
    if distinct.iter().any(|reading| reading.suits_type) {
        distinct.retain(|reading| reading.suits_type);
    }
    distinct.sort_by_key(|reading| reading.problem.is_none());
    distinct
}

fn ambiguity(name: &str, readings: &[Reading]) -> Error {
    let examples = readings.iter().filter_map(|reading| reading.example.as_ref());
    let first = examples.min_by_key(|example| example.line);
    let (line, written) = first.map_or((1, ""), |example| (example.line, &example.written));
    let heading = format!("{name}:{line}: '{written}' is ambiguous: it can be read in more than one way");
    readings.iter().fold(Error::new(heading), |error, Reading { dialect, example, count, .. }| {
        let meaning = match example {
            Some(example) => format!("'{}' is {}", example.written, example.meant),
            None if written.contains([',', ' ']) => format!("'{written}' is separate numbers"),
            None => format!("'{written}' is a fraction"),
        };
        let (separator, decimal) =
            (name_of(dialect.separator, &SEPARATORS), name_of(dialect.decimal, &DECIMALS));
        error.note(format!(
            "hint: if {meaning} ({count} in all), give --separator={separator} --decimal={decimal}"
        ))
    })
}

fn name_of<T: PartialEq>(value: T, names: &[(&'static str, T)]) -> &'static str {
    names.iter().find(|(_, named)| *named == value).map_or("", |(name, _)| name)
}
