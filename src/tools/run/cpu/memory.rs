//! The guest's address space. Every access is checked, and none can leave it.
//!
//! Bits 40 to 42 of a generic address name a region; the bits below are the offset into it. An
//! address in the constant, shared or local state space is just that offset.

use std::{fmt, io};

use memmap2::{MmapMut, MmapOptions};

use super::limits::MOST_VARIABLE_BYTES;

use layout::{OFFSET_BITS, REGION_COUNT, REGION_SHIFT};

/// A GPU allocates in blocks, so that programs get away with going a little too far, as
/// word-at-a-time string functions do.
pub const BLOCK: u64 = 256;

/// How an address leads to a byte, in enough detail for machine code to follow.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub mod layout {
    use std::mem::offset_of;

    use super::Pages;

    pub const REGION_SHIFT: u32 = 40;
    pub const REGION_COUNT: usize = 8;
    /// Bits above the region's stay in the offset, and so make it too large for any region.
    pub const OFFSET_BITS: u64 = !((REGION_COUNT as u64 - 1) << REGION_SHIFT);

    /// The size of an entry of `Memory::region_table`, as a power of two, and two of its fields.
    pub const ENTRY_SHIFT: u8 = size_of::<Pages>().ilog2() as u8;
    pub const START: i32 = offset_of!(Pages, start) as i32;
    pub const USED: i32 = offset_of!(Pages, used) as i32;
    const _: () = assert!(size_of::<Pages>().is_power_of_two());
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Global = 1,
    Heap,
    Const,
    Shared,
    Local,
    /// Function addresses. Nothing can be read here.
    Code,
}

impl Region {
    pub const fn base(self) -> u64 {
        (self as u64) << REGION_SHIFT
    }

    const fn bit(self) -> u8 {
        1 << self as u8
    }

    fn containing(address: u64) -> Option<Region> {
        use Region::*;
        let all = [Global, Heap, Const, Shared, Local, Code];
        all.into_iter().find(|&region| region as u64 == address >> REGION_SHIFT)
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Region::Global => "global memory",
            Region::Heap => "the heap",
            Region::Const => "constant memory",
            Region::Shared => "shared memory",
            Region::Local => "local memory",
            Region::Code => "code",
        })
    }
}

/// The state space that a variable or an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Const,
    Shared,
    Local,
    /// Parameters live in registers; those whose address is taken, in local memory.
    Param,
}

impl Space {
    pub fn named(name: &[u8]) -> Option<Space> {
        Some(match name {
            b"global" => Space::Global,
            b"const" => Space::Const,
            b"shared" | b"shared::cta" => Space::Shared,
            b"local" => Space::Local,
            b"param" | b"param::func" | b"param::entry" => Space::Param,
            _ => return None,
        })
    }

    /// Where the space's variables go.
    pub fn region(self) -> Region {
        match self {
            Space::Generic | Space::Global => Region::Global,
            Space::Const => Region::Const,
            Space::Shared => Region::Shared,
            Space::Local | Space::Param => Region::Local,
        }
    }

    /// What to add to an address in this space to make it generic.
    pub fn window(self) -> u64 {
        match self {
            Space::Generic | Space::Global => 0,
            _ => self.region().base(),
        }
    }

    /// The generic addresses that belong to this space.
    pub fn extent(self) -> std::ops::Range<u64> {
        let last = if self == Space::Global { Region::Heap } else { self.region() };
        self.region().base()..last.base() + (1 << REGION_SHIFT)
    }

    /// The regions that an access through this space may touch.
    pub fn reach(self, access: Access) -> Reach {
        let named = match self {
            Space::Generic => u8::MAX,
            Space::Global => Region::Global.bit() | Region::Heap.bit(),
            _ => self.region().bit(),
        };
        Reach(match access {
            Access::Load => named,
            Access::Store => named & !Region::Const.bit(),
            Access::Atomic => named & !Region::Const.bit() & !Region::Local.bit(),
        })
    }
}

/// A set of regions, one bit each.
#[derive(Clone, Copy)]
pub struct Reach(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Load,
    Store,
    Atomic,
}

/// An access that was refused. [`Memory::explain`] says why.
#[derive(Clone, Copy, Debug)]
pub struct BadAccess {
    pub access: Access,
    pub address: u64,
    pub size: u64,
}

