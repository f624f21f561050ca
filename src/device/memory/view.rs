//! Memory as one warp sees it: global memory, its block's shared memory and its lanes' stacks.

use std::io;
use std::marker::PhantomData;
use std::ops::Range;

use super::backing::{Backing, is_mapped_in_host};
use super::cell::Cell;
use super::global::InUse;
use super::host_pages::HostPages;
use super::layout::{Region, SLOT_BYTES, space_of, window};
use super::refusal::{AccessKind, BadAccess, Problem};
use crate::limits::WARP_SIZE;
use crate::ptx::types::Space;

/// Between stacks, so that their tops don't all compete for one set of the host's cache.
const STACK_STAGGER: u64 = 192;

/// Stacks get their pattern in steps of at least this many bytes, as they grow.
const STACK_STEP: u64 = 512;

/// The shared memory and the stacks of a block. The same serve one block after another.
#[derive(Default)]
pub struct BlockMemory {
    shared: Option<Backing>,
    stacks: Option<Backing>,
    shared_size: u64,
    stack_size: u64,
    threads: usize,
    fill: u8,
    /// For each warp's set of stacks, how many bytes at the top of each have been given their pattern.
    filled: [std::cell::Cell<u64>; WARP_SIZE],
    host_pages: HostPages,
}

impl BlockMemory {
    pub fn prepare(&mut self, shared_size: u64, stack_size: u64, threads: usize, fill: u8) -> io::Result<()> {
        let grow = |backing: &mut Option<Backing>, size: u64| -> io::Result<()> {
            if backing.as_ref().is_none_or(|backing| (backing.length() as u64) < size) {
                *backing = Some(Backing::zeroed(size)?);
            }
            Ok(())
        };
        // Any warp may get any set of stacks, so all are as large as the first.
        let threads = threads.next_multiple_of(threads.clamp(1, WARP_SIZE));
        if (stack_size, threads) != (self.stack_size, self.threads) {
            self.filled = Default::default();
        }
        self.host_pages = HostPages::default();
        (self.shared_size, self.stack_size, self.threads) = (0, 0, 0);
        grow(&mut self.shared, shared_size)?;
        grow(&mut self.stacks, stride(stack_size) * threads as u64)?;
        (self.shared_size, self.stack_size, self.threads, self.fill) =
            (shared_size, stack_size, threads, fill);
        Ok(())
    }

    /// Makes a part of shared memory fresh.
    pub fn fill_shared(&self, range: Range<u64>) {
        self.shared
            .iter()
            .for_each(|shared| shared.fill(range.start as usize..range.end as usize, self.fill));
    }

    /// For the warp that has the `position`th set of stacks.
    #[inline]
    pub fn view<'m>(&'m self, global: &'m InUse, position: usize) -> View<'m> {
        let address = |backing: &Option<Backing>| backing.as_ref().map_or(0, Backing::address);
        let stack_stride = stride(self.stack_size) as usize;
        View {
            global,
            block: self,
            position: position % WARP_SIZE,
            shared: address(&self.shared),
            shared_size: self.shared_size,
            stacks: address(&self.stacks) + position * WARP_SIZE * stack_stride,
            stack_stride,
            stack_size: self.stack_size,
            lanes: self.threads.saturating_sub(position * WARP_SIZE).min(WARP_SIZE),
        }
    }
}

fn stride(stack_size: u64) -> u64 {
    stack_size.next_multiple_of(64) + STACK_STAGGER
}

/// The addresses are the host's. Generated code is given them, and makes the same checks.
#[derive(Clone, Copy)]
pub struct View<'m> {
    global: &'m InUse<'m>,
    block: &'m BlockMemory,
    position: usize,
    shared: usize,
    shared_size: u64,
    stacks: usize,
    stack_stride: usize,
    stack_size: u64,
    lanes: usize,
}

/// A stretch of memory that takes accesses of one size and kind. The lanes of a warp usually need the same.
#[derive(Clone, Copy)]
pub struct Window<'m> {
    start: u64,
    /// Its length, in accesses.
    count: u64,
    size: u64,
    host: usize,
    /// Each lane has a stack of its own, so far from the last one's.
    lane_stride: usize,
    lanes: usize,
    memory: PhantomData<&'m ()>,
}

impl<'m> Window<'m> {
    /// `size` must be the window's. It is given again so that a caller's constant can be used.
    #[inline(always)]
    pub fn cell(&self, lane: usize, address: u64, size: u64) -> Option<Cell<'m>> {
        let offset = address.wrapping_sub(self.start);
        let fits =
            size == self.size && lane < self.lanes && offset.rotate_right(size.trailing_zeros()) < self.count;
        // SAFETY: the offset is aligned, as the start is, and lies within memory that outlives the view.
        fits.then(|| unsafe { Cell::at(self.host + lane * self.lane_stride + offset as usize, size) })
    }

    /// Whether an address is the same place for all lanes.
    #[inline(always)]
    pub fn is_common(&self) -> bool {
        self.lane_stride == 0 && self.lanes == WARP_SIZE
    }

    /// The host's address of `count` accesses in a row that all lanes may make.
    #[inline(always)]
    pub fn stretch(&self, address: u64, count: u64) -> Option<usize> {
        let offset = address.wrapping_sub(self.start);
        let fits = offset.rotate_right(self.size.trailing_zeros()) < self.count.saturating_sub(count - 1);
        (fits && self.is_common()).then(|| self.host + offset as usize)
    }
}

