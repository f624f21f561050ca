//! What every check knows about the launch that it watches.

use std::ops::Range;
use std::sync::Arc;

use super::idioms::{Habits, Idioms};
use super::inspector::Inspector;
use super::ledger::Ledger;
use super::objects::{Object, Objects};
use super::races::Arena;
use super::sites::Whereabouts;
use super::unset::Liveness;
use crate::interpret::Position;
use crate::memory::layout::space_of;
use crate::module::Module;
use crate::ptx::types::Space;
use crate::sync::lock;

pub struct Scene {
    pub inspector: Arc<Inspector>,
    pub ledger: Arc<Ledger>,
    pub module: Arc<Module>,
    pub kernel: usize,
    pub idioms: Arc<Idioms>,
    pub liveness: Arc<Liveness>,
    pub shared_variables: Arc<Objects>,
    pub dynamic_shared: Object,
    pub whereabouts: Arc<Whereabouts>,
    pub stack_size: u64,
    /// With the race check.
    pub arena: Option<Arc<Arena>>,
}

impl Scene {
    #[inline]
    pub fn habits(&self, at: Position) -> Habits {
        self.idioms.habits[at.registers().function]
    }

    /// Looks at the object that an address outside local memory lies in or near.
    pub fn with_nearest<T>(&self, address: u64, look: impl FnOnce(&Object) -> T) -> Option<T> {
        if space_of(address) != Space::Shared {
            return lock(&self.ledger.objects).nearest(address).map(look);
        }
        let candidates = self.shared_variables.nearest(address).into_iter().chain([&self.dynamic_shared]);
        candidates.min_by_key(|object| (object.distance(address), !object.holds(address, 1))).map(look)
    }

    /// The live object that has this byte. Any other byte is the business of the memory check.
    pub fn owner(&self, address: u64) -> Option<Object> {
        self.with_nearest(address, |object| object.holds(address, 1).then(|| object.clone()))?
    }
}

/// Remembers the last few objects, so that threads seldom meet at the ledger.
#[derive(Default)]
pub struct Finder {
    recent: [Range<u64>; 8],
    next: usize,
    generation: u64,
}

impl Finder {
    /// Of the live object that has this byte, outside local memory.
    #[inline]
    pub fn extent(&mut self, scene: &Scene, address: u64) -> Option<Range<u64>> {
        let generation = scene.ledger.generation();
        if generation != self.generation {
            *self = Finder { generation, ..Finder::default() };
        }
        self.recent.iter().find(|extent| extent.contains(&address)).cloned().or_else(|| {
            let found = scene
                .with_nearest(address, |object| object.holds(address, 1).then(|| object.extent.clone()))??;
            self.next = (self.next + 1) % self.recent.len();
            self.recent[self.next] = found.clone();
            Some(found)
        })
    }
}
