//! What the digits of an address mean.

use std::fmt::{self, Display};
use std::ops::Range;

use crate::ptx::types::Space;

/// No address has more bits.
pub const ADDRESS_BITS: u32 = 44;
/// Every allocation starts a slot of its own, so that running off its end reaches no other.
pub const SLOT_BITS: u32 = 24;
pub const SLOT_BYTES: u64 = 1 << SLOT_BITS;
pub const REGION_BITS: u32 = 40;
/// Between the addresses of functions, so that a pointer that is slightly off calls nothing.
pub const FUNCTION_SPACING: u64 = 256;

/// The first of an address's 11 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// The `.global` variables of modules.
    Variables = 1,
    Heap,
    Const,
    /// Each block sees its own memory here.
    Shared,
    /// Each thread sees its own stack here.
    Local,
    Code,
    /// Pinned and managed memory, which the host sees at the same addresses.
    Host,
    /// What the host has allocated on the device. It takes all the higher digits too.
    Device,
}

impl Region {
    pub const fn base(self) -> u64 {
        (self as u64) << REGION_BITS
    }

    pub fn extent(self) -> Range<u64> {
        self.base()..if self == Region::Device { 1 << ADDRESS_BITS } else { self.base() + (1 << REGION_BITS) }
    }

    #[inline]
    pub fn containing(address: u64) -> Option<Region> {
        use Region::*;
        match (address >> REGION_BITS) as usize {
            digit @ 1..=7 => Some([Variables, Heap, Const, Shared, Local, Code, Host][digit - 1]),
            8..=15 => Some(Device),
            _ => None,
        }
    }
}

impl Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Region::Variables | Region::Device => "global memory",
            Region::Heap => "the heap",
            Region::Const => "constant memory",
            Region::Shared => "shared memory",
            Region::Local => "local memory",
            Region::Code => "code",
            Region::Host => "memory shared with the host",
        })
    }
}

/// What `cvta` adds to an address in a state space. A parameter whose address is taken is local.
pub const fn window(space: Space) -> u64 {
    match space {
        Space::Global | Space::Const => 0,
        Space::Shared => Region::Shared.base(),
        Space::Local | Space::Param => Region::Local.base(),
    }
}

/// The state space that a generic address lies in.
#[inline]
pub fn space_of(address: u64) -> Space {
    match Region::containing(address) {
        Some(Region::Shared) => Space::Shared,
        Some(Region::Local) => Space::Local,
        Some(Region::Const) => Space::Const,
        _ => Space::Global,
    }
}
