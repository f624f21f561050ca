//! Copies and fills, of one to three dimensions, checked and ready to run any number of times.

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::boundary::{Address, Bytes};
use crate::context::Context;
use crate::device::memory::Region;
use crate::handle::Handle;
use crate::memory::{self, Block, Kind};
use crate::message::{count, explain};
use crate::ptx::error;
use crate::status::{Error, Status, require};

/// The width is in bytes.
#[derive(Clone, Copy, PartialEq)]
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
    /// The byte, the row and the layer at which the copy begins.
    pub origin: [u64; 3],
    /// The bytes from one row to the next.
    pub pitch: u64,
    /// The rows from one layer to the next.
    pub height: u64,
    pub array: Option<ArrayEnd>,
    pub peer: Option<Peer>,
}

/// The context that a copy between peers names for an end, and its device.
#[derive(Clone, Copy)]
pub struct Peer {
    pub context: Handle,
    pub ordinal: usize,
}

/// The array that an end lies in. Its rows may be longer than the client knows.
#[derive(Clone, Copy)]
pub struct ArrayEnd {
    pub handle: Handle,
    /// The bytes of an element.
    pub texel: u64,
    /// In bytes, rows and layers.
    pub extent: [u64; 3],
}

impl Shape {
    pub fn line(width: u64) -> Shape {
        Shape { width, height: 1, depth: 1 }
    }

    pub fn is_line(self) -> bool {
        self == Shape::line(self.width)
    }

    pub fn bytes(self) -> u64 {
        self.width.saturating_mul(self.height).saturating_mul(self.depth)
    }
}

impl End {
    pub fn line(side: Side, start: Address) -> End {
        End { side, start, origin: [0; 3], pitch: 0, height: 0, array: None, peer: None }
    }

    /// The same end, so many bytes further on.
    pub fn plus(self, offset: u64) -> Status<End> {
        Ok(End { start: self.start.plus(offset)?, ..self })
    }

    fn offset(self, [x, y, z]: [u64; 3]) -> Option<u64> {
        z.checked_mul(self.height)?.checked_add(y)?.checked_mul(self.pitch)?.checked_add(x)
    }

    /// The offset of each row from the origin.
    fn rows(self, shape: Shape) -> impl Iterator<Item = u64> {
        (0..shape.depth).flat_map(move |z| (0..shape.height).map(move |y| (z * self.height + y) * self.pitch))
    }

    fn objection(self, shape: Shape) -> Option<&'static str> {
        let [x, y, z] = self.origin;
        if let Some(ArrayEnd { texel, extent, .. }) = self.array {
            let ends = [
                x.saturating_add(shape.width),
                y.saturating_add(shape.height),
                z.saturating_add(shape.depth),
            ];
            if (0..3).any(|axis| ends[axis] > extent[axis]) {
                return Some("the region does not lie within the array");
            }
            (!x.is_multiple_of(texel)).then_some("the offset in a row splits an element of the array")
        } else if (self.pitch != 0 || !shape.is_line()) && self.pitch < x.saturating_add(shape.width) {
            Some("the pitch is less than the width and the offset in a row")
        } else if (z > 0 || shape.depth > 1) && self.height < y.saturating_add(shape.height) {
            Some("a layer has fewer rows than the height and the offset in a layer")
        } else {
            None
        }
    }
}

/// One end of a copy, checked.
pub struct Target {
    pub end: End,
    /// `None` for the client's pageable memory.
    pub block: Option<Arc<Block>>,
    bytes: Bytes,
    address: u64,
    is_staged: bool,
}

impl Target {
    /// `action` says what is refused, such as `copy to`. The shape must not be empty.
    fn new(end: End, shape: Shape, action: &str) -> Status<Target> {
        let start = end.start.plus(end.offset(end.origin).ok_or(Error::INVALID_VALUE)?)?;
        let address = start.value();
        let refuse =
            |why: &str| explain(Error::INVALID_VALUE, format_args!("cannot {action} {address:#x}: {why}"));
        end.objection(shape).map_or(Ok(()), |why| Err(refuse(why)))?;
        let length = end.offset([shape.width, shape.height - 1, shape.depth - 1]);
        let length = length.ok_or_else(|| refuse("the size is out of range"))?;
        let block = memory::find(address);
        let bytes = match &block {
            Some(block) if end.side == Side::Host && !block.is_hosts_too() => {
                return Err(refuse("it is a device address, and a host address is expected"));
            }
            Some(block) => Bytes::from(block.span(address, length).ok_or_else(|| {
                let (offset, size) = (block.offset_of(address), block.size);
                refuse(&format!(
                    "{length} bytes at offset {offset} run past the end of an allocation of {size}"
                ))
            })?),
            None if end.start.value() == 0 => return Err(refuse("the pointer is null")),
            None if end.side == Side::Device || Region::containing(address).is_some() => {
                return Err(refuse("no device memory is allocated there"));
            }
            None => start.pageable(length),
        };
        Ok(Target { end, block, bytes, address, is_staged: false })
    }

