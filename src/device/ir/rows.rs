//! Where a call keeps the registers that differ between lanes: in rows of 64 and 32 bits, and in masks.

use crate::limits::WARP_SIZE;
use crate::ptx::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    Wide,
    Narrow,
    /// One word, with a bit for each lane.
    Mask,
}

impl RowKind {
    pub fn of(ty: Type) -> RowKind {
        match ty.bits {
            1 => RowKind::Mask,
            ..=32 => RowKind::Narrow,
            _ => RowKind::Wide,
        }
    }

    /// In units of 4 bytes.
    pub fn words(self) -> u32 {
        match self {
            RowKind::Wide => 2 * WARP_SIZE as u32,
            RowKind::Narrow => WARP_SIZE as u32,
            RowKind::Mask => 1,
        }
    }
}

/// A register's row, in one word so that a call can copy them all quickly. The lowest bit is the call's
/// to set while the row is in use.
#[derive(Clone, Copy)]
pub struct Home(u32);

impl Home {
    #[inline(always)]
    pub fn kind(self) -> RowKind {
        match self.0 >> 1 & 3 {
            0 => RowKind::Wide,
            1 => RowKind::Narrow,
            _ => RowKind::Mask,
        }
    }

    /// From the start of the rows, in units of 4 bytes.
    #[inline(always)]
    pub fn word(self) -> usize {
        self.0 as usize >> 3
    }

    #[inline(always)]
    pub fn is_in_use(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline(always)]
    pub fn set_in_use(&mut self, is_in_use: bool) {
        self.0 = self.0 & !1 | u32::from(is_in_use);
    }
}

#[derive(Default)]
pub struct Rows {
    /// One for each register. That of a constant is never used.
    pub homes: Vec<Home>,
    pub words: usize,
}

impl Rows {
    /// The widest rows come first, so that all are aligned.
    pub fn of(types: &[Type], is_constant: &[bool]) -> Rows {
        let (mut homes, mut words) = (vec![Home(0); types.len()], 0);
        for kind in [RowKind::Wide, RowKind::Narrow, RowKind::Mask] {
            for ((home, &ty), &is_constant) in homes.iter_mut().zip(types).zip(is_constant) {
                if RowKind::of(ty) == kind && !is_constant {
                    *home = Home(words << 3 | (kind as u32) << 1);
                    words += kind.words();
                }
            }
        }
        Rows { homes, words: words as usize }
    }
}
