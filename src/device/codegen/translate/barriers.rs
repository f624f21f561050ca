//! Barriers. A unit returns at one, so that the block's other warps can run, and is called again to go on
//! after it. Meanwhile its registers keep their shapes, and the interpreter never sees them.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::held::{ACTIVE, Bindings};
use super::translator::{TRUSTED, Translator, field};
use crate::codegen::unit::{Exit, Reason};
use crate::interpret::Arrival;
use crate::ir::{Barrier, Instruction, Op, Sign};
use crate::limits::{BARRIERS, WARP_SIZE};

impl Translator<'_> {
    /// Returns whether the current block goes on.
    pub fn barrier(&mut self, barrier: &Barrier) -> bool {
        if !self.are_uniform([barrier.number, barrier.threads, barrier.leader].into_iter()) {
            return self.leave_for_interpreter();
        }
        self.commit(self.pc);
        self.assume_whole_warp();
        let constant = |register| self.body.constant(register).map(|value| value as u32);
        let plain = constant(barrier.number).zip(constant(barrier.threads)).filter(|&(number, threads)| {
            (number as usize) < BARRIERS
                && threads.is_multiple_of(WARP_SIZE as u32)
                && barrier.vote.is_none()
                && !self.request.is_callable()
        });
        let arrival = plain.map(|(number, threads)| Arrival {
            number: number as usize,
            threads,
            waits: barrier.waits,
            leads: false,
            true_votes: 0,
        });
        if arrival.is_none() {
            self.store_arrival(barrier);
        }
        self.bindings.split_off(&ACTIVE);
        let kept = if self.request.is_callable() { self.pause_call() } else { self.pause(arrival) };
        (self.bindings, self.fuel, self.checkpoint) = (kept.into_iter().collect(), self.first_fuel, None);
        let active = self.entry_lanes();
        self.hold(ACTIVE, active);
        if let Some(vote) = barrier.vote {
            let (true_votes, votes) =
                (self.fixed(I32, field!(warp.true_votes)), self.fixed(I32, field!(warp.votes)));
            let result = self.tally(vote, true_votes, votes);
            self.set(barrier.d, result, self.body.mask(barrier.d));
        }
        true
    }

    /// Leaves unless all the lanes that have not exited are running.
    pub fn assume_whole_warp(&mut self) {
        if !self.is_full() {
            let (active, live) = (self.active(), self.fixed(I32, field!(warp.live)));
            let are_all_here = self.out.ins().icmp(IntCC::Equal, active, live);
            self.assume(are_all_here);
        }
    }

    fn store_arrival(&mut self, barrier: &Barrier) {
        let (number, threads) = (self.get(barrier.number, I32), self.get(barrier.threads, I32));
        let exists = self.out.ins().icmp_imm(IntCC::UnsignedLessThan, number, BARRIERS as i64);
        let odd_lanes = self.out.ins().band_imm(threads, WARP_SIZE as i64 - 1);
        let are_whole_warps = self.out.ins().icmp_imm(IntCC::Equal, odd_lanes, 0);
        let is_valid = self.out.ins().band(exists, are_whole_warps);
        self.assume(is_valid);
        let (truth, active) = (self.mask_of(barrier.predicate), self.active());
        let ballot = self.out.ins().band(truth, active);
        let leader = self.get(barrier.leader, I8);
        for (value, offset) in [
            (self.out.ins().band_imm(leader, 1), offset_of!(Arrival, leads)),
            (self.resize(number, I64, false), offset_of!(Arrival, number)),
            (threads, offset_of!(Arrival, threads)),
            (self.constant(I8, barrier.waits.into()), offset_of!(Arrival, waits)),
            (self.out.ins().popcnt(ballot), offset_of!(Arrival, true_votes)),
        ] {
            self.out.ins().store(TRUSTED, value, self.context, field!(arrival) + offset as i32);
        }
    }

    /// Whether an instruction is a call that needs a point of resumption.
    pub fn may_wait_in(&self, instruction: &Instruction) -> bool {
        let Op::Call(call) = &instruction.op else { return false };
        instruction.history.has(Sign::Waited) || call.callee.function().is_some_and(self.request.waits_in)
    }

    /// Ends the current block with an exit that saves all the scalars of `kept`. Returns the block at which
    /// the unit goes on, which has loaded them again. No lanes are parked then.
    pub fn exit_to_resume(
        &mut self,
        reason: impl FnOnce(usize) -> Reason,
        fuel: Value,
        kept: &mut Bindings,
    ) -> Block {
        let mut saved = kept.clone();
        saved.iter_mut().for_each(|(_, binding)| binding.is_changed |= binding.held.scalar().is_some());
        let (exit, words) = self.save(self.pc, reason(self.resumptions.len()), &saved);
        let registers: Vec<_> = exit.saved.iter().map(|&(register, _)| register).collect();
        self.finish_exit(exit, fuel, words);
        self.findings.paused_words = self.findings.paused_words.max(words);

        let resumption = self.new_block();
        self.resumptions.push(resumption);
        self.within(resumption, |this| {
            for (register, binding) in kept {
                let Some(value) = binding.held.scalar() else { continue };
                let ty = this.type_of(*value);
                *value = match registers.iter().position(|saved| saved == register) {
                    Some(at) => this.out.ins().load(
                        ty,
                        TRUSTED,
                        this.paused,
                        8 * (words - registers.len() + at) as i32,
                    ),
                    None if *register == ACTIVE => this.lanes,
                    None => this.constant(ty, 0),
                };
            }
        });
        resumption
    }

    /// A call may get a frame while it waits, so it also saves what the interpreter would read at the barrier.
    fn pause_call(&mut self) -> Bindings {
        let mut kept = self.live_bindings(self.pc);
        let resumption = self.exit_to_resume(|point| Reason::Pause(None, point), self.fuel, &mut kept);
        self.out.goto_bottom(resumption);
        kept
    }

    fn pause(&mut self, arrival: Option<Arrival>) -> Bindings {
        let mut kept = self.live_bindings(self.pc + 1);
        let mut scalars: Vec<_> = kept.iter_mut().filter_map(|(_, binding)| binding.held.scalar()).collect();
        self.findings.paused_words = self.findings.paused_words.max(scalars.len());
        for (offset, value) in (0..).step_by(8).zip(&scalars) {
            self.out.ins().store(TRUSTED, **value, self.paused, offset);
        }
        let reason = Reason::Pause(arrival, self.resumptions.len());
        self.finish_exit(Exit::bare(self.pc, reason), self.fuel, 0);

        let resumption = self.new_block();
        self.resumptions.push(resumption);
        self.out.goto_bottom(resumption);
        for (offset, value) in (0..).step_by(8).zip(&mut scalars) {
            let ty = self.type_of(**value);
            **value = self.out.ins().load(ty, TRUSTED, self.paused, offset);
        }
        kept
    }
}
