//! The stream-ordered allocator, and its pools.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};

use crate::boundary::{In, Out};
use crate::command::Command;
use crate::device::sync::lock;
use crate::driver::driver;
use crate::graph::{GraphMemory, Operation};
use crate::handle::Handle;
use crate::memory;
use crate::message::explain;
use crate::pool::{Location, POOLS, Pool, Sharing};
use crate::status::{Error, Status, require};
use crate::stream::Stream;
use crate::virtual_memory::READ_WRITE;

// `CUmemAllocationType`
pub const PINNED: u32 = 1;
const MANAGED: u32 = 2;
/// `CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR`
pub const FILE_DESCRIPTOR: u32 = 1;
// `CUmemAccess_flags`
const NO_ACCESS: u32 = 0;
// `CUmemPool_attribute`
const RELEASE_THRESHOLD: u32 = 4;
const RESERVED_MEM_CURRENT: u32 = 5;
const RESERVED_MEM_HIGH: u32 = 6;
const USED_MEM_CURRENT: u32 = 7;
const USED_MEM_HIGH: u32 = 8;
const ALLOCATION_TYPE: u32 = 9;
const EXPORT_HANDLE_TYPES: u32 = 10;
const LOCATION_ID: u32 = 11;
const LOCATION_TYPE: u32 = 12;
const MAX_POOL_SIZE: u32 = 13;
const HW_DECOMPRESS_ENABLED: u32 = 14;

/// `CUmemLocation`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Place {
    pub kind: u32,
    pub id: i32,
}

/// `CUmemAccessDesc`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Access {
    place: Place,
    flags: u32,
}

/// `CUmemPoolProps`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Properties {
    pub kind: u32,
    pub handle_types: u32,
    pub place: Place,
    security: u64,
    most_bytes: u64,
    reserved: [u64; 7],
}

/// The pools of one location and kind of memory.
struct Pools {
    default: Arc<Pool>,
    current: Arc<Pool>,
    /// It counts what graphs allocate.
    of_graphs: Arc<Pool>,
}

static STANDING: LazyLock<Mutex<BTreeMap<(Location, bool), Pools>>> = LazyLock::new(Mutex::default);

impl Place {
    pub fn of(location: Location) -> Place {
        match location {
            Location::Device(ordinal) => Place { kind: 1, id: ordinal as i32 },
            Location::Host => Place { kind: 2, id: 0 },
        }
    }

    /// A `CUmemLocation` that is passed by value.
    pub fn from_word(word: u64) -> Place {
        Place { kind: word as u32, id: (word >> 32) as i32 }
    }

    pub fn location(self) -> Status<Location> {
        match self.kind {
            1 => driver()?.ordinal(self.id).map(Location::Device),
            2..=4 => Ok(Location::Host),
            _ => Err(Error::INVALID_VALUE),
        }
    }

    fn key(self, kind: u32) -> Status<(Location, bool)> {
        match (kind, self.kind) {
            (MANAGED, 0) => Ok((Location::Host, true)),
            (PINNED | MANAGED, _) => Ok((self.location()?, kind == MANAGED)),
            _ => Err(Error::INVALID_VALUE),
        }
    }
}

impl Properties {
    pub fn of(pool: &Pool) -> Properties {
        let kind = if pool.is_managed { MANAGED } else { PINNED };
        Properties { kind, place: Place::of(pool.location), ..Properties::default() }
    }

    pub fn pool_of_graphs(&self) -> Status<Arc<Pool>> {
        require(self.handle_types == 0)?;
        Ok(standing(self.place.key(self.kind)?, |pools| pools.of_graphs.clone()))
    }
}

/// The devices that a list of `CUmemAccessDesc` names, each with its flags.
pub fn rights(list: In<Access>, count: u64) -> Status<Vec<(usize, u32)>> {
    let mut rights = Vec::new();
    for Access { place, flags } in list.list(count)? {
        require(matches!(flags, NO_ACCESS | 1 | READ_WRITE))?;
        if let Location::Device(ordinal) = place.location()? {
            rights.push((ordinal, flags));
        }
    }
    Ok(rights)
}

fn standing<T>(key: (Location, bool), work: impl FnOnce(&mut Pools) -> T) -> T {
    work(lock(&STANDING).entry(key).or_insert_with(|| {
        let [default, of_graphs] = [(); 2].map(|()| Pool::create(key.0, key.1, 0, Sharing::None));
        Pools { current: default.clone(), default, of_graphs }
    }))
}

