//! Contexts: their lives, each thread's stack of them, and their limits.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::boundary::{In, Out};
use crate::capture;
use crate::context::{
    self, CONTEXTS, Context, DEV_RUNTIME_SYNC_DEPTH, MALLOC_HEAP_SIZE, PRINTF_FIFO_SIZE, STACK_SIZE,
};
use crate::device::limits::MOST_HEAP_BYTES;
use crate::device::sync::lock;
use crate::driver::driver;
use crate::event::EVENTS;
use crate::handle::Handle;
use crate::hardware::{self, STACK_BYTES};
use crate::module::{FUNCTIONS, MODULES};
use crate::status::{Error, Status, require};
use crate::stream::{STREAMS, Stream};
use crate::{managed, memory};

const ALL_FLAGS: u32 = 0xff;

/// A device's primary context keeps its handle when it is destroyed and made again.
struct Primary {
    handle: Handle,
    users: u32,
    flags: u32,
}

static PRIMARIES: Mutex<BTreeMap<usize, Primary>> = Mutex::new(BTreeMap::new());

fn open(handle: Handle, device: i32, flags: u32) -> Status {
    let context = Context::new(driver()?, handle, driver()?.ordinal(device)?, flags)?;
    CONTEXTS.insert(handle, context);
    memory::update_reach();
    managed::update_reach();
    Ok(())
}

fn close(handle: Handle) -> Status {
    let context = CONTEXTS.get(handle).map_err(|_| Error::INVALID_CONTEXT)?;
    // Destroying a context is how a client gets over a fault.
    let _ = context.synchronize();
    crate::inspection::report_leaks(&context);
    let _ = CONTEXTS.remove(handle);
    let is_own = |other: &Arc<Context>| Arc::ptr_eq(other, &context);
    STREAMS.all().iter().filter(|stream| is_own(&stream.context)).for_each(|stream| stream.close());
    STREAMS.remove_if(|stream| is_own(&stream.context));
    EVENTS.remove_if(|event| is_own(&event.context));
    FUNCTIONS.remove_if(|function| is_own(&function.module.context));
    MODULES.remove_if(|module| is_own(&module.context));
    Stream::legacy(context).close();
    CONTEXTS.all().iter().for_each(|other| _ = lock(&other.peers).remove(&handle));
    crate::array::forget_all_of(handle);
    crate::texture::forget_all_of(handle);
    memory::free_all_of(handle);
    managed::release(handle);
    Ok(())
}

pub fn create(out: Out<Handle>, flags: u32, device: i32) -> Status {
    out.require().and(require(flags <= ALL_FLAGS))?;
    let handle = Handle::unique();
    open(handle, device, flags)?;
    context::push(handle);
    out.set(handle)
}

pub fn create_with_affinity(
    out: Out<Handle>,
    _affinities: u64,
    count: i32,
    flags: u32,
    device: i32,
) -> Status {
    if count == 0 { create(out, flags, device) } else { Err(Error::NOT_SUPPORTED) }
}

/// `CUctxCreateParams`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Parameters {
    affinities: u64,
    count: i32,
    graphics: u64,
}

pub fn create_with_parameters(
    out: Out<Handle>,
    parameters: In<Parameters>,
    flags: u32,
    device: i32,
) -> Status {
    match parameters.get() {
        Ok(Parameters { count: 0, graphics: 0, .. }) | Err(_) => create(out, flags, device),
        Ok(_) => Err(Error::NOT_SUPPORTED),
    }
}

pub fn destroy(handle: Handle) -> Status {
    require(handle != Handle::NULL)?;
    if lock(&PRIMARIES).values().any(|primary| primary.handle == handle) {
        return Err(Error::INVALID_CONTEXT);
    }
    close(handle)?;
    if context::current_handle() == handle {
        context::pop();
    }
    Ok(())
}

fn with_primary(device: i32, work: impl FnOnce(&mut Primary) -> Status) -> Status {
    let (ordinal, mut primaries) = (driver()?.ordinal(device)?, lock(&PRIMARIES));
    work(primaries.entry(ordinal).or_insert_with(|| Primary { handle: Handle::unique(), users: 0, flags: 0 }))
}

impl Primary {
    fn is_active(&self) -> bool {
        CONTEXTS.get(self.handle).is_ok()
    }

    fn reset(&self) -> Status {
        if self.is_active() { close(self.handle) } else { Ok(()) }
    }
}

pub fn retain_primary(out: Out<Handle>, device: i32) -> Status {
    out.require()?;
    with_primary(device, |primary| {
        if !primary.is_active() {
            open(primary.handle, device, primary.flags)?;
        }
        primary.users += 1;
        out.set(primary.handle)
    })
}

pub fn release_primary(device: i32) -> Status {
    with_primary(device, |primary| {
        primary.users = primary.users.checked_sub(1).ok_or(Error::INVALID_CONTEXT)?;
        if primary.users == 0 { primary.reset() } else { Ok(()) }
    })
}

pub fn reset_primary(device: i32) -> Status {
    with_primary(device, |primary| primary.reset())
}

pub fn set_primary_flags(device: i32, flags: u32) -> Status {
    require(flags <= ALL_FLAGS)?;
    with_primary(device, |primary| {
        primary.flags = flags;
        CONTEXTS.get(primary.handle).iter().for_each(|context| lock(&context.preferences).flags = flags);
        Ok(())
    })
}

pub fn primary_state(device: i32, flags: Out<u32>, is_active: Out<i32>) -> Status {
    with_primary(device, |primary| flags.set(primary.flags).and(is_active.set(primary.is_active().into())))
}

pub fn push(handle: Handle) -> Status {
    require(handle != Handle::NULL)?;
    Context::named(handle).map(|_| context::push(handle))
}

