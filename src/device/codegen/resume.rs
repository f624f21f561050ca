//! Brings the interpreter's frames and groups up to date with what a unit has done.

use std::sync::atomic::Ordering::Relaxed;

use super::compiler::Compiler;
use super::context::{Context, NOBODY};
use super::restore::restore_registers;
use super::unit::{Exit, Reason, Unit};
use crate::interpret::{CALL_COST, Group, Machine, Stop, Warp};
use crate::ir::{Op, Sign};
use crate::lanes::{Lanes, Mask};
use crate::runtime::Cause;

/// What leaving a unit and coming back costs, in interpreted instructions.
const DETOUR: i64 = 50;

pub struct Resumption<'r, 'm, 'o> {
    pub machine: &'r mut Machine<'m, 'o>,
    pub context: &'r mut Context,
    pub compiler: &'r Compiler<'r>,
}

#[inline]
fn take_exit(warp: &mut Warp, exit: &Exit, words: &[u64], scratch: &[Lanes]) {
    restore_registers(&mut warp.frames[warp.current.frame], warp.current.lanes, exit, words, scratch);
    for (parked, &lanes) in exit.parked.iter().zip(words).filter(|&(_, &lanes)| lanes != 0) {
        warp.split(lanes as Mask, parked.pc);
    }
    let needs_interpreter =
        matches!(exit.reason, Reason::Interpret | Reason::WrongGuess | Reason::Barrier(_));
    (warp.current.pc, warp.current.needs_interpreter) = (exit.pc, needs_interpreter);
}

impl<'r, 'm: 'r> Resumption<'r, 'm, '_> {
    /// Says why the warp's turn has ended, if that is known already.
    #[inline]
    pub fn resume(mut self, unit: &Unit, exit: &Exit) -> Result<Option<Stop>, Cause> {
        if exit.reason == Reason::Fault
            && let Some(cause) = self.context.fault.take()
        {
            return Err(cause);
        }
        take_exit(self.machine.warp, exit, &self.context.spilled, &self.context.scratch);
        self.learn(self.compiler, unit, exit);
        let mut reason = exit.reason;
        if reason == Reason::InCall {
            let rebuilt = self.rebuild_calls();
            self.context.suspended.clear();
            self.context.suspended_values.clear();
            reason = rebuilt?;
        }
        Ok(match reason {
            Reason::Barrier(arrival) if self.machine.warp.others.is_empty() => {
                self.machine.warp.arrival = arrival;
                Some(Stop::Barrier)
            }
            _ => None,
        })
    }

    /// Returns whether a guess was wrong.
    #[inline]
    fn learn(&mut self, compiler: &Compiler, unit: &Unit, exit: &Exit) -> bool {
        let is_surprise = matches!(exit.reason, Reason::NewBlock | Reason::WrongGuess);
        if is_surprise {
            unit.surprises.store(unit.surprises.load(Relaxed).saturating_add(1), Relaxed);
            compiler.earn(DETOUR);
            let blamed = std::mem::replace(&mut self.context.blame, NOBODY);
            if let Some(instruction) = compiler.body.instructions.get(blamed as usize) {
                instruction.history.note(Sign::Varied);
                instruction.history.note(Sign::Scattered);
            }
        }
        is_surprise
    }

    /// Makes a frame for each call that was in progress on the host's stack, from the outside in.
    /// Returns why the innermost has stopped.
    #[inline(never)]
    fn rebuild_calls(&mut self) -> Result<Reason, Cause> {
        let is_single = self.context.is_single;
        while let Some(call) = self.context.suspended.pop() {
            let unit = self.compiler.accelerator.unit(call.unit);
            let (callee, exit) = (self.enter(unit.function)?, &unit.exits[call.exit]);
            let values = &mut self.context.suspended_values;
            let start = values.len() - exit.saved.len();
            take_exit(self.machine.warp, exit, &values[start..], &[]);
            values.truncate(start);
            if self.learn(&callee, unit, exit) {
                callee.reconsider_callable(is_single);
            }
            if exit.reason != Reason::InCall {
                return Ok(exit.reason);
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
        self.machine.spend(CALL_COST);
        callee.earn(DETOUR);
        callee.reconsider_callable(is_single);
        Ok(Reason::End)
    }

    #[inline(always)]
    fn enter(&mut self, function: usize) -> Result<Compiler<'r>, Cause> {
        let body = self.machine.body_of(function)?;
        self.machine.warp.enter(function, body)?;
        Ok(Compiler {
            function,
            body,
            profile: self.compiler.accelerator.profile(function, body),
            ..*self.compiler
        })
    }
}
