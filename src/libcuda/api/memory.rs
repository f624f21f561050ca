//! Allocating and freeing device, managed, pinned and registered memory.

use crate::boundary::{Address, Out};
use crate::context::{CONTEXTS, Context};
use crate::handle::Handle;
use crate::hardware::PITCH_ALIGNMENT;
use crate::memory::{self, Block, Kind};
use crate::message::explain;
use crate::status::{Error, Status, require};
use crate::stream::Stream;

/// `CU_MEMHOSTREGISTER_IOMEMORY` and `CU_MEMHOSTREGISTER_READ_ONLY`
const UNSUPPORTED_REGISTER_FLAGS: u32 = 0xc;

pub fn info(free: Out<u64>, total: Out<u64>) -> Status {
    let context = Context::working()?;
    free.offer(memory::free_bytes(&context));
    total.offer(context.driver.options.memory);
    Ok(())
}

fn allocate_as(kind: Kind, out: Out<u64>, size: u64) -> Status {
    let context = Context::working()?;
    out.require().and(require(size > 0))?;
    out.set(memory::allocate(&context, kind, size)?)
}

pub fn allocate(out: Out<u64>, size: u64) -> Status {
    allocate_as(Kind::Device, out, size)
}

pub fn allocate_rows(out: Out<u64>, pitch: Out<u64>, width: u64, height: u64, element: u32) -> Status {
    require(matches!(element, 4 | 8 | 16))?;
    let row = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Error::OUT_OF_MEMORY)?;
    pitch.set(row).and_then(|()| allocate(out, row.saturating_mul(height)))
}

pub fn allocate_managed(out: Out<u64>, size: u64, flags: u32) -> Status {
    require(matches!(flags, 1 | 2)).and_then(|()| allocate_as(Kind::Managed, out, size))
}

pub fn allocate_pinned(out: Out<u64>, size: u64) -> Status {
    allocate_pinned_with_flags(out, size, 0)
}

pub fn allocate_pinned_with_flags(out: Out<u64>, size: u64, flags: u32) -> Status {
    require(flags <= 7)?;
    if size == 0 {
        Context::working().and(out.set(0))
    } else {
        allocate_as(Kind::Pinned { flags }, out, size)
    }
}

pub fn allocate_in_stream(out: Out<u64>, size: u64, stream: Handle) -> Status {
    let context = Stream::named(stream)?.context;
    context.status().and(out.require())?;
    out.set(if size == 0 { 0 } else { memory::allocate(&context, Kind::Device, size)? })
}

pub fn register(start: Address, size: u64, flags: u32) -> Status {
    require(flags <= 0xf)?;
    if flags & UNSUPPORTED_REGISTER_FLAGS != 0 {
        return Err(Error::NOT_SUPPORTED);
    }
    memory::register(&Context::working()?, start, size, flags)
}

fn starting_at(address: u64, is_right: impl Fn(Kind) -> bool) -> Option<Block> {
    memory::find(address).filter(|block| block.address == address && is_right(block.kind))
}

fn not_allocated(address: u64, allocator: &str) -> Error {
    let why = format!("it did not come from {allocator}, or is free already");
    explain(Error::INVALID_VALUE, format_args!("cannot free {address:#x}: {why}"))
}

fn device_block(address: u64) -> Status<Block> {
    let block = starting_at(address, |kind| matches!(kind, Kind::Device | Kind::Managed));
    block.ok_or_else(|| not_allocated(address, "cuMemAlloc"))
}

/// As on a GPU, freeing waits for the work that may use the memory.
fn release(block: Block) -> Status {
    if block.kind != Kind::Device {
        // Each context's fault is for its own calls to return.
        CONTEXTS.all().iter().for_each(|context| _ = context.synchronize());
    }
    block.context.synchronize().and_then(|()| memory::free(block.address))
}

pub fn free(address: u64) -> Status {
    if address == 0 { Ok(()) } else { release(device_block(address)?) }
}

pub fn free_in_stream(address: u64, stream: Handle) -> Status {
    let stream = Stream::named(stream)?;
    if address == 0 {
        return Ok(());
    }
    device_block(address)?;
    stream
        .submit(move |_| _ = memory::free(address).map_err(|_| not_allocated(address, "cuMemAlloc")))
        .map(drop)
}

pub fn free_pinned(address: u64) -> Status {
    if address == 0 {
        return Ok(());
    }
    let block = starting_at(address, |kind| matches!(kind, Kind::Pinned { .. }));
    release(block.ok_or_else(|| not_allocated(address, "cuMemHostAlloc"))?)
}

pub fn unregister(address: u64) -> Status {
    let block = starting_at(address, |kind| matches!(kind, Kind::Registered { .. }));
    release(block.ok_or(Error::HOST_MEMORY_NOT_REGISTERED)?)
}
