//! What a fetch from a texture reads. A surface needs nothing here, since its accesses are ordinary ones.

use crate::interpret::Position;
use crate::ir::Texture;
use crate::lanes::{Mask, members};
use crate::texture::reader;

/// A lane, and the address and the size of a texel that it reads.
pub type Texel = (usize, u64, u64);

/// For each lane, the first of its texels that `is_suspect`.
pub fn suspects(at: Position, texture: &Texture, mut is_suspect: impl FnMut(u64, u64) -> bool) -> Vec<Texel> {
    let mut first_among = |lanes: Mask| {
        let mut found = None;
        let note = |address, size| {
            found = found.or_else(|| is_suspect(address, size).then_some((address, size)));
            Some(0)
        };
        // The instruction itself reports a bad handle.
        let _ = at.registers().evaluate_texture(texture, &at.surroundings.memory, lanes, note);
        found
    };
    let lanes = if first_among(at.lanes).is_some() { at.lanes } else { 0 };
    members(lanes)
        .filter_map(|lane| first_among(1 << lane).map(|(address, size)| (lane, address, size)))
        .collect()
}

/// Which of a lane's four results depend on the bits that `unset` gives for each texel.
pub fn tainted_results(
    at: Position,
    texture: &Texture,
    lane: usize,
    mut unset: impl FnMut(u64, u64) -> u128,
) -> [bool; 4] {
    let memory = at.surroundings.memory;
    let mut with = |filling: u128| {
        let mut read = reader(memory);
        let filled = |address, size| {
            let unset = unset(address, size);
            Some(read(address, size)? & !unset | filling & unset)
        };
        let results =
            at.registers().evaluate_texture(texture, &memory, 1 << lane, filled).unwrap_or_default();
        [0, 1, 2, 3].map(|index| results.words[index][lane])
    };
    let (zeros, others) = (with(0), with(u128::MAX / 0xff * 0x7b));
    [0, 1, 2, 3].map(|index| zeros[index] != others[index])
}
