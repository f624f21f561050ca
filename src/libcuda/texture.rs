//! From the client's descriptions of a texture to the descriptor that kernels read.

use std::sync::{Arc, Mutex};

use crate::array::{ARRAYS, Element, MIPMAPS, compressed_or_video};
use crate::context::Context;
use crate::device::memory::Span;
use crate::device::sync::lock;
use crate::device::texture::{Addressing, Channel, Format, Image, Sampler, Storage};
use crate::handle::{Handle, Table};
use crate::hardware::{TEXTURE_ALIGNMENT, TEXTURE_PITCH_ALIGNMENT, image_limit};
use crate::memory::{self, Block};
use crate::message::explain;
use crate::ptx::syntax::Opaque;
use crate::status::{Error, Status, require};

/// The handle of each is the address of its descriptor.
pub static OBJECTS: Table<Object> = Table::new();
/// So is that of a module's reference.
pub static REFERENCES: Table<Mutex<Reference>> = Table::new();

// `CUresourcetype`
pub const ARRAY: u32 = 0;
pub const MIPMAPPED_ARRAY: u32 = 1;
pub const LINEAR: u32 = 2;
pub const PITCHED: u32 = 3;

// `CU_TRSF_`
const READ_AS_INTEGER: u32 = 1;
const NORMALIZED_COORDINATES: u32 = 2;
const SRGB: u32 = 0x10;
const DISABLE_TRILINEAR_OPTIMIZATION: u32 = 0x20;
const SEAMLESS_CUBEMAP: u32 = 0x40;

/// By `CUaddress_mode`.
const MODES: [Addressing; 4] = [Addressing::Wrap, Addressing::Clamp, Addressing::Mirror, Addressing::Border];

/// `CUDA_RESOURCE_DESC`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Resource {
    pub kind: u32,
    /// An array's handle, or an address.
    pub start: u64,
    pub element: Element,
    /// The bytes of linear memory, or the texels in a row.
    pub width: u64,
    pub height: u64,
    pub pitch: u64,
    pub reserved: [u64; 11],
    pub flags: u32,
}

/// `CUDA_TEXTURE_DESC`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Sampling {
    pub addressing: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    pub anisotropy: u32,
    pub level_filter: u32,
    pub level_bias: f32,
    pub level_range: [f32; 2],
    pub border: [u32; 4],
    reserved: [u32; 12],
}

/// `CUDA_RESOURCE_VIEW_DESC`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct View {
    format: u32,
    extent: [u64; 3],
    levels: [u32; 2],
    layers: [u32; 2],
    reserved: [u32; 16],
}

pub struct Object {
    pub kind: Opaque,
    pub block: Arc<Block>,
    pub resource: Resource,
    pub sampling: Sampling,
    pub view: Option<View>,
}

#[derive(Clone)]
pub struct Reference {
    pub kind: Opaque,
    pub context: Arc<Context>,
    /// The module's variable. One that the client has made has none, and no kernel can use it.
    pub variable: Option<Span>,
    pub resource: Option<Resource>,
    pub element: Element,
    pub sampling: Sampling,
}

fn refuse(why: impl std::fmt::Display) -> Error {
    explain(Error::INVALID_VALUE, format_args!("cannot make a texture: {why}"))
}

fn within(what: &str, value: u64, attribute: u32) -> Status<u32> {
    match image_limit(attribute) {
        most if value > most => Err(refuse(format_args!("its {what} is {value}, and the limit is {most}"))),
        _ => Ok(value as u32),
    }
}

impl Resource {
    pub fn exists(&self) -> bool {
        self.kind < LINEAR || memory::find(self.start).is_some()
    }

    pub fn image(&self) -> Status<Image> {
        let Resource { kind, start, width, height, pitch, .. } = *self;
        require(self.flags == 0 && kind <= PITCHED)?;
        if kind < LINEAR {
            let array = if kind == ARRAY { &ARRAYS } else { &MIPMAPS }.get(Handle(start));
            return array.map(|array| array.image).map_err(|_| Error::INVALID_VALUE);
        }
        let format = self.element.format()?;
        let block =
            memory::find(start).ok_or_else(|| refuse(format_args!("no device memory is at {start:#x}")))?;
        if start != block.address && !start.is_multiple_of(TEXTURE_ALIGNMENT) {
            return Err(refuse(format_args!("its address {start:#x} is no multiple of {TEXTURE_ALIGNMENT}")));
        }
        let address = block.device_address + block.offset_of(start);
        if kind == LINEAR {
            return Ok(Image::plain(
                Storage::Linear,
                address,
                format,
                [within("width", width / format.bytes(), 69)?, 1, 1],
            ));
        }
        let size = [within("width", width, 70)?, within("height", height, 71)?, 1];
        if !pitch.is_multiple_of(TEXTURE_PITCH_ALIGNMENT) || pitch < width * format.bytes() {
            let rule = format!("a multiple of {TEXTURE_PITCH_ALIGNMENT} that holds a row");
            return Err(refuse(format_args!("its pitch {pitch} is not {rule}")));
        }
        require(!size.contains(&0))?;
        Ok(Image {
            pitch: within("pitch", pitch, 72)?,
            ..Image::plain(Storage::Pitched, address, format, size)
        })
    }
}

