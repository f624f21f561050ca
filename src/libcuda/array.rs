//! CUDA arrays, which are rows in a block of device memory whose address the client never learns.

use std::sync::Arc;

use crate::boundary::Address;
use crate::context::Context;
use crate::device::texture::{Channel, Format, Image, Storage};
use crate::handle::{Handle, Table};
use crate::hardware::image_limit;
use crate::memory::{self, Block};
use crate::message::explain;
use crate::status::{Error, Status, require};
use crate::transfer::{ArrayEnd, End, Side};

pub static ARRAYS: Table<Array> = Table::new();
pub static MIPMAPS: Table<Array> = Table::new();

// The flags of `CUDA_ARRAY3D_DESCRIPTOR`
const LAYERED: u32 = 1;
pub const SURFACE: u32 = 2;
const CUBE: u32 = 4;
const GATHER: u32 = 8;
/// Sparse, with deferred mapping, or for video.
const UNSUPPORTED_FLAGS: u32 = 0x1c0;
const ALL_FLAGS: u32 = 0x1ff;

/// A `CUarray_format`, and a number of channels.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Element {
    pub code: u32,
    pub channels: u32,
}

/// `CUDA_ARRAY3D_DESCRIPTOR`. An axis that the array lacks has 0.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description {
    pub extent: [u64; 3],
    pub element: Element,
    pub flags: u32,
}

pub struct Array {
    pub block: Arc<Block>,
    pub description: Description,
    pub image: Image,
    /// Of a mipmapped array.
    pub levels: Vec<Handle>,
    /// It is a level, which goes with its mipmapped array.
    pub is_level: bool,
}

impl Element {
    pub fn format(self) -> Status<Format> {
        let Element { code, channels } = self;
        let (channel, bits, channels) = match code {
            0x01..=0x03 => (Channel::Unsigned, 8 << (code - 0x01), channels),
            0x08..=0x0a => (Channel::Signed, 8 << (code - 0x08), channels),
            0x10 | 0x20 => (Channel::Float, code, channels),
            0x50 => (Channel::UnsignedNormalized, 10, 4),
            // These say how many channels they have.
            0xc0..=0xc5 => (Channel::UnsignedNormalized, 8 << ((code - 0xc0) / 3), 1 << ((code - 0xc0) % 3)),
            0xc6..=0xcb => (Channel::SignedNormalized, 8 << ((code - 0xc6) / 3), 1 << ((code - 0xc6) % 3)),
            0x51..=0x5e | 0x91..=0x9f | 0xa1..=0xa9 | 0xb0..=0xb5 => return Err(compressed_or_video()),
            _ => return Err(Error::INVALID_VALUE),
        };
        Some(Format { channel, bits, channels })
            .filter(|format| format.is_valid())
            .ok_or(Error::INVALID_VALUE)
    }
}

pub fn compressed_or_video() -> Error {
    explain(Error::NOT_SUPPORTED, "the CPU device has no block-compressed formats, nor formats for video")
}

impl Description {
    /// The `CUdevice_attribute` that limits each axis, if the extent and the flags make any kind of array.
    fn limits(&self, is_mipmapped: bool) -> Option<[u32; 3]> {
        let ([width, height, depth], is_surface) = (self.extent, self.flags & SURFACE != 0);
        let fits_usual_limits = (0..3).all(|axis| self.extent[axis] <= image_limit(24 + axis as u32));
        let either = |texture, surface| Some(if is_surface { surface } else { texture });
        match (self.flags & (LAYERED | CUBE | GATHER), height, depth) {
            _ if width == 0 => None,
            (0, 0, 0) => either([if is_mipmapped { 77 } else { 21 }, 0, 0], [55, 0, 0]),
            (0, _, 0) if is_mipmapped => Some([73, 74, 0]),
            (0, _, 0) => either([22, 23, 0], [56, 57, 0]),
            (0, 1.., _) => either(if fits_usual_limits { [24, 25, 26] } else { [47, 48, 49] }, [58, 59, 60]),
            (GATHER, 1.., 0) => Some([45, 46, 0]),
            (LAYERED, 0, 1..) => either([42, 0, 43], [61, 0, 62]),
            (LAYERED, _, 1..) => either([27, 28, 29], [63, 64, 65]),
            (CUBE, _, 6) if width == height => either([52, 52, 54], [66, 66, 68]),
            (both, _, 1..) if both == CUBE | LAYERED && width == height && depth.is_multiple_of(6) => {
                either([53, 53, 54], [67, 67, 68])
            }
            _ => None,
        }
    }

