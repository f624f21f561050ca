//! What a handle points to: an image, a way of sampling it, or both.

use super::format::{Channel, Format};
use super::image::{Image, Storage};
use crate::memory::{AccessKind, View};
use crate::ptx::syntax::{Opaque, Parsed, Tokens, Variable};
use crate::ptx::types::Space;

const WORDS: usize = 24;
/// The first word, plus the kind. Other data is unlikely to start so.
const TAG: u32 = 0x7e87_5a30;
const MOST_LEVELS: u32 = 32;

/// What a coordinate outside the image reads. The numbers are PTX's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Addressing {
    Wrap,
    Mirror,
    /// OpenGL's old `GL_CLAMP`: the coordinate stops at the edge, where a filter blends in the border.
    HalfBorder,
    #[default]
    Clamp,
    Border,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sampler {
    pub addressing: [Addressing; 3],
    pub filters: bool,
    pub filters_levels: bool,
    /// Coordinates run from 0 to 1.
    pub is_normalized: bool,
    /// Only a `.samplerref` has this, which overrules the texture's `is_normalized`.
    pub forces_unnormalized: bool,
    pub reads_integers: bool,
    pub is_srgb: bool,
    pub is_seamless: bool,
    pub level_bias: f32,
    pub level_range: [f32; 2],
    pub border: [u32; 4],
}

#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    pub kind: Opaque,
    pub image: Image,
    pub sampler: Sampler,
}

const KINDS: [Opaque; 3] = [Opaque::Texture, Opaque::Sampler, Opaque::Surface];
const STORAGES: [Storage; 5] =
    [Storage::Unbound, Storage::Linear, Storage::Pitched, Storage::Array, Storage::MipmappedArray];
const CHANNELS: [Channel; 5] = [
    Channel::Unsigned,
    Channel::Signed,
    Channel::Float,
    Channel::UnsignedNormalized,
    Channel::SignedNormalized,
];
const MODES: [Addressing; 5] =
    [Addressing::Wrap, Addressing::Mirror, Addressing::HalfBorder, Addressing::Clamp, Addressing::Border];
const MODE_NAMES: [&str; 5] = ["wrap", "mirror", "clamp_ogl", "clamp_to_edge", "clamp_to_border"];

impl Descriptor {
    pub const BYTES: u64 = 4 * WORDS as u64;

    #[rustfmt::skip]
    pub fn to_bytes(&self) -> [u8; Self::BYTES as usize] {
        let Descriptor { kind, image: i, sampler: s } = *self;
        let flags = [
            i.is_layered, i.is_cube, s.filters, s.filters_levels, s.is_normalized, s.forces_unnormalized,
            s.reads_integers, s.is_srgb, s.is_seamless,
        ];
        let [x, y, z] = s.addressing.map(|mode| mode as u8);
        let words: [u32; WORDS] = [
            TAG + kind as u32,
            flags.into_iter().rev().fold(0, |bits, flag| bits << 1 | u32::from(flag)),
            u32::from_le_bytes([i.storage as u8, i.format.channel as u8, i.format.bits as u8, i.format.channels as u8]),
            u32::from_le_bytes([x, y, z, 0]),
            i.address as u32, (i.address >> 32) as u32, i.size[0], i.size[1], i.size[2], i.pitch,
            i.levels, i.stored_layers, i.first_layer, i.layers,
            s.level_bias.to_bits(), s.level_range[0].to_bits(), s.level_range[1].to_bits(),
            s.border[0], s.border[1], s.border[2], s.border[3], 0, 0, 0,
        ];
        bytemuck::cast(words)
    }

    pub fn from_bytes(bytes: [u8; Self::BYTES as usize]) -> Option<Descriptor> {
        Descriptor::from_words(bytemuck::cast(bytes))
    }

