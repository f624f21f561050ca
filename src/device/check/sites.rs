//! A small number for each call stack, so that a check can remember where something happened.

use foldhash::HashMap;

use super::scene::{Scene, coordinates};
use crate::interpret::Position;
use crate::limits::WARP_SIZE;
use crate::runtime::Place;

/// A value for each call in progress in a block.
#[derive(Default)]
pub struct PerFrame<T>([Vec<T>; WARP_SIZE]);

impl<T: Default> PerFrame<T> {
    /// For one of the frames of the warp that is at `at`.
    #[inline]
    pub fn of(&mut self, at: Position, frame: usize) -> &mut T {
        let values = &mut self.0[at.warp.index];
        if values.len() <= frame {
            values.resize_with(frame + 1, T::default);
        }
        &mut values[frame]
    }
}

pub type Site = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step {
    caller: Option<Site>,
    function: usize,
    pc: usize,
}

/// Beyond so many sites, new ones remember only their innermost call and the kernel's.
const MOST_SITES: usize = 1 << 18;

#[derive(Default)]
pub struct Sites {
    steps: Vec<Step>,
    numbers: HashMap<Step, Site>,
    callers: PerFrame<Option<Site>>,
}

impl Sites {
    pub fn entered(&mut self, at: Position) {
        *self.callers.of(at, at.frame) = at.registers().caller.map(|(frame, pc)| self.number(at, frame, pc));
    }

    #[inline]
    pub fn here(&mut self, at: Position) -> Site {
        self.number(at, at.frame, at.pc)
    }

    fn number(&mut self, at: Position, frame: usize, pc: usize) -> Site {
        let mut step =
            Step { caller: *self.callers.of(at, frame), function: at.warp.frames[frame].function, pc };
        if let Some(&site) = self.numbers.get(&step) {
            return site;
        }
        // Recursion would make a site for each path, so a call that is in progress stands for itself.
        let again =
            self.chain(step.caller).find(|&(_, outer)| (outer.function, outer.pc) == (step.function, pc));
        if let Some((site, _)) = again {
            self.numbers.insert(step, site);
            return site;
        }
        if self.steps.len() >= MOST_SITES {
            step.caller = self.chain(step.caller).last().map(|(site, _)| site);
        }
        *self.numbers.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.steps.len() as Site - 1
        })
    }

    fn chain(&self, site: Option<Site>) -> impl Iterator<Item = (Site, Step)> {
        let sites = std::iter::successors(site, |&site| self.steps[site as usize].caller);
        sites.map(|site| (site, self.steps[site as usize]))
    }

    /// `thread` counts from the start of its block.
    pub fn place(&self, scene: &Scene, site: Site, block: [u32; 3], thread: u16) -> Place {
        let calls: Vec<_> = self.chain(Some(site)).map(|(_, step)| (step.function, step.pc)).collect();
        Place::new(&scene.module.code, block, coordinates(thread.into(), scene.block), &calls)
    }
}
