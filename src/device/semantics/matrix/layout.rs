//! Which lane and register hold each element of a matrix.
//!
//! The ISA gives these layouts for `mma`. It leaves those of `wmma` open, and here they are made of `mma`'s tiles.

use super::{MOST_RESULTS, MOST_SOURCES, Results, Sources};
use crate::limits::WARP_SIZE;
use crate::ptx::matrix::{Element, Family, Fragment, Product, Role};

/// A bit among an operation's sources or results.
#[derive(Clone, Copy, Default)]
pub struct Place {
    row: u8,
    lane: u8,
    shift: u8,
}

impl Place {
    /// `bit` counts through the lane's rows.
    pub fn new(lane: usize, bit: usize) -> Place {
        Place { row: (bit / 32) as u8, lane: lane as u8, shift: (bit % 32) as u8 }
    }

    /// The same bit, so many rows on.
    pub fn after(self, rows: usize) -> Place {
        Place { row: self.row + rows as u8, ..self }
    }

    /// The same bit, so many lanes on.
    pub fn beside(self, lanes: usize) -> Place {
        Place { lane: self.lane + lanes as u8, ..self }
    }

    /// Its number among all bits.
    pub fn index(self) -> usize {
        (usize::from(self.row) * WARP_SIZE + usize::from(self.lane)) * 32 + usize::from(self.shift)
    }

    pub fn byte(self) -> u16 {
        (self.index() / 8) as u16
    }

    /// The bits from here to the end of the word.
    #[inline(always)]
    pub fn read(self, sources: &Sources) -> u32 {
        sources[usize::from(self.row) % MOST_SOURCES][usize::from(self.lane) % WARP_SIZE]
            .wrapping_shr(self.shift.into())
    }

    #[inline(always)]
    pub fn add(self, results: &mut Results, bits: u32) {
        results[usize::from(self.row) % MOST_RESULTS][usize::from(self.lane) % WARP_SIZE] |=
            bits.wrapping_shl(self.shift.into());
    }
}

/// The rows of 32 bits that a fragment fills.
pub fn rows_of(fragment: &Fragment) -> usize {
    fragment.distinct_registers() * fragment.element.bits().div_ceil(32)
}

/// Where an element starts. `row` and `column` are as in `Fragment::size`.
pub fn place(fragment: &Fragment, row: usize, column: usize) -> Place {
    let ((rows, columns), bits) = (fragment.size(), fragment.element.bits());
    if fragment.family == Family::Quads {
        return place_in_quads(fragment, row, column);
    }
    // A tile has 8 rows. Each is spread over four neighbouring lanes, which hold a run of elements each.
    let run = if fragment.role == Role::Sum { 2 } else { (32 / bits).max(1) };
    let (down, along, across) = (row / 8, column / (4 * run), columns / (4 * run));
    let tile = match fragment.role {
        Role::A | Role::Sum if rows > 8 => 2 * (down / 2 * across + along) + down % 2,
        _ => down * across + along,
    };
    Place::new(row % 8 * 4 + column / run % 4, (tile * run + column % run) * bits)
}

/// The `n`th product belongs to the lanes from `4 * n` and from `16 + 4 * n`, four of each.
fn place_in_quads(fragment: &Fragment, row: usize, column: usize) -> Place {
    let (lane, index) = match (fragment.role, fragment.element, fragment.is_row_major) {
        (Role::Sum, Element::F32, _) => (row & 1 | column & 2, column & 5 | row & 2),
        (Role::A, _, false) | (Role::B, _, true) => (column, row % 4),
        _ => (row % 4, column),
    };
    Place::new(row / 8 * 4 + row % 8 / 4 * 16 + lane, index * fragment.element.bits())
}

/// The places of every `step`th element, row by row.
pub fn places(fragment: &Fragment, step: usize) -> Vec<Place> {
    let (rows, columns) = fragment.size();
    (0..rows * columns).step_by(step).map(|index| place(fragment, index / columns, index % columns)).collect()
}

/// For each element of a sparse A, where the metadata has its two bits under the selector 0.
pub fn metadata_places(product: &Product) -> Vec<Place> {
    let ((rows, columns), element) = (product.a.size(), product.a.element);
    let of = |index: usize| {
        let (row, column) = (index / columns, index % columns);
        // The metadata of `tf32` treats it as two halves, and that of 4-bit integers treats two as one.
        let (bit, group) = (
            if element == Element::Tf32 { 4 * column } else { column / (8 / element.bits()).max(1) * 2 },
            row % 8 * 4,
        );
        if element.bits() >= 16 {
            Place::new(group + bit / 16, row / 8 * 16 + bit % 16)
        } else {
            Place::new(group + bit / 32 * 2 + row / 8, bit % 32)
        }
    };
    (0..rows * columns).map(of).collect()
}