pub fn pop(out: Out<Handle>) -> Status {
    let handle = context::pop();
    out.offer(handle);
    if handle == Handle::NULL { Err(Error::INVALID_CONTEXT) } else { Ok(()) }
}

pub fn set_current(handle: Handle) -> Status {
    if handle != Handle::NULL {
        Context::named(handle)?;
    }
    context::pop();
    if handle != Handle::NULL {
        context::push(handle);
    }
    Ok(())
}

pub fn current(out: Out<Handle>) -> Status {
    out.set(context::current_handle())
}

pub fn device(device: Out<i32>) -> Status {
    device_of(device, Handle::NULL)
}

pub fn device_of(device: Out<i32>, handle: Handle) -> Status {
    device.set(Context::named(handle)?.ordinal as i32)
}

pub fn id(handle: Handle, id: Out<u64>) -> Status {
    id.set(Context::named(handle)?.handle.0)
}

pub fn api_version(handle: Handle, version: Out<u32>) -> Status {
    Context::named(handle).and_then(|_| version.set(3020))
}

pub fn synchronize() -> Status {
    synchronize_named(Handle::NULL)
}

pub fn synchronize_named(handle: Handle) -> Status {
    let context = Context::named(handle)?;
    capture::forbid_synchronizing(context.handle).and_then(|()| context.synchronize())
}

pub fn limit(value: Out<u64>, limit: u32) -> Status {
    let context = Context::working()?;
    let kept =
        lock(&context.preferences).limits.get(limit as usize).copied().ok_or(Error::UNSUPPORTED_LIMIT)?;
    value.set(if limit == MALLOC_HEAP_SIZE { context.device.services().heap_size() } else { kept })
}

pub fn set_limit(limit: u32, value: u64) -> Status {
    let context = Context::working()?;
    if matches!(limit, PRINTF_FIFO_SIZE | MALLOC_HEAP_SIZE) {
        // These may not change once a kernel that needs them has been launched, and held ones count.
        context.synchronize()?;
    }
    match limit {
        PRINTF_FIFO_SIZE => require(!context.output.has_printed())?,
        DEV_RUNTIME_SYNC_DEPTH if hardware::architecture(context.driver) >= 90 => {
            return Err(Error::UNSUPPORTED_LIMIT);
        }
        STACK_SIZE => require(value <= STACK_BYTES)?,
        MALLOC_HEAP_SIZE if value > memory::free_bytes(context.ordinal).min(MOST_HEAP_BYTES) => {
            return Err(Error::OUT_OF_MEMORY);
        }
        MALLOC_HEAP_SIZE => require(context.device.services().set_heap_size(value))?,
        _ => {}
    }
    *lock(&context.preferences).limits.get_mut(limit as usize).ok_or(Error::UNSUPPORTED_LIMIT)? = value;
    Ok(())
}

pub fn flags(flags: Out<u32>) -> Status {
    flags.set(lock(&Context::current()?.preferences).flags)
}

pub fn set_flags(flags: u32) -> Status {
    require(flags <= ALL_FLAGS)?;
    Context::current().map(|context| lock(&context.preferences).flags = flags)
}

pub fn cache_preference(preference: Out<u32>) -> Status {
    preference.set(lock(&Context::current()?.preferences).cache)
}

pub fn set_cache_preference(preference: u32) -> Status {
    require(preference <= 3)?;
    Context::current().map(|context| lock(&context.preferences).cache = preference)
}

pub fn shared_banks(width: Out<u32>) -> Status {
    width.set(lock(&Context::current()?.preferences).shared_banks)
}

pub fn set_shared_banks(width: u32) -> Status {
    require(width <= 2)?;
    Context::current().map(|context| lock(&context.preferences).shared_banks = width.max(1))
}

/// For what only steers a cache or a profiler.
pub fn hint() -> Status {
    Context::working().map(drop)
}

pub fn enable_peer_access(peer: Handle, flags: u32) -> Status {
    let (context, peer) = (Context::working()?, CONTEXTS.get(peer).map_err(|_| Error::INVALID_CONTEXT)?);
    require(flags == 0)?;
    if peer.handle == context.handle {
        return Err(Error::INVALID_CONTEXT);
    } else if peer.ordinal == context.ordinal {
        return Err(Error::PEER_ACCESS_UNSUPPORTED);
    }
    let is_new = lock(&context.peers).insert(peer.handle);
    is_new.then(memory::update_reach).ok_or(Error::PEER_ACCESS_ALREADY_ENABLED)
}

/// Work that has been submitted may still use the peer's memory.
pub fn disable_peer_access(peer: Handle) -> Status {
    let context = Context::working()?;
    CONTEXTS.get(peer).map_err(|_| Error::INVALID_CONTEXT).and_then(|_| context.synchronize())?;
    let was_enabled = lock(&context.peers).remove(&peer);
    was_enabled.then(memory::update_reach).ok_or(Error::PEER_ACCESS_NOT_ENABLED)
}

pub fn attach(out: Out<Handle>, flags: u32) -> Status {
    let context = Context::current()?;
    require(flags == 0).and_then(|()| out.set(context.handle)).map(|()| *lock(&context.attachments) += 1)
}

/// The last to leave destroys it, unless it is a primary context.
pub fn detach(handle: Handle) -> Status {
    let context = Context::current()
        .and_then(|own| (own.handle == handle).then_some(own).ok_or(Error::INVALID_CONTEXT))?;
    let mut attachments = lock(&context.attachments);
    attachments.checked_sub(1).map_or_else(
        || destroy(handle),
        |left| {
            *attachments = left;
            Ok(())
        },
    )
}