fn of_device(device: i32) -> Status<(Location, bool)> {
    Place { kind: 1, id: device }.key(PINNED)
}

pub fn named(pool: Handle) -> Status<Arc<Pool>> {
    POOLS.get(pool).map_err(|_| Error::INVALID_VALUE)
}

pub fn default_of_device(out: Out<Handle>, device: i32) -> Status {
    out.set(standing(of_device(device)?, |pools| pools.default.handle))
}

pub fn current_of_device(out: Out<Handle>, device: i32) -> Status {
    out.set(standing(of_device(device)?, |pools| pools.current.handle))
}

pub fn default_at(out: Out<Handle>, place: In<Place>, kind: u32) -> Status {
    out.set(standing(place.get()?.key(kind)?, |pools| pools.default.handle))
}

pub fn current_at(out: Out<Handle>, place: In<Place>, kind: u32) -> Status {
    out.set(standing(place.get()?.key(kind)?, |pools| pools.current.handle))
}

fn make_current(key: (Location, bool), pool: Handle) -> Status {
    let pool = named(pool)?;
    require((pool.location, pool.is_managed) == key && pool.sharing != Sharing::Imported)
        .map(|()| standing(key, |pools| pools.current = pool))
}

pub fn set_of_device(device: i32, pool: Handle) -> Status {
    make_current(of_device(device)?, pool)
}

pub fn set_at(place: In<Place>, kind: u32, pool: Handle) -> Status {
    make_current(place.get()?.key(kind)?, pool)
}

pub fn create(out: Out<Handle>, properties: In<Properties>) -> Status {
    let Properties { kind, handle_types, place, most_bytes, .. } = properties.get()?;
    let (location, is_managed) = out.require().and(place.key(kind))?;
    let sharing = match (handle_types, location) {
        (0, _) => Sharing::None,
        (FILE_DESCRIPTOR, Location::Device(_)) if !is_managed => Sharing::Exportable,
        _ => {
            let reason = "the CPU device can share only a pool of device memory, through a file descriptor";
            return Err(explain(Error::NOT_SUPPORTED, reason));
        }
    };
    out.set(Pool::create(location, is_managed, most_bytes, sharing).handle)
}

/// What has come from it stays allocated.
pub fn destroy(handle: Handle) -> Status {
    let pool = named(handle)?;
    standing((pool.location, pool.is_managed), |pools| {
        require(handle != pools.default.handle && handle != pools.of_graphs.handle)?;
        if pools.current.handle == handle {
            pools.current = pools.default.clone();
        }
        POOLS.remove(handle).map(drop)
    })
}

pub fn trim(pool: Handle, keep: u64) -> Status {
    named(pool).map(|pool| lock(&pool.state).trim(keep))
}

pub fn attribute(pool: Handle, attribute: u32, out: Out<u64>) -> Status {
    let pool = named(pool)?;
    let (state, properties, narrow) = (lock(&pool.state), Properties::of(&pool), out.cast::<u32>());
    match attribute {
        1..=3 => narrow.set((!state.forbids_reuse[attribute as usize - 1]).into()),
        RELEASE_THRESHOLD => out.set(state.release_threshold),
        RESERVED_MEM_CURRENT => out.set(state.reserved()),
        RESERVED_MEM_HIGH => out.set(state.most_reserved),
        USED_MEM_CURRENT => out.set(state.used),
        USED_MEM_HIGH => out.set(state.most_used),
        ALLOCATION_TYPE => narrow.set(properties.kind),
        EXPORT_HANDLE_TYPES => {
            narrow.set(if pool.sharing == Sharing::Exportable { FILE_DESCRIPTOR } else { 0 })
        }
        HW_DECOMPRESS_ENABLED => narrow.set(0),
        LOCATION_ID => narrow.set(properties.place.id as u32),
        LOCATION_TYPE => narrow.set(properties.place.kind),
        MAX_POOL_SIZE => out.set(pool.most_bytes),
        _ => Err(Error::INVALID_VALUE),
    }
}

pub fn set_attribute(pool: Handle, attribute: u32, value: In<u64>) -> Status {
    let pool = named(pool)?;
    let mut state = lock(&pool.state);
    match attribute {
        1..=3 => state.forbids_reuse[attribute as usize - 1] = value.cast::<u32>().get()? == 0,
        RELEASE_THRESHOLD => state.release_threshold = value.get()?,
        RESERVED_MEM_HIGH if value.get()? == 0 => state.most_reserved = state.reserved(),
        USED_MEM_HIGH if value.get()? == 0 => state.most_used = state.used,
        _ => return Err(Error::INVALID_VALUE),
    }
    Ok(())
}

