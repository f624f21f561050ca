//! Copies and fills. A `stream` of `None` makes one synchronous.

use super::array::element_bytes;
use super::memory::{Extent, Pitched};
use crate::driver::Word;
use crate::status::{Error, Status, given, require};
use crate::{call, context, registry};

// `cudaMemcpyKind`
const HOST_TO_HOST: u32 = 0;
const HOST_TO_DEVICE: u32 = 1;
const DEVICE_TO_HOST: u32 = 2;
const DEVICE_TO_DEVICE: u32 = 3;
const INFERRED: u32 = 4;

// `CUmemorytype`
const HOST: u32 = 1;
const DEVICE: u32 = 2;
const ARRAY: u32 = 3;
const UNIFIED: u32 = 4;
/// For each kind of copy, the memory of its source and of its destination.
const SIDES: [(u32, u32); 5] =
    [(HOST, HOST), (HOST, DEVICE), (DEVICE, HOST), (DEVICE, DEVICE), (UNIFIED, UNIFIED)];

/// A copy of adjacent bytes.
#[derive(Clone, Copy)]
pub struct Line {
    pub to: Word,
    pub from: Word,
    pub size: usize,
    pub kind: u32,
}

fn within_symbol(symbol: Word, offset: usize, size: usize) -> Status<Word> {
    let (address, whole) = registry::variable(symbol)?;
    require(offset <= whole && size <= whole - offset).map(|()| address + offset)
}

impl Line {
    pub fn to_symbol(symbol: Word, from: Word, size: usize, offset: usize, kind: u32) -> Status<Line> {
        match kind {
            HOST_TO_HOST | DEVICE_TO_HOST => Err(Error::INVALID_MEMCPY_DIRECTION),
            _ => Ok(Line { to: within_symbol(symbol, offset, size)?, from, size, kind }),
        }
    }

    pub fn from_symbol(to: Word, symbol: Word, size: usize, offset: usize, kind: u32) -> Status<Line> {
        match kind {
            HOST_TO_HOST | HOST_TO_DEVICE => Err(Error::INVALID_MEMCPY_DIRECTION),
            _ => Ok(Line { to, from: within_symbol(symbol, offset, size)?, size, kind }),
        }
    }

    pub fn copy(self, stream: Option<Word>) -> Status {
        let Line { to, from, size, kind } = self;
        match (kind, stream) {
            (..=INFERRED, _) if size == 0 => Ok(()),
            (HOST_TO_DEVICE, None) => call!(cuMemcpyHtoD_v2(to, from, size)),
            (HOST_TO_DEVICE, Some(stream)) => call!(cuMemcpyHtoDAsync_v2(to, from, size, stream)),
            (DEVICE_TO_HOST, None) => call!(cuMemcpyDtoH_v2(to, from, size)),
            (DEVICE_TO_HOST, Some(stream)) => call!(cuMemcpyDtoHAsync_v2(to, from, size, stream)),
            (DEVICE_TO_DEVICE, None) => call!(cuMemcpyDtoD_v2(to, from, size)),
            (DEVICE_TO_DEVICE, Some(stream)) => call!(cuMemcpyDtoDAsync_v2(to, from, size, stream)),
            (HOST_TO_HOST | INFERRED, None) => call!(cuMemcpy(to, from, size)),
            (HOST_TO_HOST | INFERRED, Some(stream)) => call!(cuMemcpyAsync(to, from, size, stream)),
            _ => Err(Error::INVALID_MEMCPY_DIRECTION),
        }
    }

