//! Walks the blocks, and decides for each instruction whether this unit can do it.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::InstBuilder;

use super::translator::{Held, Translator};
use crate::codegen::analysis::{Verdict, group_accesses};
use crate::codegen::unit::{Mode, Reason};
use crate::interpret::Arrival;
use crate::ir::{Barrier, Guard, Instruction, Op, Special};
use crate::limits::{BARRIERS, WARP_SIZE};

impl Translator<'_> {
    pub fn translate_blocks(&mut self) {
        self.defer(0, self.request.pc);
        while let Some((place, edges)) = self.pending.pop_first() {
            (self.lap, self.pc) = place;
            self.join(edges);
            if self.body.instructions[self.pc].starts_block || place == (0, self.request.pc) {
                let rest = if self.request.is_cautious { 0..0 } else { self.body.block_from(self.pc) };
                (self.groups, self.retry) = (group_accesses(self.body, rest), None);
                self.group_addresses.clear();
            }
            while self.instruction() {
                let next = self.pc + 1;
                if self.body.instructions[next].starts_block
                    || self.pending.contains_key(&(self.lap, next))
                    || next >= self.end
                {
                    self.go_on(next);
                    break;
                }
                self.pc = next;
            }
        }
    }

    /// Like those that it calls, this returns whether the current block goes on to the next instruction.
    fn instruction(&mut self) -> bool {
        let Instruction { guard, op, .. } = &self.body.instructions[self.pc];
        if self.verdicts.get(&self.pc) == Some(&Verdict::Gathers) {
            self.hand_over();
            return false;
        }
        match *guard {
            None => {}
            Some(guard) if self.held(guard.predicate).is_uniform() => {
                match (self.held(guard.predicate), op) {
                    (Held::Constant(bits), _) if (bits & 1 != 0) != guard.sense => return true,
                    (Held::Constant(_), _) => {}
                    (_, Op::Compute(compute)) if self.compute_if(guard, compute) => return true,
                    (_, &Op::Jump { target, cost }) if self.repeat_if(guard, target as usize, cost) => {
                        return true;
                    }
                    _ => self.skip_unless(guard),
                }
            }
            Some(guard) => return self.lead(guard, op) || self.leave_for_lanes(),
        }
        self.operation(op)
    }

    fn skip_unless(&mut self, guard: Guard) {
        let (passes, does, skips) = (self.passes(guard), self.new_block(), self.new_block());
        self.out.ins().brif(passes, does, &[], skips, &[]);
        self.within(skips, |this| this.go_on(this.pc + 1));
        self.out.goto_bottom(does);
    }

    fn operation(&mut self, op: &Op) -> bool {
        match op {
            Op::Barrier(barrier) => return self.leave_at_barrier(barrier),
            Op::Exit
            | Op::Trap(_)
            | Op::Sleep { .. }
            | Op::AsyncCopy(_)
            | Op::Read { special: Special::Clock(_), .. } => {
                return self.leave_for_interpreter();
            }
            Op::Return => return self.leave_function(),
            _ if self.mode == Mode::Lanes
                && self.verdicts.get(&self.pc).is_none_or(|&verdict| verdict == Verdict::Stops) =>
            {
                self.hand_over();
                return false;
            }
            Op::Compute(compute) if self.compute_from_lane(compute) => return true,
            Op::Collective(collective) => return self.exchange(collective),
            _ if !op.sources().all(|source| self.held(source).is_uniform()) => return self.leave_for_lanes(),
            _ => {}
        }
        let goes_on = match op {
            Op::Compute(compute) => {
                self.compute(compute);
                true
            }
            &Op::Read { d, special } => self.read(d, special),
            Op::Load { access, d } => self.load(access, d),
            Op::Store { access, values } => self.store(access, values),
            Op::Atomic(_) if self.mode == Mode::Uniform => return self.leave_for_lanes(),
            Op::Atomic(atomic) => self.atomic(atomic),
            Op::Fence => {
                self.out.ins().fence();
                true
            }
            &Op::Reserve { bytes, alignment } => self.reserve(bytes, alignment),
            &Op::Restore { to } => self.restore(to),
            &Op::Jump { target, cost } => {
                self.branch(target as usize, cost);
                false
            }
            Op::Switch { index, targets } => {
                self.switch(*index, targets);
                false
            }
            Op::Call(call) => self.call(call),
            Op::Builtin { builtin, d, arguments } => self.call_driver(*builtin, *d, arguments),
            _ => self.leave_for_interpreter(),
        };
        self.findings.instructions += usize::from(goes_on || !op.targets().is_empty());
        goes_on
    }

    fn leave_at_barrier(&mut self, barrier: &Barrier) -> bool {
        let constant = |register| self.body.constant(register).map(|value| value as u32);
        let plain = constant(barrier.number).zip(constant(barrier.threads)).filter(|&(number, threads)| {
            (number as usize) < BARRIERS && threads.is_multiple_of(WARP_SIZE as u32) && barrier.vote.is_none()
        });
        let arrival = plain.map(|(number, threads)| Arrival {
            number: number as usize,
            threads,
            waits: barrier.waits,
            ayes: 0,
        });
        self.exit(self.pc, arrival.map_or(Reason::Interpret, Reason::Barrier));
        false
    }

    pub fn leave_for_interpreter(&mut self) -> bool {
        self.exit(self.pc, Reason::Interpret);
        false
    }

    pub fn leave_for_lanes(&mut self) -> bool {
        self.findings.meets_varying = true;
        self.hand_over();
        false
    }
}
