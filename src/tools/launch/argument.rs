//! The grammar of an argument. An `Err` says what is wrong with it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::encoding::Encoding;
use super::{npy, number};
use crate::error::printable;
use crate::ptx::types::Type;

/// More than any device has.
const LARGEST_BUFFER: u64 = 1 << 42;

pub enum Argument<'a> {
    /// Without a type of its own.
    Number(&'a [u8]),
    Single(Field),
    /// A structure or a vector.
    Fields(Vec<Field>),
    /// This many bytes of shared memory.
    Local(u64),
}

pub enum Field {
    Number(Type, u64),
    Buffer(Buffer),
}

pub struct Buffer {
    pub contents: Contents,
    pub encoding: Encoding,
    /// Where it is written after the launch.
    pub destination: Option<PathBuf>,
}

pub enum Contents {
    File(PathBuf),
    Zeros(u64),
}

pub fn parse(text: &[u8]) -> Result<Argument<'_>, String> {
    Ok(match split(text) {
        (_, None) if text.contains(&b',') => return Err("a list needs a type, as in f32:1,2".into()),
        (_, None) => Argument::Number(text),
        (b"struct", Some(list)) => Argument::Fields(fields(list)?),
        (b"local", Some(rest)) => Argument::Local(unwritten_size(rest)?),
        (ty, Some(rest)) if number::type_named(ty).is_some() && rest.contains(&b',') => {
            Argument::Fields(fields(text)?)
        }
        (kind, Some(rest)) => Argument::Single(field(kind, rest)?),
    })
}

/// The `TYPE[:FILE]` of `--get`, for a variable of this size.
pub fn parse_output(text: &[u8], size: u64) -> Result<(Encoding, PathBuf), String> {
    let (is_npy, text) = text.strip_prefix(b"npy:").map_or((false, text), |rest| (true, rest));
    let (name, file) = split(text);
    let element = element_size(name)?;
    if !size.is_multiple_of(element) {
        return Err(format!("its {size} bytes are no whole number of {}", printable(name)));
    }
    output(is_npy, name, &[size / element], file)
}

fn split(text: &[u8]) -> (&[u8], Option<&[u8]>) {
    text.split_once_str(":").map_or((text, None), |(first, rest)| (first, Some(rest)))
}

/// A number without a type has that of the one before it.
fn fields(list: &[u8]) -> Result<Vec<Field>, String> {
    let mut fields = Vec::new();
    for text in list.split_str(",") {
        fields.push(match (split(text), fields.last()) {
            ((kind, Some(rest)), _) => field(kind, rest)?,
            (_, Some(&Field::Number(ty, _))) => Field::Number(ty, scalar(text, ty)?),
            _ => return Err(format!("the field '{0}' needs a type, as in s32:{0}", printable(text))),
        });
    }
    Ok(fields)
}

pub fn scalar(text: &[u8], ty: Type) -> Result<u64, String> {
    number::parse(text, ty).map_err(|why| format!("'{}' {why}", printable(text)))
}

fn field(kind: &[u8], rest: &[u8]) -> Result<Field, String> {
    Ok(Field::Buffer(match kind {
        b"in" | b"inout" => {
            let (name, file) = split(rest);
            let file = file.ok_or_else(|| format!("expected {}:TYPE:FILE", printable(kind)))?;
            let destination = (kind == b"inout").then(|| "-".into());
            Buffer { encoding: encoding(name)?, contents: Contents::File(path(file)?), destination }
        }
        b"out" => {
            let (is_npy, rest) = rest.strip_prefix(b"npy:").map_or((false, rest), |rest| (true, rest));
            let (name, Some(rest)) = split(rest) else { return Err(OUTPUT_FORMS.into()) };
            if is_npy && number::type_named(name).is_none() {
                return Err(OUTPUT_FORMS.into());
            }
            let (count, file) = split(rest);
            let (shape, size) = shape(count, element_size(name)?)?;
            let (encoding, destination) = output(is_npy, name, &shape, file)?;
            Buffer { contents: Contents::Zeros(size), encoding, destination: Some(destination) }
        }
        b"scratch" => Buffer {
            contents: Contents::Zeros(unwritten_size(rest)?),
            encoding: number::type_named(split(rest).0).map_or(Encoding::Raw, Encoding::Text),
            destination: None,
        },
        _ => {
            let kinds = "in, inout, out, scratch, local, struct or a type such as f32";
            let ty =
                number::type_named(kind).ok_or_else(|| format!("'{}' is not {kinds}", printable(kind)))?;
            return Ok(Field::Number(ty, scalar(rest, ty)?));
        }
    }))
}

const OUTPUT_FORMS: &str =
    "expected out:TYPE:COUNT[:FILE], or out:npy:TYPE:SHAPE[:FILE] as in out:npy:f32:3x4";

fn output(
    is_npy: bool,
    name: &[u8],
    shape: &[u64],
    file: Option<&[u8]>,
) -> Result<(Encoding, PathBuf), String> {
    let encoding = match encoding(name)? {
        Encoding::Text(ty) if is_npy => {
            Encoding::Npy(npy::header(ty, shape).ok_or("NumPy has no such array")?)
        }
        _ if is_npy => return Err("a NumPy array needs a type such as f32".into()),
        _ if file.is_some_and(|file| file.ends_with(b".npy")) => {
            return Err(format!("for a NumPy file, the type is npy:{}", printable(name)));
        }
        encoding => encoding,
    };
    Ok((encoding, path(file.unwrap_or(b"-"))?))
}

fn encoding(name: &[u8]) -> Result<Encoding, String> {
    let types = "u8, u16, u32, u64, s8, s16, s32, s64, f16, bf16, f32, f64, raw or npy";
    Encoding::named(name).ok_or_else(|| format!("the type '{}' is not {types}", printable(name)))
}

fn element_size(name: &[u8]) -> Result<u64, String> {
    match encoding(name)? {
        Encoding::Text(ty) => Ok(ty.bytes()),
        Encoding::Raw => Ok(1),
        Encoding::Npy(_) => Err("npy says nothing of an element's size: name a type such as f32".into()),
    }
}

/// `TYPE:COUNT`, or a number of bytes.
fn unwritten_size(text: &[u8]) -> Result<u64, String> {
    let (_, size) = match split(text) {
        (name, Some(count)) => shape(count, element_size(name)?)?,
        (bytes, None) => shape(bytes, 1)?,
    };
    Ok(size)
}

/// `12` or `3x4`, and the bytes that it takes.
fn shape(text: &[u8], element_size: u64) -> Result<(Vec<u64>, u64), String> {
    // `0x10` would be an empty table of ten columns.
    let length = |text: &[u8]| text.to_str().ok()?.parse::<u64>().ok();
    let shape: Option<Vec<_>> = text.split_str("x").map(length).collect();
    let shape = shape
        .filter(|_| !text.starts_with(b"0x"))
        .ok_or_else(|| format!("'{}' is not a count, such as 12 or 3x4", printable(text)))?;
    let size = shape.iter().fold(element_size, |size, &length| size.saturating_mul(length));
    if size > LARGEST_BUFFER {
        return Err(format!("a buffer may have at most {LARGEST_BUFFER} bytes"));
    }
    Ok((shape, size))
}

fn path(text: &[u8]) -> Result<PathBuf, String> {
    if text.is_empty() { Err("the file's name is empty".into()) } else { Ok(OsStr::from_bytes(text).into()) }
}