impl<'m> View<'m> {
    /// `size` bytes, a power of two up to 32, at a generic address. The instruction may name a `space`.
    #[inline]
    pub fn cell(
        &self,
        lane: usize,
        space: Option<Space>,
        address: u64,
        size: u64,
        kind: AccessKind,
    ) -> Option<Cell<'m>> {
        self.window(space, address, size, kind).cell(lane, address, size)
    }

    /// The memory that such an access would have to lie in. It is empty if there is none.
    #[inline(always)]
    pub fn window(&self, space: Option<Space>, address: u64, size: u64, kind: AccessKind) -> Window<'m> {
        let of = |start, length: u64, host| {
            let count =
                if size.is_power_of_two() && size <= 32 { length >> size.trailing_zeros() } else { 0 };
            Window { start, count, size, host, lane_stride: 0, lanes: WARP_SIZE, memory: PhantomData }
        };
        match space.unwrap_or_else(|| space_of(address)) {
            Space::Shared => of(window(Space::Shared), self.shared_size, self.shared),
            Space::Local | Space::Param => Window {
                lane_stride: self.stack_stride,
                lanes: if kind == AccessKind::Atomic { 0 } else { self.lanes },
                ..of(window(Space::Local), self.stack_size, self.stacks)
            },
            Space::Global if Region::containing(address).is_none() && self.global.memory().is_unified() => {
                let page = self.block.host_pages.around(address);
                of(page.start, page.end - page.start, page.start as usize)
            }
            // As on a GPU, constants lie in global memory, where `ld.global` can read them.
            _ => {
                let writes = kind != AccessKind::Load;
                let (mut start, mut length, mut host) = self.global.table().extent(address, writes);
                if address.wrapping_sub(start) >= length
                    && let Some(extent) = self.global.memory().extent_behind_gap(address, size, writes)
                {
                    (start, length, host) = extent;
                }
                of(start, length, host)
            }
        }
    }

    /// The lowest stack pointer above which all has been given its pattern.
    #[inline]
    pub fn stack_floor(&self) -> u64 {
        self.stack_size - self.block.filled[self.position].get()
    }

    /// Gives the stacks their pattern as they first grow, so that a large limit costs nothing.
    #[inline]
    pub fn fill_stacks_down_to(&self, pointer: u64) {
        if pointer < self.stack_floor() {
            self.lower_floor(pointer);
        }
    }

    #[cold]
    fn lower_floor(&self, pointer: u64) {
        let (floor, filled) = (self.stack_floor(), &self.block.filled[self.position]);
        let new_floor = pointer.saturating_sub((filled.get() / 4).max(STACK_STEP));
        for (lane, stacks) in (0..self.lanes).filter_map(|lane| Some((lane, self.block.stacks.as_ref()?))) {
            let start = (self.position * WARP_SIZE + lane) * self.stack_stride;
            stacks.fill(start + new_floor as usize..start + floor as usize, self.block.fill);
        }
        filled.set(self.stack_size - new_floor);
    }

    /// Why `cell` refused an access.
    #[cold]
    pub fn refusal(&self, space: Option<Space>, address: u64, size: u64, kind: AccessKind) -> BadAccess {
        let problem = match Region::containing(address) {
            _ if space == Some(Space::Const) && address.is_multiple_of(size) => {
                Problem::PastEnd(Region::Const)
            }
            _ if address < 0x10000 => Problem::Null,
            None if self.cell(0, None, address, 1, kind).is_some() => Problem::Misaligned(Region::Host),
            // Its end lies just before the first allocation of the next region.
            Some(Region::Code) if address < Region::Code.extent().end - SLOT_BYTES => Problem::Code,
            Some(region) if self.cell(0, None, address & !(size - 1), size, AccessKind::Load).is_some() => {
                match region {
                    _ if !address.is_multiple_of(size) => Problem::Misaligned(region),
                    Region::Const | Region::Device | Region::Host
                        if kind != AccessKind::Load && matches!(space, None | Some(Space::Global)) =>
                    {
                        Problem::ReadOnly(region)
                    }
                    _ => Problem::WrongSpace(region),
                }
            }
            Some(region @ (Region::Shared | Region::Local | Region::Heap)) => Problem::PastEnd(region),
            region => match (region, self.global.memory().at_or_before(address)) {
                (_, Some(before))
                    if address - before.address < before.size
                        && self.global.memory().has_gaps(before.address) =>
                {
                    Problem::Gap
                }
                (Some(region), Some(before))
                    if (address - before.address).saturating_sub(before.size) < SLOT_BYTES / 2 =>
                {
                    Problem::PastEnd(region)
                }
                _ if is_mapped_in_host(address) => Problem::Host,
                _ => Problem::Nowhere,
            },
        };
        BadAccess { kind, address, size, problem }
    }

    /// A value of at most 8 bytes at a generic address.
    pub fn load(&self, lane: usize, address: u64, size: u64) -> Result<u64, BadAccess> {
        let cell = self.cell(lane, None, address, size, AccessKind::Load);
        cell.map(|cell| cell.load(0, size)).ok_or_else(|| self.refusal(None, address, size, AccessKind::Load))
    }

    /// The string at a generic address, up to its NUL or to `limit` bytes.
    pub fn string(&self, lane: usize, address: u64, limit: usize) -> Result<Vec<u8>, BadAccess> {
        let bytes = (0..limit as u64).map(|offset| self.load(lane, address.wrapping_add(offset), 1));
        bytes.take_while(|byte| *byte != Ok(0)).map(|byte| Ok(byte? as u8)).collect()
    }

    pub fn table_address(&self) -> usize {
        self.global.table().address()
    }

    /// Where shared memory is, and its size.
    pub fn shared(&self) -> (usize, u64) {
        (self.shared, self.shared_size)
    }

    /// Where the first lane's stack is, the distance to the next, and the size of each.
    pub fn stacks(&self) -> (usize, usize, u64) {
        (self.stacks, self.stack_stride, self.stack_size)
    }
}
