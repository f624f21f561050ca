//! Brings the interpreter's frames and groups up to date with what a unit has done.

use super::compiler::Compiler;
use super::context::{Context, NOT_STARTED};
use super::slots::Slots;
use super::unit::{Exit, Form, Mode, Reason, Unit};
use crate::interpret::{Group, Machine};
use crate::ir::Op;
use crate::lanes::{Mask, first};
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

fn take_exit(machine: &mut Machine, exit: &Exit, values: &[u64]) {
    let (lanes, frame) = (machine.warp.current.lanes, machine.frame());
    for (&(register, form), &value) in exit.saved.iter().zip(values) {
        match form {
            Form::Uniform => frame.set_uniform(register, lanes, value),
            Form::Lane => frame.set_vector(register, lanes, &std::array::from_fn(|lane| lane as u64)),
            Form::Mask => frame.set_vector(register, lanes, &std::array::from_fn(|lane| value >> lane & 1)),
        }
    }
    let current = &mut machine.warp.current;
    (current.pc, current.needs_interpreter) = (exit.pc, exit.reason.needs_interpreter());
}

impl<'r, 'm: 'r> Resumption<'r, 'm, '_> {
    /// `exit` is what the unit has returned.
    #[inline]
    pub fn resume(mut self, exit: usize) -> Result<Ending, Cause> {
        let (exit, others_were_surprised) =
            if self.unit.mode == Mode::Lanes { self.regroup() } else { (exit, false) };
        let exit = &self.unit.exits[exit];
        take_exit(self.machine, exit, &self.context.spilled);
        if exit.reason == Reason::InCall {
            let rebuilt = self.rebuild_calls();
            self.context.suspended.clear();
            self.context.suspended_values.clear();
            rebuilt?;
        }
        if let Reason::Barrier(arrival) = &exit.reason {
            self.machine.warp.arrival = *arrival;
        }
        Ok(Ending {
            is_at_barrier: matches!(exit.reason, Reason::Barrier(_)),
            is_surprised: others_were_surprised || exit.reason.is_surprise(),
        })
    }

    /// Leaves in the current group the lanes of one exit, and returns that. It is the one in a call, if any is.
    fn regroup(&mut self) -> (usize, bool) {
        self.machine.spend(LANES_COST);
        let (taken, group) = (&self.context.exits, self.machine.warp.current);
        let lanes_at = |exit: u32| {
            group.lanes
                & taken
                    .iter()
                    .enumerate()
                    .fold(0, |mask, (lane, &own)| mask | Mask::from(own == exit) << lane)
        };
        if group.lanes == Mask::MAX
            && taken.iter().fold(0, |differences, own| differences | own ^ taken[0]) == 0
        {
            return (taken[0] as usize, false);
        }
        let not_started = lanes_at(NOT_STARTED);
        let last = taken[((group.lanes & !not_started) | 1).ilog2() as usize];
        self.machine.warp.park(Group { lanes: not_started, ..group });
        self.machine.warp.current.lanes = lanes_at(last);
        let (mut rest, mut is_surprised) = (group.lanes & !not_started & !lanes_at(last), false);
        while rest != 0 {
            let (lanes, Exit { pc, reason, .. }) =
                (lanes_at(taken[first(rest)]), &self.unit.exits[taken[first(rest)] as usize]);
            let needs_interpreter = reason.needs_interpreter();
            self.machine.warp.park(Group { lanes, pc: *pc, needs_interpreter, ..group });
            (rest, is_surprised) = (rest & !lanes, is_surprised || reason.is_surprise());
        }
        (last as usize, is_surprised)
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
            take_exit(self.machine, exit, &values[start..]);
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
        let (Group { lanes, frame: caller, pc, .. }, body) =
            (self.machine.warp.current, self.machine.body_of(function)?);
        let frame = self.machine.warp.push_frame(function, body, lanes, Some((caller, pc)))?;
        self.machine.warp.current = Group { lanes, frame, ..Group::default() };
        Ok(Compiler {
            function,
            body,
            profile: self.compiler.accelerator.profile(function, body),
            ..self.compiler
        })
    }
}
