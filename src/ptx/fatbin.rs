//! NVIDIA's fat binaries, in which nvcc and Clang keep PTX and machine code for several GPUs.
//!
//! The format is not documented. This reader follows what `fatbinary` writes: a header, then
//! entries, each with a header of its own and a payload that may be compressed.

use std::fmt::{self, Display};
use std::io::Read;

use bstr::ByteSlice;

use crate::target::{Target, Variant};

pub const MAGIC: [u8; 4] = [0x50, 0xed, 0x55, 0xba];
/// `length` needs this many bytes.
pub const HEADER_LENGTH: usize = 16;
/// What the entries of one fatbin may expand to, in all.
pub const MOST_EXPANDED_BYTES: usize = 1 << 30;

const SHORTEST_ENTRY_HEADER: usize = 48;
const KIND_PTX: u64 = 1;
const KIND_MACHINE_CODE: u64 = 2;
/// Several entries of one kind that are compressed together, by `fatbinary --concat`.
const KIND_GROUP: u64 = 0x100;
const FLAG_UNKNOWN_COMPRESSION: u64 = 0x1000 | 0x4000;
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_SPECIFIC: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;
/// No byte of LZ4 stands for more than this many.
const BEST_LZ4_RATIO: usize = 255;

/// One PTX module of a fatbin.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The higher of the targets in the entry's header and in its text.
    pub target: Target,
    /// Expanded, and without a NUL.
    pub text: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// There is only machine code or LTO code, for these architectures.
    NoPtx(Vec<Target>),
    /// An offset into the fatbin, and what is wrong there.
    Damaged(usize, String),
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoPtx(targets) if targets.is_empty() => f.write_str("the fatbin holds no PTX"),
            Self::NoPtx(targets) => {
                let names: Vec<_> = targets.iter().map(Target::to_string).collect();
                write!(f, "the fatbin holds no PTX, only machine code for {}", names.join(", "))
            }
            Self::Damaged(offset, cause) => write!(f, "cannot read the fatbin at its byte {offset}: {cause}"),
        }
    }
}

/// The length of the whole fatbin that starts with `header`, or `None` if these bytes start none.
pub fn length(header: &[u8]) -> Option<usize> {
    let (version, header_length) = (field(header, 4, 2)?, field(header, 6, 2)?);
    if !header.starts_with(&MAGIC) || version != 1 || header_length != HEADER_LENGTH as u64 {
        return None;
    }
    usize::try_from(field(header, 8, 8)?).ok()?.checked_add(HEADER_LENGTH)
}

/// The PTX modules of the fatbin that `bytes` start with, in order. There is at least one.
pub fn ptx_entries(bytes: &[u8]) -> Result<Vec<Entry>, Fault> {
    let length = length(bytes).ok_or_else(|| Fault::Damaged(0, "it has no valid header".into()))?;
    let cut_short = || Fault::Damaged(bytes.len(), format!("it is cut short of its {length} bytes"));
    let bytes = bytes.get(..length).ok_or_else(cut_short)?;

    let (mut entries, mut others) = (Vec::new(), Vec::new());
    let mut room = MOST_EXPANDED_BYTES;
    let mut position = HEADER_LENGTH;
    while position < length {
        let damaged = |cause: String| Fault::Damaged(position, cause);
        let stored =
            Stored::parse(&bytes[position..]).ok_or_else(|| damaged("the entry does not fit".into()))?;
        if stored.kind() == KIND_PTX {
            let expanded = stored.expand(room).map_err(damaged)?;
            room = room.saturating_sub(expanded.len());
            if expanded.iter().all(|&byte| byte == 0) {
                return Err(damaged("the entry is empty".into()));
            }
            for text in expanded.split(|&byte| byte == 0).filter(|text| !text.is_empty()) {
                let (_, target) = Target::of_module(text).map_err(|error| damaged(error.message))?;
                let label = stored.target().filter(|_| field(stored.header, 0, 2) != Some(KIND_GROUP));
                entries.push(Entry {
                    target: label.map_or(target, |label| label.max(target)),
                    text: text.into(),
                });
            }
        } else {
            // Machine code and LTO code have version 1.
            if field(stored.description(), 26, 2) != Some(1)
                && let Ok(expanded) = stored.expand(room)
            {
                room = room.saturating_sub(expanded.len());
                if Target::of_module(&expanded).is_ok() {
                    return Err(damaged(format!("the entry holds PTX, but its kind is {}", stored.kind())));
                }
            }
            others.extend(stored.architecture());
        }
        position += stored.header.len() + stored.payload.len();
    }
    others.sort_unstable();
    others.dedup();
    match entries.is_empty() {
        true => Err(Fault::NoPtx(others.into_iter().map(Target::of_gpu).collect())),
        false => Ok(entries),
    }
}

