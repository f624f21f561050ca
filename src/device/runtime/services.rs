//! The state behind the driver's functions, which all of a device's kernels share.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::fault::Cause;
use super::heap::{BadFree, Heap};
use crate::limits::MOST_HEAP_BYTES;
use crate::memory::{Addresses, Allocation, Memory, Region};
use crate::ptx::error::{Error, Result};
use crate::sync::lock;

/// The heap is accessible up to the next multiple of this above its highest block.
const HEAP_PAGE: u64 = 4096;
/// What a counted clock adds for each reading, in nanoseconds.
const TICK: u64 = 1000;

/// Where a kernel's output goes.
pub trait Output: Send + Sync {
    /// The text of one call of `vprintf`.
    fn print(&self, text: &[u8]) -> Result<()>;

    /// Called now and then while a kernel runs, and when it has ended.
    fn flush(&self) -> Result<()>;

    /// A line of the trace of calls.
    fn trace(&self, line: &str) -> Result<()>;
}

/// What `%clock` and `%globaltimer` show, in nanoseconds.
pub enum Clock {
    Real(Instant),
    /// Advances only when it is read, and by what `nanosleep` asks, so every run sees the same.
    Counted(AtomicU64),
}

impl Clock {
    pub fn read(&self) -> u64 {
        match self {
            Clock::Real(start) => start.elapsed().as_nanos() as u64,
            Clock::Counted(time) => time.fetch_add(TICK, Ordering::Relaxed),
        }
    }

    /// The nanoseconds that a thread of the host should really sleep, if it has nothing else to run.
    /// As on a GPU, a sleep lasts a millisecond at most.
    pub fn sleep(&self, nanoseconds: u64) -> u32 {
        let nanoseconds = nanoseconds.min(1_000_000);
        match self {
            Clock::Real(_) => nanoseconds as u32,
            Clock::Counted(time) => {
                time.fetch_add(nanoseconds, Ordering::Relaxed);
                0
            }
        }
    }
}

pub struct Services {
    pub memory: Memory,
    pub addresses: Arc<Addresses>,
    pub clock: Clock,
    pub output: Arc<dyn Output>,
    /// What fresh memory holds.
    pub fill: u8,
    heap: Mutex<HeapState>,
}

struct HeapState {
    size: u64,
    /// How many times its size it really has, since checks leave gaps between blocks.
    room: u64,
    /// Made by the first `malloc`, with how much of it is mapped.
    made: Option<(Arc<Allocation>, Heap, u64)>,
}

impl Services {
    pub fn new(
        addresses: Arc<Addresses>,
        clock: Clock,
        output: Arc<dyn Output>,
        heap_size: u64,
        heap_room: u64,
        fill: u8,
    ) -> Result<Services> {
        let memory =
            Memory::new().map_err(|error| Error::io("could not allocate the device's memory", &error))?;
        Ok(Services {
            memory,
            addresses,
            clock,
            output,
            fill,
            heap: Mutex::new(HeapState { size: heap_size, room: heap_room, made: None }),
        })
    }

    pub fn heap_size(&self) -> u64 {
        lock(&self.heap).size
    }

    /// `None` before the first `malloc`. After it, the heap stays where it is for the device's life.
    pub(crate) fn heap_address(&self) -> Option<u64> {
        lock(&self.heap).made.as_ref().filter(|(.., mapped)| *mapped > 0).map(|(heap, ..)| heap.address)
    }

    /// Fails once the heap is in use, as it does with the driver.
    pub fn set_heap_size(&self, size: u64) -> bool {
        let mut heap = lock(&self.heap);
        if heap.made.is_none() {
            heap.size = size;
        }
        heap.size == size
    }

    /// 0 if there is no room.
    pub fn malloc(&self, size: u64) -> Result<u64, Cause> {
        let state = &mut *lock(&self.heap);
        let (allocation, heap, mapped) = match &mut state.made {
            Some(made) => made,
            none => {
                let size = state.size.saturating_mul(state.room).min(2 * MOST_HEAP_BYTES).max(state.size);
                let allocation = Allocation::filled(&self.addresses, Region::Heap, size, self.fill);
                let allocation = allocation
                    .map_err(|error| Cause::Host(Error::io("could not allocate the heap", &error)))?;
                none.insert((allocation, Heap::new(size), 0))
            }
        };
        let Some(offset) = heap.allocate(size) else { return Ok(0) };
        if heap.high_water > *mapped {
            *mapped = heap.high_water.next_multiple_of(HEAP_PAGE);
            self.memory.map_first(allocation, *mapped);
        }
        Ok(allocation.address + offset)
    }

    pub fn free(&self, address: u64) -> Result<(), Cause> {
        let freed = match &mut lock(&self.heap).made {
            _ if address == 0 => Ok(()),
            Some((allocation, heap, _)) => heap.free(address.wrapping_sub(allocation.address)),
            None => Err(BadFree::NeverAllocated),
        };
        freed.map_err(|why| {
            Cause::BadFree(match why {
                BadFree::AlreadyFree => format!("double free of address {address:#x}"),
                BadFree::NeverAllocated => {
                    format!("invalid free of address {address:#x}, which malloc did not return")
                }
            })
        })
    }
}
