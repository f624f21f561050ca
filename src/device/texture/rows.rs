//! The usual fetch, for a whole warp at once: one level, no cube, and neither a gather nor a comparison.
//! It gives the same bits as `sample.rs`, in loops that the host's vector unit can run.

use multiversion::multiversion;

use super::descriptor::Addressing;
use super::fetcher::{FRACTION_BITS, Fetcher, ONE, finished, resolve};
use super::image::Level;
use super::operands::{Operands, Results, slot};
use crate::lanes::{Mask, members};
use crate::limits::WARP_SIZE;

type Row<T> = [T; WARP_SIZE];

/// A place in fixed point must fit 32 bits.
const FARTHEST: f64 = (1 << 22) as f64;
/// A whole number that is added to this appears in the low bits of the sum.
const INTEGER_SHIFTER: f64 = (3u64 << 51) as f64;
/// In place of an index.
const BORDER: i32 = -1;

#[inline(always)]
fn row<T: Copy + Default>(element: impl Fn(usize) -> T) -> Row<T> {
    let mut row = [T::default(); WARP_SIZE];
    (0..WARP_SIZE).for_each(|lane| row[lane] = element(lane));
    row
}

#[inline(always)]
fn lanes_where(test: impl Fn(usize) -> bool) -> Mask {
    (0..WARP_SIZE).fold(0, |mask, lane| mask | Mask::from(test(lane)) << lane)
}

#[inline(always)]
fn resolved(mut indexes: Row<i32>, lanes: Mask, length: u32, mode: Addressing) -> Row<i32> {
    if mode == Addressing::Clamp {
        let last = length.saturating_sub(1).min(i32::MAX as u32) as i32;
        return row(|lane| indexes[lane].min(last).max(0));
    }
    for lane in members(lanes & lanes_where(|lane| indexes[lane] as u32 >= length)) {
        indexes[lane] = resolve(indexes[lane].into(), length, mode).map_or(BORDER, |index| index as i32);
    }
    indexes
}

impl<R: FnMut(u64) -> Option<u128>> Fetcher<'_, R> {
    /// Along one axis, each lane's first texel and the weight of the next. `None` for a lane that is far out.
    #[inline(always)]
    fn footprints(&self, operands: &Operands, lanes: Mask, axis: usize) -> Option<(Row<i32>, Row<i32>)> {
        let (words, offsets) =
            (operands.words[slot::COORDINATES + axis], operands.words[slot::OFFSETS + axis]);
        let offset = |lane: usize| (offsets[lane] << 28) as i32 >> 28;
        if self.lookup.has_integer_coordinates {
            return Some((row(|lane| (words[lane] as i32).saturating_add(offset(lane))), [0; WARP_SIZE]));
        }
        let scale = if self.sampler.is_normalized { self.image.size[axis].into() } else { 1.0 };
        let places = row(|lane| f64::from(f32::from_bits(words[lane])) * scale);
        if lanes & !lanes_where(|lane| places[lane].abs() < FARTHEST) != 0 {
            return None;
        }
        let floor = |value: f64| (value.floor() + INTEGER_SHIFTER).to_bits() as i32;
        if !self.sampler.filters {
            return Some((row(|lane| floor(places[lane]).wrapping_add(offset(lane))), [0; WARP_SIZE]));
        }
        let fixed = row(|lane| floor(places[lane] * ONE as f64 + 0.5).wrapping_sub(ONE as i32 / 2));
        Some((
            row(|lane| (fixed[lane] >> FRACTION_BITS) + offset(lane)),
            row(|lane| fixed[lane] & (ONE as i32 - 1)),
        ))
    }

    /// Leaves the texels at these indexes in the results. The other lanes get anything.
    #[inline(always)]
    fn texels<const AXES: usize>(
        &mut self,
        (starts, level): (&Row<u64>, &Level),
        indexes: [&Row<i32>; AXES],
        lanes: Mask,
        results: &mut Results,
    ) -> Option<()> {
        let (mut addresses, mut outside) = (*starts, 0);
        for (indexes, stride) in indexes.into_iter().zip(level.strides) {
            addresses = row(|lane| {
                addresses[lane].wrapping_add(u64::from(indexes[lane] as u32).wrapping_mul(stride))
            });
            outside |= lanes_where(|lane| indexes[lane] == BORDER);
        }
        if self.decoder.channels() == 1 {
            let mut bits = [0; WARP_SIZE];
            for lane in members(lanes & !outside) {
                bits[lane % WARP_SIZE] = (self.read)(addresses[lane % WARP_SIZE])? as u32;
            }
            self.decoder.decode_first(&bits, &mut results.words[0]);
            (1..4).for_each(|channel| results.words[channel] = [self.decoder.blank[channel]; WARP_SIZE]);
        } else {
            for lane in members(lanes & !outside) {
                results.set(lane, self.decoder.decode((self.read)(addresses[lane % WARP_SIZE])?));
            }
        }
        members(lanes & outside).for_each(|lane| results.set(lane, self.sampler.border));
        Some(())
    }
}

