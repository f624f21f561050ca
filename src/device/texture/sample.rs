//! `tex` and `tld4`, by the chapter "Texture Fetching" of CUDA's programming guide.
//!
//! A filter's weights have 8 bits of fraction, as the guide says. They are rounded to the nearest, and
//! the weighted sum is rounded once, which the guide leaves open.

use super::descriptor::Addressing;
use super::fetcher::{FRACTION_BITS, Fetcher, Lookup, ONE, finished, resolve};
use super::image::Level;
use super::operands::{Geometry, Mipmap, Operands, Results, slot};
use super::{cube, rows};
use crate::lanes::{Mask, members};

/// Farther out than any texel, and far from overflowing.
const FARTHEST: f64 = (1u64 << 52) as f64;

type Words = [u32; 4];
/// The error is the address of a texel that is in no memory.
type Fetched<T = Words> = Result<T, u64>;

/// One lane's place in a texture.
#[derive(Clone, Copy)]
struct Point {
    coordinates: [f64; 3],
    offsets: [i64; 3],
    /// The layer, or the first of its cube, and the face of that.
    layer: u32,
    face: usize,
    reference: f32,
}

#[inline(always)]
fn floor(value: f64) -> i64 {
    // Baseline x86-64 has no instruction for it. A NaN gives 0.
    let value = value.clamp(-FARTHEST, FARTHEST);
    value as i64 - i64::from((value as i64) as f64 > value)
}