/// Zeroed pages that cost nothing until they are touched, of which the first `used` bytes exist
/// for the guest.
#[repr(align(64))]
struct Pages {
    bytes: MmapMut,
    /// The address of `bytes`.
    start: *mut u8,
    /// At most the length of `bytes`.
    used: usize,
    /// The end of the variables placed here so far.
    placed: u64,
}

impl Pages {
    fn new(capacity: usize, used: usize) -> io::Result<Pages> {
        let mut bytes = MmapOptions::new().len(capacity).no_reserve_swap().map_anon()?;
        Ok(Pages { start: bytes.as_mut_ptr(), bytes, used, placed: 0 })
    }
}

pub struct Memory {
    regions: [Pages; REGION_COUNT],
    /// Each lane sees its own stack at the same addresses. The current lane's is in `regions`.
    stacks: Vec<Pages>,
    current_lane: usize,
}

impl Memory {
    pub fn new() -> io::Result<Memory> {
        let empty = || Pages::new(0, 0);
        let regions = [empty()?, empty()?, empty()?, empty()?, empty()?, empty()?, empty()?, empty()?];
        Ok(Memory { regions, stacks: Vec::new(), current_lane: 0 })
    }

    pub fn create_stacks(&mut self, lanes: usize, size: usize) -> io::Result<()> {
        self.stacks = (0..lanes).map(|_| Pages::new(size, size)).collect::<io::Result<_>>()?;
        self.swap_stack();
        Ok(())
    }

    pub fn select_lane(&mut self, lane: usize) {
        if lane != self.current_lane {
            self.swap_stack();
            self.current_lane = lane;
            self.swap_stack();
        }
    }

    fn swap_stack(&mut self) {
        let visible = &mut self.regions[Region::Local as usize];
        std::mem::swap(visible, &mut self.stacks[self.current_lane]);
    }

    /// The address, in its space, of a new variable, or `None` if the space is full. The variable
    /// exists after the next [`Memory::commit`].
    pub fn place(&mut self, space: Space, size: u64, alignment: u64) -> Option<u64> {
        let pages = &mut self.regions[space.region() as usize];
        // GCC declares 8 for arrays that it then accesses as 16-byte vectors, crt0's stack among them.
        let offset = pages.placed.next_multiple_of(alignment.max(if size >= 16 { 16 } else { 1 }));
        // Even empty variables have distinct addresses.
        pages.placed = Some(offset + size.max(1)).filter(|&end| end <= MOST_VARIABLE_BYTES)?;
        Some(space.region().base() - space.window() + offset)
    }

    pub fn commit(&mut self) -> io::Result<()> {
        // Functions have variables too, which are placed when they are first called.
        const SPARE: u64 = 1 << 20;
        for region in [Region::Global, Region::Const, Region::Shared] {
            let pages = &self.regions[region as usize];
            let size = pages.placed.next_multiple_of(BLOCK);
            if size > pages.bytes.len() as u64 {
                self.reserve(region, size + SPARE)?;
            }
            self.extend(region, size)?;
        }
        Ok(())
    }

    pub fn size(&self, region: Region) -> u64 {
        self.regions[region as usize].used as u64
    }

    /// Makes room for `capacity` bytes without making them accessible.
    pub fn reserve(&mut self, region: Region, capacity: u64) -> io::Result<()> {
        let pages = &mut self.regions[region as usize];
        let capacity = usize::try_from(capacity).map_err(|_| io::ErrorKind::OutOfMemory)?;
        if capacity > pages.bytes.len() {
            let mut larger = Pages::new(capacity.max(pages.bytes.len() * 2), pages.used)?;
            // Skipping what is still zero leaves those pages untouched.
            let chunks = pages.bytes[..pages.used].chunks(4096).zip(larger.bytes.chunks_mut(4096));
            for (from, to) in chunks.filter(|(from, _)| from.iter().any(|&byte| byte != 0)) {
                to[..from.len()].copy_from_slice(from);
            }
            *pages = Pages { placed: pages.placed, ..larger };
        }
        Ok(())
    }

    /// Makes at least the first `size` bytes of a region accessible.
    pub fn extend(&mut self, region: Region, size: u64) -> io::Result<()> {
        self.reserve(region, size)?;
        let pages = &mut self.regions[region as usize];
        pages.used = pages.used.max(size as usize);
        Ok(())
    }