/// It overwrites the results of all lanes. `None` if `sample.rs` must do the fetch, or say what is wrong.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
pub fn fetch<R: FnMut(u64) -> Option<u128>, const AXES: usize>(
    fetcher: &mut Fetcher<'_, R>,
    operands: &Operands,
    lanes: Mask,
    results: &mut Results,
) -> Option<()> {
    let (level, last_layer) = (fetcher.image.level(0), fetcher.image.layers - 1);
    let starts = match fetcher.lookup.geometry.is_layered {
        true => row(|lane| level.layer(operands.words[slot::LAYER][lane].min(last_layer)).address),
        false => [level.address; WARP_SIZE],
    };
    let (mut sides, mut fractions) = ([[[0; WARP_SIZE]; 2]; AXES], [[0; WARP_SIZE]; AXES]);
    let mut blended_axes = 0;
    for axis in 0..AXES {
        let (firsts, weights) = fetcher.footprints(operands, lanes, axis)?;
        let (length, mode) = (level.size[axis], fetcher.sampler.addressing[axis]);
        sides[axis][0] = resolved(firsts, lanes, length, mode);
        if lanes & lanes_where(|lane| weights[lane] != 0) != 0 {
            sides[axis][1] = resolved(row(|lane| firsts[lane].wrapping_add(1)), lanes, length, mode);
            (fractions[axis], blended_axes) = (weights, blended_axes | 1 << axis);
        }
    }
    let indexes = |corner: usize| std::array::from_fn::<_, AXES, _>(|axis| &sides[axis][corner >> axis & 1]);
    let channels = fetcher.decoder.channels();
    if blended_axes == 0 {
        fetcher.texels((&starts, &level), indexes(0), lanes, results)?;
        for words in results.words.iter_mut().take(channels).filter(|_| fetcher.sampler.filters) {
            *words = row(|lane| finished(f32::from_bits(words[lane])));
        }
        return Some(());
    }
    let mut sums = [[-0.0; WARP_SIZE]; 4];
    for corner in (0..1 << AXES).filter(|corner| corner & !blended_axes == 0) {
        let mut weights = [1.0; WARP_SIZE];
        for (axis, fractions) in fractions.iter().enumerate() {
            let share = |lane: usize| {
                if corner >> axis & 1 == 0 { ONE as i32 - fractions[lane] } else { fractions[lane] }
            };
            weights = row(|lane| weights[lane] * (f64::from(share(lane)) / ONE as f64));
        }
        fetcher.texels(
            (&starts, &level),
            indexes(corner),
            lanes & lanes_where(|lane| weights[lane] != 0.0),
            results,
        )?;
        for (sum, words) in sums.iter_mut().zip(&results.words).take(channels) {
            let term = |lane: usize| weights[lane] * f64::from(f32::from_bits(words[lane]));
            *sum = row(|lane| sum[lane] + if weights[lane] != 0.0 { term(lane) } else { -0.0 });
        }
    }
    for (channel, sum) in sums.iter().enumerate() {
        results.words[channel] = match channel < channels {
            true => row(|lane| finished(sum[lane] as f32)),
            false => [fetcher.decoder.blank[channel]; WARP_SIZE],
        };
    }
    Some(())
}
