//! Decides what is worth compiling, and compiles it.
//!
//! A function earns credit while it is interpreted, and compiling uses that up. So the time spent
//! compiling stays near the time that was already spent, or that the rest of the grid would take.
//! Nothing here reads a clock, so that a run on one thread repeats exactly.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock};

use super::analysis::{Facts, RegisterSet};
use super::callbacks::calls::STAND_INS;
use super::profile::{Entry, MOST_INPUTS, Newest, Profile, Situation, Variant};
use super::slots::{Column, Slots};
use super::translate::{Request, Start, translate};
use super::unit::Unit;
use crate::code::Code;
use crate::interpret::{Interest, Surroundings};
use crate::ir::{Body, Op};
use crate::lanes::Shape;
use crate::memory::Region;
use crate::native::Native;
use crate::sync::lock;

/// What compiling is expected to cost, in interpreted instructions: for each unit, and for each
/// instruction on one lane and on several.
const UNIT_COST: i64 = 20_000;
const SCALAR_COST: i64 = 500;
const VECTOR_COST: i64 = 1500;
/// On several lanes, each block adds the code for parting and meeting.
const VECTOR_BLOCK_COST: i64 = 15_000;
/// What it does cost for each of Cranelift's instructions, and the analyses for each of ours.
const EMITTED_COST: i64 = 400;
const ANALYSIS_COST: i64 = 40;
/// No unit starts at a place that has been reached less often, or is replaced for fewer surprises.
const LEAST_VISITS: u32 = 32;
/// A loop is busy if it is reached so much more often than its function is called.
const VISITS_PER_CALL: u32 = 32;
const LARGEST_UNIT: usize = 2000;
/// Code that needs several units gains little from the first, so that one waits for so many times its cost.
const PATIENCE: usize = 4;
/// With `Native::Always`, each place that the interpreter leaves at starts a unit.
const LARGEST_FORCED_UNIT: usize = 500;
/// From this version on, a unit guesses nothing from past addresses.
const CAUTIOUS_VERSION: u32 = 4;
const MOST_VERSIONS: u32 = 16;
/// So many variants of an entry are exact. After them, each takes in the shapes of the earlier ones.
const EXACT_VARIANTS: usize = 1;

/// All that is generated for one module.
pub struct Accelerator {
    profiles: Box<[OnceLock<Box<Profile>>]>,
    units: boxcar::Vec<Unit>,
    slots: OnceLock<Slots>,
    compiling: Mutex<()>,
}

impl Accelerator {
    pub fn new(code: &Code) -> Accelerator {
        let profiles = code.program.functions.iter().map(|_| OnceLock::new()).collect();
        Accelerator { profiles, units: boxcar::Vec::new(), slots: OnceLock::new(), compiling: Mutex::new(()) }
    }

    #[cfg(test)]
    pub fn has_generated_code(&self) -> bool {
        !self.units.is_empty()
    }

    #[inline]
    pub(super) fn unit(&self, number: usize) -> &Unit {
        &self.units[number]
    }

    fn waits_in(&self, function: usize) -> bool {
        self.profiles[function].get().is_some_and(|profile| profile.waits.load(Relaxed))
    }

    #[inline]
    pub(super) fn profile(&self, function: usize, body: &Body) -> &Profile {
        self.profiles[function].get_or_init(|| Box::new(Profile::new(body)))
    }
}

/// One function, and the means to compile it.
#[derive(Clone, Copy)]
pub struct Compiler<'c> {
    pub accelerator: &'c Accelerator,
    pub surroundings: &'c Surroundings<'c>,
    pub policy: Native,
    /// It is the same in all of a device's launches.
    pub interest: Interest,
    /// How many times over the time that is spent now is expected to be spent again.
    pub prospect: i64,
    pub function: usize,
    pub body: &'c Body,
    pub profile: &'c Profile,
}

impl<'c> Compiler<'c> {
    fn is_forced(&self) -> bool {
        self.policy == Native::Always
    }

    /// Counts a visit of the interpreter, and says whether a unit should start here.
    pub fn visit(&self, pc: usize, is_divided: bool) -> bool {
        let is_round = self.count_visit(pc, is_divided);
        self.is_forced() || (is_round && !self.is_saving_for_calls(pc) && self.can_afford(pc, is_divided))
    }

    /// While calls wait for a new callable unit, only a busy loop may spend the credit on a unit of its own.
    fn is_saving_for_calls(&self, pc: usize) -> bool {
        self.profile.sites[pc].visits.load(Relaxed) / VISITS_PER_CALL
            < self.profile.missed_calls.load(Relaxed)
    }