/// The GPUs that a fatbin has machine code for.
pub fn machine_code(bytes: &[u8]) -> impl Iterator<Item = Target> {
    stored_entries(bytes).filter(|entry| entry.kind() == KIND_MACHINE_CODE).filter_map(|entry| entry.target())
}

/// The limit of nvcc's `-maxrregcount`, which a fatbin keeps among its options for the driver's compiler.
pub fn most_registers(bytes: &[u8]) -> Option<u32> {
    stored_entries(bytes).find_map(|entry| {
        let (_, rest) = entry.header.split_once_str("-maxrregcount")?;
        rest.split(|byte| !byte.is_ascii_digit()).nth(1)?.to_str().ok()?.parse().ok()
    })
}

/// The entries up to the first damaged one.
fn stored_entries(bytes: &[u8]) -> impl Iterator<Item = Stored<'_>> {
    let mut rest = length(bytes).and_then(|length| bytes.get(HEADER_LENGTH..length)).unwrap_or_default();
    std::iter::from_fn(move || {
        Stored::parse(rest).inspect(|entry| rest = &rest[entry.header.len() + entry.payload.len()..])
    })
}

/// The machine code that a fatbin starts with, unless it expands to more than `most` bytes.
pub fn first_cubin(bytes: &[u8], most: usize) -> Option<Vec<u8>> {
    let stored = stored_entries(bytes).next()?;
    (stored.kind() == KIND_MACHINE_CODE && stored.payload.len() <= most).then(|| stored.expand(most).ok())?
}

/// A little-endian number of `width` bytes.
fn field(bytes: &[u8], offset: usize, width: usize) -> Option<u64> {
    Some(bytes.get(offset..offset + width)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

/// An entry as it lies in the file.
struct Stored<'a> {
    header: &'a [u8],
    payload: &'a [u8],
}

impl<'a> Stored<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (header, rest) = bytes.split_at_checked(field(bytes, 4, 4)?.try_into().ok()?)?;
        let payload = rest.get(..field(header, 8, 8)?.try_into().ok()?)?;
        (header.len() >= SHORTEST_ENTRY_HEADER).then_some(Self { header, payload })
    }

    /// The header of a group goes on with those of its members, and the first speaks for all.
    fn description(&self) -> &[u8] {
        match field(self.header, 0, 2) {
            Some(KIND_GROUP) => self.header.get(72..).unwrap_or_default(),
            _ => self.header,
        }
    }

    fn kind(&self) -> u64 {
        field(self.description(), 0, 2).unwrap_or_default()
    }

    fn architecture(&self) -> Option<u32> {
        field(self.description(), 28, 4).map(|number| number as u32)
    }

    fn target(&self) -> Option<Target> {
        let variant = match field(self.description(), 40, 8)? {
            flags if flags & FLAG_SPECIFIC != 0 => Variant::Specific,
            flags if flags & FLAG_FAMILY != 0 => Variant::Family,
            _ => Variant::Portable,
        };
        Some(Target { number: self.architecture()?, variant })
    }

    fn expand(&self, room: usize) -> Result<Vec<u8>, String> {
        let number = |offset, width| field(self.header, offset, width).unwrap_or_default();
        let flags = number(40, 8);
        if flags & FLAG_UNKNOWN_COMPRESSION != 0 {
            return Err("the entry is compressed with neither zstd nor LZ4".into());
        }
        if flags & (FLAG_LZ4 | FLAG_ZSTD) == 0 {
            return Ok(self.payload.into());
        }
        let packed = self.payload.get(..number(16, 4) as usize).ok_or("the compressed data does not fit")?;
        let size = usize::try_from(number(56, 8)).ok().filter(|&size| size <= room);
        let size = size.ok_or_else(|| format!("it expands past the limit of {MOST_EXPANDED_BYTES} bytes"))?;
        let expanded =
            if flags & FLAG_ZSTD != 0 { expand_zstd(packed, size) } else { expand_lz4(packed, size) };
        match expanded.map_err(|cause| format!("the compressed data is damaged: {cause}"))? {
            expanded if expanded.len() == size => Ok(expanded),
            _ => Err(format!("the entry does not expand to the {size} bytes that its header gives")),
        }
    }
}

fn expand_zstd(packed: &[u8], size: usize) -> Result<Vec<u8>, String> {
    let decoder = ruzstd::decoding::StreamingDecoder::new(packed).map_err(|error| error.to_string())?;
    let mut expanded = Vec::new();
    decoder.take(size as u64 + 1).read_to_end(&mut expanded).map_err(|error| error.to_string())?;
    Ok(expanded)
}

fn expand_lz4(packed: &[u8], size: usize) -> Result<Vec<u8>, String> {
    let possible = size.min(packed.len().saturating_mul(BEST_LZ4_RATIO));
    lz4_flex::block::decompress(packed, possible).map_err(|error| error.to_string())
}
