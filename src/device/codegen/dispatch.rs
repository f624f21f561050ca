//! Moves a warp on: through a unit if there is one for where it is, or else through the interpreter.

use std::sync::atomic::AtomicU64;

use super::compiler::{Accelerator, Compiler};
use super::context::Context;
use super::pause::{Next, Pause, Turn, is_flat};
use super::profile::{Entry, Situation, Variant};
use super::resume::Resumption;
use crate::interpret::{Group, Interest, Machine, State, Stop, Surroundings, Warp};
use crate::ir::Body;
use crate::lanes::{Mask, Shape};
use crate::native::Native;
use crate::ptx::types::Type;
use crate::runtime::{Cause, Fault};

/// How much of the host's stack generated code may take.
const HOST_STACK_BYTES: usize = 256 << 10;
/// Each so many blocks that are still to come count the interpreter's time once more, up to a limit.
const BLOCKS_PER_PROSPECT: u64 = 8;
const GREATEST_PROSPECT: u64 = 32;
/// No unit is worth entering for so few instructions, which is all that lanes have before they meet others.
const SHORTEST_WAY: usize = 2;
/// A prime, so that no cycle of places hides one of them.
const REFUSED_VISITS_PER_COUNT: u32 = 61;

/// What one thread of the host needs to run generated code.
pub struct Dispatcher {
    pub(super) context: Box<Context>,
    policy: Native,
    pub(super) interest: Interest,
    prospect: i64,
    shapes: Vec<Shape>,
    refused_visits: u32,
}

impl Default for Dispatcher {
    fn default() -> Self {
        Dispatcher {
            context: Box::default(),
            policy: Native::Never,
            interest: Interest::Nothing,
            prospect: 1,
            shapes: Vec::new(),
            refused_visits: 0,
        }
    }
}

impl Dispatcher {
    pub fn prepare(&mut self, policy: Native) {
        self.policy = policy;
    }

    /// What the observers of the block that runs next must see.
    pub fn watch(&mut self, interest: Interest) {
        if interest == Interest::Instructions {
            self.policy = Native::Never;
        }
        self.interest = interest;
    }

    /// They must be those of the module that runs, and outlive the runs that follow.
    pub fn count_into(&mut self, counters: &[AtomicU64]) {
        self.context.counters = counters.as_ptr().expose_provenance();
    }

    /// A block starts, and so many are left with it.
    pub fn expect_blocks(&mut self, count: u64) {
        self.prospect = (count / BLOCKS_PER_PROSPECT).clamp(1, GREATEST_PROSPECT) as i64;
    }

    /// Runs a warp that is in a unit already, and takes what that costs from `fuel`. That is its whole turn
    /// if it comes to a barrier or to its end there. Otherwise `run_turn` must come next.
    #[inline(always)]
    pub fn go_on(
        &mut self,
        accelerator: &Accelerator,
        surroundings: &Surroundings,
        warp: &mut Warp,
        pause: &mut Pause,
        fuel: &mut i64,
    ) -> Option<Stop> {
        if self.interest != Interest::Nothing || matches!(pause.next, Next::Frame | Next::Exit { .. }) {
            return None;
        }
        self.arrange(surroundings);
        self.context.warp = pause.of_warp(surroundings, warp);
        Turn { context: &mut self.context, accelerator, surroundings, warp, pause }.go_on(fuel)
    }

    /// Like `go_on`, for code that the checks watch.
    fn go_on_watched(
        &mut self,
        machine: &mut Machine,
        accelerator: &Accelerator,
        pause: &mut Pause,
    ) -> Result<Option<Stop>, Cause> {
        let Some((number, point)) = pause.point() else { return Ok(None) };
        let (unit, mut lookout) = (accelerator.unit(number), None);
        machine.tell(machine.warp.current, |observer, at| {
            let own = observer.lookout(at).map(|own| (own.extents.as_ptr(), std::ptr::from_ref(own.log)));
            lookout = lookout.or(own);
            Ok(())
        })?;
        let (extents, log) = lookout.ok_or_else(|| Fault::of_panic().cause)?;
        (self.context.extents, self.context.log) = (extents.expose_provenance(), log.expose_provenance());
        self.arrange(machine.surroundings);
        self.context.warp = pause.of_warp(machine.surroundings, machine.warp);
        let storage = pause.storage(machine.warp, unit);
        self.context.exits = unit.exits.as_ptr().expose_provenance();
        let fuel = machine.fuel;
        self.context.machine = std::ptr::from_mut(machine).expose_provenance();
        // SAFETY: as in `Turn::go_on`. The machine and the lookout outlive the call too.
        let outcome = unsafe { unit.code.run(&mut self.context, fuel, point, storage) };
        machine.catch_up()?;
        let Machine { surroundings, warp, fuel, .. } = machine;
        let turn = Turn { context: &mut self.context, accelerator, surroundings, warp, pause };
        Ok(turn.follow((number, unit), outcome, fuel))
    }

