//! How a buffer is written in a file.

use std::borrow::Cow;

use super::table::{self, Format};
use super::{npy, number};
use crate::error::{Error, Result};
use crate::io::source::Source;
use crate::ptx::BYTE_ORDER_MARK;
use crate::ptx::types::Type;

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
    pub fn decode(&mut self, source: &Source, format: Format) -> Result<Vec<u8>> {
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
            Encoding::Text(ty) => {
                let bytes =
                    table::read(name, file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file), *ty, format)?;
                // A failed export leaves such a file. Only a device is empty on purpose.
                if bytes.is_empty() && (source.id.is_some() || source.is_piped() && !file.is_empty()) {
                    return Err(Error::new(format!("{name}: there is no number in it"))
                        .note("hint: /dev/null is an empty buffer"));
                }
                Ok(bytes)
            }
            Encoding::Npy(kept) => {
                let (header, data) = npy::split(file).map_err(|why| Error::new(format!("{name}: {why}")))?;
                *kept = header.into();
                Ok(data.into())
            }
        }
    }

    /// The type of its numbers. That of a NumPy input is known once it is decoded.
    pub fn element(&self) -> Option<Type> {
        match self {
            Encoding::Text(ty) => Some(*ty),
            Encoding::Raw => None,
            Encoding::Npy(header) => npy::element(header),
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

fn write_text(bytes: &[u8], ty: Type) -> String {
    let mut text = String::new();
    for element in bytes.chunks(ty.bytes() as usize) {
        number::print(element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)), ty, &mut text);
        text.push('\n');
    }
    text
}