    pub fn cuboid(self) -> Status<DriverCuboid> {
        Cuboid::rows((self.to, self.size), (self.from, self.size), self.size, 1, self.kind).for_driver()
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct End {
    array: Word,
    position: [usize; 3],
    memory: Pitched,
}

/// One end of a copy of rows.
#[derive(Clone, Copy)]
pub enum Place {
    /// An array, a byte in a row of it, and that row.
    Array(Word, usize, usize),
    /// An address and a pitch.
    Memory(Word, usize),
}

/// `cudaMemcpy3DParms`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Cuboid {
    from: End,
    to: End,
    extent: Extent,
    kind: u32,
}

/// `cudaMemcpy3DPeerParms`
#[repr(C)]
pub struct PeerCuboid {
    from: End,
    from_device: i32,
    to: End,
    to_device: i32,
    extent: Extent,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct DriverEnd {
    position: [usize; 3],
    level: usize,
    kind: u32,
    on_host: Word,
    on_device: Word,
    array: Word,
    /// Only in `CUDA_MEMCPY3D_PEER`.
    context: Word,
    pitch: usize,
    height: usize,
}

/// `CUDA_MEMCPY3D`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct DriverCuboid {
    from: DriverEnd,
    to: DriverEnd,
    extent: Extent,
}

impl End {
    fn for_driver(&self, kind: u32, extent: Extent) -> Status<DriverEnd> {
        if self.array != 0 {
            let end =
                DriverEnd { position: self.position, kind: ARRAY, array: self.array, ..DriverEnd::default() };
            return require(self.memory.address == 0).map(|()| end);
        }
        let Pitched { address, pitch, height, .. } = self.memory;
        let is_one_row = extent.height <= 1 && extent.depth <= 1;
        if pitch < extent.width && !is_one_row {
            return Err(Error::INVALID_PITCH_VALUE);
        }
        let (on_host, on_device) = if kind == HOST { (address, 0) } else { (0, address) };
        Ok(DriverEnd {
            position: self.position,
            kind,
            on_host,
            on_device,
            pitch,
            height,
            ..DriverEnd::default()
        })
    }
}

impl Cuboid {
    /// Each end is an address and a pitch.
    pub fn rows(to: (Word, usize), from: (Word, usize), width: usize, height: usize, kind: u32) -> Cuboid {
        let end =
            |(address, pitch)| End { memory: Pitched { address, pitch, width, height }, ..End::default() };
        Cuboid { from: end(from), to: end(to), extent: Extent { width, height, depth: 1 }, kind }
    }

    /// Its offsets and its width are in bytes, even in an array.
    pub fn between(to: Place, from: Place, width: usize, height: usize, kind: u32) -> Status<Cuboid> {
        let sides = SIDES.get(kind as usize).ok_or(Error::INVALID_MEMCPY_DIRECTION)?;
        let end = |place, side| match place {
            Place::Array(..) if side == HOST => Err(Error::INVALID_MEMCPY_DIRECTION),
            Place::Array(0, ..) => Err(Error::INVALID_RESOURCE_HANDLE),
            Place::Array(array, x, y) => Ok(End { array, position: [x, y, 0], ..End::default() }),
            Place::Memory(address, pitch) => {
                Ok(End { memory: Pitched { address, pitch, width, height }, ..End::default() })
            }
        };
        Ok(Cuboid {
            from: end(from, sides.0)?,
            to: end(to, sides.1)?,
            extent: Extent { width, height, depth: 1 },
            kind,
        })
    }

    /// Changes its width and its offsets in arrays, which `cudaMemcpy3DParms` counts in their elements.
    fn scaled(mut self, scale: fn(usize, usize) -> usize) -> Status<Cuboid> {
        let (from, to) = (element_bytes(self.from.array)?, element_bytes(self.to.array)?);
        require(from == to || self.from.array == 0 || self.to.array == 0)?;
        self.from.position[0] = scale(self.from.position[0], from);
        self.to.position[0] = scale(self.to.position[0], to);
        self.extent.width = scale(self.extent.width, from.max(to));
        Ok(self)
    }

    pub fn for_driver(&self) -> Status<DriverCuboid> {
        self.scaled(usize::saturating_mul)?.bytes_for_driver()
    }

    fn bytes_for_driver(&self) -> Status<DriverCuboid> {
        let Cuboid { from, to, extent, kind } = *self;
        let sides = SIDES.get(kind as usize).ok_or(Error::INVALID_MEMCPY_DIRECTION)?;
        Ok(DriverCuboid {
            from: from.for_driver(sides.0, extent)?,
            to: to.for_driver(sides.1, extent)?,
            extent,
        })
    }

