//! Decides what is worth compiling, and compiles it.
//!
//! A function earns credit while it is interpreted, and compiling uses that up. So the time spent
//! compiling stays near the time that was already spent, however a program behaves.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock};

use super::analysis::{Facts, RegisterSet, may_run_alone};
use super::profile::{Entry, MOST_INPUTS, Profile, Situation, VERSIONS, Versions};
use super::slots::Slots;
use super::translate::{Request, Start, translate};
use super::unit::Mode;
use crate::code::Code;
use crate::interpret::Surroundings;
use crate::ir::Body;
use crate::memory::Region;
use crate::settings::Native;
use crate::sync::lock;

/// What compiling costs, in interpreted instructions: for each one compiled, and for each unit.
const INSTRUCTION_COST: i64 = 500;
const UNIT_COST: i64 = 20_000;
/// No unit starts at a place that has been reached less often, or is replaced for fewer surprises.
const LEAST_VISITS: u32 = 32;
const LARGEST_UNIT: usize = 4000;
/// With `Native::Always`, each place that the interpreter leaves at starts a unit.
const LARGEST_FORCED_UNIT: usize = 500;
const LARGEST_FUNCTION: usize = 1 << 16;

/// All that is generated for one module.
pub struct Accelerator {
    profiles: Box<[OnceLock<Box<Profile>>]>,
    slots: OnceLock<Slots>,
    compiling: Mutex<()>,
}

impl Accelerator {
    pub fn new(code: &Code) -> Accelerator {
        let profiles = code.program.functions.iter().map(|_| OnceLock::new()).collect();
        Accelerator { profiles, slots: OnceLock::new(), compiling: Mutex::new(()) }
    }

    #[cfg(test)]
    pub fn has_generated_code(&self) -> bool {
        let sites = self.profiles.iter().filter_map(OnceLock::get).flat_map(|profile| &profile.sites);
        let entries = sites.filter_map(|site| site.entry.get()?.as_ref());
        entries.flat_map(|entry| entry.variants()).any(|(_, versions)| versions.newest().is_some())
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
    pub function: usize,
    pub body: &'c Body,
    pub profile: &'c Profile,
}

impl<'c> Compiler<'c> {
    fn is_forced(self) -> bool {
        self.policy == Native::Always
    }

    /// Counts a visit of the interpreter, and says whether a unit should start here.
    pub fn visit(self, pc: usize, weight: i64) -> bool {
        /// Choosing a block takes as long as this many instructions.
        const OVERHEAD: i64 = 4;
        let (site, length) = (&self.profile.sites[pc], self.body.block_from(pc).len());
        let visits = site.visits.load(Relaxed);
        if visits == 0 {
            self.profile.explored.fetch_add(length, Relaxed);
        }
        site.visits.store(visits.checked_add(weight as u32).unwrap_or(LEAST_VISITS), Relaxed);
        self.profile.earn(OVERHEAD + weight * length as i64);
        self.is_forced()
            || (visits % LEAST_VISITS < weight as u32 && visits >= LEAST_VISITS && self.can_afford(pc))
    }

    fn can_afford(self, pc: usize) -> bool {
        let credit = self.profile.credit();
        let affords = |size: usize| credit >= UNIT_COST + INSTRUCTION_COST * size.min(LARGEST_UNIT) as i64;
        let own_loop = || self.facts()?.loops_around(pc).next().filter(|_| pc > 0);
        affords(self.profile.explored.load(Relaxed))
            || (affords(LEAST_VISITS as usize) && own_loop().is_some_and(|range| affords(range.len())))
    }

    fn facts(self) -> Option<&'c Facts> {
        let is_small = self.body.instructions.len() <= LARGEST_FUNCTION;
        self.profile.facts.get_or_init(|| is_small.then(|| Facts::of(self.body)).flatten()).as_ref()
    }

    pub fn entry(self, pc: usize) -> Option<Box<Entry>> {
        let (body, facts) = (self.body, self.facts()?);
        let reach =
            facts.loops_around(pc).last().map_or(pc, |outermost| outermost.start)..body.instructions.len();
        let touched = RegisterSet::of(
            body,
            reach.flat_map(|pc| body.reads(pc).chain(body.instructions[pc].op.results().iter().copied())),
        );
        let inputs: Box<_> =
            facts.liveness.before(body, pc).iter().filter(|&register| touched.contains(register)).collect();
        (inputs.len() <= MOST_INPUTS).then(|| Box::new(Entry { inputs, variants: Default::default() }))
    }

