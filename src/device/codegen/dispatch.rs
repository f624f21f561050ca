//! Moves a warp on by one step: through a unit if there is one for where it is, or else through
//! the interpreter.

use super::compiler::{Accelerator, Compiler};
use super::context::{Context, NOT_STARTED, Outcome};
use super::profile::{Entry, MOST_INPUTS, Situation, Versions, is_flat};
use super::resume::{Ending, Resumption, leave_unit};
use super::shortcut::{Shortcut, Shortcuts};
use super::unit::{Mode, Unit};
use crate::interpret::{Group, Machine, State, Stop, Surroundings, Warp};
use crate::lanes::first;
use crate::limits::WARP_SIZE;
use crate::ptx::types::Type;
use crate::runtime::Cause;
use crate::settings::Native;

/// How much of the host's stack generated code may take.
const HOST_STACK_BYTES: usize = 256 << 10;
/// How much longer the interpreter takes for an instruction if there are several lanes, roughly.
const WARP_WEIGHT: i64 = 4;
/// So many variants are exact. After them, one unit serves all the rest.
const EXACT_VARIANTS: usize = 3;

/// What one thread of the host needs to run generated code.
#[derive(Default)]
pub struct Dispatcher {
    context: Box<Context>,
}

impl Dispatcher {
    /// Says why the warp's turn has ended, if that is known already.
    #[inline]
    pub fn step<'a>(
        &mut self,
        machine: &mut Machine,
        accelerator: &'a Accelerator,
        shortcuts: &mut Shortcuts<'a>,
        policy: Native,
    ) -> Result<Option<Stop>, Cause> {
        let Group { lanes, frame, pc, needs_interpreter, .. } = machine.warp.current;
        if needs_interpreter || policy == Native::Never {
            return interpret(machine);
        }
        let (function, body) = (machine.warp.frames[frame].function, machine.body(frame)?);
        let profile = accelerator.profile(function, body);
        let compiler =
            Compiler { accelerator, surroundings: machine.surroundings, policy, function, body, profile };
        let weight = if lanes.is_power_of_two() { 1 } else { WARP_WEIGHT };
        let site = &profile.sites[pc].entry;
        if site.get().is_none() && compiler.visit(pc, weight) {
            site.get_or_init(|| compiler.entry(pc));
        }
        let Some(Some(entry)) = site.get() else { return interpret(machine) };
        let situation = situation(machine, entry);
        let variant = find(machine, compiler, entry, &situation).or_else(|| {
            if compiler.visit(pc, weight) {
                compiler.add_variant(pc, entry, widened(compiler, entry, situation));
            }
            find(machine, compiler, entry, &situation)
        });
        let Some((variant, unit)) = variant.and_then(|variant| Some((variant, variant.1.newest()?))) else {
            return interpret(machine);
        };
        let outcome = self.run(machine.warp, machine.surroundings, unit, machine.fuel);
        machine.spend((machine.fuel - outcome.fuel).clamp(0, u32::MAX.into()) as u32);
        let resumption = Resumption { machine, context: &mut self.context, compiler, unit };
        let Ending { is_at_barrier, is_surprised } = resumption.resume(outcome.value as usize)?;
        if is_surprised {
            compiler.reconsider(pc, entry, variant);
        } else if is_at_barrier {
            shortcuts.remember(Shortcut { function, pc, entry, situation: &variant.0, unit });
        }
        Ok((is_at_barrier && machine.warp.others.is_empty()).then_some(Stop::Barrier))
    }

    /// Runs a warp that has passed a barrier, if there is a shortcut from there, and takes what that
    /// costs from `fuel`. True if it has come to the next barrier. Otherwise its turn is still to be had.
    #[inline]
    pub fn take_shortcut(
        &mut self,
        warp: &mut Warp,
        surroundings: &Surroundings,
        shortcuts: &mut Shortcuts,
        fuel: &mut i64,
    ) -> bool {
        let Some(unit) = shortcuts.unit_for(warp, surroundings) else { return false };
        let (pc, outcome) = (warp.current.pc, self.run(warp, surroundings, unit, *fuel));
        *fuel = outcome.fuel;
        let (_, Ending { is_at_barrier, is_surprised }) = leave_unit(warp, &self.context, unit, 0);
        if is_surprised {
            shortcuts.close(pc);
        }
        is_at_barrier && warp.others.is_empty()
    }

    #[inline(always)]
    fn run(&mut self, warp: &mut Warp, surroundings: &Surroundings, unit: &Unit, fuel: i64) -> Outcome {
        let (context, lanes) = (&mut *self.context, warp.current.lanes);
        context.table = surroundings.memory.table_address();
        (context.shared, context.shared_size) = surroundings.memory.shared();
        (context.stacks, context.stack_stride, context.stack_size) = surroundings.memory.stacks();
        (context.lane, context.stack) = (first(lanes), context.stacks + first(lanes) * context.stack_stride);
        (context.lanes, context.absent) = (lanes, warp.live & !lanes);
        context.launch_registers = surroundings.registers.as_ptr().expose_provenance();
        context.threads = surroundings.threads.as_ptr().expose_provenance();
        context.services = std::ptr::from_ref(surroundings.services).expose_provenance();
        context.host_stack_limit = std::ptr::from_ref(&lanes).addr().saturating_sub(HOST_STACK_BYTES);
        context.fuel = fuel;
        let frame = &mut warp.frames[warp.current.frame];
        unit.masks.iter().for_each(|&register| frame.gather_truth(register));
        if unit.mode == Mode::Lanes {
            frame.make_room();
            for &(register, may_be_kept) in &unit.outputs {
                if may_be_kept || lanes != frame.lanes {
                    frame.vary(register)
                } else {
                    frame.vary_unread(register)
                }
            }
            if unit.has_calls {
                context.exits = [NOT_STARTED; WARP_SIZE];
            }
        }
        let (scalars, vectors) = frame.raw_parts();
        // SAFETY: the unit was made from this frame's function, and the frame has room for the lanes
        // that it touches. The context's addresses come from `surroundings`, which outlives the call.
        unsafe { unit.code.run(context, fuel, scalars, vectors) }
    }
}

