//! A fetch's texture and sampler, with the settings that do not apply to it taken out.

use super::descriptor::{Addressing, Sampler};
use super::format::Decoder;
use super::image::{Image, Storage};
use super::operands::{Geometry, Mipmap};

pub const FRACTION_BITS: u32 = 8;
pub const ONE: i64 = 1 << FRACTION_BITS;

/// What an instruction asks of a texture.
#[derive(Clone, Copy)]
pub struct Lookup {
    pub geometry: Geometry,
    pub has_integer_coordinates: bool,
    pub mipmap: Mipmap,
    /// The channel that `tld4` takes from each of four texels.
    pub gathered: Option<usize>,
    pub compares: bool,
}

pub struct Fetcher<'t, R> {
    pub lookup: Lookup,
    pub image: &'t Image,
    pub sampler: Sampler,
    pub decoder: Decoder,
    pub read: R,
}

/// The texel that stands for an index, or `None` for the border.
#[inline(always)]
pub fn resolve(index: i64, length: u32, mode: Addressing) -> Option<u64> {
    let length = i64::from(length);
    let resolved = match mode {
        _ if (index as u64) < length as u64 => index,
        Addressing::Clamp => index.min(length - 1).max(0),
        Addressing::Wrap => index.rem_euclid(length),
        Addressing::Mirror => index.rem_euclid(2 * length).min((-1 - index).rem_euclid(2 * length)),
        Addressing::Border | Addressing::HalfBorder => return None,
    };
    Some(resolved as u64)
}

/// A filter gives only the GPU's one NaN.
#[inline(always)]
pub fn finished(value: f32) -> u32 {
    if value.is_nan() { i32::MAX as u32 } else { value.to_bits() }
}

impl<'t, R> Fetcher<'t, R> {
    /// `read` gives the bytes of the texel at an address.
    pub fn new(lookup: Lookup, image: &'t Image, mut sampler: Sampler, read: R) -> Self {
        let decoder = image.format.decoder(sampler.reads_integers, sampler.is_srgb);
        sampler.is_normalized &= !lookup.has_integer_coordinates;
        sampler.is_normalized |= lookup.geometry.is_cube;
        sampler.is_seamless &= lookup.geometry.is_cube;
        sampler.filters &= decoder.gives_floats && !lookup.has_integer_coordinates;
        sampler.filters_levels &= decoder.gives_floats && !lookup.has_integer_coordinates;
        sampler.addressing = sampler.addressing.map(|mode| match mode {
            _ if image.storage == Storage::Linear => Addressing::Border,
            _ if sampler.is_seamless => Addressing::Clamp,
            Addressing::Wrap | Addressing::Mirror if !sampler.is_normalized => Addressing::Clamp,
            Addressing::HalfBorder if !sampler.filters => Addressing::Clamp,
            mode => mode,
        });
        let channels = decoder.channels();
        sampler.border[channels..].copy_from_slice(&decoder.blank[channels..]);
        if image.storage == Storage::Linear {
            sampler.border = [0; 4];
        }
        Fetcher { lookup, image, sampler, decoder, read }
    }
}