    /// A kernel may have written anything there, so all that later code relies on is checked.
    #[inline]
    fn from_words(words: [u32; WORDS]) -> Option<Descriptor> {
        let flag = |bit: u32| words[1] >> bit & 1 != 0;
        let [storage, channel, bits, channels] = words[2].to_le_bytes().map(usize::from);
        let [x, y, z, _] = words[3].to_le_bytes().map(|mode| MODES.get(usize::from(mode)).copied());
        let image = Image {
            storage: *STORAGES.get(storage)?,
            format: Format { channel: *CHANNELS.get(channel)?, bits: bits as u32, channels: channels as u32 },
            address: u64::from(words[4]) | u64::from(words[5]) << 32,
            size: [words[6], words[7], words[8]],
            pitch: words[9],
            levels: words[10],
            stored_layers: words[11],
            first_layer: words[12],
            layers: words[13],
            is_layered: flag(0),
            is_cube: flag(1),
        };
        let sampler = Sampler {
            addressing: [x?, y?, z?],
            filters: flag(2),
            filters_levels: flag(3),
            is_normalized: flag(4),
            forces_unnormalized: flag(5),
            reads_integers: flag(6),
            is_srgb: flag(7),
            is_seamless: flag(8),
            level_bias: f32::from_bits(words[14]),
            level_range: [words[15], words[16]].map(f32::from_bits),
            border: [words[17], words[18], words[19], words[20]],
        };
        let is_sound = image.format.is_valid()
            && (image.storage == Storage::Linear || !image.size.contains(&0))
            && image.layers > 0
            && (1..=MOST_LEVELS).contains(&image.levels);
        let kind = *KINDS.get(words[0].wrapping_sub(TAG) as usize)?;
        (is_sound || image.storage == Storage::Unbound).then_some(Descriptor { kind, image, sampler })
    }

    /// `None` if the handle is no descriptor's.
    #[inline]
    pub(super) fn at(memory: &View, handle: u64) -> Option<Descriptor> {
        let (window, mut pairs) =
            (memory.window(Some(Space::Global), handle, 8, AccessKind::Load), [0u64; WORDS / 2]);
        for (offset, pair) in (0..).step_by(8).zip(&mut pairs) {
            *pair = window.cell(0, handle.wrapping_add(offset), 8)?.load(0, 8);
        }
        Descriptor::from_words(bytemuck::cast(pairs))
    }

    /// That of a `.texref`, `.samplerref` or `.surfref` variable, with the fields of its initializer.
    pub(crate) fn declared(kind: Opaque, variable: &Variable, text: &[u8]) -> Parsed<Descriptor> {
        let mut descriptor = Descriptor { kind, image: Image::default(), sampler: Sampler::default() };
        if let Some(range) = variable.initializer.clone() {
            let mut tokens = Tokens::new(text, range);
            tokens.expect(b'{')?;
            tokens.list(|tokens| descriptor.read_field(tokens))?;
            tokens.expect(b'}')?;
        }
        Ok(descriptor)
    }

    fn read_field(&mut self, tokens: &mut Tokens) -> Parsed<()> {
        let name = tokens.name()?;
        tokens.expect(b'=')?;
        let mut choice = |names: &[&str]| {
            let token = tokens.next;
            let number = match names.iter().position(|name| name.as_bytes() == token.text) {
                Some(number) => tokens.name().map(|_| number as u64)?,
                None => tokens.integer()?,
            };
            let is_known = names.is_empty() || number < names.len() as u64;
            is_known.then_some(number as usize).ok_or_else(|| token.unexpected(&names.join(" or ")))
        };
        let Descriptor { image, sampler, .. } = self;
        match name.text {
            b"addr_mode_0" => sampler.addressing[0] = MODES[choice(&MODE_NAMES)?],
            b"addr_mode_1" => sampler.addressing[1] = MODES[choice(&MODE_NAMES)?],
            b"addr_mode_2" => sampler.addressing[2] = MODES[choice(&MODE_NAMES)?],
            b"filter_mode" => sampler.filters = choice(&["nearest", "linear"])? != 0,
            b"normalized_coords" => sampler.is_normalized = choice(&[])? != 0,
            b"force_unnormalized_coords" => sampler.forces_unnormalized = choice(&[])? != 0,
            b"width" => image.size[0] = choice(&[])? as u32,
            b"height" => image.size[1] = choice(&[])? as u32,
            b"depth" => image.size[2] = choice(&[])? as u32,
            // These follow from what the host binds.
            b"channel_data_type" | b"channel_order" | b"array_size" | b"num_mipmap_levels"
            | b"num_samples" | b"memory_layout" => _ = choice(&[])?,
            _ => return Err(name.unexpected("a field of a texture, a sampler or a surface")),
        }
        Ok(())
    }
}
