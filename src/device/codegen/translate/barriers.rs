//! Barriers. A unit returns at one, so that the block's other warps can run, and is called again to go on
//! after it. Meanwhile its registers keep their shapes, and the interpreter never sees them.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;

use super::held::ACTIVE;
use super::translator::{Start, TRUSTED, Translator, field};
use crate::codegen::unit::{Exit, Reason};
use crate::interpret::Arrival;
use crate::ir::Barrier;
use crate::limits::{BARRIERS, WARP_SIZE};

impl Translator<'_> {
    /// Returns whether the current block goes on.
    pub fn barrier(&mut self, barrier: &Barrier) -> bool {
        let constant = |register| self.body.constant(register).map(|value| value as u32);
        let plain = constant(barrier.number).zip(constant(barrier.threads)).filter(|&(number, threads)| {
            (number as usize) < BARRIERS && threads.is_multiple_of(WARP_SIZE as u32) && barrier.vote.is_none()
        });
        let Some((number, threads)) = plain else { return self.leave_for_interpreter() };
        let arrival = Arrival { number: number as usize, threads, waits: barrier.waits, true_votes: 0 };
        if matches!(self.request.start, Start::Call) {
            self.exit(self.pc, Reason::Barrier(arrival));
            return false;
        }
        self.commit(self.pc);
        if !self.is_full() {
            let (active, live) = (self.active(), self.fixed(I32, field!(warp.live)));
            let are_all_here = self.out.ins().icmp(IntCC::Equal, active, live);
            self.assume(are_all_here);
        }
        self.bindings.split_off(&ACTIVE);
        self.pause(arrival);
        true
    }

    fn pause(&mut self, arrival: Arrival) {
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
        (self.bindings, self.fuel, self.checkpoint) = (kept.into_iter().collect(), self.first_fuel, None);
        let active = self.entry_lanes();
        self.hold(ACTIVE, active);
    }
}