impl Sampling {
    /// As a module's initializer has it.
    pub fn of(sampler: &Sampler) -> Sampling {
        let number = |mode| MODES.iter().position(|&known| known == mode).unwrap_or(1) as u32;
        Sampling {
            addressing: sampler.addressing.map(number),
            filter: sampler.filters.into(),
            flags: if sampler.is_normalized { NORMALIZED_COORDINATES } else { 0 },
            ..Sampling::default()
        }
    }

    pub fn sampler(&self) -> Status<Sampler> {
        let all = READ_AS_INTEGER
            | NORMALIZED_COORDINATES
            | SRGB
            | DISABLE_TRILINEAR_OPTIMIZATION
            | SEAMLESS_CUBEMAP;
        require(self.flags & !all == 0 && self.filter <= 1 && self.level_filter <= 1)?;
        require(self.addressing.iter().all(|&mode| (mode as usize) < MODES.len()))?;
        Ok(Sampler {
            addressing: self.addressing.map(|mode| MODES[mode as usize]),
            filters: self.filter == 1,
            filters_levels: self.level_filter == 1,
            is_normalized: self.flags & NORMALIZED_COORDINATES != 0,
            forces_unnormalized: false,
            reads_integers: self.flags & READ_AS_INTEGER != 0,
            is_srgb: self.flags & SRGB != 0,
            is_seamless: self.flags & SEAMLESS_CUBEMAP != 0,
            level_bias: self.level_bias,
            level_range: self.level_range,
            border: self.border,
        })
    }

    /// An object gets all at once, so it can be held to the rules that join the two.
    pub fn sampler_for(&self, image: &Image) -> Status<Sampler> {
        match self.sampler()? {
            Sampler { is_normalized: false, .. } if image.storage == Storage::MipmappedArray => {
                Err(refuse("a mipmapped array needs normalized coordinates"))
            }
            Sampler { is_seamless: true, .. } if !image.is_cube => {
                Err(refuse("only a cube map can be seamless"))
            }
            sampler => Ok(sampler),
        }
    }
}

impl View {
    /// `CUresourceViewFormat` counts channels, then signs, then sizes.
    fn format(&self, own: Format) -> Status<Format> {
        let (group, channels) = (self.format.saturating_sub(1) / 3, 1 << (self.format.saturating_sub(1) % 3));
        let (channel, bits) = match self.format {
            0 => return Ok(own),
            0x01..=0x12 => {
                (if group % 2 == 0 { Channel::Unsigned } else { Channel::Signed }, 8 << (group / 2))
            }
            0x13..=0x18 => (Channel::Float, 16 << (group - 6)),
            0x19..=0x22 => return Err(compressed_or_video()),
            _ => return Err(Error::INVALID_VALUE),
        };
        Ok(Format { channel, bits, channels })
    }

    pub fn apply(&self, image: Image) -> Status<Image> {
        let (format, [first_level, last_level], [first_layer, last_layer]) =
            (self.format(image.format)?, self.levels, self.layers);
        let [width, height, depth] = self.extent.map(|length| length.max(1));
        let has_own_depth = depth == u64::from(image.size[2]) || depth == u64::from(image.layers);
        let layers = if image.is_layered { image.layers } else { 1 };
        let objection = match image.storage {
            Storage::Linear | Storage::Pitched => "only an array can have a view",
            _ if format.bytes() != image.format.bytes() => "its view has texels of another size",
            _ if (width, height) != (u64::from(image.size[0]), u64::from(image.size[1]))
                || !has_own_depth =>
            {
                "its view has another extent than the array"
            }
            _ if first_level > last_level || last_level >= image.levels => {
                "its view has levels that the array lacks"
            }
            _ if first_layer > last_layer || last_layer >= layers => {
                "its view has layers that the array lacks"
            }
            _ => {
                let (level, levels) = (image.level(first_level), last_level - first_level + 1);
                let layers = if image.is_layered { last_layer - first_layer + 1 } else { image.layers };
                return Ok(Image {
                    address: level.address,
                    size: level.size,
                    format,
                    levels,
                    first_layer,
                    layers,
                    ..image
                });
            }
        };
        Err(refuse(objection))
    }
}

pub fn forget_all_of(context: Handle) {
    OBJECTS.remove_if(|object| object.block.context == context);
    REFERENCES.remove_if(|reference| lock(reference).context.handle == context);
}
