//! The many spellings of a copy and of a fill.

use super::copy_order::{When, copy, fill};
use crate::array;
use crate::boundary::{Address, In};
use crate::context::Context;
use crate::handle::Handle;
use crate::status::{Error, Status, require};
use crate::transfer::{End, Peer, Shape, Side};

fn line(sides: (Side, Side), to: Address, from: Address, size: u64, when: When) -> Status {
    copy(End::line(sides.1, to), End::line(sides.0, from), Shape::line(size), when)
}

pub fn any(to: Address, from: Address, size: u64, when: When) -> Status {
    line((Side::Either, Side::Either), to, from, size, when)
}

pub fn to_device(to: Address, from: Address, size: u64, when: When) -> Status {
    line((Side::Host, Side::Device), to, from, size, when)
}

pub fn to_host(to: Address, from: Address, size: u64, when: When) -> Status {
    line((Side::Device, Side::Host), to, from, size, when)
}

pub fn on_device(to: Address, from: Address, size: u64, when: When) -> Status {
    line((Side::Device, Side::Device), to, from, size, when)
}

pub fn to_peer(to: Address, owner: Handle, from: Address, source: Handle, size: u64, when: When) -> Status {
    let end = |start, context| on_peer(End::line(Side::Device, start), context);
    copy(end(to, owner)?, end(from, source)?, Shape::line(size), when)
}

fn on_peer(end: End, context: Handle) -> Status<End> {
    let context = Context::named(context)?;
    Ok(End { peer: Some(Peer { context: context.handle, ordinal: context.ordinal }), ..end })
}

fn in_array(array: Handle, offset: u64) -> Status<End> {
    array::end(array, [offset, 0, 0])
}

pub fn host_to_array(to: Handle, offset: u64, from: Address, size: u64, when: When) -> Status {
    copy(in_array(to, offset)?, End::line(Side::Host, from), Shape::line(size), when)
}

pub fn device_to_array(to: Handle, offset: u64, from: Address, size: u64, when: When) -> Status {
    copy(in_array(to, offset)?, End::line(Side::Device, from), Shape::line(size), when)
}

pub fn array_to_host(to: Address, from: Handle, offset: u64, size: u64, when: When) -> Status {
    copy(End::line(Side::Host, to), in_array(from, offset)?, Shape::line(size), when)
}

pub fn array_to_device(to: Address, from: Handle, offset: u64, size: u64, when: When) -> Status {
    copy(End::line(Side::Device, to), in_array(from, offset)?, Shape::line(size), when)
}

pub fn between_arrays(
    to: Handle,
    to_offset: u64,
    from: Handle,
    offset: u64,
    size: u64,
    when: When,
) -> Status {
    let (to, from) = (in_array(to, to_offset)?, in_array(from, offset)?);
    require(
        to.array.zip(from.array).is_some_and(|(a, b)| a.texel == b.texel && size.is_multiple_of(a.texel)),
    )?;
    copy(to, from, Shape::line(size), when)
}

/// The fields that say where one end's memory is, in `CUDA_MEMCPY2D` and `CUDA_MEMCPY3D` alike.
#[derive(Clone, Copy)]
#[repr(C)]
struct Memory {
    kind: u32,
    host: Address,
    device: Address,
    array: Handle,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct End2D {
    x: u64,
    y: u64,
    memory: Memory,
    pitch: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct End3D {
    x: u64,
    y: u64,
    z: u64,
    level: u64,
    memory: Memory,
    /// Reserved, or the context in `CUDA_MEMCPY3D_PEER`.
    context: Handle,
    pitch: u64,
    height: u64,
}

/// `CUDA_MEMCPY2D`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Copy2D {
    from: End2D,
    to: End2D,
    width: u64,
    height: u64,
}

/// `CUDA_MEMCPY3D` or `CUDA_MEMCPY3D_PEER`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Copy3D {
    from: End3D,
    to: End3D,
    width: u64,
    height: u64,
    depth: u64,
}

impl Memory {
    fn end(self, origin: [u64; 3], pitch: u64, height: u64) -> Status<End> {
        // `CUmemorytype`
        let (side, start) = match self.kind {
            1 => (Side::Host, self.host),
            2 => (Side::Device, self.device),
            3 => return array::end(self.array, origin),
            4 => (Side::Either, self.device),
            _ => return Err(Error::INVALID_VALUE),
        };
        Ok(End { side, start, origin, pitch, height, array: None, peer: None })
    }

    fn of(End { side, start, array, .. }: End) -> Memory {
        let none = Address::default();
        if let Some(array) = array {
            return Memory { kind: 3, host: none, device: none, array: array.handle };
        }
        match side {
            Side::Host => Memory { kind: 1, host: start, device: none, array: Handle::NULL },
            Side::Device => Memory { kind: 2, host: none, device: start, array: Handle::NULL },
            Side::Either => Memory { kind: 4, host: none, device: start, array: Handle::NULL },
        }
    }
}

impl Copy3D {
    /// To, from, and how much.
    pub fn ends(self) -> Status<(End, End, Shape)> {
        let Copy3D { from, to, width, height, depth } = self;
        let end = |end: End3D| end.memory.end([end.x, end.y, end.z], end.pitch, end.height);
        Ok((end(to)?, end(from)?, Shape { width, height, depth }))
    }

    pub fn of_ends(to: End, from: End, Shape { width, height, depth }: Shape) -> Copy3D {
        let end = |end: End| {
            let End { origin: [x, y, z], pitch, height, .. } = end;
            End3D { x, y, z, level: 0, memory: Memory::of(end), context: Handle::NULL, pitch, height }
        };
        Copy3D { from: end(from), to: end(to), width, height, depth }
    }
}

pub fn rectangle(description: In<Copy2D>, when: When) -> Status {
    let Copy2D { from, to, width, height } = description.get()?;
    let end = |End2D { x, y, memory, pitch }| memory.end([x, y, 0], pitch, 0);
    copy(end(to)?, end(from)?, Shape { width, height, depth: 1 }, when)
}

pub fn cuboid(description: In<Copy3D>, when: When) -> Status {
    description.get()?.ends().and_then(|(to, from, shape)| copy(to, from, shape, when))
}

pub fn cuboid_to_peer(description: In<Copy3D>, when: When) -> Status {
    let description = description.get()?;
    let (to, from, shape) = description.ends()?;
    copy(on_peer(to, description.to.context)?, on_peer(from, description.from.context)?, shape, when)
}

/// The elements have `SIZE` bytes, and the width counts them.
pub fn fill_rows<const SIZE: u32>(
    to: Address,
    pitch: u64,
    value: u32,
    width: u64,
    height: u64,
    when: When,
) -> Status {
    let shape = Shape { width: width.saturating_mul(SIZE.into()), height, depth: 1 };
    let value = value & u32::MAX >> (32 - 8 * SIZE);
    fill(End { pitch, ..End::line(Side::Device, to) }, value, SIZE, shape, when)
}

pub fn fill_line<const SIZE: u32>(to: Address, value: u32, count: u64, when: When) -> Status {
    fill_rows::<SIZE>(to, 0, value, count, 1, when)
}
