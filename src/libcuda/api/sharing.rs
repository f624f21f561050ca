//! Memory, pools and events that processes share.

use std::os::fd::IntoRawFd;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use super::memory::{release, synchronize_all};
use super::pool::{self, FILE_DESCRIPTOR};
use crate::boundary::{Descriptor, In, Out, anonymous_file};
use crate::context::Context;
use crate::device::sync::lock;
use crate::driver::driver;
use crate::event::{EVENTS, Event};
use crate::handle::Handle;
use crate::memory::{self, Block, Kind};
use crate::pool::{Location, Pool, Sharing};
use crate::shared_event::SharedEvent;
use crate::sharing::{self, Shared, Token};
use crate::status::{Error, Status, require};

/// `CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS`
const LAZY_PEER_ACCESS: u32 = 1;
/// A pool's file has this, and then the number of its device.
const POOL_TAG: [u8; 4] = *b"pool";

struct Import {
    token: Token,
    block: Arc<Block>,
    users: u32,
}

static IMPORTS: Mutex<Vec<Import>> = Mutex::new(Vec::new());

fn export(out: Out<Token>, address: u64, kind: Shared, is_right: impl Fn(&Block) -> bool) -> Status {
    let is_own =
        |block: &Arc<Block>| block.kind == Kind::Device && !lock(&block.state).is_imported && is_right(block);
    let block = out.require().and(memory::find(address).filter(is_own).ok_or(Error::INVALID_VALUE))?;
    if lock(&block.state).exported.is_none() {
        synchronize_all();
    }
    out.set(sharing::export(&block, kind)?)
}

/// Any address in an allocation stands for all of it.
pub fn export_memory(out: Out<Token>, address: u64) -> Status {
    Context::working().and_then(|_| export(out, address, Shared::Memory, |block| block.pool.is_none()))
}

pub fn open_memory(out: Out<u64>, token: Token, flags: u32) -> Status {
    let (context, mut imports) = (Context::working()?, lock(&IMPORTS));
    out.require().and(require(flags <= LAZY_PEER_ACCESS))?;
    imports.retain(|import| import.block.is_claimed());
    let is_same = |import: &&mut Import| import.token == token && import.block.context == context.handle;
    if let Some(import) = imports.iter_mut().find(is_same) {
        import.users += 1;
        return out.set(import.block.address);
    }
    let block = sharing::admit(sharing::import(&context, token, Shared::Memory)?)?;
    imports.push(Import { token, block: block.clone(), users: 1 });
    out.set(block.address)
}

pub fn close_memory(address: u64) -> Status {
    let mut imports = lock(&IMPORTS);
    let index =
        imports.iter().position(|import| import.block.address == address).ok_or(Error::INVALID_VALUE)?;
    imports[index].users -= 1;
    if imports[index].users > 0 {
        return Ok(());
    }
    let block = imports.swap_remove(index).block;
    drop(imports);
    release(block)
}

pub fn export_event(out: Out<Token>, event: Handle) -> Status {
    let event = EVENTS.get(event)?;
    let block = &event.shared.as_ref().ok_or(Error::INVALID_HANDLE)?.block;
    out.set(sharing::export(block, Shared::Event)?)
}

pub fn open_event(out: Out<Handle>, token: Token) -> Status {
    let context = out.require().and(Context::working())?;
    let shared = SharedEvent::over(sharing::admit(sharing::import(&context, token, Shared::Event)?)?);
    out.set(EVENTS.add(Event::new(context, false, Some(shared))))
}

/// A pool has no memory of its own, so its file only says where it is.
pub fn export_pool(out: Out<i32>, pool: Handle, kind: u32, flags: u64) -> Status {
    let pool = pool::named(pool)?;
    let (Location::Device(ordinal), Sharing::Exportable) = (pool.location, pool.sharing) else {
        return Err(Error::INVALID_VALUE);
    };
    out.require().and(require(kind == FILE_DESCRIPTOR && flags == 0))?;
    let bytes = [POOL_TAG, driver()?.devices[ordinal].to_le_bytes()].concat();
    let file = anonymous_file(0).and_then(|file| file.write_all_at(&bytes, 0).map(|()| file));
    out.set(file.map_err(|_| Error::OPERATING_SYSTEM)?.into_raw_fd())
}

pub fn import_pool(out: Out<Handle>, descriptor: Descriptor, kind: u32, flags: u64) -> Status {
    let mut bytes = [0; 8];
    out.require().and(require(kind == FILE_DESCRIPTOR && flags == 0))?;
    require(descriptor.duplicate().is_some_and(|file| file.read_exact_at(&mut bytes, 0).is_ok()))?;
    let is_named = |device: &u32| [POOL_TAG, device.to_le_bytes()].concat() == bytes;
    let ordinal = driver()?.devices.iter().position(is_named).ok_or(Error::INVALID_VALUE)?;
    out.set(Pool::create(Location::Device(ordinal), false, 0, Sharing::Imported).handle)
}

pub fn export_from_pool(out: Out<Token>, address: u64) -> Status {
    let is_exportable =
        |block: &Block| block.pool.as_ref().is_some_and(|pool| pool.sharing == Sharing::Exportable);
    export(out, address, Shared::PoolMemory, is_exportable)
}

pub fn import_to_pool(out: Out<u64>, pool: Handle, token: In<Token>) -> Status {
    let pool = pool::named(pool)?;
    let (Location::Device(ordinal), Sharing::Imported) = (pool.location, pool.sharing) else {
        return Err(Error::INVALID_VALUE);
    };
    let block = out
        .require()
        .and_then(|()| sharing::import(&*Context::working()?, token.get()?, Shared::PoolMemory))?;
    out.set(sharing::admit(Block { pool: Some(pool), ordinal, ..block })?.address)
}