    /// Says whether the visits have come to a multiple of the least that a unit needs.
    pub fn count_visit(&self, pc: usize, is_divided: bool) -> bool {
        /// Choosing a block takes as long as this many instructions, and a call's frame adds to that.
        const OVERHEAD: i64 = 8;
        const CALL_OVERHEAD: i64 = 80;
        /// How much longer an instruction takes if the lanes differ, roughly.
        const WARP_WEIGHT: u32 = 4;
        let (site, length) = (&self.profile.sites[pc], self.body.block_from(pc).len());
        let (visits, weight) = (site.visits.load(Relaxed), if is_divided { WARP_WEIGHT } else { 1 });
        if visits == 0 {
            self.profile.explored.fetch_add(length, Relaxed);
            self.profile.explored_blocks.fetch_add(1, Relaxed);
        }
        site.visits.store(visits.checked_add(weight).unwrap_or(LEAST_VISITS), Relaxed);
        let is_call = matches!(self.body.instructions[pc + length - 1].op, Op::Call(_));
        self.earn(if is_call { CALL_OVERHEAD } else { OVERHEAD } + i64::from(weight) * length as i64);
        visits % LEAST_VISITS < weight && visits >= LEAST_VISITS
    }

    pub fn earn(&self, instructions: i64) {
        self.profile.earn(self.prospect * instructions);
    }

    fn can_afford(&self, pc: usize, is_divided: bool) -> bool {
        let (credit, price) = (self.profile.credit(), if is_divided { VECTOR_COST } else { SCALAR_COST });
        let affords = |size: usize| match size {
            ..=LARGEST_UNIT => credit >= UNIT_COST + price * size as i64,
            _ => credit >= (PATIENCE * LARGEST_UNIT) as i64 * (price + self.share_of_blocks(is_divided)),
        };
        let own_loop = || self.facts()?.loops_around(pc).next().filter(|_| pc > 0);
        (self.profile.facts.get().is_some() || credit >= ANALYSIS_COST * self.body.instructions.len() as i64)
            && (affords(self.profile.explored.load(Relaxed))
                || (affords(LEAST_VISITS as usize) && own_loop().is_some_and(|range| affords(range.len()))))
    }

    /// What the blocks add to the cost of each instruction.
    fn share_of_blocks(&self, is_divided: bool) -> i64 {
        let Profile { explored, explored_blocks, .. } = self.profile;
        let cost = i64::from(is_divided) * VECTOR_BLOCK_COST * explored_blocks.load(Relaxed) as i64;
        cost / explored.load(Relaxed).max(1) as i64
    }

