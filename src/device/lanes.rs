//! Sets of a warp's lanes, and a value for each lane.

use crate::limits::WARP_SIZE;

/// Bit n stands for lane n.
pub type Mask = u32;

/// A row of 64-bit values, which holds any register.
pub type Lanes = [u64; WARP_SIZE];
/// A row of values that have at most 32 bits.
pub type NarrowLanes = [u32; WARP_SIZE];

/// The element of either kind of row.
pub trait Element:
    bytemuck::Pod + Default + Eq + Into<u64> + std::ops::BitXor<Output = Self> + std::ops::BitOr<Output = Self>
{
    fn truncated(value: u64) -> Self;
}

impl Element for u32 {
    #[inline(always)]
    fn truncated(value: u64) -> u32 {
        value as u32
    }
}

impl Element for u64 {
    #[inline(always)]
    fn truncated(value: u64) -> u64 {
        value
    }
}

/// How a value differs between lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Uniform,
    /// A base plus the lane's number times this stride, wrapping at the width of its row.
    Affine(i32),
    Varying,
}

impl Shape {
    /// The shape of some lanes of a row, and their base. Fewer than three neighbours are never affine,
    /// since any two would be.
    #[inline(always)]
    pub fn of<T: Element>(row: &[T; WARP_SIZE], lanes: Mask) -> (Shape, u64) {
        let Some(Ok(stride)) = likely_stride(row, lanes).map(i32::try_from) else {
            return (Shape::Varying, 0);
        };
        let base = row[first(lanes)].into().wrapping_sub(affine(0, stride, first(lanes)));
        let difference = |lane: usize| row[lane] ^ T::truncated(affine(base, stride, lane));
        let is_exact = match lanes {
            Mask::MAX => (0..WARP_SIZE).fold(T::zeroed(), |all, lane| all | difference(lane)) == T::zeroed(),
            _ => members(lanes).all(|lane| difference(lane) == T::zeroed()),
        };
        match stride {
            _ if !is_exact => (Shape::Varying, 0),
            0 => (Shape::Uniform, base),
            _ => (Shape::Affine(stride), T::truncated(base).into()),
        }
    }
}

/// The stride that the first two lanes and the last have in common.
#[inline(always)]
pub fn likely_stride<T: Element>(row: &[T; WARP_SIZE], lanes: Mask) -> Option<i64> {
    let (low, high) = (first(lanes), last(lanes));
    if row[low] == row[high] {
        return Some(0);
    }
    let stride = row[(low + 1) % WARP_SIZE].into().wrapping_sub(row[low].into()) as i64;
    let stride = if size_of::<T>() == 4 { (stride as i32).into() } else { stride };
    let fits =
        lanes >> low & 7 == 7 && T::truncated(affine(row[low].into(), stride, high - low)) == row[high];
    fits.then_some(stride)
}

#[inline(always)]
pub fn affine(base: u64, stride: impl Into<i64>, lane: usize) -> u64 {
    base.wrapping_add_signed(stride.into().wrapping_mul(lane as i64))
}

/// The value that some lanes have in common, if they do.
#[inline(always)]
pub fn agreed<T: Element>(row: &[T; WARP_SIZE], lanes: Mask) -> Option<u64> {
    let value = row[first(lanes)];
    let all_have = || match lanes {
        Mask::MAX => {
            row.iter().fold(T::zeroed(), |differences, &other| differences | other ^ value) == T::zeroed()
        }
        _ => members(lanes).all(|lane| row[lane] == value),
    };
    (row[last(lanes)] == value && all_have()).then(|| value.into())
}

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

/// The highest.
#[inline]
pub fn last(mask: Mask) -> usize {
    (mask | 1).ilog2() as usize
}

/// Those lanes of a mask for which `test` holds.
#[inline]
pub fn select(mask: Mask, mut test: impl FnMut(usize) -> bool) -> Mask {
    members(mask).fold(0, |chosen, lane| chosen | Mask::from(test(lane)) << lane)
}
