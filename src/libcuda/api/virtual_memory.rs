//! Virtual memory management.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::sync::{Arc, Mutex};

use super::pool::{Access, FILE_DESCRIPTOR, PINNED, Place, rights};
use crate::boundary::{Descriptor, In, Out, anonymous_file};
use crate::device::memory::layout::SLOT_BYTES;
use crate::device::memory::{Allocation, Region};
use crate::device::sync::lock;
use crate::driver::driver;
use crate::handle::Handle;
use crate::memory::{self, Block, Kind};
use crate::message::explain;
use crate::pool::Location;
use crate::status::{Error, Status, require};
use crate::virtual_memory::{self, GRANULARITY, Physical};

/// The least that our hosts have.
const PAGE_BYTES: u64 = 4096;

/// What the client has handles of, each with how often it must still release it.
static HELD: Mutex<BTreeMap<Handle, (Arc<Physical>, u64)>> = Mutex::new(BTreeMap::new());

/// `CUmemAllocationProp`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Properties {
    kind: u32,
    handle_types: u32,
    place: Place,
    unused: [u64; 2],
}

impl Properties {
    fn ordinal(self) -> Status<usize> {
        require(self.kind == PINNED)?;
        match self.place.location()? {
            Location::Device(ordinal) if self.handle_types <= FILE_DESCRIPTOR => Ok(ordinal),
            _ => Err(explain(
                Error::NOT_SUPPORTED,
                "cuMemCreate makes only device memory here, and shares it only as a file descriptor",
            )),
        }
    }
}

pub fn granularity(out: Out<u64>, properties: In<Properties>, option: u32) -> Status {
    properties.get()?.place.location().and(require(option <= 1)).and_then(|()| out.set(GRANULARITY))
}

pub fn reserve(out: Out<u64>, size: u64, alignment: u64, hint: u64, flags: u64) -> Status {
    out.require().and(require(size > 0 && (size | hint).is_multiple_of(PAGE_BYTES) && flags == 0))?;
    require(alignment == 0 || alignment.is_power_of_two())?;
    // Every allocation starts a slot, so only a larger alignment needs room to spare.
    let spare = alignment.saturating_sub(SLOT_BYTES);
    let whole = Allocation::new(&driver()?.addresses, Region::Device, size.saturating_add(spare));
    let whole = Block::new(Kind::Reserved, Handle::NULL, 0, whole.map_err(|_| Error::OUT_OF_MEMORY)?);
    let address = whole.address.next_multiple_of(alignment.max(1));
    out.set(Block { address, device_address: address, size, ..whole }.add()?.address)
}

pub fn free(start: u64, size: u64) -> Status {
    virtual_memory::free(start, size)
}

fn hold(out: Out<Handle>, memory: Arc<Physical>) -> Status {
    out.set(memory.handle).map(|()| lock(&HELD).entry(memory.handle).or_insert((memory, 0)).1 += 1)
}

fn hold_new(out: Out<Handle>, file: File, size: u64, ordinal: usize, handle_types: u32) -> Status {
    memory::charge(ordinal, size)?;
    hold(out, Arc::new(Physical { handle: Handle::unique(), file, size, ordinal, handle_types }))
}

fn held(handle: Handle) -> Status<Arc<Physical>> {
    lock(&HELD).get(&handle).map(|(memory, _)| memory.clone()).ok_or(Error::INVALID_VALUE)
}

pub fn create(out: Out<Handle>, size: u64, properties: In<Properties>, flags: u64) -> Status {
    let properties = properties.get()?;
    require(size > 0 && size.is_multiple_of(GRANULARITY) && flags == 0)?;
    let (ordinal, pattern) = (properties.ordinal()?, [driver()?.settings.fill; PAGE_BYTES as usize * 4]);
    let file = anonymous_file(size).ok().filter(|_| size <= memory::free_bytes(ordinal));
    let mut file = file.ok_or(Error::OUT_OF_MEMORY)?;
    // Pages that several mappings share cannot be filled lazily.
    (0..size / pattern.len() as u64)
        .try_for_each(|_| file.write_all(&pattern))
        .map_err(|_| Error::OUT_OF_MEMORY)?;
    hold_new(out, file, size, ordinal, properties.handle_types)
}

/// The memory lasts until it is unmapped too.
pub fn release(handle: Handle) -> Status {
    let mut held = lock(&HELD);
    let (_, count) = held.get_mut(&handle).ok_or(Error::INVALID_VALUE)?;
    *count -= 1;
    if *count == 0 {
        held.remove(&handle);
    }
    Ok(())
}

pub fn retain(out: Out<Handle>, address: u64) -> Status {
    hold(out, virtual_memory::mapping_at(address).ok_or(Error::INVALID_VALUE)?.memory)
}

pub fn properties(out: Out<Properties>, handle: Handle) -> Status {
    let memory = held(handle)?;
    let place = Place::of(Location::Device(memory.ordinal));
    out.set(Properties { kind: PINNED, handle_types: memory.handle_types, place, unused: [0; 2] })
}

pub fn map(start: u64, size: u64, offset: u64, handle: Handle, flags: u64) -> Status {
    require(flags == 0)?;
    if offset != 0 {
        return Err(explain(Error::NOT_SUPPORTED, "the offset of cuMemMap must be zero"));
    }
    virtual_memory::map(start, size, held(handle)?)
}

/// Like a free, it waits for the work that may use the memory.
pub fn unmap(start: u64, size: u64) -> Status {
    super::memory::synchronize_all();
    virtual_memory::unmap(start, size)
}

pub fn set_access(start: u64, size: u64, list: In<Access>, count: u64) -> Status {
    require(count > 0)?;
    let rights = rights(list, count)?;
    if rights.iter().any(|&(_, flags)| flags != virtual_memory::READ_WRITE) {
        super::memory::synchronize_all();
    }
    virtual_memory::set_access(start, size, &rights)
}

pub fn access(flags: Out<u64>, place: In<Place>, address: u64) -> Status {
    let mapping = virtual_memory::mapping_at(address).ok_or(Error::INVALID_VALUE)?;
    flags.set(match place.get()?.location()? {
        Location::Device(ordinal) => mapping.access.get(&ordinal).map_or(0, |&flags| flags.into()),
        Location::Host => 0,
    })
}

pub fn export(descriptor: Out<i32>, handle: Handle, kind: u32, flags: u64) -> Status {
    let memory = held(handle)?;
    descriptor
        .require()
        .and(require(kind == FILE_DESCRIPTOR && memory.handle_types == kind && flags == 0))?;
    descriptor.set(memory.file.try_clone().map_err(|_| Error::OPERATING_SYSTEM)?.into_raw_fd())
}

pub fn import(out: Out<Handle>, descriptor: Descriptor, kind: u32) -> Status {
    let file = descriptor.duplicate().filter(|_| kind == FILE_DESCRIPTOR).ok_or(Error::INVALID_VALUE)?;
    let size = file.metadata().map_err(|_| Error::OPERATING_SYSTEM)?.len();
    require(size > 0 && size.is_multiple_of(GRANULARITY))?;
    hold_new(out, file, size, 0, kind)
}
