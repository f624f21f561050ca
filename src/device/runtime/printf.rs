//! The driver's `vprintf`: CUDA's conversions, with the arguments packed in a buffer, each aligned
//! to its own size. As with the driver, the host's C library formats the numbers.
//! OpenCL's vector conversions, such as `%v4hlf`, print their elements with commas between them.

use std::ffi::{CString, c_char, c_int};

use super::fault::Cause;
use crate::limits::WIDEST_FIELD;
use crate::memory::{BadAccess, View};
use crate::ptx::error::Error;
use crate::ptx::float::Format;

/// CUDA takes no more; later conversions are printed as they are written.
const MOST_ARGUMENTS: i32 = 32;

/// Appends the text to `out`, and returns the number of arguments, or -1 for a null format.
pub fn vprintf(
    memory: View,
    lane: usize,
    format: u64,
    arguments: u64,
    out: &mut Vec<u8>,
) -> Result<i32, Cause> {
    if format == 0 {
        return Ok(-1);
    }
    let format = memory.string(lane, format, usize::MAX)?;
    let mut arguments = Arguments { memory, lane, next: arguments, count: 0 };
    let mut rest = &format[..];
    while let Some(percent) = memchr::memchr(b'%', rest) {
        out.extend_from_slice(&rest[..percent]);
        let (conversion, after) = Conversion::parse(&rest[percent + 1..]);
        if conversion.letter == b'%' {
            out.push(b'%');
        } else if !conversion.print(&mut arguments, out)? {
            out.extend_from_slice(&rest[percent..rest.len() - after.len()]);
        }
        rest = after;
    }
    out.extend_from_slice(rest);
    Ok(arguments.count)
}

struct Arguments<'m> {
    memory: View<'m>,
    lane: usize,
    next: u64,
    count: i32,
}

impl Arguments<'_> {
    fn take(&mut self, size: u64) -> Result<u64, BadAccess> {
        self.count += 1;
        self.element(size, size)
    }

    fn element(&mut self, size: u64, alignment: u64) -> Result<u64, BadAccess> {
        let address = self.next.wrapping_add(alignment - 1) & !(alignment - 1);
        self.next = address.wrapping_add(size);
        self.memory.load(self.lane, address, size)
    }

    /// A width or a precision, from the format or, for `*`, from the arguments.
    fn amount(&mut self, text: &[u8]) -> Result<i64, BadAccess> {
        if text == b"*" {
            return Ok((self.take(4)? as i32).into());
        }
        let digits = text.iter().map(|digit| i64::from(digit - b'0'));
        Ok(digits.fold(0, |amount, digit| (amount * 10 + digit).min(i32::MAX.into())))
    }
}

/// `%[flags][width][.precision][vN][size]letter`
struct Conversion<'f> {
    flags: &'f [u8],
    width: &'f [u8],
    precision: Option<&'f [u8]>,
    vector: Option<u64>,
    size: &'f [u8],
    letter: u8,
}

fn take_while<'f>(text: &mut &'f [u8], set: &[u8]) -> &'f [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| set.contains(byte)).count());
    *text = rest;
    taken
}

fn take_amount<'f>(text: &mut &'f [u8]) -> &'f [u8] {
    match text.strip_prefix(b"*") {
        Some(rest) => {
            *text = rest;
            b"*"
        }
        None => take_while(text, b"0123456789"),
    }
}

impl<'f> Conversion<'f> {
    /// The conversion that follows a `%`, and the text after it.
    fn parse(mut text: &'f [u8]) -> (Self, &'f [u8]) {
        let flags = take_while(&mut text, b"#0+- ");
        let width = take_amount(&mut text);
        let precision = text.strip_prefix(b".").map(|rest| {
            text = rest;
            take_amount(&mut text)
        });
        let lengths = [(&b"v16"[..], 16), (b"v2", 2), (b"v3", 3), (b"v4", 4), (b"v8", 8)];
        let vector = lengths.into_iter().find(|(name, _)| text.starts_with(name)).map(|(name, length)| {
            text = &text[name.len()..];
            length
        });
        let size = take_while(&mut text, b"hljztL");
        let (&letter, rest) = text.split_first().unwrap_or((&0, text));
        (Conversion { flags, width, precision, vector, size, letter }, rest)
    }

