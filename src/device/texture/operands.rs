//! What an instruction with a handle takes and gives, for all lanes.

use crate::lanes::{Lanes, NarrowLanes};
use crate::limits::WARP_SIZE;

/// Where each operand is among the words. One that an instruction lacks is 0.
pub mod slot {
    pub const LAYER: usize = 0;
    pub const COORDINATES: usize = 1;
    pub const OFFSETS: usize = 4;
    /// Of a depth comparison.
    pub const REFERENCE: usize = 7;
    /// A level, two gradients of three elements, or the channels to store.
    pub const VALUES: usize = 8;
}

pub const WORDS: usize = 14;
/// Two handles come before the words.
pub const OPERANDS: usize = 2 + WORDS;
/// The words of `Results`, and then its address.
pub const RESULTS: usize = 6;

#[derive(Clone, Copy)]
pub struct Geometry {
    /// 2 for a cube map, whose faces have so many.
    pub dimensions: usize,
    pub is_layered: bool,
    pub is_cube: bool,
    pub is_multisample: bool,
}

/// What chooses the level of a mipmap.
#[derive(Clone, Copy, PartialEq)]
pub enum Mipmap {
    Base,
    Level,
    Gradients,
}

/// Generated code fills in these pointers.
#[repr(C)]
pub struct Operands<'r> {
    pub handles: [&'r Lanes; 2],
    pub words: [&'r NarrowLanes; WORDS],
}

#[derive(Default)]
pub struct Results {
    pub words: [NarrowLanes; RESULTS - 1],
    /// In a surface.
    pub address: Lanes,
}

impl Operands<'_> {
    #[inline(always)]
    pub(super) fn word(&self, slot: usize, lane: usize) -> u32 {
        self.words[slot][lane % WARP_SIZE]
    }

    pub(super) fn floats(&self, slot: usize, lane: usize) -> [f64; 3] {
        [0, 1, 2].map(|index| f32::from_bits(self.word(slot + index, lane)).into())
    }
}

impl Results {
    /// The word that says which access to make to a surface.
    pub const CHOICE: usize = 4;

    #[inline(always)]
    pub(super) fn set(&mut self, lane: usize, words: [u32; 4]) {
        self.words.iter_mut().zip(words).for_each(|(row, word)| row[lane % WARP_SIZE] = word);
    }
}
