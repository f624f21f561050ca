//! Where the texels of a texture or a surface lie.
//!
//! An array is plain rows, one layer after another, and each mipmap level follows the last. A cube map
//! is six layers.

use super::format::Format;

/// The widest access to a surface, to which each row of an array is aligned.
const ROW_ALIGNMENT: u64 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Storage {
    /// A reference that nothing is bound to.
    #[default]
    Unbound,
    Linear,
    Pitched,
    Array,
    MipmappedArray,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Image {
    pub storage: Storage,
    pub address: u64,
    pub format: Format,
    /// Of the first level, in texels. An axis that it lacks has 1.
    pub size: [u32; 3],
    /// Only for `Storage::Pitched`.
    pub pitch: u32,
    pub levels: u32,
    /// The layers that each level has, and those of them that a kernel sees.
    pub stored_layers: u32,
    pub first_layer: u32,
    pub layers: u32,
    pub is_layered: bool,
    pub is_cube: bool,
}

/// One level of an image, from its first visible layer on.
#[derive(Clone, Copy)]
pub struct Level {
    pub address: u64,
    pub size: [u32; 3],
    /// The bytes to the next texel, the next row, and the next layer or slice.
    pub strides: [u64; 3],
}

impl Image {
    /// One level of one layer.
    pub fn plain(storage: Storage, address: u64, format: Format, size: [u32; 3]) -> Image {
        Image { storage, address, format, size, levels: 1, stored_layers: 1, layers: 1, ..Image::default() }
    }

    /// The one after the last level is where the image ends.
    #[inline]
    pub fn level(&self, number: u32) -> Level {
        let (mut address, mut size, texel) = (self.address, self.size, self.format.bytes());
        let strides = |[width, height, _]: [u32; 3]| {
            let pitch = match self.storage {
                Storage::Pitched => self.pitch.into(),
                _ => (u64::from(width) * texel).next_multiple_of(ROW_ALIGNMENT),
            };
            [texel, pitch, pitch.wrapping_mul(height.into())]
        };
        for _ in 0..number {
            let slices = u64::from(size[2]) * u64::from(self.stored_layers);
            address = address.wrapping_add(strides(size)[2].wrapping_mul(slices));
            size = size.map(|length| (length / 2).max(1));
        }
        let strides = strides(size);
        Level { address, size, strides }.layer(self.first_layer)
    }

    /// The layers, or the whole cubes, that an instruction can choose among.
    pub(super) fn choices(&self) -> u32 {
        if self.is_cube { (self.layers / 6).max(1) } else { self.layers }
    }

    pub(super) fn description(&self) -> &'static str {
        match self.storage {
            Storage::Unbound => "nothing",
            Storage::Linear => "linear memory",
            Storage::Pitched => "pitched memory",
            _ if self.is_cube => "a cube map",
            _ if self.is_layered => "a layered array",
            _ if self.size[2] > 1 => "a three-dimensional array",
            _ => "an array of one or two dimensions",
        }
    }
}

impl Level {
    #[inline(always)]
    pub(super) fn layer(self, layer: u32) -> Level {
        Level { address: self.address.wrapping_add(self.strides[2].wrapping_mul(layer.into())), ..self }
    }
}