    fn facts(&self) -> Option<&'c Facts> {
        self.profile.facts.get_or_init(|| Facts::of(self.body)).as_ref()
    }

    /// The loop that a unit starts in is what is busy. One around it gets its own unit when it is too.
    fn end(&self, facts: &Facts, pc: usize) -> usize {
        let own_loop = facts.loops_around(pc).next().filter(|_| pc > 0);
        let most = if self.is_forced() { LARGEST_FORCED_UNIT } else { LARGEST_UNIT };
        // Blocks that have never run take no room in a unit, so it may reach further than its size.
        own_loop.map_or(self.body.instructions.len(), |range| range.end).min(pc + 4 * most)
    }

    pub fn entry(&self, pc: usize) -> Option<Box<Entry>> {
        let (body, facts) = (self.body, self.facts()?);
        let used = |pc| body.reads(pc).chain(body.instructions[pc].op.results().iter().copied());
        let touched = RegisterSet::of(body, (pc..self.end(facts, pc)).flat_map(used));
        self.profile.earn(-((self.end(facts, pc) - pc) as i64));
        let inputs: Box<_> =
            facts.liveness.before(body, pc).iter().filter(|&register| touched.contains(register)).collect();
        (inputs.len() <= MOST_INPUTS).then(|| Box::new(Entry { inputs, variants: Default::default() }))
    }

    /// One thread compiles at a time, and the others go on interpreting.
    fn take_turn(&self) -> Option<MutexGuard<'c, ()>> {
        if self.is_forced() {
            Some(lock(&self.accelerator.compiling))
        } else {
            self.accelerator.compiling.try_lock().ok()
        }
    }

    pub fn add_variant(
        &self,
        pc: usize,
        entry: &Entry,
        situation: Situation,
        shapes: &[Shape],
        is_divided: bool,
    ) {
        let Some(_turn) = self.take_turn() else { return };
        let alike = || {
            entry.variants().filter(|other| (other.situation, other.is_divided) == (situation, is_divided))
        };
        let Some(place) = entry.variants.iter().find(|place| place.get().is_none()) else { return };
        if alike().any(|other| other.covers(shapes)) {
            return;
        }
        // Data may happen to be the same in all lanes, and each such accident must not get its own unit.
        let mut shapes = Box::<[Shape]>::from(shapes);
        for other in alike().skip(EXACT_VARIANTS - 1) {
            let differing = shapes.iter_mut().zip(&other.shapes).filter(|(own, other)| own != other);
            differing.for_each(|(own, _)| *own = Shape::Varying);
        }
        let variant = Variant { situation, shapes, is_divided, newest: Newest::default() };
        self.compile(pc, Start::Frame(&entry.inputs, &variant.shapes), situation, &variant.newest);
        place.get_or_init(|| Box::new(variant));
    }

    /// Whether a unit has guessed wrong so often that making it again is worth its cost.
    #[inline]
    pub fn is_outdated(&self, unit: &Unit) -> bool {
        unit.surprises.load(Relaxed) >= LEAST_VISITS << unit.version.saturating_sub(2)
            && unit.version < MOST_VERSIONS
            && (self.is_forced() || self.profile.credit() >= unit.cost)
    }

    pub fn replace(&self, pc: usize, entry: &Entry, variant: &Variant, outdated: usize) {
        if let Some(_turn) = self.take_turn().filter(|_| variant.newest.get() == Some(outdated)) {
            self.compile(
                pc,
                Start::Frame(&entry.inputs, &variant.shapes),
                variant.situation,
                &variant.newest,
            );
        }
    }

    /// Generated code has found the function's callable unit missing or mistaken.
    pub fn reconsider_callable(&self, column: Column) {
        let newest = &self.profile.callables[column as usize];
        let (old, calls) = (newest.get(), &self.profile.missed_calls);
        if newest.is_refused() {
            return;
        } else if old.is_none_or(|unit| self.accelerator.unit(unit).version < CAUTIOUS_VERSION) {
            calls.store(calls.load(Relaxed).saturating_add(1), Relaxed);
        }
        let is_due = match old {
            Some(unit) => self.is_outdated(self.accelerator.unit(unit)),
            None => self.is_forced() || (calls.load(Relaxed) > LEAST_VISITS && self.can_afford(0, false)),
        };
        if is_due && let Some(_turn) = self.take_turn().filter(|_| newest.get() == old) {
            calls.store(0, Relaxed);
            let (is_single, is_full) = (column == Column::Single, column == Column::Full);
            let situation =
                Situation { is_single, is_full, has_company: false, is_flat: true, limit: usize::MAX };
            self.compile(0, Start::Call, situation, newest);
            if let Some(unit) = newest.get() {
                self.slots().publish(self.function, column, self.accelerator.unit(unit).code.address());
            }
        }
    }

    fn slots(&self) -> &'c Slots {
        self.accelerator.slots.get_or_init(|| Slots::new(&self.surroundings.code.program, STAND_INS))
    }

    /// The caller has the turn, so no other thread adds a unit meanwhile.
    fn compile(&self, pc: usize, start: Start, situation: Situation, newest: &Newest) {
        let Some(facts) = self.facts() else { return newest.set(None) };
        let (units, program) = (&self.accelerator.units, &self.surroundings.code.program);
        let version = newest.get().map_or(0, |unit| units[unit].version + 1);
        let is_variables = |address| Region::containing(address) == Some(Region::Variables);
        let unit = translate(&Request {
            function: self.function,
            is_kernel: program.functions[self.function].kernel.is_some(),
            number: units.count(),
            version,
            variables: program.allocations.iter().find(|allocation| is_variables(allocation.address)),
            heap: self.surroundings.services.heap_address(),
            program,
            body: self.body,
            facts,
            slots: self.slots(),
            start,
            pc,
            end: self.end(facts, pc).min(situation.limit),
            situation,
            interest: self.interest,
            is_included: &|pc| self.is_forced() || self.profile.sites[pc].visits.load(Relaxed) > 0,
            waits_in: &|function| self.accelerator.waits_in(function),
            has_history: !self.is_forced(),
            is_cautious: version >= CAUTIOUS_VERSION,
            most_instructions: if self.is_forced() { LARGEST_FORCED_UNIT } else { LARGEST_UNIT },
            cost: &|emitted| UNIT_COST + EMITTED_COST * emitted as i64,
        });
        self.profile.earn(-unit.as_ref().map_or(UNIT_COST, |unit| unit.cost));
        if unit.iter().flat_map(|unit| &unit.exits).any(|exit| exit.reason.point().is_some()) {
            self.profile.waits.store(true, Relaxed);
        }
        newest.set(unit.map(|unit| units.push(unit)));
    }
}
