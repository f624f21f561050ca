//! Allocating and freeing device, managed, pinned and registered memory.

use std::sync::Arc;

use crate::boundary::{Address, Out};
use crate::capture;
use crate::context::{CONTEXTS, Context};
use crate::device::sync::lock;
use crate::hardware::PITCH_ALIGNMENT;
use crate::inspection;
use crate::memory::{self, Block, Kind};
use crate::message::explain;
use crate::status::{Error, Status, require};

/// `CU_MEMHOSTREGISTER_IOMEMORY` and `CU_MEMHOSTREGISTER_READ_ONLY`
const UNSUPPORTED_REGISTER_FLAGS: u32 = 0xc;

pub fn info(free: Out<u64>, total: Out<u64>) -> Status {
    let context = Context::working()?;
    free.offer(memory::free_bytes(context.ordinal));
    total.offer(context.driver.options.memory);
    Ok(())
}

fn allocate_as(kind: Kind, out: Out<u64>, size: u64) -> Status {
    let context = Context::working()?;
    out.require().and(require(size > 0))?;
    capture::forbid_unsafe_call()?;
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

pub fn register(start: Address, size: u64, flags: u32) -> Status {
    require(flags <= 0xf)?;
    if flags & UNSUPPORTED_REGISTER_FLAGS != 0 {
        let reason =
            "the CPU device cannot register read-only memory or I/O memory; other memory needs neither flag";
        return Err(explain(Error::NOT_SUPPORTED, reason));
    }
    memory::register(&*Context::working()?, start, size, flags)
}

fn starting_at(address: u64, is_right: impl Fn(&Block) -> bool) -> Option<Arc<Block>> {
    memory::find(address).filter(|block| block.address == address && block.is_claimed() && is_right(block))
}

fn not_allocated(address: u64, allocator: &str) -> Error {
    let why = format!("it did not come from {allocator}, or is free already");
    explain(Error::INVALID_VALUE, format_args!("cannot free {address:#x}: {why}"))
}

pub fn device_block(address: u64) -> Status<Arc<Block>> {
    let block = starting_at(address, |block| {
        (matches!(block.kind, Kind::Device | Kind::Managed) && !lock(&block.state).is_imported)
            || block.pool.is_some()
    });
    block.ok_or_else(|| not_allocated(address, "cuMemAlloc"))
}

/// Each context's fault is for its own calls to return.
pub fn synchronize_all() {
    CONTEXTS.all().iter().for_each(|context| _ = context.synchronize());
}

/// As on a GPU, freeing waits for the work that may use the memory, unless that came from a pool.
pub fn release(block: Arc<Block>) -> Status {
    capture::forbid_unsafe_call()?;
    let owner = CONTEXTS.get(block.context);
    match block.kind {
        _ if block.pool.is_some() => {}
        Kind::Device if owner.as_ref().is_ok_and(|owner| inspection::libgomp_frees(&block, owner)) => {}
        Kind::Device => {
            [owner.clone(), Context::current()].iter().flatten().for_each(|context| _ = context.synchronize())
        }
        _ => synchronize_all(),
    }
    owner.map_or(Ok(()), |owner| owner.status()).and_then(|()| block.free())
}

pub fn free(address: u64) -> Status {
    if address == 0 { Ok(()) } else { release(device_block(address)?) }
}

pub fn free_pinned(address: u64) -> Status {
    if address == 0 {
        return Ok(());
    }
    let block = starting_at(address, |block| matches!(block.kind, Kind::Pinned { .. }));
    release(block.ok_or_else(|| not_allocated(address, "cuMemHostAlloc"))?)
}

pub fn unregister(address: u64) -> Status {
    let block = starting_at(address, |block| matches!(block.kind, Kind::Registered { .. }));
    release(block.ok_or(Error::HOST_MEMORY_NOT_REGISTERED)?)
}
