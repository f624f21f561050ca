//! What a client asks about an address.

use std::sync::Arc;

use crate::boundary::{In, Out};
use crate::context::Context;
use crate::device::sync::lock;
use crate::memory::{self, Block, Kind};
use crate::status::{Error, Status, require};
use crate::virtual_memory::mapping_at;

// `CUpointer_attribute`
const CONTEXT: u32 = 1;
const MEMORY_TYPE: u32 = 2;
const DEVICE_POINTER: u32 = 3;
const HOST_POINTER: u32 = 4;
const SYNC_MEMOPS: u32 = 6;
const BUFFER_ID: u32 = 7;
const IS_MANAGED: u32 = 8;
const DEVICE_ORDINAL: u32 = 9;
const IS_LEGACY_CUDA_IPC_CAPABLE: u32 = 10;
const RANGE_START_ADDR: u32 = 11;
const RANGE_SIZE: u32 = 12;
const MAPPED: u32 = 13;
const IS_GPU_DIRECT_RDMA_CAPABLE: u32 = 15;
const ACCESS_FLAGS: u32 = 16;
const MEMPOOL_HANDLE: u32 = 17;

/// Reserved addresses are no memory until some is mapped there.
fn find(address: u64) -> Option<Arc<Block>> {
    memory::find(address).filter(|block| block.kind != Kind::Reserved || mapping_at(address).is_some())
}

fn block_at(address: u64) -> Status<Arc<Block>> {
    find(address).ok_or(Error::INVALID_VALUE)
}

pub fn range(start: Out<u64>, size: Out<u64>, address: u64) -> Status {
    Context::current()?;
    let block = find(address).ok_or(Error::NOT_FOUND)?;
    start.offer(address - block.offset_of(address));
    size.offer(block.size);
    Ok(())
}

pub fn on_device(out: Out<u64>, address: u64, flags: u32) -> Status {
    let block = block_at(address)?;
    require(flags == 0 && block.is_hosts_too())?;
    out.set(block.device_address + block.offset_of(address))
}

pub fn host_flags(out: Out<u32>, address: u64) -> Status {
    const DEVICEMAP: u32 = 2;
    match block_at(address)?.kind {
        Kind::Pinned { flags } | Kind::Registered { flags } => out.set(flags | DEVICEMAP),
        _ => Err(Error::INVALID_VALUE),
    }
}

/// Without a block, every attribute is 0.
fn give(out: Out<u8>, attribute: u32, block: Option<&Block>, address: u64) -> Status {
    let wide = |value: &dyn Fn(&Block) -> u64| out.cast::<u64>().set(block.map_or(0, value));
    let narrow = |value: &dyn Fn(&Block) -> u32| out.cast::<u32>().set(block.map_or(0, value));
    // The header calls these boolean, and clients pass anything from one byte to eight, zeroed.
    let boolean = |value: &dyn Fn(&Block) -> bool| out.set(block.is_some_and(value).into());
    match attribute {
        CONTEXT => wide(&|block| if block.pool.is_some() { 0 } else { block.context.0 }),
        MEMORY_TYPE => narrow(&|block| if block.is_on_host() { 1 } else { 2 }),
        DEVICE_POINTER => wide(&|block| block.device_address + block.offset_of(address)),
        HOST_POINTER => {
            wide(&|block| if block.is_hosts_too() { block.address + block.offset_of(address) } else { 0 })
        }
        BUFFER_ID => wide(&|block| block.id),
        IS_MANAGED => narrow(&|block| block.is_managed().into()),
        DEVICE_ORDINAL => narrow(&|block| {
            mapping_at(address).map_or(block.ordinal, |mapping| mapping.memory.ordinal) as u32
        }),
        RANGE_START_ADDR => wide(&|block| address - block.offset_of(address)),
        RANGE_SIZE => wide(&|block| block.size),
        SYNC_MEMOPS => narrow(&|block| lock(&block.state).holds_up_host.into()),
        MAPPED => boolean(&|_| true),
        IS_LEGACY_CUDA_IPC_CAPABLE => boolean(&|block| block.kind == Kind::Device && block.pool.is_none()),
        IS_GPU_DIRECT_RDMA_CAPABLE => boolean(&|_| false),
        ACCESS_FLAGS => narrow(&|_| 3),
        MEMPOOL_HANDLE => wide(&|block| block.pool.as_ref().map_or(0, |pool| pool.handle.0)),
        _ => Err(Error::INVALID_VALUE),
    }
}

pub fn attribute(out: Out<u8>, attribute: u32, address: u64) -> Status {
    let block = block_at(address)?;
    require(attribute != HOST_POINTER || block.is_hosts_too())?;
    give(out, attribute, Some(&block), address)
}

pub fn attributes(count: u32, attributes: In<u32>, outs: In<Out<u8>>, address: u64) -> Status {
    let block = find(address);
    (0..count as usize)
        .try_for_each(|i| give(outs.at(i).get()?, attributes.at(i).get()?, block.as_deref(), address))
}

pub fn set_attribute(value: In<u8>, attribute: u32, address: u64) -> Status {
    let (block, value) = (block_at(address)?, value.get()?);
    require(attribute == SYNC_MEMOPS).map(|()| lock(&block.state).holds_up_host = value != 0)
}