    pub fn run_turn(
        &mut self,
        machine: &mut Machine,
        accelerator: &Accelerator,
        pause: &mut Pause,
    ) -> Result<Stop, Cause> {
        if self.policy == Native::Never {
            return machine.run_turn(Machine::run_block);
        }
        machine.run_turn(|machine| {
            if matches!(pause.next, Next::Frame) {
                let Some(unit) = self.find_unit(machine, accelerator)? else { return machine.run_block() };
                pause.wait_at(unit, 0);
            }
            let stop = match self.interest {
                Interest::Nothing => {
                    self.go_on(accelerator, machine.surroundings, machine.warp, pause, &mut machine.fuel)
                }
                _ => self.go_on_watched(machine, accelerator, pause)?,
            };
            self.make_frames(machine, accelerator, pause).map(|()| stop)
        })
    }

    /// Brings the frames up to date if the warp has just left a unit.
    #[inline(always)]
    fn make_frames(
        &mut self,
        machine: &mut Machine,
        accelerator: &Accelerator,
        pause: &mut Pause,
    ) -> Result<(), Cause> {
        let Next::Exit { unit, exit, fuel } = pause.next else { return Ok(()) };
        (pause.next, machine.fuel) = (Next::Frame, fuel);
        let (unit, body) = (accelerator.unit(unit), machine.body(machine.warp.current.frame)?);
        let compiler = &self.compiler(machine, accelerator, body);
        Resumption { machine, context: &mut self.context, compiler, pause }.resume(unit, &unit.exits[exit])
    }

    /// Gives a warp that waits inside calls their frames, so that a fault can say where it is.
    #[cold]
    pub fn show_calls(&mut self, machine: &mut Machine, accelerator: &Accelerator, pause: &mut Pause) {
        if let (Next::InCalls { .. }, pc) = (pause.next, machine.warp.current.pc) {
            pause.give_up_calls(&mut self.context, accelerator, 0);
            if self.make_frames(machine, accelerator, pause).is_ok() {
                machine.warp.current.pc += pc;
            }
        }
    }

