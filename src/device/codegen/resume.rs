//! Brings the interpreter's frames and groups up to date with what a unit has done.

use super::compiler::Compiler;
use super::context::{Context, NOT_STARTED};
use super::slots::Slots;
use super::unit::{Exit, Form, Mode, Reason, Unit};
use crate::interpret::{Frame, Group, Machine, Warp};
use crate::ir::{Op, Reg};
use crate::lanes::{Mask, first};
use crate::limits::WARP_SIZE;
use crate::runtime::Cause;

/// What a run of the lanes costs of a turn at least, so that every loop uses some fuel.
const LANES_COST: u32 = 128;

pub struct Resumption<'r, 'm, 'o> {
    pub machine: &'r mut Machine<'m, 'o>,
    pub context: &'r mut Context,
    pub compiler: Compiler<'r>,
    pub unit: &'r Unit,
}

pub struct Ending {
    /// The current group is at a plain barrier, which `Warp::arrival` describes.
    pub is_at_barrier: bool,
    /// One of the unit's guesses was wrong.
    pub is_surprised: bool,
}

impl Reason {
    fn needs_interpreter(self) -> bool {
        matches!(self, Reason::Interpret | Reason::NewAddress | Reason::Barrier(_))
    }

    fn is_surprise(self) -> bool {
        matches!(self, Reason::NewBlock | Reason::NewAddress)
    }
}

#[inline]
fn take_exit(warp: &mut Warp, exit: &Exit, values: &[u64]) {
    if !exit.saved.is_empty() {
        restore(&mut warp.frames[warp.current.frame], warp.current.lanes, &exit.saved, values);
    }
    (warp.current.pc, warp.current.needs_interpreter) = (exit.pc, exit.reason.needs_interpreter());
}

#[inline(never)]
fn restore(frame: &mut Frame, lanes: Mask, saved: &[(Reg, Form)], values: &[u64]) {
    for (&(register, form), &value) in saved.iter().zip(values) {
        match form {
            Form::Uniform => frame.set_uniform(register, lanes, value),
            Form::Lane => frame.set_vector(register, lanes, &std::array::from_fn(|lane| lane as u64)),
            Form::Mask => frame.set_vector(register, lanes, &std::array::from_fn(|lane| value >> lane & 1)),
        }
    }
}

/// Does all but rebuild the calls that were in progress. `returned` is the unit's result, which
/// means nothing for a `Lanes` unit.
#[inline(always)]
pub fn leave_unit(warp: &mut Warp, context: &Context, unit: &Unit, returned: usize) -> (Reason, Ending) {
    let taken = &context.exits;
    let differ = || taken.iter().fold(0, |differences, own| differences | own ^ taken[0]) != 0;
    let (exit, others_were_surprised) = match unit.mode {
        Mode::Lanes if warp.current.lanes != Mask::MAX || differ() => regroup(warp, taken, unit),
        Mode::Lanes => (taken[0] as usize, false),
        _ => (returned, false),
    };
    let exit = &unit.exits[exit];
    take_exit(warp, exit, &context.spilled);
    if let Reason::Barrier(arrival) = &exit.reason {
        warp.arrival = *arrival;
    }
    let is_at_barrier = matches!(exit.reason, Reason::Barrier(_));
    (exit.reason, Ending { is_at_barrier, is_surprised: others_were_surprised || exit.reason.is_surprise() })
}

/// Leaves in the current group the lanes of one exit, and returns that. It is the one in a call, if any is.
#[inline(never)]
fn regroup(warp: &mut Warp, taken: &[u32; WARP_SIZE], unit: &Unit) -> (usize, bool) {
    let group = warp.current;
    let lanes_at = |exit: u32| {
        group.lanes
            & taken.iter().enumerate().fold(0, |mask, (lane, &own)| mask | Mask::from(own == exit) << lane)
    };
    let not_started = lanes_at(NOT_STARTED);
    let last = taken[((group.lanes & !not_started) | 1).ilog2() as usize];
    warp.park(Group { lanes: not_started, ..group });
    warp.current.lanes = lanes_at(last);
    let (mut rest, mut is_surprised) = (group.lanes & !not_started & !lanes_at(last), false);
    while rest != 0 {
        let (lanes, Exit { pc, reason, .. }) =
            (lanes_at(taken[first(rest)]), &unit.exits[taken[first(rest)] as usize]);
        warp.park(Group { lanes, pc: *pc, needs_interpreter: reason.needs_interpreter(), ..group });
        (rest, is_surprised) = (rest & !lanes, is_surprised || reason.is_surprise());
    }
    (last as usize, is_surprised)
}

impl<'r, 'm: 'r> Resumption<'r, 'm, '_> {
    /// `exit` is what the unit has returned.
    #[inline]
    pub fn resume(mut self, exit: usize) -> Result<Ending, Cause> {
        if self.unit.mode == Mode::Lanes {
            self.machine.spend(LANES_COST);
        }
        let (reason, ending) = leave_unit(self.machine.warp, self.context, self.unit, exit);
        if reason == Reason::InCall {
            let rebuilt = self.rebuild_calls();
            self.context.suspended.clear();
            self.context.suspended_values.clear();
            rebuilt?;
        }
        Ok(ending)
    }

    /// Makes a frame for each call that was in progress on the host's stack, from the outside in.
    #[cold]
    fn rebuild_calls(&mut self) -> Result<(), Cause> {
        let mode = self.unit.mode;
        while let Some(call) = self.context.suspended.pop() {
            let callee = self.enter(call.function)?;
            let Some(unit) = callee.profile.callables[Slots::column(mode)].version(call.version) else {
                return Ok(());
            };
            let (exit, values) = (&unit.exits[call.exit], &mut self.context.suspended_values);
            let start = values.len() - exit.saved.len();
            take_exit(self.machine.warp, exit, &values[start..]);
            values.truncate(start);
            if exit.reason.is_surprise() {
                callee.reconsider_callable(mode);
            }
            if exit.reason != Reason::InCall {
                return Ok(());
            }
        }
        // The innermost call was of a function without code.
        let Group { lanes, frame, pc, .. } = self.machine.warp.current;
        let function = match &self.machine.body(frame)?.instructions[pc].op {
            Op::Call(call) => call.callee.function(),
            _ => None,
        };
        let callee = self.enter(function.unwrap_or(self.context.callee))?;
        for (register, value) in callee.body.parameters.clone().zip(self.context.passed) {
            self.machine.frame().set_uniform(register, lanes, value & callee.body.mask(register));
        }
        self.machine.spend(crate::interpret::CALL_COST);
        callee.reconsider_callable(mode);
        Ok(())
    }

    fn enter(&mut self, function: usize) -> Result<Compiler<'r>, Cause> {
        let body = self.machine.body_of(function)?;
        self.machine.warp.enter(function, body)?;
        Ok(Compiler {
            function,
            body,
            profile: self.compiler.accelerator.profile(function, body),
            ..self.compiler
        })
    }
}
