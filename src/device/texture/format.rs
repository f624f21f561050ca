//! How a texel's bytes become the four words that a kernel gets, and back.

use std::sync::LazyLock;

use crate::lanes::NarrowLanes;
use crate::ptx::float::{self, NEAREST};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Channel {
    #[default]
    Unsigned,
    Signed,
    Float,
    /// Always read as a number from 0 to 1.
    UnsignedNormalized,
    /// Always read as a number from -1 to 1.
    SignedNormalized,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Format {
    pub channel: Channel,
    /// Of each channel: 8, 16 or 32. With 10, the fourth channel has the 2 that are left of a word.
    pub bits: u32,
    /// 1, 2 or 4.
    pub channels: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Conversion {
    None,
    ExtendSign,
    Half,
    Unsigned,
    Signed,
    Srgb,
}

/// A format, and how a sampler reads it.
#[derive(Clone, Copy)]
pub struct Decoder {
    format: Format,
    conversion: Conversion,
    pub gives_floats: bool,
    /// What the channels that the format lacks read as.
    pub blank: [u32; 4],
}

/// The transfer function of IEC 61966-2-1.
static LINEAR_OF_SRGB: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f64 / 255.0 {
        dark @ ..=0.04045 => (dark / 12.92) as f32,
        light => ((light + 0.055) / 1.055).powf(2.4) as f32,
    })
});

impl Format {
    pub fn is_valid(self) -> bool {
        match (self.channel, self.bits) {
            (Channel::UnsignedNormalized, 10) => self.channels == 4,
            (Channel::Float, 8) | (Channel::UnsignedNormalized | Channel::SignedNormalized, 32) => false,
            (_, bits) => matches!(bits, 8 | 16 | 32) && matches!(self.channels, 1 | 2 | 4),
        }
    }

    /// Of a texel.
    #[inline]
    pub fn bytes(self) -> u64 {
        if self.bits == 10 { 4 } else { u64::from(self.bits / 8 * self.channels) }
    }

    #[inline]
    fn greatest(self, channel: usize) -> u32 {
        if self.bits == 10 && channel == 3 { 3 } else { u32::MAX >> (32 - self.bits) }
    }

    pub(super) fn decoder(self, reads_integers: bool, is_srgb: bool) -> Decoder {
        let is_promoted = !reads_integers && self.bits < 32;
        let conversion = match self.channel {
            Channel::Float if self.bits == 16 => Conversion::Half,
            Channel::Float => Conversion::None,
            Channel::Unsigned if !is_promoted => Conversion::None,
            Channel::Signed if !is_promoted => Conversion::ExtendSign,
            Channel::Unsigned | Channel::UnsignedNormalized if is_srgb && self.bits == 8 => Conversion::Srgb,
            Channel::Unsigned | Channel::UnsignedNormalized => Conversion::Unsigned,
            Channel::Signed | Channel::SignedNormalized => Conversion::Signed,
        };
        let gives_floats = is_promoted || !matches!(self.channel, Channel::Unsigned | Channel::Signed);
        let blank = [0, 0, 0, if gives_floats { 1f32.to_bits() } else { 1 }];
        Decoder { format: self, conversion, gives_floats, blank }
    }

    /// The texel that `sust.p` stores. What is out of a channel's range is clamped to it.
    pub(super) fn encode(self, words: [u32; 4]) -> u128 {
        let field = |channel: usize| {
            let (word, greatest) = (words[channel], self.greatest(channel));
            let (number, half) = (f64::from(f32::from_bits(word)), (greatest / 2) as i32);
            greatest
                & match self.channel {
                    Channel::Unsigned => word.min(greatest),
                    Channel::Signed => (word as i32).clamp(-half - 1, half) as u32,
                    Channel::Float if self.bits == 16 => float::Format::Half.encode(number, NEAREST) as u32,
                    Channel::Float => word,
                    Channel::UnsignedNormalized => {
                        (number.clamp(0.0, 1.0) * f64::from(greatest)).round_ties_even() as u32
                    }
                    Channel::SignedNormalized => {
                        (number.clamp(-1.0, 1.0) * f64::from(half)).round_ties_even() as i32 as u32
                    }
                }
        };
        (0..self.channels).fold(0, |all, c| all | u128::from(field(c as usize)) << (c * self.bits))
    }
}

impl Decoder {
    pub fn channels(&self) -> usize {
        (self.format.channels as usize).min(4)
    }

    #[inline(always)]
    pub fn decode(&self, texel: u128) -> [u32; 4] {
        let mut words = self.blank;
        words[0] = self.convert(texel as u32, 0);
        for (channel, word) in words.iter_mut().enumerate().take(self.channels()).skip(1) {
            *word = self.convert((texel >> (channel as u32 * self.format.bits)) as u32, channel);
        }
        words
    }

    /// The first channels of many texels.
    #[inline(always)]
    pub fn decode_first(&self, texels: &NarrowLanes, words: &mut NarrowLanes) {
        // With the conversion a constant, the loop has no branch.
        let mut all = |conversion| {
            let decoder = Decoder { conversion, ..*self };
            words.iter_mut().zip(texels).for_each(|(word, &bits)| *word = decoder.convert(bits, 0));
        };
        match self.conversion {
            Conversion::None => all(Conversion::None),
            Conversion::Unsigned => all(Conversion::Unsigned),
            other => all(other),
        }
    }

    #[inline(always)]
    fn convert(&self, bits: u32, channel: usize) -> u32 {
        let (greatest, unused) = (self.format.greatest(channel), 32 - self.format.bits);
        let (unsigned, signed) = (bits & greatest, (bits << unused) as i32 >> unused);
        match self.conversion {
            Conversion::None => unsigned,
            Conversion::ExtendSign => signed as u32,
            Conversion::Half => (float::Format::Half.decode(unsigned.into()) as f32).to_bits(),
            Conversion::Srgb if channel < 3 => LINEAR_OF_SRGB[usize::from(bits as u8)].to_bits(),
            Conversion::Unsigned | Conversion::Srgb => (unsigned as f32 / greatest as f32).to_bits(),
            Conversion::Signed => (signed as f32 / (greatest / 2) as f32).max(-1.0).to_bits(),
        }
    }
}