    /// `body` is that of the current group's function.
    #[inline(always)]
    fn compiler<'c>(
        &self,
        machine: &Machine<'c, '_>,
        accelerator: &'c Accelerator,
        body: &'c Body,
    ) -> Compiler<'c> {
        let function = machine.warp.frames[machine.warp.current.frame].function;
        let (surroundings, profile) = (machine.surroundings, accelerator.profile(function, body));
        let &Dispatcher { policy, interest, prospect, .. } = self;
        Compiler { accelerator, surroundings, policy, interest, prospect, function, body, profile }
    }

    /// The unit for the current group, whose frame is then ready for it.
    #[inline]
    fn find_unit(
        &mut self,
        machine: &mut Machine,
        accelerator: &Accelerator,
    ) -> Result<Option<usize>, Cause> {
        let Group { lanes, frame, pc, needs_interpreter, .. } = machine.warp.current;
        if needs_interpreter || machine.is_followed()? {
            return Ok(None);
        }
        let compiler = &self.compiler(machine, accelerator, machine.body(frame)?);
        let site = &compiler.profile.sites[pc].entry;
        let is_due = |machine: &mut Machine| {
            compiler.visit(pc, !lanes.is_power_of_two() && machine.frame().has_varied())
        };
        let is_near =
            |other: &Group| other.frame == frame && (pc + 1..=pc + SHORTEST_WAY).contains(&other.pc);
        if self.policy != Native::Always && machine.warp.others.iter().any(is_near) {
            compiler.count_visit(pc, true);
            return Ok(None);
        } else if site.get().is_none() && is_due(machine) {
            site.get_or_init(|| compiler.entry(pc));
        }
        let Some(Some(entry)) = site.get() else { return Ok(None) };
        let situation = situation(machine);
        // Finding the shapes takes as long as interpreting a short block.
        let is_known =
            entry.variants().any(|variant| variant.situation == situation && !variant.newest.is_refused());
        if !is_known && (self.passes_over(entry, situation) || !is_due(machine)) {
            return Ok(None);
        }
        let is_divided = self.classify(machine, compiler, entry);
        let find = || {
            let fits =
                |variant: &&Variant| (variant.situation, variant.is_divided) == (situation, is_divided);
            entry.variants().filter(fits).find(|variant| variant.covers(&self.shapes))
        };
        let variant = find().or_else(|| {
            if !is_known || is_due(machine) {
                compiler.add_variant(pc, entry, situation, &self.shapes, is_divided);
            }
            find()
        });
        let Some((variant, number)) = variant.and_then(|variant| Some((variant, variant.newest.get()?)))
        else {
            return Ok(None);
        };
        let unit = accelerator.unit(number);
        if compiler.is_outdated(unit) {
            compiler.replace(pc, entry, variant, number);
        }
        let Some(number) = variant.newest.get() else { return Ok(None) };
        let frame = machine.frame();
        let inputs = entry.inputs.iter().zip(&variant.shapes);
        inputs.filter(|(_, shape)| **shape == Shape::Varying).for_each(|(&register, _)| frame.vary(register));
        if situation.has_company {
            accelerator.unit(number).outputs.iter().for_each(|&register| frame.vary(register));
        }
        Ok(Some(number))
    }

    /// Where a unit has been refused, few visits are counted, since threads would contend for the counts.
    #[inline]
    fn passes_over(&mut self, entry: &Entry, situation: Situation) -> bool {
        self.refused_visits = (self.refused_visits + 1) % REFUSED_VISITS_PER_COUNT;
        self.refused_visits != 0
            && self.policy != Native::Always
            && entry.variants().any(|variant| variant.situation == situation)
    }

    /// Finds the shapes of an entry's inputs, and whether the lanes have data of their own.
    #[inline]
    fn classify(&mut self, machine: &mut Machine, compiler: &Compiler, entry: &Entry) -> bool {
        let (lanes, frame, mut is_divided) = (machine.warp.current.lanes, machine.frame(), false);
        self.shapes.clear();
        self.shapes.extend(entry.inputs.iter().map(|&register| {
            let shape = frame.shape(register, lanes);
            is_divided |= shape != Shape::Uniform && compiler.body.types[register as usize] != Type::PRED;
            shape
        }));
        is_divided
    }

    /// Fills the part of the context that all the warps of a block share.
    #[inline(always)]
    pub(super) fn arrange(&mut self, surroundings: &Surroundings) {
        let (context, memory) = (&mut *self.context, &surroundings.memory);
        (context.table, (.., context.stack_size)) = (memory.table_address(), memory.stacks());
        (context.shared, context.shared_size) = memory.shared();
        context.launch_registers = surroundings.registers.as_ptr().expose_provenance();
        context.services = std::ptr::from_ref(surroundings.services).expose_provenance();
        context.host_stack_limit = std::ptr::from_ref(&memory).addr().saturating_sub(HOST_STACK_BYTES);
    }
}

#[inline]
fn situation(machine: &mut Machine) -> Situation {
    let (Group { lanes, frame, pc, .. }, warp) = (machine.warp.current, &*machine.warp);
    let ahead = warp
        .others
        .iter()
        .filter(|other| other.frame == frame && other.state == State::Ready && other.pc > pc);
    let is_single = lanes.is_power_of_two();
    Situation {
        is_single,
        is_full: lanes == Mask::MAX,
        // One lane by itself writes no row.
        has_company: !is_single && lanes != warp.frames[frame].lanes,
        is_flat: is_single || is_flat(machine.surroundings.threads, warp.launched),
        limit: ahead.map(|other| other.pc).min().unwrap_or(usize::MAX),
    }
}