    /// The bytes from `address` to the end of its region, read-only or not. Empty if it is wild.
    pub fn bytes_from(&mut self, address: u64) -> &mut [u8] {
        let (region, offset) = split(address);
        let pages = &mut self.regions[region];
        pages.bytes.get_mut(offset..pages.used).unwrap_or_default()
    }

    /// See [`layout`].
    pub fn region_table(&mut self) -> *mut u8 {
        self.regions.as_mut_ptr().cast()
    }

    #[inline(always)]
    fn cell<const SIZE: usize>(&mut self, address: u64, reach: Reach) -> Option<&mut [u8; SIZE]> {
        let (region, offset) = split(address);
        let pages = &mut self.regions[region];
        let fits = offset as u64 + SIZE as u64 <= pages.used as u64;
        if !offset.is_multiple_of(SIZE) || u32::from(reach.0) & 1 << region == 0 || !fits {
            return None;
        }
        // SAFETY: the bytes end within `used`, which never exceeds the mapping's length. The sum
        // above cannot wrap, because `split` clears the region's bits.
        Some(unsafe { &mut *pages.start.add(offset).cast() })
    }

    /// A zero-extended little-endian value.
    #[inline(always)]
    pub fn load<const SIZE: usize>(&mut self, address: u64, reach: Reach) -> Option<u64> {
        let mut bytes = [0; 8];
        bytes[..SIZE].copy_from_slice(self.cell::<SIZE>(address, reach)?);
        Some(u64::from_le_bytes(bytes))
    }

    #[inline(always)]
    pub fn store<const SIZE: usize>(&mut self, address: u64, reach: Reach, value: u64) -> Option<()> {
        self.cell::<SIZE>(address, reach)?.copy_from_slice(&value.to_le_bytes()[..SIZE]);
        Some(())
    }

    /// Reads 2, 4 or 8 bytes, stores what `update` makes of them, and returns the old and new values.
    pub fn update(
        &mut self,
        address: u64,
        size: u64,
        reach: Reach,
        update: impl Fn(u64) -> u64,
    ) -> Option<(u64, u64)> {
        let cell: &mut [u8] = match size {
            2 => self.cell::<2>(address, reach)?,
            4 => self.cell::<4>(address, reach)?,
            _ => self.cell::<8>(address, reach)?,
        };
        let read = |cell: &[u8]| cell.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        let old = read(cell);
        cell.copy_from_slice(&update(old).to_le_bytes()[..cell.len()]);
        Some((old, read(cell)))
    }

    /// The string at `address`, up to its NUL or to `limit` bytes.
    pub fn string(&mut self, address: u64, limit: usize) -> Result<&[u8], BadAccess> {
        let bytes: &[u8] = self.bytes_from(address);
        let bytes = &bytes[..bytes.len().min(limit)];
        match memchr::memchr(0, bytes) {
            Some(length) => Ok(&bytes[..length]),
            None if bytes.len() == limit => Ok(bytes),
            None => Err(BadAccess { access: Access::Load, address: address + bytes.len() as u64, size: 1 }),
        }
    }

    pub fn explain(&self, BadAccess { access, address, size }: BadAccess) -> String {
        let what = match access {
            Access::Load => "load from",
            Access::Store => "store to",
            Access::Atomic => "atomic operation on",
        };
        let what = format!("{size}-byte {what} address {address:#x}");
        let Some(region) = Region::containing(address) else {
            let why = if address < 0x10000 { "through a null pointer" } else { "outside all memory" };
            return format!("illegal address: {what}, {why}");
        };
        if region == Region::Code {
            format!("illegal address: {what}, which is a function's")
        } else if split(address).1 as u64 + size > self.size(region) {
            format!("illegal address: {what}, past the end of {region}")
        } else if !address.is_multiple_of(size) {
            format!("misaligned address: {what}, in {region}")
        } else if region == Region::Const && access != Access::Load {
            format!("read-only memory: {what}, in {region}")
        } else {
            format!("wrong state space: {what}, in {region}, which this instruction cannot reach")
        }
    }
}

/// The region's index and the offset.
#[inline(always)]
fn split(address: u64) -> (usize, usize) {
    let offset = usize::try_from(address & OFFSET_BITS).unwrap_or(usize::MAX);
    ((address >> REGION_SHIFT) as usize % REGION_COUNT, offset)
}
