//! Counts for coverage.

use std::sync::atomic::Ordering::Relaxed;

use super::machine::Machine;
use crate::ir::{Counter, Weight};
use crate::lanes::{Mask, first};
use crate::memory::layout::window;
use crate::ptx::types::Space;

impl Machine<'_, '_> {
    pub fn count(&mut self, counter: &Counter, mut lanes: Mask) {
        let is_one_thread = match counter.weight {
            Weight::Lanes => false,
            Weight::Warp => true,
            Weight::ByFlag(flags) => {
                let flag = window(Space::Shared) + u64::from(flags) + 4 * self.surroundings.warp as u64;
                self.surroundings.memory.load(first(lanes), flag, 4).is_ok_and(|flag| flag == 0)
            }
        };
        while lanes != 0 {
            let frame = self.frame();
            let (choice, alike) =
                (frame.get(counter.choice, first(lanes)), frame.alike(counter.choice, lanes));
            let count = &self.counters[(counter.first + counter.last_choice.min(choice as u32)) as usize];
            let threads = if is_one_thread { 1 } else { alike.count_ones().into() };
            count.store(count.load(Relaxed) + threads, Relaxed);
            lanes &= !alike;
        }
    }
}