    fn has_layers(&self) -> bool {
        self.flags & (LAYERED | CUBE) != 0
    }

    /// Without an address yet. `levels` is for a mipmapped array.
    fn image(&self, levels: Option<u32>) -> Status<Image> {
        let Description { extent: [width, height, depth], flags, .. } = *self;
        let format = require(flags <= ALL_FLAGS).and_then(|()| self.element.format())?;
        if flags & UNSUPPORTED_FLAGS != 0 {
            return Err(explain(
                Error::NOT_SUPPORTED,
                "the CPU device has no sparse, deferred or video arrays",
            ));
        }
        let refuse = |why: &str| {
            let array = format!("an array of {width} x {height} x {depth} with the flags {flags:#x}");
            explain(Error::INVALID_VALUE, format_args!("cannot make {array}: {why}"))
        };
        let limits =
            self.limits(levels.is_some()).ok_or_else(|| refuse("no kind of array has that shape"))?;
        let limits @ [widest, highest, deepest] = limits.map(image_limit);
        if (0..3).any(|axis| self.extent[axis] > limits[axis]) {
            return Err(refuse(&format!("the limit is {widest} x {highest} x {deepest}")));
        }
        let [width, height, depth] = self.extent.map(|length| length.max(1) as u32);
        let (size, layers) =
            if self.has_layers() { ([width, height, 1], depth) } else { ([width, height, depth], 1) };
        let storage = if levels.is_some() { Storage::MipmappedArray } else { Storage::Array };
        Ok(Image {
            levels: levels.unwrap_or(1).clamp(1, 1 + width.max(height).max(size[2]).ilog2()),
            stored_layers: layers,
            layers,
            is_layered: flags & LAYERED != 0,
            is_cube: flags & CUBE != 0,
            ..Image::plain(storage, 0, format, size)
        })
    }
}

impl Array {
    pub fn new(context: &Context, description: Description, levels: Option<u32>) -> Status<Array> {
        let image = description.image(levels)?;
        let block = memory::allocate_hidden(context, image.level(image.levels).address, "a CUDA array")?;
        let image = Image { address: block.address, ..image };
        let mut array = Array { block, description, image, levels: Vec::new(), is_level: false };
        if levels.is_some() {
            array.levels = (0..image.levels).map(|number| ARRAYS.add(array.level(number))).collect();
        }
        Ok(array)
    }

    fn level(&self, number: u32) -> Array {
        let (level, mut description) = (self.image.level(number), self.description);
        let axes = if description.has_layers() { 2 } else { 3 };
        for (length, own) in description.extent.iter_mut().zip(level.size).take(axes) {
            *length = (*length).min(own.into());
        }
        let image = Image {
            storage: Storage::Array,
            address: level.address,
            size: level.size,
            levels: 1,
            ..self.image
        };
        Array { block: self.block.clone(), description, image, levels: Vec::new(), is_level: true }
    }
}

/// One end of a copy, from a byte, a row and a layer of an array.
pub fn end(handle: Handle, origin: [u64; 3]) -> Status<End> {
    let array = ARRAYS.get(handle).map_err(|_| Error::INVALID_VALUE)?;
    let (level, texel) = (array.image.level(0), array.image.format.bytes());
    let [width, height, depth] = array.description.extent.map(|length| length.max(1));
    Ok(End {
        side: Side::Device,
        start: Address::of(&array.block.allocation.whole()).plus(level.address - array.block.address)?,
        origin,
        pitch: level.strides[1],
        height,
        array: Some(ArrayEnd { handle, texel, extent: [width * texel, height, depth] }),
        peer: None,
    })
}

pub fn forget_all_of(context: Handle) {
    [&ARRAYS, &MIPMAPS].into_iter().for_each(|table| table.remove_if(|array| array.block.context == context));
}