    pub fn copy(&self, stream: Option<Word>) -> Status {
        self.scaled(usize::saturating_mul)?.copy_in_bytes(stream)
    }

    pub fn copy_in_bytes(&self, stream: Option<Word>) -> Status {
        let copy = self.bytes_for_driver()?;
        match stream {
            _ if self.extent.is_empty() => Ok(()),
            None => call!(cuMemcpy3D_v2(&copy)),
            Some(stream) => call!(cuMemcpy3DAsync_v2(&copy, stream)),
        }
    }
}

impl From<DriverCuboid> for Cuboid {
    fn from(DriverCuboid { from, to, extent }: DriverCuboid) -> Cuboid {
        let end = |end: DriverEnd| {
            let address = if end.kind == HOST { end.on_host } else { end.on_device };
            let memory = Pitched { address, pitch: end.pitch, width: extent.width, height: end.height };
            End { array: end.array, position: end.position, memory }
        };
        let side = |end: DriverEnd| if end.kind == ARRAY { DEVICE } else { end.kind };
        let kind = SIDES.iter().position(|&sides| sides == (side(from), side(to)));
        let in_bytes =
            Cuboid { from: end(from), to: end(to), extent, kind: kind.map_or(INFERRED, |kind| kind as u32) };
        in_bytes.scaled(|bytes, element| bytes / element).unwrap_or(in_bytes)
    }
}

pub fn between_peers(to: (Word, i32), from: (Word, i32), size: usize, stream: Option<Word>) -> Status {
    let (owner, source) = (context::primary(to.1)?, context::primary(from.1)?);
    match stream {
        _ if size == 0 => Ok(()),
        None => call!(cuMemcpyPeer(to.0, owner, from.0, source, size)),
        Some(stream) => call!(cuMemcpyPeerAsync(to.0, owner, from.0, source, size, stream)),
    }
}

pub fn cuboid_between_peers(copy: Option<&PeerCuboid>, stream: Option<Word>) -> Status {
    let &PeerCuboid { from, from_device, to, to_device, extent } = given(copy)?;
    let mut copy = Cuboid { from, to, extent, kind: DEVICE_TO_DEVICE }.for_driver()?;
    (copy.from.context, copy.to.context) = (context::primary(from_device)?, context::primary(to_device)?);
    match stream {
        _ if extent.is_empty() => Ok(()),
        None => call!(cuMemcpy3DPeer(&copy)),
        Some(stream) => call!(cuMemcpy3DPeerAsync(&copy, stream)),
    }
}

pub fn fill(to: Word, value: i32, size: usize, stream: Option<Word>) -> Status {
    match stream {
        _ if size == 0 => Ok(()),
        None => call!(cuMemsetD8_v2(to, value & 0xff, size)),
        Some(stream) => call!(cuMemsetD8Async(to, value & 0xff, size, stream)),
    }
}

pub fn fill_rows(
    to: Word,
    pitch: usize,
    value: i32,
    width: usize,
    height: usize,
    stream: Option<Word>,
) -> Status {
    match stream {
        _ if width == 0 || height == 0 => Ok(()),
        None => call!(cuMemsetD2D8_v2(to, pitch, value & 0xff, width, height)),
        Some(stream) => call!(cuMemsetD2D8Async(to, pitch, value & 0xff, width, height, stream)),
    }
}

pub fn fill_cuboid(to: Pitched, value: i32, extent: Extent, stream: Option<Word>) -> Status {
    if extent.is_empty() {
        return Ok(());
    }
    require(extent.depth == 1 || extent.height <= to.height)?;
    (0..extent.depth).try_for_each(|layer| {
        let offset = to.pitch.checked_mul(to.height).and_then(|bytes| bytes.checked_mul(layer));
        let start = given(offset.and_then(|offset| to.address.checked_add(offset)))?;
        fill_rows(start, to.pitch, value, extent.width, extent.height, stream)
    })
}
