//! The bytes that the lanes of one instruction reach, whichever engine has run it.

use std::ops::Range;

use crate::interpret::{Logged, Position};
use crate::ir::Access;
use crate::lanes::{Lanes, Mask, first, last, members};

#[derive(Clone, Copy)]
pub struct Touch<'t> {
    pub lanes: Mask,
    /// For each lane.
    pub size: u64,
    pub addresses: Addresses<'t>,
}

/// Generic ones.
#[derive(Clone, Copy)]
pub enum Addresses<'t> {
    Affine { base: u64, stride: u64 },
    Each(&'t Lanes),
}

impl<'t> Touch<'t> {
    /// Some lanes must be at the access. `spare` is used if their addresses have no pattern.
    #[inline]
    pub fn of(at: Position, access: &Access, spare: &'t mut Lanes) -> Touch<'t> {
        let (lanes, size, registers) = (at.lanes, access.size, at.registers());
        if let Some(base) = registers.uniform(access.base) {
            return Touch {
                lanes,
                size,
                addresses: Addresses::Affine { base: access.address(base), stride: 0 },
            };
        }
        members(lanes).for_each(|lane| spare[lane] = access.address(registers.get(access.base, lane)));
        let (low, high) = (first(lanes), last(lanes));
        let stride = (spare[high].wrapping_sub(spare[low]) as i64 / (high - low).max(1) as i64) as u64;
        let base = spare[low].wrapping_sub(stride.wrapping_mul(low as u64));
        let affine = Touch { lanes, size, addresses: Addresses::Affine { base, stride } };
        if members(lanes).all(|lane| affine.address(lane) == spare[lane]) {
            affine
        } else {
            Touch { lanes, size, addresses: Addresses::Each(spare) }
        }
    }

    #[inline]
    pub fn logged(Logged { address, lanes, code }: Logged, size: u64) -> Touch<'t> {
        let stride = u64::from(code & 1) * size;
        let base = address.wrapping_sub(stride * first(lanes) as u64);
        Touch { lanes, size, addresses: Addresses::Affine { base, stride } }
    }

    #[inline]
    pub fn address(&self, lane: usize) -> u64 {
        match self.addresses {
            Addresses::Affine { base, stride } => base.wrapping_add(stride.wrapping_mul(lane as u64)),
            Addresses::Each(addresses) => addresses[lane],
        }
    }

    #[inline]
    pub fn first_address(&self) -> u64 {
        self.address(first(self.lanes))
    }

    #[inline]
    pub fn is_one_place(&self) -> bool {
        matches!(self.addresses, Addresses::Affine { stride: 0, .. })
    }

    /// The lanes, or only the first if all are at one place.
    #[inline]
    pub fn distinct_lanes(&self) -> Mask {
        if self.is_one_place() { 1 << first(self.lanes) } else { self.lanes }
    }

    /// From the lowest byte to the highest.
    #[inline]
    pub fn hull(&self) -> Range<u64> {
        let addresses = members(self.distinct_lanes()).map(|lane| self.address(lane));
        let (low, high) = addresses.fold((u64::MAX, 0), |(low, high), at| (low.min(at), high.max(at)));
        low..high.saturating_add(self.size)
    }

    /// The hull, if all of it is reached.
    #[inline]
    pub fn stretch(&self) -> Option<Range<u64>> {
        let (Addresses::Affine { stride, .. }, start) = (self.addresses, self.first_address()) else {
            return None;
        };
        let run = self.lanes >> first(self.lanes);
        let count = if stride == 0 { 1 } else { run.count_ones().into() };
        let is_whole = stride == 0 || (stride == self.size && run & run.wrapping_add(1) == 0);
        is_whole.then(|| start..start.wrapping_add(count * self.size))
    }
}
