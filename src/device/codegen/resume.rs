//! Brings the interpreter's frames and groups up to date with what a unit has done.

use std::sync::atomic::Ordering::Relaxed;

use super::call_stack::{Departure, Stopped};
use super::compiler::Compiler;
use super::context::{Context, NOBODY};
use super::pause::Pause;
use super::restore::restore_registers;
use super::unit::{Exit, Reason, Unit};
use crate::interpret::{CALL_COST, Group, Machine, Warp};
use crate::ir::{Op, Sign};
use crate::lanes::{Lanes, Mask};
use crate::runtime::Cause;

/// What leaving a unit and coming back costs, in interpreted instructions. Each call that gets a frame adds
/// more, as it then goes on in pieces. Deep recursion pays that only once for many exits.
const DETOUR: i64 = 50;
const CALL_DETOUR: i64 = 150;
const MOST_COUNTED_CALLS: usize = 6;

pub struct Resumption<'r, 'm, 'o> {
    pub machine: &'r mut Machine<'m, 'o>,
    pub context: &'r mut Context,
    pub compiler: &'r Compiler<'r>,
    pub pause: &'r mut Pause,
}

#[inline]
fn take_exit(warp: &mut Warp, exit: &Exit, words: &[u64], scratch: &[Lanes]) {
    restore_registers(&mut warp.frames[warp.current.frame], warp.current.lanes, exit, words, scratch);
    for (parked, &lanes) in exit.parked.iter().zip(words).filter(|&(_, &lanes)| lanes != 0) {
        warp.split(lanes as Mask, parked.pc);
    }
    let needs_interpreter =
        matches!(exit.reason, Reason::Interpret | Reason::WrongGuess | Reason::Pause(..) | Reason::Finished);
    (warp.current.pc, warp.current.needs_interpreter) = (exit.pc, needs_interpreter);
}

impl<'r, 'm: 'r> Resumption<'r, 'm, '_> {
    #[inline]
    pub fn resume(mut self, unit: &Unit, exit: &Exit) -> Result<(), Cause> {
        if exit.reason == Reason::Fault
            && let Some(cause) = self.context.fault.take()
        {
            return Err(cause);
        }
        take_exit(self.machine.warp, exit, &self.context.spilled, &self.context.scratch);
        let is_in_call = matches!(exit.reason, Reason::InCall(_));
        let calls = (self.pause.calls.calls().len() + usize::from(is_in_call)).min(MOST_COUNTED_CALLS);
        let detour = DETOUR + CALL_DETOUR * calls as i64;
        self.learn(self.compiler, unit, exit, detour);
        if !is_in_call {
            return Ok(());
        }
        let rebuilt = self.rebuild_calls(detour);
        self.pause.calls.clear();
        rebuilt
    }

    /// Returns whether a guess was wrong.
    #[inline]
    fn learn(&mut self, compiler: &Compiler, unit: &Unit, exit: &Exit, detour: i64) -> bool {
        let has_waited = exit.reason == Reason::InCall(None)
            && self.pause.calls.innermost().is_some_and(Departure::is_at_barrier);
        if has_waited {
            compiler.body.instructions[exit.pc].history.note(Sign::Waited);
        }
        let is_surprise = has_waited || matches!(exit.reason, Reason::NewBlock | Reason::WrongGuess);
        if is_surprise {
            unit.surprises.store(unit.surprises.load(Relaxed).saturating_add(1), Relaxed);
            compiler.earn(detour);
            let blamed = std::mem::replace(&mut self.context.blame, NOBODY);
            if let Some(instruction) = compiler.body.instructions.get(blamed as usize) {
                instruction.history.note(Sign::Varied);
                instruction.history.note(Sign::Scattered);
            }
        }
        is_surprise
    }

    /// Makes a frame for each call that was in progress on the host's stack, from the outside in.
    #[inline(never)]
    fn rebuild_calls(&mut self, detour: i64) -> Result<(), Cause> {
        for depth in 0..self.pause.calls.calls().len() {
            let stopped @ Stopped { call, .. } = self.pause.calls.calls()[depth];
            let unit = self.compiler.accelerator.unit(call.unit);
            let (callee, exit) = (self.enter(unit.function)?, &unit.exits[call.exit]);
            if unit.uses_rows {
                let (frame, rows) = (self.machine.frame(), self.pause.rows_from(call.rows));
                exit.homes().for_each(|register| frame.copy_row(register, rows));
            }
            take_exit(self.machine.warp, exit, self.pause.calls.words_of(&stopped), &self.context.scratch);
            if self.learn(&callee, unit, exit, detour) {
                callee.reconsider_callable(unit.column);
            }
            if exit.reason == Reason::NoRoom {
                self.pause.grow_call_rows(callee.body.rows.words.div_ceil(2));
            }
            if !matches!(exit.reason, Reason::InCall(_)) {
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
        self.machine.spend(CALL_COST);
        callee.earn(detour);
        callee.reconsider_callable(self.context.column);
        Ok(())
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
