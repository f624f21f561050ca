//! The copies that name an array and count in bytes.

use super::array::{describe, element_bytes};
use super::copy::{Cuboid, Place};
use crate::driver::Word;
use crate::status::{Status, require};

impl Place {
    /// The bytes of a row. Memory has no rows here.
    fn row(self) -> Status<usize> {
        let Place::Array(array, x, _) = self else { return Ok(usize::MAX) };
        let row = describe(array)?.extent.width * element_bytes(array)?;
        require(x < row).map(|()| row)
    }

    fn left_in(self, row: usize) -> usize {
        if let Place::Array(_, x, _) = self { row - x } else { row }
    }

    fn plus(self, bytes: usize, row: usize) -> Place {
        match self {
            Place::Array(array, x, y) => {
                Place::Array(array, (x + bytes) % row, y.saturating_add((x + bytes) / row))
            }
            Place::Memory(address, _) => Place::Memory(address.wrapping_add(bytes), 0),
        }
    }

    fn with_pitch(self, pitch: usize) -> Place {
        if let Place::Memory(address, _) = self { Place::Memory(address, pitch) } else { self }
    }

    fn holds(self, bytes: usize, row: usize) -> Status<bool> {
        let Place::Array(array, x, y) = self else { return Ok(true) };
        Ok(bytes <= (describe(array)?.extent.height.max(1).saturating_sub(y) * row).saturating_sub(x))
    }
}

pub fn copy_rows(
    to: Place,
    from: Place,
    width: usize,
    height: usize,
    kind: u32,
    stream: Option<Word>,
) -> Status {
    Cuboid::between(to, from, width, height, kind)?.copy_in_bytes(stream)
}

/// Copies bytes that run on from one row of an array into the next.
pub fn copy_run(mut to: Place, mut from: Place, mut size: usize, kind: u32, stream: Option<Word>) -> Status {
    let (to_row, from_row) = (to.row()?, from.row()?);
    require(to.holds(size, to_row)? && from.holds(size, from_row)?)?;
    while size > 0 {
        let width = size.min(to.left_in(to_row)).min(from.left_in(from_row));
        let are_whole_rows = [to_row, from_row].iter().all(|&row| row == width || row == usize::MAX);
        let height = if are_whole_rows { size / width } else { 1 };
        copy_rows(to.with_pitch(width), from.with_pitch(width), width, height, kind, stream)?;
        (to, from, size) =
            (to.plus(width * height, to_row), from.plus(width * height, from_row), size - width * height);
    }
    Ok(())
}
