//! Sets of a warp's lanes, and a value for each lane.

use crate::limits::WARP_SIZE;

/// Bit n stands for lane n.
pub type Mask = u32;

pub type Lanes = [u64; WARP_SIZE];

/// The lanes of a mask, lowest first.
#[inline]
pub fn members(mut mask: Mask) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first(mask))?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// The lowest lane of a mask that is not empty.
#[inline]
pub fn first(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % WARP_SIZE
}

/// Those lanes of a mask for which `test` holds.
#[inline]
pub fn select(mask: Mask, mut test: impl FnMut(usize) -> bool) -> Mask {
    members(mask).fold(0, |chosen, lane| chosen | Mask::from(test(lane)) << lane)
}
