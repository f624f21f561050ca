//! `txq` and `suq`.

use super::descriptor::Descriptor;
use super::format::Channel;
use super::image::Storage;

#[derive(Clone, Copy, PartialEq)]
pub enum Query {
    Size(usize),
    ChannelType,
    ChannelOrder,
    Layers,
    Levels,
    /// CUDA makes no multi-sample texture, and no surface of linear memory.
    Zero,
    IsNormalized,
    ForcesUnnormalized,
    Filter,
    Addressing(usize),
}

impl Query {
    pub fn named(name: &str) -> Option<Query> {
        Some(match name {
            "width" => Query::Size(0),
            "height" => Query::Size(1),
            "depth" => Query::Size(2),
            "channel_data_type" => Query::ChannelType,
            "channel_order" => Query::ChannelOrder,
            "array_size" => Query::Layers,
            "num_mipmap_levels" => Query::Levels,
            "num_samples" | "memory_layout" => Query::Zero,
            "normalized_coords" => Query::IsNormalized,
            "force_unnormalized_coords" => Query::ForcesUnnormalized,
            "filter_mode" => Query::Filter,
            "addr_mode_0" => Query::Addressing(0),
            "addr_mode_1" => Query::Addressing(1),
            "addr_mode_2" => Query::Addressing(2),
            _ => return None,
        })
    }

    pub(super) fn answer(self, Descriptor { image, sampler, .. }: &Descriptor, level: u32) -> u32 {
        match self {
            Query::Size(axis) if level == 0 => image.size[axis],
            Query::Size(axis) => image.size[axis].unbounded_shr(level).max(1),
            // The ISA gives OpenCL's numbers for these two, from `CL_SNORM_INT8` and from `CL_R`.
            Query::ChannelType => {
                let width = image.format.bits / 16;
                0x10d0
                    + match image.format.channel {
                        Channel::UnsignedNormalized if image.format.bits == 10 => 0x10,
                        Channel::SignedNormalized => width,
                        Channel::UnsignedNormalized => 2 + width,
                        Channel::Signed => 7 + width,
                        Channel::Unsigned => 10 + width,
                        Channel::Float => 12 + width,
                    }
            }
            Query::ChannelOrder => match image.format.channels {
                2 => 0x10b2,
                4 => 0x10b5,
                _ => 0x10b0,
            },
            Query::Layers if image.is_layered => image.choices(),
            Query::Levels if image.storage == Storage::MipmappedArray => image.levels,
            Query::Layers | Query::Levels | Query::Zero => 0,
            Query::IsNormalized => sampler.is_normalized.into(),
            Query::ForcesUnnormalized => sampler.forces_unnormalized.into(),
            Query::Filter => sampler.filters.into(),
            Query::Addressing(axis) => sampler.addressing[axis] as u32,
        }
    }
}
