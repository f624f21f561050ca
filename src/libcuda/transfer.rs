//! Copies and fills, of one to three dimensions. The host writes to device memory only through
//! `Target::write`.

use std::fmt::{self, Display};

use crate::boundary::{Address, Bytes};
use crate::device::memory::Region;
use crate::handle::Handle;
use crate::memory::{self, Block};
use crate::message::{count, explain};
use crate::status::{Error, Status, require};
use crate::stream::Stream;

/// The width is in bytes.
#[derive(Clone, Copy)]
pub struct Shape {
    pub width: u64,
    pub height: u64,
    pub depth: u64,
}

/// Whose memory the client says that an address is.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Host,
    Device,
    Either,
}

/// One end of a copy, as the client gives it.
#[derive(Clone, Copy)]
pub struct End {
    pub side: Side,
    pub start: Address,
    /// The bytes from one row to the next, and from one layer to the next.
    pub strides: [u64; 2],
}

#[derive(Clone, Copy)]
pub enum When {
    /// In the default stream, and before the call returns.
    Now,
    InStream(Handle),
}

impl Shape {
    pub fn line(width: u64) -> Shape {
        Shape { width, height: 1, depth: 1 }
    }

    fn bytes(self) -> u64 {
        self.width.saturating_mul(self.height).saturating_mul(self.depth)
    }

    /// The offset of each row.
    fn rows(self, [row, layer]: [u64; 2]) -> impl Iterator<Item = u64> {
        (0..self.depth).flat_map(move |z| (0..self.height).map(move |y| z * layer + y * row))
    }

    /// From the first byte to just past the last. The shape must not be empty.
    fn extent(self, [row, layer]: [u64; 2]) -> Option<u64> {
        let last_row =
            (self.depth - 1).checked_mul(layer)?.checked_add((self.height - 1).checked_mul(row)?)?;
        last_row.checked_add(self.width)
    }
}

impl End {
    pub fn line(side: Side, start: Address) -> End {
        End { side, start, strides: [0; 2] }
    }
}

/// One end of a copy, checked.
struct Target {
    bytes: Bytes,
    strides: [u64; 2],
    address: u64,
    /// `None` for the client's pageable memory.
    block: Option<Block>,
}

impl Target {
    /// `action` says what is refused, such as `copy to`.
    fn new(End { side, start, strides }: End, shape: Shape, action: &str) -> Status<Target> {
        let address = start.value();
        let refuse =
            |why: &str| explain(Error::INVALID_VALUE, format_args!("cannot {action} {address:#x}: {why}"));
        if shape.height > 1 && strides[0] < shape.width {
            return Err(refuse("the pitch is less than the width"));
        }
        let length = shape.extent(strides).ok_or_else(|| refuse("the size is out of range"))?;
        let block = memory::find(address);
        let bytes = match &block {
            Some(block) if side == Side::Host && !block.is_on_host() && !block.is_managed() => {
                return Err(refuse("it is a device address, and a host address is expected"));
            }
            Some(block) => Bytes::from(block.span(address, length).ok_or_else(|| {
                let (offset, size) = (block.offset_of(address), block.size);
                refuse(&format!(
                    "{length} bytes at offset {offset} run past the end of an allocation of {size}"
                ))
            })?),
            None if address == 0 => return Err(refuse("the pointer is null")),
            None if side == Side::Device || Region::containing(address).is_some() => {
                return Err(refuse("no device memory is allocated there"));
            }
            None => start.pageable(length),
        };
        Ok(Target { bytes, strides, address, block })
    }

    /// A copy of the client's pageable memory, which it may change as soon as the call returns.
    fn staged(self, shape: Shape) -> Status<Target> {
        let strides = [shape.width, shape.width * shape.height];
        let staged =
            Target { bytes: Bytes::staging(shape.bytes())?, strides, address: self.address, block: None };
        staged.write(shape, &Content::Copy(self));
        Ok(staged)
    }

    fn write(&self, shape: Shape, content: &Content) {
        let rows = shape.rows(self.strides);
        match content {
            Content::Copy(source) => rows
                .zip(shape.rows(source.strides))
                .for_each(|(to, from)| self.bytes.copy_from(to, &source.bytes, from, shape.width)),
            Content::Pattern(pattern) => rows.for_each(|to| self.bytes.fill(to, shape.width, pattern)),
        }
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.block {
            Some(block) if block.is_managed() => write!(f, "managed {:#x}", self.address),
            Some(block) if !block.is_on_host() => write!(f, "device {:#x}", self.address),
            _ => write!(f, "host {:#x}", self.address),
        }
    }
}

enum Content {
    Copy(Target),
    Pattern(Vec<u8>),
}

fn stream_for(when: When) -> Status<Stream> {
    let stream = Stream::named(if let When::InStream(handle) = when { handle } else { Handle::NULL })?;
    stream.context.status().map(|()| stream)
}

/// As with a GPU, the client's pageable memory is read or written before the call returns, even if
/// the copy is asynchronous.
pub fn copy(to: End, from: End, shape: Shape, when: When) -> Status {
    let stream = stream_for(when)?;
    if shape.bytes() == 0 {
        return Ok(());
    }
    let (to, mut from) = (Target::new(to, shape, "copy to")?, Target::new(from, shape, "copy from")?);
    stream.context.driver.trace(format_args!("copy {} from {from} to {to}", count(shape.bytes(), "byte")));
    if matches!(when, When::Now) || to.block.is_none() || (from.block.is_none() && stream.is_clear()) {
        return stream.wait_until_clear().map(|()| to.write(shape, &Content::Copy(from)));
    }
    if from.block.is_none() {
        from = from.staged(shape)?;
    }
    stream.submit(move |_| to.write(shape, &Content::Copy(from))).map(drop)
}

/// The width is a multiple of the pattern's size.
pub fn fill(to: End, pattern: &[u8], shape: Shape, when: When) -> Status {
    let stream = stream_for(when)?;
    if shape.bytes() == 0 {
        return Ok(());
    }
    let pitch = if shape.height > 1 { to.strides[0] } else { 0 };
    require((to.start.value() | pitch).is_multiple_of(pattern.len() as u64))?;
    let (to, pattern) = (Target::new(to, shape, "fill")?, Content::Pattern(pattern.into()));
    stream.context.driver.trace(format_args!("fill {} at {to}", count(shape.bytes(), "byte")));
    match when {
        When::Now if stream.is_clear() || to.block.as_ref().is_some_and(Block::is_on_host) => {
            stream.wait_until_clear().map(|()| to.write(shape, &pattern))
        }
        // Even `cuMemsetD8` does not wait for the device.
        _ => stream.submit(move |_| to.write(shape, &pattern)).map(drop),
    }
}
