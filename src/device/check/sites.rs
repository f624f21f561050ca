//! A small number for each call stack, so that a check can remember where something happened.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::interpret::Position;
use crate::limits::WARP_SIZE;
use crate::module::Module;
use crate::runtime::Place;
use crate::sync::lock;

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

pub const SITE_BITS: u32 = 15;
/// Beyond so many sites, new ones remember only their innermost call and the kernel's.
const MOST_WHOLE_SITES: usize = 3 << (SITE_BITS - 2);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Step {
    caller: Option<Site>,
    function: usize,
    pub pc: usize,
}

/// The sites of one kernel, in all its launches.
#[derive(Default)]
pub struct SiteTable {
    steps: Vec<Step>,
    numbers: HashMap<Step, Site>,
}

impl SiteTable {
    fn number(&mut self, mut step: Step) -> Site {
        if let Some(&site) = self.numbers.get(&step) {
            return site;
        }
        // Recursion would make a site for each path, so a call that is in progress stands for itself.
        let is_same = |outer: Step| (outer.function, outer.pc) == (step.function, step.pc);
        if let Some((site, _)) = self.chain(step.caller).find(|&(_, outer)| is_same(outer)) {
            return site;
        }
        if self.steps.len() >= MOST_WHOLE_SITES {
            step.caller = self.chain(step.caller).last().map(|(site, _)| site);
        }
        // When the numbers run out, the kernel's start stands for all new places.
        if self.steps.len() >> SITE_BITS != 0 {
            return self.numbers.get(&step).copied().unwrap_or(0);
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

    pub fn of_kernel(function: usize) -> SiteTable {
        let mut table = SiteTable::default();
        table.number(Step { caller: None, function, pc: 0 });
        table
    }
}

/// Turns the numbers of a launch's sites and threads into words, even when the launch is over.
pub struct Whereabouts {
    pub module: Arc<Module>,
    pub table: Arc<Mutex<SiteTable>>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

/// The coordinates of the `index`th block of a grid, or thread of a block.
fn coordinates(index: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    [index % width, index / width % height, index / width / height].map(|axis| axis as u32)
}

impl Whereabouts {
    pub fn block_threads(&self) -> u32 {
        self.block.iter().product()
    }

    /// `block` counts from the start of the grid, and `thread` from the start of its block.
    pub fn place(&self, site: Site, block: u64, thread: usize) -> Place {
        let calls: Vec<_> =
            lock(&self.table).chain(Some(site)).map(|(_, step)| (step.function, step.pc)).collect();
        let (block, thread) = (coordinates(block, self.grid), coordinates(thread as u64, self.block));
        Place::new(&self.module.code, block, thread, &calls)
    }
}

/// One block's view of the table.
pub struct Sites {
    table: Arc<Mutex<SiteTable>>,
    known: HashMap<Step, Site>,
    callers: PerFrame<Option<Site>>,
}

impl Sites {
    pub fn new(whereabouts: &Whereabouts) -> Sites {
        Sites { table: whereabouts.table.clone(), known: HashMap::default(), callers: PerFrame::default() }
    }

    pub fn entered(&mut self, at: Position) {
        let call = at.registers().caller.map(|(frame, pc)| self.step(Position { frame, pc, ..at }));
        *self.callers.of(at, at.frame) = call.map(|step| self.number(step));
    }

    #[inline]
    pub fn step(&mut self, at: Position) -> Step {
        Step { caller: *self.callers.of(at, at.frame), function: at.registers().function, pc: at.pc }
    }

    #[inline]
    pub fn here(&mut self, at: Position) -> Site {
        let step = self.step(at);
        self.number(step)
    }

    fn number(&mut self, step: Step) -> Site {
        *self.known.entry(step).or_insert_with(|| lock(&self.table).number(step))
    }
}