    /// False if this is no conversion of CUDA's, or one too many.
    fn print(&self, arguments: &mut Arguments, out: &mut Vec<u8>) -> Result<bool, Cause> {
        let stars = [Some(self.width), self.precision].iter().filter(|&&text| text == Some(b"*")).count();
        if !b"cdiouxXpeEfFgGaAs".contains(&self.letter) || arguments.count + stars as i32 >= MOST_ARGUMENTS {
            return Ok(false);
        }
        let width = arguments.amount(self.width)?;
        let precision = self.precision.map_or(Ok(-1), |text| arguments.amount(text))?;
        let widest = if self.letter == b's' { width.abs() } else { width.abs().max(precision) };
        if widest > WIDEST_FIELD.into() {
            let cause =
                format!("vprintf was asked for a field of {widest} characters; the limit is {WIDEST_FIELD}");
            return Err(Cause::Host(Error::new(cause)));
        }
        let left = width < 0 || self.flags.contains(&b'-');
        let mut padded = |text: &[u8]| {
            let padding =
                std::iter::repeat_n(b' ', (width.unsigned_abs() as usize).saturating_sub(text.len()));
            if left {
                out.extend(text.iter().copied().chain(padding));
            } else {
                out.extend(padding.chain(text.iter().copied()));
            }
        };
        let number =
            |number| format_number(self.flags, width as c_int, precision as c_int, self.letter, number);
        match self.letter {
            b'c' => padded(&[arguments.take(4)? as u8]),
            b's' => match arguments.take(8)? {
                0 => padded(b"(null)"),
                address => padded(&arguments.memory.string(
                    arguments.lane,
                    address,
                    usize::try_from(precision).unwrap_or(usize::MAX),
                )?),
            },
            b'p' => match arguments.take(8)? {
                0 => padded(b"(nil)"),
                address => padded(format!("{address:#x}").as_bytes()),
            },
            _ => out.extend(self.numbers(arguments)?.into_iter().map(number).collect::<Vec<_>>().join(&b',')),
        }
        Ok(true)
    }

    /// One number, or the elements of a vector. Only a lone number is promoted to `int` or `double`.
    fn numbers(&self, arguments: &mut Arguments) -> Result<Vec<Number>, BadAccess> {
        let is_float = !b"diouxX".contains(&self.letter);
        let size = match self.size {
            _ if is_float && self.vector.is_none() => 8,
            b"" | b"hl" => 4,
            b"h" => 2,
            b"hh" => 1,
            _ => 8,
        };
        let unused = 64 - 8 * size;
        let number = |bits: u64| match (self.letter, size) {
            (b'd' | b'i', _) => Number::Integer(((bits << unused) as i64) >> unused),
            _ if !is_float => Number::Integer((bits << unused >> unused) as i64),
            (_, 8) => Number::Float(f64::from_bits(bits)),
            (_, 4) => Number::Float(Format::Single.decode(bits)),
            _ => Number::Float(Format::Half.decode(bits)),
        };
        let Some(length) = self.vector else { return Ok(vec![number(arguments.take(size.max(4))?)]) };
        arguments.count += 1;
        // A vector of three takes the room of four.
        let room = length.next_power_of_two();
        let elements =
            (0..room).map(|index| arguments.element(size, if index == 0 { size * room } else { size }));
        Ok(elements.collect::<Result<Vec<_>, _>>()?.into_iter().take(length as usize).map(number).collect())
    }
}

#[derive(Clone, Copy)]
enum Number {
    Integer(i64),
    Float(f64),
}

fn format_number(flags: &[u8], width: c_int, precision: c_int, letter: u8, number: Number) -> Vec<u8> {
    let (size, letters): (&[u8], &[u8]) = match number {
        Number::Integer(_) => (b"ll", b"diouxX"),
        Number::Float(_) => (b"", b"eEfFgGaA"),
    };
    let flags: Vec<u8> = b"#0+- ".iter().copied().filter(|flag| flags.contains(flag)).collect();
    let (true, Ok(format)) =
        (letters.contains(&letter), CString::new([b"%", &flags[..], b"*.*", size, &[letter]].concat()))
    else {
        return Vec::new();
    };
    // The largest double has 309 digits before its point.
    let mut text = vec![0u8; width.unsigned_abs() as usize + precision.max(0) as usize + 330];
    let (buffer, room) = (text.as_mut_ptr().cast::<c_char>(), text.len());
    // SAFETY: `buffer` has `room` bytes. The format was built just above from known flags and one
    // conversion, which takes two ints and then a value of exactly the type passed.
    let length = unsafe {
        match number {
            Number::Integer(value) => libc::snprintf(buffer, room, format.as_ptr(), width, precision, value),
            Number::Float(value) => libc::snprintf(buffer, room, format.as_ptr(), width, precision, value),
        }
    };
    text.truncate(length.max(0) as usize);
    text
}