impl<R: FnMut(u64) -> Option<u128>> Fetcher<'_, R> {
    /// `is_first` says that no other lanes have results yet. The error names a lane too.
    pub fn run(
        &mut self,
        operands: &Operands,
        (lanes, is_first): (Mask, bool),
        results: &mut Results,
    ) -> Result<(), (usize, u64)> {
        match self.lookup.geometry.dimensions {
            1 => self.run_in::<1>(operands, (lanes, is_first), results),
            2 => self.run_in::<2>(operands, (lanes, is_first), results),
            _ => self.run_in::<3>(operands, (lanes, is_first), results),
        }
    }

    fn run_in<const AXES: usize>(
        &mut self,
        operands: &Operands,
        (lanes, is_first): (Mask, bool),
        results: &mut Results,
    ) -> Result<(), (usize, u64)> {
        let (first, Lookup { geometry, gathered, compares, .. }) = (self.image.level(0), self.lookup);
        let is_plain = self.image.levels == 1 && gathered.is_none() && !compares && !geometry.is_cube;
        if is_plain
            && is_first
            && !self.sampler.addressing.contains(&Addressing::HalfBorder)
            && rows::fetch::<R, AXES>(self, operands, lanes, results).is_some()
        {
            return Ok(());
        }
        each_lane(lanes, results, |lane| {
            let mut point = self.point::<AXES>(operands, lane);
            if geometry.is_cube {
                let (face, [s, t]) = cube::project(operands.floats(slot::COORDINATES, lane));
                (point.face, point.coordinates) = (face, [s, t, 0.0]);
            }
            match gathered {
                Some(channel) => self.gather(&first, &point, channel),
                None if self.image.levels == 1 => self.in_level::<AXES>(&first, &point),
                None => self.between_levels::<AXES>(self.detail::<AXES>(operands, lane, &point), &point),
            }
        })
    }

    #[inline(always)]
    fn point<const AXES: usize>(&self, operands: &Operands, lane: usize) -> Point {
        let (mut coordinates, mut offsets) = ([0.0; 3], [0; 3]);
        for axis in 0..AXES {
            let word = operands.word(slot::COORDINATES + axis, lane);
            coordinates[axis] = match self.lookup.has_integer_coordinates {
                true => (word as i32).into(),
                false => f32::from_bits(word).into(),
            };
            // An offset has four bits.
            offsets[axis] = ((operands.word(slot::OFFSETS + axis, lane) << 28) as i32 >> 28).into();
        }
        let layer = match self.lookup.geometry {
            Geometry { is_layered: false, .. } => 0,
            Geometry { is_cube: true, .. } => {
                6 * operands.word(slot::LAYER, lane).min(self.image.choices() - 1)
            }
            _ => operands.word(slot::LAYER, lane).min(self.image.layers - 1),
        };
        let reference = f32::from_bits(operands.word(slot::REFERENCE, lane));
        Point { coordinates, offsets, layer, face: 0, reference }
    }

    /// The level of detail, in fixed point and within the levels that there are.
    fn detail<const AXES: usize>(&self, operands: &Operands, lane: usize, point: &Point) -> i64 {
        let squared_length = |first| {
            let mut step = operands.floats(first, lane);
            if self.lookup.geometry.is_cube {
                step = cube::gradient(point.face, operands.floats(slot::COORDINATES, lane), step);
            }
            (0..AXES).map(|axis| self.in_texels(step[axis], self.image.size[axis]).powi(2)).sum::<f64>()
        };
        let asked = match self.lookup.mipmap {
            Mipmap::Base => 0.0,
            Mipmap::Level if self.lookup.has_integer_coordinates => {
                return i64::from(operands.word(slot::VALUES, lane).min(self.image.levels - 1)) * ONE;
            }
            Mipmap::Level => operands.floats(slot::VALUES, lane)[0],
            Mipmap::Gradients => {
                squared_length(slot::VALUES).max(squared_length(slot::VALUES + 3)).log2() / 2.0
            }
        };
        let [least, most] = self.sampler.level_range.map(f64::from);
        let detail = (asked + f64::from(self.sampler.level_bias)).max(least).min(most);
        floor(detail * ONE as f64 + 0.5).clamp(0, i64::from(self.image.levels - 1) * ONE)
    }

    fn between_levels<const AXES: usize>(&mut self, detail: i64, point: &Point) -> Fetched {
        let (image, weight) = (self.image, (detail % ONE) as f64 / ONE as f64);
        if weight == 0.0 || !self.sampler.filters_levels {
            return self.in_level::<AXES>(&image.level(((detail + ONE / 2) / ONE) as u32), point);
        }
        let mut sum = Sum::default();
        for (detail, weight) in [(detail, 1.0 - weight), (detail + ONE, weight)] {
            sum.add(self.in_level::<AXES>(&image.level((detail / ONE) as u32), point)?, weight);
        }
        Ok(sum.words())
    }

    #[inline(always)]
    fn in_texels(&self, coordinate: f64, length: u32) -> f64 {
        if self.sampler.is_normalized { coordinate * f64::from(length) } else { coordinate }
    }

    #[inline(always)]
    fn in_level<const AXES: usize>(&mut self, level: &Level, point: &Point) -> Fetched {
        if self.sampler.filters {
            return self.filtered::<AXES>(level, point);
        }
        self.nearest::<AXES>(level, point).map(|words| self.compared(words, point))
    }

    #[inline(always)]
    fn nearest<const AXES: usize>(&mut self, level: &Level, point: &Point) -> Fetched {
        let index = |axis: usize| floor(self.in_texels(point.coordinates[axis], level.size[axis]));
        let indexes = std::array::from_fn(|axis| index(axis) + point.offsets[axis]);
        self.texel::<AXES>(level, point.layer.wrapping_add(point.face as u32), indexes)
    }

    /// Along each axis, the first of the two texels that a filter blends, and the weight of the second.
    #[inline(always)]
    fn footprint<const AXES: usize>(&self, level: &Level, point: &Point) -> [(i64, f64); AXES] {
        std::array::from_fn(|axis| {
            let mut place = self.in_texels(point.coordinates[axis], level.size[axis]);
            if self.sampler.addressing[axis] == Addressing::HalfBorder {
                place = place.clamp(0.0, level.size[axis].into());
            }
            let fixed = floor(place * ONE as f64 + 0.5) - ONE / 2;
            ((fixed >> FRACTION_BITS) + point.offsets[axis], (fixed & (ONE - 1)) as f64 / ONE as f64)
        })
    }

    #[inline(always)]
    fn filtered<const AXES: usize>(&mut self, level: &Level, point: &Point) -> Fetched {
        let (footprint, mut sum) = (self.footprint::<AXES>(level, point), Sum::default());
        for corner in 0..1 << AXES {
            let (mut indexes, mut weight) = ([0; AXES], 1.0);
            for (axis, &(first, fraction)) in footprint.iter().enumerate() {
                indexes[axis] = first + (corner >> axis & 1);
                weight *= if corner >> axis & 1 == 0 { 1.0 - fraction } else { fraction };
            }
            // A texel without weight may be a NaN, or unset.
            if weight != 0.0 {
                sum.add(self.neighbour(level, point, indexes)?, weight);
            }
        }
        Ok(sum.words())
    }

    /// Counter-clockwise, from the lower left.
    fn gather(&mut self, level: &Level, point: &Point, channel: usize) -> Fetched {
        let ([(x, _), (y, _)], mut words) = (self.footprint(level, point), [0; 4]);
        for (word, indexes) in words.iter_mut().zip([[x, y + 1], [x + 1, y + 1], [x + 1, y], [x, y]]) {
            *word = self.neighbour(level, point, indexes)?[channel];
        }
        Ok(words)
    }

    /// One of the texels around a point.
    #[inline(always)]
    fn neighbour<const AXES: usize>(
        &mut self,
        level: &Level,
        point: &Point,
        indexes: [i64; AXES],
    ) -> Fetched {
        let words = match indexes[..] {
            [x, y] if self.sampler.is_seamless => self.seamless(level, point, [x, y]),
            _ => self.texel(level, point.layer.wrapping_add(point.face as u32), indexes),
        };
        words.map(|words| self.compared(words, point))
    }

    /// Over an edge lies another face. Over a corner lies nothing, so the three texels there are averaged.
    #[inline(never)]
    fn seamless(&mut self, level: &Level, point: &Point, [x, y]: [i64; 2]) -> Fetched {
        let (size, can_average) = (level.size[0], self.decoder.gives_floats);
        let [near_x, near_y] = [x, y].map(|index| index.min(i64::from(size) - 1).max(0));
        let mut read = |indexes| {
            let (face, indexes) = cube::across_edge(point.face, indexes, size);
            self.texel(level, point.layer.wrapping_add(face as u32), indexes)
        };
        if x == near_x || y == near_y {
            return read([x, y]);
        } else if !can_average {
            return read([near_x, near_y]);
        }
        let mut sum = Sum::default();
        for indexes in [[near_x, near_y], [x, near_y], [near_x, y]] {
            sum.add(read(indexes)?, 1.0 / 3.0);
        }
        Ok(sum.words())
    }

    #[inline(always)]
    fn texel<const AXES: usize>(&mut self, level: &Level, layer: u32, indexes: [i64; AXES]) -> Fetched {
        let mut address = level.layer(layer).address;
        for (axis, index) in indexes.into_iter().enumerate() {
            let Some(index) = resolve(index, level.size[axis], self.sampler.addressing[axis]) else {
                return Ok(self.sampler.border);
            };
            address = address.wrapping_add(index.wrapping_mul(level.strides[axis]));
        }
        (self.read)(address).map(|texel| self.decoder.decode(texel)).ok_or(address)
    }

    /// CUDA has no way to choose the comparison, so this is OpenGL's default.
    #[inline(always)]
    fn compared(&self, words: Words, point: &Point) -> Words {
        if !self.lookup.compares {
            return words;
        }
        [f32::from(point.reference <= f32::from_bits(words[0])).to_bits(); 4]
    }
}

#[inline(always)]
fn each_lane(
    lanes: Mask,
    results: &mut Results,
    mut fetch: impl FnMut(usize) -> Fetched,
) -> Result<(), (usize, u64)> {
    for lane in members(lanes) {
        results.set(lane, fetch(lane).map_err(|address| (lane, address))?);
    }
    Ok(())
}

/// A weighted sum of texels.
struct Sum([f64; 4]);

impl Default for Sum {
    /// Only this zero leaves the sign of either zero alone.
    fn default() -> Sum {
        Sum([-0.0; 4])
    }
}

impl Sum {
    #[inline(always)]
    fn add(&mut self, words: Words, weight: f64) {
        self.0 = std::array::from_fn(|channel| {
            self.0[channel] + weight * f64::from(f32::from_bits(words[channel]))
        });
    }

    #[inline(always)]
    fn words(&self) -> Words {
        self.0.map(|value| finished(value as f32))
    }
}
