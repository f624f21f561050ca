//! Moves elements between lanes: from memory's order to a fragment's, and back.

use super::layout::{Place, place};
use super::{Results, Sources};
use crate::limits::WARP_SIZE;
use crate::ptx::matrix::{Fragment, Role};

pub struct Rearrangement {
    /// The bits that move together: 8, 16 or 32.
    unit: usize,
    /// For each such piece of the results, in order.
    origins: Vec<Place>,
}

/// How a warp moves a tile of `wmma` to or from memory. The tile is cut into chunks, which go to the lanes in turn.
#[derive(Clone, Copy)]
pub struct Chunks {
    pub bytes: usize,
    pub count: usize,
    /// In each row, or each column if those are contiguous.
    pub per_line: usize,
    /// The elements of such a line.
    pub line_length: usize,
    /// Memory's lines are the rows of `Fragment::size`.
    follows_rows: bool,
}

impl Chunks {
    pub fn of(fragment: &Fragment) -> Chunks {
        let ((rows, columns), follows_rows) =
            (fragment.size(), fragment.is_row_major != (fragment.role == Role::B));
        let (lines, line_length) = if follows_rows { (rows, columns) } else { (columns, rows) };
        let line_bytes = line_length * fragment.element.bits() / 8;
        let (bytes, per_line) = (line_bytes.min(16), line_bytes.div_ceil(16));
        Chunks { bytes, count: lines * per_line, per_line, line_length, follows_rows }
    }

    /// Where a bit of the tile is while the lanes hold its chunks.
    fn place(&self, bit: usize) -> Place {
        let (size, chunk) = (8 * self.bytes, bit / (8 * self.bytes));
        Place::new(chunk % WARP_SIZE, chunk / WARP_SIZE * size + bit % size)
    }
}

impl Rearrangement {
    /// Each pair is a place in a fragment and the one that it is loaded from, or stored to.
    fn new(unit: usize, is_load: bool, pairs: impl Iterator<Item = (Place, Place)>) -> Rearrangement {
        let mut origins = Vec::new();
        for (to, from) in pairs.map(|(own, other)| if is_load { (own, other) } else { (other, own) }) {
            if to.index().is_multiple_of(unit) {
                let whole_rows = (to.index() + 1).next_multiple_of(32 * WARP_SIZE) / unit;
                origins.resize(origins.len().max(whole_rows), Place::default());
                origins[to.index() / unit] = from;
            }
        }
        Rearrangement { unit, origins }
    }

    pub fn of_tile(fragment: &Fragment, is_load: bool) -> Rearrangement {
        let (chunks, (rows, columns), bits) =
            (Chunks::of(fragment), fragment.size(), fragment.element.bits());
        let pairs = (0..rows * columns).flat_map(|index| {
            let (row, column) = (index / columns, index % columns);
            let start = bits * if chunks.follows_rows { index } else { column * rows + row };
            (0..bits.div_ceil(32))
                .map(move |word| (place(fragment, row, column).after(word), chunks.place(start + 32 * word)))
        });
        Rearrangement::new(if chunks.follows_rows { 32 } else { bits.min(32) }, is_load, pairs)
    }

    /// `ldmatrix` and `stmatrix`, for which each lane moves one row of eight elements.
    pub fn of_rows(count: usize, transposes: bool, is_load: bool) -> Rearrangement {
        let pairs = (0..64 * count).map(|index| {
            let (matrix, row, column) = (index / 64, index / 8 % 8, index % 8);
            let own = if transposes { in_tile(column, row) } else { in_tile(row, column) };
            (own.after(matrix), Place::new(index / 8, 16 * column))
        });
        Rearrangement::new(if transposes { 16 } else { 32 }, is_load, pairs)
    }

    /// `movmatrix`
    pub fn transposition() -> Rearrangement {
        Rearrangement::new(
            16,
            true,
            (0..64).map(|index| (in_tile(index / 8, index % 8), in_tile(index % 8, index / 8))),
        )
    }

    pub fn apply(&self, sources: &Sources, results: &mut Results) {
        match self.unit {
            8 => self.gather::<4>(sources, results),
            16 => self.gather::<2>(sources, results),
            _ => self.gather::<1>(sources, results),
        }
    }

    fn gather<const PIECES: usize>(&self, sources: &Sources, results: &mut Results) {
        let (unit, words) = (32 / PIECES, results.as_flattened_mut());
        for (word, origins) in words.iter_mut().zip(self.origins.as_chunks::<PIECES>().0) {
            let piece =
                |index: usize| (origins[index].read(sources) & u32::MAX >> (32 - unit)) << (unit * index);
            *word = (0..PIECES).fold(0, |word, index| word | piece(index));
        }
    }
}

/// In an 8 by 8 matrix of 16-bit elements.
fn in_tile(row: usize, column: usize) -> Place {
    Place::new(4 * row + column / 2, 16 * (column % 2))
}