    /// Why the device that makes the transfer may not reach it, if so.
    fn refusal(&self, ordinal: usize, is_written: bool) -> Option<String> {
        let (block, ordinal) = (self.block.as_ref()?, self.end.peer.map_or(ordinal, |peer| peer.ordinal));
        let verb = if is_written { "write" } else { "read" };
        (!block.lets_in(ordinal, self.address..self.address + self.bytes.length(), is_written))
            .then(|| format!("cuMemSetAccess has not let device {ordinal} {verb} all of it"))
    }

    /// Of its first byte, as the client names it.
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn is_pageable(&self) -> bool {
        self.block.is_none()
    }

    /// Pageable, pinned or registered memory.
    pub fn is_on_host(&self) -> bool {
        self.block.as_ref().is_none_or(|block| block.is_on_host())
    }

    /// Only pageable and registered memory may be gone before we are told.
    fn is_clients(&self) -> bool {
        self.block.as_ref().map_or(!self.is_staged, |block| matches!(block.kind, Kind::Registered { .. }))
    }

    fn copy_from(&self, source: &Target, shape: Shape) {
        let rows = self.end.rows(shape).zip(source.end.rows(shape));
        rows.for_each(|(to, from)| self.bytes.copy_from(to, &source.bytes, from, shape.width));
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

pub enum Content {
    Copy(Target),
    /// The first `size` bytes of the value, again and again.
    Pattern {
        value: u32,
        size: u32,
    },
}

pub struct Transfer {
    pub to: Target,
    pub content: Content,
    pub shape: Shape,
}

impl Transfer {
    pub fn copy(to: End, from: End, shape: Shape) -> Status<Transfer> {
        require(shape.bytes() > 0)?;
        let (to, from) = (Target::new(to, shape, "copy to")?, Target::new(from, shape, "copy from")?);
        Ok(Transfer { to, content: Content::Copy(from), shape })
    }

    /// The shape's width is a multiple of the size.
    pub fn fill(to: End, value: u32, size: u32, shape: Shape) -> Status<Transfer> {
        let pitch = if shape.height > 1 { to.pitch } else { 0 };
        require(shape.bytes() > 0 && matches!(size, 1 | 2 | 4))?;
        require((to.start.value() | pitch).is_multiple_of(size.into()))?;
        let target = Target::new(End { pitch, ..to }, shape, "fill")?;
        Ok(Transfer { to: Target { end: to, ..target }, content: Content::Pattern { value, size }, shape })
    }

    pub fn source(&self) -> Option<&Target> {
        if let Content::Copy(source) = &self.content { Some(source) } else { None }
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        [&self.to].into_iter().chain(self.source())
    }

    /// The offsets of each row in the destination and in the source.
    pub fn rows(&self) -> impl Iterator<Item = (u64, u64)> {
        self.to.end.rows(self.shape).zip(self.source().unwrap_or(&self.to).end.rows(self.shape))
    }

    pub fn touches_clients_memory(&self) -> bool {
        self.targets().any(Target::is_clients)
    }

    /// Reads the source now, since the client may change it as soon as the call returns.
    pub fn staged(self) -> Status<Transfer> {
        let (Content::Copy(source), shape) = (&self.content, self.shape) else { return Ok(self) };
        let staged = Target {
            end: End { pitch: shape.width, height: shape.height, ..source.end },
            block: None,
            bytes: Bytes::staging(shape.bytes())?,
            address: source.address,
            is_staged: true,
        };
        staged.copy_from(source, shape);
        Ok(Transfer { content: Content::Copy(staged), ..self })
    }

    /// Why a device may not make it, if so.
    pub fn refusal(&self, ordinal: usize) -> Option<String> {
        let why = self.to.refusal(ordinal, true).or_else(|| self.source()?.refusal(ordinal, false))?;
        Some(format!("cannot {self}: {why}"))
    }

    pub fn run(&self, context: &Context) {
        // A graph may be launched on any device, and long after it was made.
        if let Some(cause) = self.refusal(context.ordinal) {
            return context.fail_with(Error::ILLEGAL_ADDRESS, error::Error::new(cause));
        }
        let is_gone = |target: &&Target| target.block.as_ref().is_some_and(|block| !block.is_mapped());
        if let Some(target) = self.targets().find(is_gone) {
            let cause =
                format!("cannot {self}: {target} is freed, or not yet allocated in the streams' order");
            return context.fail_with(Error::ILLEGAL_ADDRESS, error::Error::new(cause));
        }
        match self.content {
            Content::Copy(ref source) => self.to.copy_from(source, self.shape),
            Content::Pattern { value, size } => {
                let pattern = &value.to_le_bytes()[..size as usize];
                self.to
                    .end
                    .rows(self.shape)
                    .for_each(|row| self.to.bytes.fill(row, self.shape.width, pattern));
            }
        }
    }
}

impl Display for Transfer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (bytes, to) = (count(self.shape.bytes(), "byte"), &self.to);
        match self.source() {
            Some(from) => write!(f, "copy {bytes} from {from} to {to}"),
            None => write!(f, "fill {bytes} at {to}"),
        }
    }
}