pub fn set_access(pool: Handle, list: In<Access>, count: u64) -> Status {
    let (pool, rights) = (named(pool)?, rights(list, count)?);
    require(
        rights
            .iter()
            .all(|&(ordinal, flags)| flags == READ_WRITE || pool.location != Location::Device(ordinal)),
    )?;
    for (ordinal, flags) in rights {
        let guests = &mut lock(&pool.state).guests;
        _ = if flags == NO_ACCESS { guests.remove(&ordinal) } else { guests.insert(ordinal) };
    }
    memory::update_reach();
    Ok(())
}

pub fn access(flags: Out<u32>, pool: Handle, place: In<Place>) -> Status {
    let (pool, location) = (named(pool)?, place.get()?.location()?);
    let is_guest =
        matches!(location, Location::Device(ordinal) if lock(&pool.state).guests.contains(&ordinal));
    flags.set(if is_guest || pool.is_managed || pool.location == location { READ_WRITE } else { NO_ACCESS })
}

/// The attributes of a device's memory for graphs are those of its pool, in another order.
fn of_graphs(device: i32, attribute: u32) -> Status<(Handle, u32)> {
    let same =
        [USED_MEM_CURRENT, USED_MEM_HIGH, RESERVED_MEM_CURRENT, RESERVED_MEM_HIGH].get(attribute as usize);
    Ok((standing(of_device(device)?, |pools| pools.of_graphs.handle), *same.ok_or(Error::INVALID_VALUE)?))
}

pub fn graph_attribute(device: i32, which: u32, out: Out<u64>) -> Status {
    of_graphs(device, which).and_then(|(pool, which)| attribute(pool, which, out))
}

pub fn set_graph_attribute(device: i32, which: u32, value: In<u64>) -> Status {
    of_graphs(device, which).and_then(|(pool, which)| set_attribute(pool, which, value))
}

pub fn trim_graphs(device: i32) -> Status {
    trim(of_graphs(device, 0)?.0, 0)
}

pub fn allocate(out: Out<u64>, size: u64, stream: Handle) -> Status {
    let key = (Location::Device(Stream::find(stream)?.context.ordinal), false);
    allocate_from(out, size, standing(key, |pools| pools.current.handle), stream)
}

pub fn allocate_from(out: Out<u64>, size: u64, pool: Handle, stream: Handle) -> Status {
    let (pool, stream) = (named(pool)?, Stream::named(stream)?);
    stream.context.status().and(out.set(0))?;
    if size == 0 {
        return Ok(());
    }
    if stream.is_captured() {
        let guests = lock(&pool.state).guests.clone();
        let memory =
            GraphMemory::new(&Properties::of(&pool).pool_of_graphs()?, &stream.context, size, guests)?;
        let address = memory.0.address;
        stream.capture(|| Operation::Allocate(memory)).unwrap_or(Err(Error::ILLEGAL_STATE))?;
        return out.set(address);
    }
    let block = memory::block_from(&pool, &stream.context, size)?;
    if stream.is_clear() {
        return out.set(block.add()?.address);
    }
    block.claim()?;
    let block = block.publish();
    out.set(block.address).and_then(|()| stream.enqueue(Command::Map(block)))
}

pub fn free(address: u64, stream: Handle) -> Status {
    let stream = Stream::named(stream)?;
    if address == 0 {
        return Ok(());
    }
    stream.context.status()?;
    if stream.is_captured() {
        let block = graph_block(address)?;
        return stream.capture(|| Operation::Free(block)).unwrap_or(Err(Error::ILLEGAL_STATE));
    }
    let block = super::memory::device_block(address)?;
    block.unclaim().and_then(|()| stream.enqueue(Command::Unmap(block)))
}

/// Only these can be freed by a graph.
pub fn graph_block(address: u64) -> Status<Arc<memory::Block>> {
    let is_graphs = |pool: &Arc<Pool>| {
        standing((pool.location, pool.is_managed), |pools| pools.of_graphs.handle) == pool.handle
    };
    let block = memory::find(address)
        .filter(|block| block.address == address && block.pool.as_ref().is_some_and(is_graphs));
    block.ok_or_else(|| {
        explain(Error::INVALID_VALUE, format_args!("a graph cannot free {address:#x}: no graph allocates it"))
    })
}
