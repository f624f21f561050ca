//! Memory as one warp sees it: global memory, its block's shared memory and its lanes' stacks.

use std::fmt::{self, Display};
use std::io;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

use super::allocations::InUse;
use super::backing::{Backing, is_mapped_in_host};
use super::layout::{Region, SLOT_BYTES, space_of, window};
use crate::limits::WARP_SIZE;
use crate::ptx::types::Space;

/// Between stacks, so that their tops don't all compete for one set of the host's cache.
const STACK_STAGGER: u64 = 192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

/// The shared memory and the stacks of a block. A worker uses the same for one block after another.
#[derive(Default)]
pub struct BlockMemory {
    shared: Option<Backing>,
    stacks: Option<Backing>,
    shared_size: u64,
    stack_size: u64,
    threads: usize,
}

impl BlockMemory {
    pub fn prepare(&mut self, shared_size: u64, stack_size: u64, threads: usize) -> io::Result<()> {
        let grow = |backing: &mut Option<Backing>, size: u64| -> io::Result<()> {
            if backing.as_ref().is_none_or(|backing| (backing.length() as u64) < size) {
                *backing = Some(Backing::zeroed(size)?);
            }
            Ok(())
        };
        (self.shared_size, self.stack_size, self.threads) = (0, 0, 0);
        grow(&mut self.shared, shared_size)?;
        grow(&mut self.stacks, stride(stack_size) * threads as u64)?;
        (self.shared_size, self.stack_size, self.threads) = (shared_size, stack_size, threads);
        Ok(())
    }

    /// For the warp that has the `position`th set of stacks.
    pub fn view<'m>(&'m self, global: &'m InUse, position: usize) -> View<'m> {
        let address = |backing: &Option<Backing>| backing.as_ref().map_or(0, Backing::address);
        let stack_stride = stride(self.stack_size) as usize;
        View {
            global,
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
    shared: usize,
    shared_size: u64,
    stacks: usize,
    stack_stride: usize,
    stack_size: u64,
    lanes: usize,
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
        let within = |space, length: u64| {
            let offset = address.wrapping_sub(window(space));
            (offset.rotate_right(size.trailing_zeros()) < length >> size.trailing_zeros())
                .then_some(offset as usize)
        };
        let host = match space.unwrap_or_else(|| space_of(address)) {
            Space::Shared => self.shared + within(Space::Shared, self.shared_size)?,
            Space::Local | Space::Param if kind == AccessKind::Atomic || lane >= self.lanes => return None,
            Space::Local | Space::Param => {
                self.stacks + lane * self.stack_stride + within(Space::Local, self.stack_size)?
            }
            // OpenCL's `constant` pointers lead to global memory, but `ld.global` cannot read constants.
            space => self.global.table().translate(
                address,
                size,
                space == Space::Global || kind != AccessKind::Load,
            )?,
        };
        Some(Cell { host, size, memory: PhantomData })
    }

    /// Why `cell` refused an access.
    #[cold]
    pub fn refusal(&self, space: Option<Space>, address: u64, size: u64, kind: AccessKind) -> BadAccess {
        let problem = match Region::containing(address) {
            _ if address < 0x10000 => Problem::Null,
            Some(Region::Code) => Problem::Code,
            Some(region) if self.cell(0, None, address & !(size - 1), size, AccessKind::Load).is_some() => {
                match region {
                    _ if !address.is_multiple_of(size) => Problem::Misaligned(region),
                    Region::Const if kind != AccessKind::Load && space.is_none() => Problem::ReadOnly,
                    _ => Problem::WrongSpace(region),
                }
            }
            Some(region @ (Region::Shared | Region::Local | Region::Heap)) => Problem::PastEnd(region),
            region => match (region, self.global.memory().at_or_before(address)) {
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

/// Bytes that a kernel may access, aligned to their number.
#[derive(Clone, Copy)]
pub struct Cell<'m> {
    host: usize,
    size: u64,
    memory: PhantomData<&'m ()>,
}

/// Evaluates `$body` with `$atomic` as element `$index` of the cell, each element having `$size` bytes.
macro_rules! with_element {
    ($cell:expr, $index:expr, $size:expr, $atomic:ident => $body:expr) => {{
        assert!(($index as u64 + 1) * $size <= $cell.size && $size <= 8);
        let pointer = std::ptr::with_exposed_provenance_mut::<u8>($cell.host + $index * $size as usize);
        // SAFETY: the element lies within the cell, which `View::cell` found to be aligned and mapped
        // for as long as the view lives. Kernels share these bytes only as integers.
        unsafe {
            match $size {
                8 => {
                    let $atomic = AtomicU64::from_ptr(pointer.cast());
                    $body
                }
                4 => {
                    let $atomic = AtomicU32::from_ptr(pointer.cast());
                    $body
                }
                2 => {
                    let $atomic = AtomicU16::from_ptr(pointer.cast());
                    $body
                }
                _ => {
                    let $atomic = AtomicU8::from_ptr(pointer);
                    $body
                }
            }
        }
    }};
}

#[allow(clippy::unnecessary_cast, reason = "one of the macro's four types is u64 already")]
impl Cell<'_> {
    #[inline]
    pub fn load(self, index: usize, size: u64) -> u64 {
        with_element!(self, index, size, atomic => atomic.load(Ordering::Relaxed) as u64)
    }

    #[inline]
    pub fn store(self, index: usize, size: u64, value: u64) {
        with_element!(self, index, size, atomic => atomic.store(value as _, Ordering::Relaxed))
    }

    /// Stores what `change` makes of the old value, atomically, and returns the old and the new.
    #[inline]
    pub fn update(self, size: u64, change: impl Fn(u64) -> u64) -> (u64, u64) {
        let old = with_element!(self, 0usize, size, atomic => {
            let result = atomic.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |old| Some(change(old as u64) as _));
            result.unwrap_or_else(|old| old) as u64
        });
        (old, change(old) & u64::MAX >> (64 - 8 * size))
    }
}

/// An access that a GPU would refuse too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BadAccess {
    pub kind: AccessKind,
    pub address: u64,
    pub size: u64,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Problem {
    Null,
    Nowhere,
    /// The address is one of the process's own.
    Host,
    Code,
    PastEnd(Region),
    Misaligned(Region),
    ReadOnly,
    WrongSpace(Region),
}

impl Display for AccessKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            AccessKind::Load => "load from",
            AccessKind::Store => "store to",
            AccessKind::Atomic => "atomic operation on",
        })
    }
}

impl Display for BadAccess {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = format!("{}-byte {} address {:#x}", self.size, self.kind, self.address);
        match self.problem {
            Problem::Null => write!(f, "illegal address: {what}, through a null pointer"),
            Problem::Nowhere => write!(f, "illegal address: {what}, outside all memory"),
            Problem::Host => write!(f, "illegal address: {what}, which is the host's"),
            Problem::Code => write!(f, "illegal address: {what}, which is a function's"),
            Problem::PastEnd(region) => write!(f, "illegal address: {what}, past the end of {region}"),
            Problem::Misaligned(region) => write!(f, "misaligned address: {what}, in {region}"),
            Problem::ReadOnly => write!(f, "read-only memory: {what}, in constant memory"),
            Problem::WrongSpace(region) => {
                write!(f, "wrong state space: {what}, in {region}, which this instruction cannot reach")
            }
        }
    }
}