    /// One thread compiles at a time, and the others go on interpreting.
    fn take_turn(self) -> Option<MutexGuard<'c, ()>> {
        if self.is_forced() {
            Some(lock(&self.accelerator.compiling))
        } else {
            self.accelerator.compiling.try_lock().ok()
        }
    }

    pub fn add_variant(self, pc: usize, entry: &Entry, situation: Situation) {
        let Some(_turn) = self.take_turn() else { return };
        if let Some(place) = entry.variants.iter().find(|place| place.get().is_none())
            && entry.variants().all(|(own, _)| *own != situation)
        {
            let versions = Versions::default();
            self.compile_from_frame(pc, entry, situation, &versions);
            place.get_or_init(|| Box::new((situation, versions)));
        }
    }

    /// Counts a wrong guess of a unit, and says whether to make it again.
    fn is_outdated(self, pc: usize, versions: &Versions) -> bool {
        /// What leaving a unit and coming back costs.
        const DETOUR: i64 = 50;
        if versions.count() == VERSIONS || (versions.count() > 0 && versions.newest().is_none()) {
            return false;
        }
        self.profile.earn(DETOUR);
        let surprises = versions.surprises.fetch_add(1, Relaxed);
        if self.is_forced() {
            surprises >= LEAST_VISITS * versions.count() as u32
        } else {
            surprises >= LEAST_VISITS && self.can_afford(pc)
        }
    }

    pub fn reconsider(self, pc: usize, entry: &Entry, (situation, versions): &(Situation, Versions)) {
        if self.is_outdated(pc, versions)
            && let Some(_turn) = self.take_turn()
        {
            self.compile_from_frame(pc, entry, *situation, versions);
        }
    }

    /// Generated code has found the function's callable unit missing or mistaken.
    pub fn reconsider_callable(self, mode: Mode) {
        let versions = &self.profile.callables[Slots::column(mode)];
        if self.is_outdated(0, versions)
            && let Some(_turn) = self.take_turn()
        {
            let situation = Situation {
                varying: Default::default(),
                is_single: mode != Mode::Uniform,
                is_flat: true,
                limit: usize::MAX,
            };
            self.compile(
                0,
                Start::Call { function: self.function, version: versions.count() },
                situation,
                versions,
            );
            if let Some(unit) = versions.newest() {
                self.slots().publish(self.function, mode, unit.code.address());
            }
        }
    }

    fn slots(self) -> &'c Slots {
        self.accelerator.slots.get_or_init(|| Slots::new(&self.surroundings.code.program))
    }

    fn compile_from_frame(self, pc: usize, entry: &Entry, situation: Situation, versions: &Versions) {
        let inputs: Vec<_> = entry
            .inputs
            .iter()
            .enumerate()
            .map(|(index, &register)| (register, situation.varies(index)))
            .collect();
        self.compile(pc, Start::Frame(&inputs), situation, versions);
    }

    fn compile(self, pc: usize, start: Start, situation: Situation, versions: &Versions) {
        let Some(facts) = self.facts().filter(|_| versions.count() < VERSIONS) else {
            return versions.add(None);
        };
        let is_last = versions.count() + 1 == VERSIONS;
        let runs_alone = |callee| {
            let ask = |body| {
                *self
                    .accelerator
                    .profile(callee, body)
                    .may_run_alone
                    .get_or_init(|| may_run_alone(self.surroundings.code, callee))
            };
            self.surroundings.code.body(callee).is_ok_and(ask)
        };
        let mut allocations = self.surroundings.code.program.allocations.iter();
        let variables =
            allocations.find(|allocation| Region::containing(allocation.address) == Some(Region::Variables));
        let (unit, size) = translate(&Request {
            variables,
            heap: self.surroundings.services.heap_address(),
            body: self.body,
            facts,
            slots: self.slots(),
            is_kernel: self.surroundings.code.program.functions[self.function].kernel.is_some(),
            start,
            pc,
            is_single: situation.is_single,
            is_flat: situation.is_flat,
            limit: situation.limit,
            is_included: &|pc| is_last || self.is_forced() || self.profile.sites[pc].visits.load(Relaxed) > 0,
            may_run_alone: &runs_alone,
            is_cautious: is_last,
            most_instructions: if self.is_forced() { LARGEST_FORCED_UNIT } else { LARGEST_UNIT },
        });
        if unit.is_some() {
            self.profile.earn(-UNIT_COST - INSTRUCTION_COST * size as i64);
        }
        versions.add(unit);
    }
}