fn interpret(machine: &mut Machine) -> Result<Option<Stop>, Cause> {
    machine.run_block().map(|()| None)
}

#[inline]
fn situation(machine: &mut Machine, entry: &Entry) -> Situation {
    let Group { lanes, frame, pc, .. } = machine.warp.current;
    let ahead = machine
        .warp
        .others
        .iter()
        .filter(|other| other.frame == frame && other.state == State::Ready && other.pc > pc);
    let is_flat = lanes.is_power_of_two() || is_flat(machine.surroundings.threads, machine.warp.launched);
    let limit = ahead.map(|other| other.pc).min().unwrap_or(usize::MAX);
    let (frame, mut varying) = (machine.frame(), [0; MOST_INPUTS / 64]);
    for (word, inputs) in varying.iter_mut().zip(entry.inputs.chunks(64)) {
        *word =
            inputs.iter().rfold(0, |word, &register| word << 1 | u64::from(!frame.settle(register, lanes)));
    }
    Situation { varying, is_single: lanes.is_power_of_two(), is_flat, limit }
}

/// Whether the lanes have data of their own, unlike those of an OpenMP thread outside `simd`.
fn is_divided(compiler: Compiler, entry: &Entry, situation: &Situation) -> bool {
    let mut inputs = entry.inputs.iter().enumerate();
    inputs.any(|(index, &register)| {
        situation.varies(index) && compiler.body.types[register as usize] != Type::PRED
    })
}

#[inline]
fn find<'e>(
    machine: &mut Machine,
    compiler: Compiler,
    entry: &'e Entry,
    situation: &Situation,
) -> Option<&'e (Situation, Versions)> {
    // Lanes that run in turn don't stop where others wait, since they meet them at the next exit.
    let is_exact = |(own, versions): &&(Situation, Versions)| {
        own.has_same_lanes(situation) && (own.limit == situation.limit || versions.runs_each_lane())
    };
    entry.variants().find(is_exact).or_else(|| {
        let mut wide =
            entry.variants().skip(EXACT_VARIANTS).filter(|_| is_divided(compiler, entry, situation));
        let variant = wide.find(|(own, versions)| own.covers(situation) && versions.runs_each_lane())?;
        let inputs = entry.inputs.iter().enumerate().filter(|&(index, _)| variant.0.varies(index));
        inputs.for_each(|(_, &register)| machine.frame().spread(register));
        Some(variant)
    })
}

/// Data may happen to be the same in all lanes, and each such accident must not get its own unit.
fn widened(compiler: Compiler, entry: &Entry, mut situation: Situation) -> Situation {
    let exact = situation;
    if entry.variants().count() >= EXACT_VARIANTS && is_divided(compiler, entry, &situation) {
        for (other, _) in entry.variants().filter(|(_, versions)| versions.runs_each_lane()) {
            situation.varying.iter_mut().zip(other.varying).for_each(|(own, more)| *own |= more);
        }
    }
    if entry.variants().any(|(own, _)| *own == situation) { exact } else { situation }
}
