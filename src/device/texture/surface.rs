//! Finds the address that `suld`, `sust` or `sured` reaches. An ordinary access follows, so faults, the
//! checks and generated code treat a surface as any other memory.

use super::format::Channel;
use super::image::Image;
use super::operands::{Geometry, Operands, Results, slot};
use crate::lanes::{Mask, members};

/// The choices of `sured.p`. Those of the other instructions are the bytes to access, and 0 is no access.
pub const UNSIGNED: u32 = 1;
pub const SIGNED: u32 = 2;

/// What happens to an access outside the surface.
#[derive(Clone, Copy, PartialEq)]
pub enum Bounds {
    Trap,
    Clamp,
    Zero,
}

/// What the first coordinate counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// Bytes, of which so many are accessed.
    Bytes(u64),
    /// Texels. The values are converted to the surface's format, and packed into the results.
    Texels,
    /// Integers of this size, whose sign is the surface's.
    Integers(u64),
}

#[derive(Clone, Copy)]
pub struct SurfaceAccess {
    pub geometry: Geometry,
    pub bounds: Bounds,
    pub unit: Unit,
}

impl SurfaceAccess {
    pub(super) fn locate(
        self,
        image: &Image,
        operands: &Operands,
        lanes: Mask,
        results: &mut Results,
    ) -> Result<(), (usize, String)> {
        let (level, texel) = (image.level(0), image.format.bytes());
        let is_signed = matches!(image.format.channel, Channel::Signed | Channel::SignedNormalized);
        let (size, scale, choice) = match self.unit {
            Unit::Bytes(size) => (size, 1, size as u32),
            Unit::Texels => (texel, texel, texel as u32),
            Unit::Integers(size) => (size, size, if is_signed { SIGNED } else { UNSIGNED }),
        };
        let row = u64::from(level.size[0]) * texel;
        let slices = if self.geometry.is_layered { image.layers } else { level.size[2] };
        // The last place for an access along each axis, which is negative if a row is too short for one.
        let last =
            [((row / size) as i64 - 1) * size as i64, i64::from(level.size[1]) - 1, i64::from(slices) - 1];
        for lane in members(lanes) {
            let [x, y, z] =
                [0, 1, 2].map(|axis| i64::from(operands.word(slot::COORDINATES + axis, lane) as i32));
            let z = if self.geometry.is_layered { operands.word(slot::LAYER, lane).into() } else { z };
            let asked = [x * scale as i64, y, z];
            let place: [i64; 3] = std::array::from_fn(|axis| asked[axis].min(last[axis]).max(0));
            let is_inside = place == asked && last[0] >= 0;
            if !is_inside && self.bounds == Bounds::Trap {
                return Err((lane, self.complaint(size, asked, [row, level.size[1].into(), slices.into()])));
            }
            let offsets = place.into_iter().zip([1, level.strides[1], level.strides[2]]);
            results.address[lane] = offsets.fold(level.address, |sum, (index, stride)| {
                sum.wrapping_add(stride.wrapping_mul(index as u64))
            });
            let is_made = is_inside || (self.bounds == Bounds::Clamp && last[0] >= 0);
            results.words[Results::CHOICE][lane] = if is_made { choice } else { 0 };
            if self.unit == Unit::Texels {
                let packed = image.format.encode([0, 1, 2, 3].map(|c| operands.word(slot::VALUES + c, lane)));
                results.set(lane, [0, 32, 64, 96].map(|shift| (packed >> shift) as u32));
            }
        }
        Ok(())
    }

    #[cold]
    fn complaint(self, size: u64, [x, y, z]: [i64; 3], [row, rows, slices]: [u64; 3]) -> String {
        let (mut place, mut extent) = (format!("byte {x}"), format!("{row} bytes"));
        if self.geometry.dimensions > 1 {
            (place, extent) = (format!("{place} of row {y}"), format!("{rows} rows of {extent}"));
        }
        if self.geometry.dimensions > 2 || self.geometry.is_layered {
            let part = if self.geometry.is_layered { "layer" } else { "slice" };
            (place, extent) = (format!("{place} of {part} {z}"), format!("{slices} {part}s of {extent}"));
        }
        format!("{size}-byte access at {place}, outside a surface of {extent}")
    }
}
