//! The many spellings of a copy and of a fill.

use crate::boundary::{Address, In};
use crate::context::Context;
use crate::handle::Handle;
use crate::status::{Error, Status, require};
use crate::transfer::{End, Shape, Side, When, copy, fill};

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
    Context::named(owner).and(Context::named(source)).and_then(|_| on_device(to, from, size, when))
}

/// The fields that say where one end's memory is, in `CUDA_MEMCPY2D` and `CUDA_MEMCPY3D` alike.
#[derive(Clone, Copy)]
#[repr(C)]
struct Memory {
    kind: u32,
    host: Address,
    device: Address,
    array: u64,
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
    /// Reserved, or the context in `CUDA_MEMCPY3D_PEER`, which the address implies.
    context: u64,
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
    fn end(self, [x, y, z]: [u64; 3], strides: [u64; 2]) -> Status<End> {
        // `CUmemorytype`. No array can exist here.
        let (side, start) = match self.kind {
            1 => (Side::Host, self.host),
            2 => (Side::Device, self.device),
            4 => (Side::Either, self.device),
            _ => return Err(Error::INVALID_VALUE),
        };
        let start = start.plus(x)?.plus(y.saturating_mul(strides[0]))?.plus(z.saturating_mul(strides[1]))?;
        Ok(End { side, start, strides })
    }
}

pub fn rectangle(description: In<Copy2D>, when: When) -> Status {
    let Copy2D { from, to, width, height } = description.get()?;
    let end = |End2D { x, y, memory, pitch }| memory.end([x, y, 0], [pitch, 0]);
    copy(end(to)?, end(from)?, Shape { width, height, depth: 1 }, when)
}

pub fn cuboid(description: In<Copy3D>, when: When) -> Status {
    let Copy3D { from, to, width, height, depth } = description.get()?;
    let end = |end: End3D| {
        require(depth <= 1 || end.height >= height)?;
        end.memory.end([end.x, end.y, end.z], [end.pitch, end.pitch.saturating_mul(end.height)])
    };
    copy(end(to)?, end(from)?, Shape { width, height, depth }, when)
}

/// The elements have `SIZE` bytes, and the width counts them.
pub fn fill_rows<const SIZE: usize>(
    to: Address,
    pitch: u64,
    value: u32,
    width: u64,
    height: u64,
    when: When,
) -> Status {
    let shape = Shape { width: width.saturating_mul(SIZE as u64), height, depth: 1 };
    fill(
        End { side: Side::Device, start: to, strides: [pitch, 0] },
        &value.to_le_bytes()[..SIZE],
        shape,
        when,
    )
}

pub fn fill_line<const SIZE: usize>(to: Address, value: u32, count: u64, when: When) -> Status {
    fill_rows::<SIZE>(to, 0, value, count, 1, when)
}
