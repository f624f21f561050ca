//! How a buffer is written in a file.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::{npy, number};
use crate::error::{Error, Result, printable};
use crate::io::source::Source;
use crate::ptx::BYTE_ORDER_MARK;
use crate::ptx::types::Type;

/// Of a bad number, in a message.
const MOST_SHOWN: usize = 60;

pub enum Encoding {
    Text(Type),
    Raw,
    /// With the header that is written before the bytes, once that is known.
    Npy(Vec<u8>),
}

impl Encoding {
    pub fn named(name: &[u8]) -> Option<Encoding> {
        match name {
            b"raw" => Some(Encoding::Raw),
            b"npy" => Some(Encoding::Npy(Vec::new())),
            _ => number::type_named(name).map(Encoding::Text),
        }
    }

    /// The buffer's bytes. An array's header is kept, so that it is written back as it came.
    pub fn decode(&mut self, source: &Source) -> Result<Vec<u8>> {
        source.reject_failed_stage()?;
        let (name, file) = (&source.name, source.bytes());
        match self {
            Encoding::Raw => Ok(file.into()),
            Encoding::Text(_) if file.starts_with(npy::MAGIC) => {
                Err(Error::new(format!("{name}: this is a NumPy file, not text: give npy as its type")))
            }
            Encoding::Text(_) if file.starts_with(b"\xff\xfe") || file.starts_with(b"\xfe\xff") => {
                Err(Error::new(format!("{name}: this is UTF-16: save it as UTF-8")))
            }
            Encoding::Text(ty) => read_text(name, file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file), *ty),
            Encoding::Npy(kept) => {
                let (header, data) = npy::split(file).map_err(|why| Error::new(format!("{name}: {why}")))?;
                *kept = header.into();
                Ok(data.into())
            }
        }
    }

    /// The file, in two parts.
    pub fn encode<'a>(&'a self, bytes: &'a [u8]) -> [Cow<'a, [u8]>; 2] {
        match self {
            Encoding::Raw => [Cow::default(), bytes.into()],
            Encoding::Npy(header) => [header.into(), bytes.into()],
            Encoding::Text(ty) => [Cow::default(), write_text(bytes, *ty).into_bytes().into()],
        }
    }
}

fn read_text(name: &str, text: &[u8], ty: Type) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split_str("\r"))) {
        let data = line.split_once_str("#").map_or(line, |(data, _)| data);
        // A row of a table may end in commas, but a gap within one would shift all that follows.
        let data = data.trim_end_with(|c| c == ',' || c.is_ascii_whitespace());
        for cell in data.split_str(",").filter(|_| !data.is_empty()) {
            if cell.trim_ascii().is_empty() {
                return Err(Error::new(format!("{name}:{number}: a number is missing before a comma")));
            }
            for word in cell.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
                let bits = number::parse(word, ty).map_err(|why| {
                    Error::new(format!(
                        "{name}:{number}: '{}' {why}",
                        printable(&word[..word.len().min(MOST_SHOWN)])
                    ))
                })?;
                bytes.extend(&bits.to_le_bytes()[..ty.bytes() as usize]);
            }
        }
    }
    Ok(bytes)
}

fn write_text(bytes: &[u8], ty: Type) -> String {
    let mut text = String::new();
    for element in bytes.chunks(ty.bytes() as usize) {
        number::print(element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)), ty, &mut text);
        text.push('\n');
    }
    text
}
