//! What every check knows about the launch that it watches.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::idioms::{Habits, Idioms};
use super::inspector::Inspector;
use super::objects::{Object, Objects};
use crate::interpret::Position;
use crate::ir::Access;
use crate::lanes::{Mask, members};
use crate::memory::layout::space_of;
use crate::module::Module;
use crate::ptx::types::Space;
use crate::sync::lock;

/// A device's global memory, as the checks see it.
#[derive(Default)]
pub struct Ledger {
    pub objects: Mutex<Objects>,
    /// Changes whenever something is freed, so that what a check remembers of `objects` expires.
    pub generation: AtomicU64,
    pub heap: Mutex<HeapUse>,
}

#[derive(Default)]
pub struct HeapUse {
    /// What the live blocks would take without red zones.
    pub live_bytes: u64,
    /// The freed blocks that are held back, oldest first, each with the room that it takes.
    pub quarantine: VecDeque<(u64, u64)>,
    pub quarantined_bytes: u64,
}

impl Ledger {
    pub fn expire_caches(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }
}

pub struct Scene<'d> {
    pub inspector: &'d Inspector,
    pub ledger: &'d Ledger,
    pub module: Arc<Module>,
    pub idioms: Arc<Idioms>,
    /// The variables of shared memory, and its dynamic part.
    pub shared: Objects,
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

impl Scene<'_> {
    pub fn habits(&self, at: Position) -> Habits {
        self.idioms.habits[at.registers().function]
    }

    /// Looks at the object that an address outside local memory lies in or near.
    pub fn with_nearest<T>(&self, address: u64, look: impl FnOnce(&Object) -> T) -> Option<T> {
        match space_of(address) {
            Space::Shared => self.shared.nearest(address).map(look),
            _ => lock(&self.ledger.objects).nearest(address).map(look),
        }
    }

    /// The live object that has this byte. Any other byte is the business of the memory check.
    pub fn owner(&self, address: u64) -> Option<Object> {
        self.with_nearest(address, |object| object.holds(address, 1).then(|| object.clone()))?
    }

    pub fn block_threads(&self) -> u32 {
        self.block.iter().product()
    }
}

/// The coordinates of the `index`th block of a grid, or thread of a block.
pub fn coordinates(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}

/// The generic address of each lane's access. Of lanes that are known to agree, only the first counts.
#[inline]
pub fn addresses<'p>(at: Position<'p>, access: &'p Access) -> impl Iterator<Item = (usize, u64)> + 'p {
    let registers = at.registers();
    let uniform = registers.uniform(access.base);
    let lanes: Mask = if uniform.is_some() { at.lanes & at.lanes.wrapping_neg() } else { at.lanes };
    let bases = if uniform.is_some() { &[0; 32] } else { registers.vector(access.base) };
    let displacement = uniform.unwrap_or(0);
    members(lanes).map(move |lane| (lane, access.address(bases[lane] | displacement)))
}
