//! The descriptions of texture objects and surface objects, which the driver lays out differently.

use super::array::{self, Channels, Element};
use crate::driver::Word;
use crate::status::{Error, Status, given, require, set};
use crate::{call, get};

// `cudaResourceType`
const ARRAY: u32 = 0;
const MIPMAPPED_ARRAY: u32 = 1;
const LINEAR: u32 = 2;
const PITCHED: u32 = 3;

// `CU_TRSF_`
const READ_AS_INTEGER: u32 = 1;
const NORMALIZED_COORDINATES: u32 = 2;
const SRGB: u32 = 0x10;
const DISABLE_TRILINEAR_OPTIMIZATION: u32 = 0x20;
const SEAMLESS_CUBEMAP: u32 = 0x40;

/// The last `cudaResourceViewFormat` of integers.
const LAST_INTEGER_VIEW: u32 = 0x12;

/// `cudaResourceDesc`, as far as CUDA 12 has it. CUDA 13 adds only what must be zero.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Resource {
    kind: u32,
    /// An array, or an address.
    start: Word,
    channels: Channels,
    /// The bytes of linear memory, or a width, a height and a pitch.
    sizes: [usize; 3],
}

/// `CUDA_RESOURCE_DESC`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct DriverResource {
    kind: u32,
    start: Word,
    element: Element,
    sizes: [usize; 3],
    reserved: [usize; 12],
}

/// `cudaTextureDesc`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sampling {
    addressing: [u32; 3],
    filter: u32,
    reads_normalized: u32,
    is_srgb: u32,
    border: [u32; 4],
    is_normalized: u32,
    levels: Levels,
    is_exactly_trilinear: u32,
    is_seamless: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Levels {
    anisotropy: u32,
    filter: u32,
    bias: f32,
    range: [f32; 2],
}

/// `CUDA_TEXTURE_DESC`
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct DriverSampling {
    addressing: [u32; 3],
    filter: u32,
    flags: u32,
    levels: Levels,
    border: [u32; 4],
    reserved: [u32; 12],
}

/// `cudaResourceViewDesc`, as far as CUDA 12 has it.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct View {
    format: u32,
    extent: [usize; 3],
    levels_and_layers: [u32; 4],
}

/// `CUDA_RESOURCE_VIEW_DESC`
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct DriverView(View, [u32; 16]);

impl Resource {
    fn for_driver(&self) -> Status<DriverResource> {
        let Resource { kind, start, .. } = *self;
        let (element, sizes) = match kind {
            ARRAY | MIPMAPPED_ARRAY => Default::default(),
            LINEAR => (self.channels.element()?, [self.sizes[0], 0, 0]),
            PITCHED => (self.channels.element()?, self.sizes),
            _ => return Err(Error::INVALID_VALUE),
        };
        Ok(DriverResource { kind, start, element, sizes, ..DriverResource::default() })
    }

    fn has_integers(&self) -> Status<bool> {
        let array = match self.kind {
            ARRAY => self.start,
            MIPMAPPED_ARRAY => get!(cuMipmappedArrayGetLevel(self.start, 0) -> Word)?,
            _ => return Ok(self.channels.is_integer()),
        };
        Ok(Channels::from(array::describe(array)?.element).is_integer())
    }
}

impl From<DriverResource> for Resource {
    fn from(DriverResource { kind, start, element, sizes, .. }: DriverResource) -> Resource {
        Resource {
            kind,
            start,
            channels: if kind < LINEAR { Channels::default() } else { element.into() },
            sizes,
        }
    }
}

pub fn create(
    out: Word,
    resource: Option<&Resource>,
    sampling: Option<&Sampling>,
    view: Option<&View>,
) -> Status {
    let (resource, sampling) = (given(resource)?, given(sampling)?);
    let for_driver = require(sampling.reads_normalized <= 1).and_then(|()| resource.for_driver())?;
    let has_integers = match view.map_or(0, |view| view.format) {
        0 => resource.has_integers()?,
        format => format <= LAST_INTEGER_VIEW,
    };
    if has_integers && sampling.reads_normalized == 0 && sampling.filter == 1 && resource.kind != LINEAR {
        return Err(Error::INVALID_FILTER_SETTING);
    }
    let flags = [
        (sampling.reads_normalized ^ 1, READ_AS_INTEGER),
        (sampling.is_normalized, NORMALIZED_COORDINATES),
        (sampling.is_srgb, SRGB),
        (sampling.is_exactly_trilinear, DISABLE_TRILINEAR_OPTIMIZATION),
        (sampling.is_seamless, SEAMLESS_CUBEMAP),
    ];
    let Sampling { addressing, filter, levels, border, .. } = *sampling;
    let flags = flags.into_iter().filter(|&(is_set, _)| is_set != 0).fold(0, |all, (_, flag)| all | flag);
    let sampling = DriverSampling { addressing, filter, flags, levels, border, ..DriverSampling::default() };
    match view {
        Some(&view) => call!(cuTexObjectCreate(out, &for_driver, &sampling, &DriverView(view, [0; 16]))),
        None => call!(cuTexObjectCreate(out, &for_driver, &sampling, 0)),
    }
}

pub fn create_surface(out: Word, resource: Option<&Resource>) -> Status {
    call!(cuSurfObjectCreate(out, &given(resource)?.for_driver()?))
}

pub fn sampling(out: Option<&mut Sampling>, texture: Word) -> Status {
    let DriverSampling { addressing, filter, flags, levels, border, .. } =
        get!(cuTexObjectGetTextureDesc(texture) -> DriverSampling)?;
    let has = |flag: u32| u32::from(flags & flag != 0);
    let sampling = Sampling {
        addressing,
        filter,
        reads_normalized: has(READ_AS_INTEGER) ^ 1,
        is_srgb: has(SRGB),
        border,
        is_normalized: has(NORMALIZED_COORDINATES),
        levels,
        is_exactly_trilinear: has(DISABLE_TRILINEAR_OPTIMIZATION),
        is_seamless: has(SEAMLESS_CUBEMAP),
    };
    set(out, sampling)
}

pub fn view(out: Option<&mut View>, texture: Word) -> Status {
    set(out, get!(cuTexObjectGetResourceViewDesc(texture) -> DriverView)?.0)
}
