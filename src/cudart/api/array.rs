//! Arrays, and the formats of their elements.

use super::memory::Extent;
use crate::driver::Word;
use crate::status::{Error, Status, given, require};
use crate::{call, get};

// `cudaChannelFormatKind`
const SIGNED: u32 = 0;
const UNSIGNED: u32 = 1;
const FLOAT: u32 = 2;
const FIRST_NORMALIZED: u32 = 5;
const LAST_NORMALIZED: u32 = 16;
const PACKED: u32 = 31;
const LAST_KIND: u32 = 45;

/// The kind and the bits of a channel, and its `CUarray_format`.
const PLAIN: [(u32, i32, u32); 8] = [
    (UNSIGNED, 8, 0x01),
    (UNSIGNED, 16, 0x02),
    (UNSIGNED, 32, 0x03),
    (SIGNED, 8, 0x08),
    (SIGNED, 16, 0x09),
    (SIGNED, 32, 0x0a),
    (FLOAT, 16, 0x10),
    (FLOAT, 32, 0x20),
];
/// The normalized formats are in the same order in both APIs.
const NORMALIZED_CODE: u32 = 0xc0;
const PACKED_CODE: u32 = 0x50;
/// It stands for all compressed formats and those for video, which the driver refuses alike.
const COMPRESSED_CODE: u32 = 0x91;

/// `cudaArrayLayered` and `cudaArrayCubemap`
const LAYERED_OR_CUBE: u32 = 5;

/// `cudaChannelFormatDesc`
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Channels {
    pub bits: [i32; 4],
    pub kind: u32,
}

/// A `CUarray_format`, and a number of channels.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Element {
    pub code: u32,
    pub channels: u32,
}

/// `CUDA_ARRAY3D_DESCRIPTOR`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Description {
    pub extent: Extent,
    pub element: Element,
    flags: u32,
}

impl Channels {
    pub fn element(self) -> Status<Element> {
        let code = match self.kind {
            ..=FLOAT => PLAIN.iter().find(|row| (row.0, row.1) == (self.kind, self.bits[0])).map(|row| row.2),
            FIRST_NORMALIZED..=LAST_NORMALIZED => Some(NORMALIZED_CODE + self.kind - FIRST_NORMALIZED),
            PACKED => Some(PACKED_CODE),
            4..=LAST_KIND => return Ok(Element { code: COMPRESSED_CODE, channels: 4 }),
            _ => None,
        };
        let channels = self.bits.iter().filter(|&&bits| bits != 0).count() as u32;
        let element = code.map(|code| Element { code, channels });
        element
            .filter(|&element| channels != 3 && Channels::from(element) == self)
            .ok_or(Error::INVALID_CHANNEL_DESCRIPTOR)
    }

    pub fn is_integer(self) -> bool {
        self.kind <= UNSIGNED
    }
}

impl From<Element> for Channels {
    fn from(Element { code, channels }: Element) -> Channels {
        let (kind, bits, channels) =
            match (PLAIN.iter().find(|row| row.2 == code), code.wrapping_sub(NORMALIZED_CODE)) {
                (Some(&(kind, bits, _)), _) => (kind, bits, channels),
                (_, index @ ..12) => (FIRST_NORMALIZED + index, 8 << (index / 3 % 2), 1 << (index % 3)),
                _ => return Channels { bits: [10, 10, 10, 2], kind: PACKED },
            };
        Channels { bits: [0, 1, 2, 3].map(|channel| if channel < channels { bits } else { 0 }), kind }
    }
}

pub fn describe(array: Word) -> Status<Description> {
    get!(cuArray3DGetDescriptor_v2(array) -> Description)
}

/// Of an element. Where there is no array, the runtime counts bytes.
pub fn element_bytes(array: Word) -> Status<usize> {
    if array == 0 {
        return Ok(1);
    }
    Ok(Channels::from(describe(array)?.element).bits.iter().sum::<i32>() as usize / 8)
}

/// With `levels`, a mipmapped array.
pub fn allocate(
    out: Word,
    channels: Option<&Channels>,
    extent: Extent,
    flags: u32,
    levels: Option<u32>,
) -> Status {
    let description = Description { extent, element: given(channels)?.element()?, flags };
    match levels {
        Some(levels) => call!(cuMipmappedArrayCreate(out, &description, levels)),
        None => call!(cuArray3DCreate_v2(out, &description)),
    }
}

pub fn allocate_flat(
    out: Word,
    channels: Option<&Channels>,
    width: usize,
    height: usize,
    flags: u32,
) -> Status {
    require(flags & LAYERED_OR_CUBE == 0)?;
    allocate(out, channels, Extent { width, height, depth: 0 }, flags, None)
}

pub fn info(
    channels: Option<&mut Channels>,
    extent: Option<&mut Extent>,
    flags: Option<&mut u32>,
    array: Word,
) -> Status {
    let description = describe(array)?;
    channels.into_iter().for_each(|out| *out = description.element.into());
    extent.into_iter().for_each(|out| *out = description.extent);
    flags.into_iter().for_each(|out| *out = description.flags);
    Ok(())
}
