//! The driver's `vprintf`: CUDA's conversions, with the arguments packed in a buffer, each aligned
//! to its own size. As with the driver, the host's C library formats the numbers.

use std::ffi::{CString, c_char, c_int};

use super::super::limits::WIDEST_FIELD;
use super::super::memory::{Access, BadAccess, Memory, Space};
use super::fault::Fault;

/// CUDA takes no more; later conversions are printed as they are written.
const MOST_ARGUMENTS: i32 = 32;

/// Appends the text to `out`, and returns the number of arguments, or -1 for a null format.
pub fn vprintf(memory: &mut Memory, format: u64, arguments: u64, out: &mut Vec<u8>) -> Result<i32, Fault> {
    if format == 0 {
        return Ok(-1);
    }
    let format = memory.string(format, usize::MAX)?.to_vec();
    let mut arguments = Arguments { memory, next: arguments, count: 0 };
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
    memory: &'m mut Memory,
    next: u64,
    count: i32,
}

impl Arguments<'_> {
    fn take<const SIZE: usize>(&mut self) -> Result<u64, BadAccess> {
        let size = SIZE as u64;
        let address = self.next.wrapping_add(size - 1) & !(size - 1);
        self.next = address.wrapping_add(size);
        self.count += 1;
        let value = self.memory.load::<SIZE>(address, Space::Generic.reach(Access::Load));
        value.ok_or(BadAccess { access: Access::Load, address, size })
    }

    /// A width or a precision, from the format or, for `*`, from the arguments.
    fn amount(&mut self, text: &[u8]) -> Result<i64, BadAccess> {
        if text == b"*" {
            return Ok((self.take::<4>()? as i32).into());
        }
        let digits = text.iter().map(|digit| i64::from(digit - b'0'));
        Ok(digits.fold(0, |amount, digit| (amount * 10 + digit).min(i32::MAX.into())))
    }
}

/// `%[flags][width][.precision][size]letter`
struct Conversion<'f> {
    flags: &'f [u8],
    width: &'f [u8],
    precision: Option<&'f [u8]>,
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
        let size = take_while(&mut text, b"hljztL");
        let (&letter, rest) = text.split_first().unwrap_or((&0, text));
        (Conversion { flags, width, precision, size, letter }, rest)
    }

    /// False if this is no conversion of CUDA's, or one too many.
    fn print(&self, arguments: &mut Arguments, out: &mut Vec<u8>) -> Result<bool, Fault> {
        let stars = [Some(self.width), self.precision].iter().filter(|&&text| text == Some(b"*")).count();
        if !b"cdiouxXpeEfFgGaAs".contains(&self.letter) || arguments.count + stars as i32 >= MOST_ARGUMENTS {
            return Ok(false);
        }
        let width = arguments.amount(self.width)?;
        let precision = self.precision.map_or(Ok(-1), |text| arguments.amount(text))?;
        let widest = if self.letter == b's' { width.abs() } else { width.abs().max(precision) };
        if widest > WIDEST_FIELD.into() {
            return Err(Fault::Other(format!(
                "vprintf was asked for a field of {widest} characters; the limit is {WIDEST_FIELD}"
            )));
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
            b'c' => padded(&[arguments.take::<4>()? as u8]),
            b's' => match arguments.take::<8>()? {
                0 => padded(b"(null)"),
                address => padded(
                    arguments.memory.string(address, usize::try_from(precision).unwrap_or(usize::MAX))?,
                ),
            },
            b'p' => match arguments.take::<8>()? {
                0 => padded(b"(nil)"),
                address => padded(format!("{address:#x}").as_bytes()),
            },
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => {
                out.extend(number(Number::Integer(self.integer(arguments)?)))
            }
            _ => out.extend(number(Number::Float(f64::from_bits(arguments.take::<8>()?)))),
        }
        Ok(true)
    }

    fn integer(&self, arguments: &mut Arguments) -> Result<i64, BadAccess> {
        let unused = match self.size {
            b"" => 32,
            b"h" => 48,
            b"hh" => 56,
            _ => return Ok(arguments.take::<8>()? as i64),
        };
        let raised = arguments.take::<4>()? << unused;
        Ok(if matches!(self.letter, b'd' | b'i') {
            raised as i64 >> unused
        } else {
            (raised >> unused) as i64
        })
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
