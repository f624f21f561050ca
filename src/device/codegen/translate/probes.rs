//! Code that the checks watch.
//!
//! An access within the extent that the checks last gave its instruction costs two more comparisons, and
//! perhaps an entry in their log. Any other event is a probe, for which the interpreter does the instruction.
//! So the checks see the same, whichever engine runs the rest.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{BlockArg, InstBuilder, Type, Value};

use super::held::ACTIVE;
use super::translator::{TRUSTED, Translator, field};
use crate::codegen::callbacks::probe::{Verdict, admit, probe};
use crate::codegen::unit::{Exit, Reason};
use crate::interpret::{Extent, Interest, Log, Logged};
use crate::ir::{Access, FRAME, Guard, Instruction, Op, Order, Sign};
use crate::memory::layout::window;
use crate::ptx::types::Space;

pub struct LogEntry {
    address: Value,
    lanes: Value,
    is_row: bool,
}

impl Translator<'_> {
    /// Translates an instruction that the checks must see, and says whether the block goes on. `None` for another.
    pub fn watched(&mut self, Instruction { guard, op, .. }: &Instruction) -> Option<bool> {
        let sees_all = self.request.interest >= Interest::Events;
        match op {
            _ if self.request.interest == Interest::Nothing => None,
            Op::Compute(compute) if compute.d == FRAME => Some(self.probe()),
            Op::Load { .. } | Op::Store { .. } | Op::Atomic(_) if !self.is_screened(op, *guard, sees_all) => {
                Some(self.probe())
            }
            Op::Texture(_) => Some(self.probe()),
            Op::Fence(_) if sees_all => Some(self.probe()),
            Op::Reserve { .. } | Op::Restore { .. } => Some(self.probe()),
            Op::Collective(_) | Op::Barrier(_) if sees_all => Some(self.leave_for_interpreter()),
            Op::Call(_) | Op::Return | Op::Exit | Op::Builtin { .. } => Some(self.leave_for_interpreter()),
            Op::Compute(_)
            | Op::Count(_)
            | Op::Read { .. }
            | Op::Load { .. }
            | Op::Store { .. }
            | Op::Atomic(_)
            | Op::Fence(_)
            | Op::Jump { .. }
            | Op::Switch { .. }
            | Op::Trap(_)
            | Op::Sleep { .. }
            | Op::Collective(_)
            | Op::Matrix(_)
            | Op::Barrier(_)
            | Op::AsyncCopy(_) => None,
        }
    }

    /// Whether an access will come to `screen` or to `gather`, and has needed no probe so far.
    fn is_screened(&self, op: &Op, guard: Option<Guard>, sees_all: bool) -> bool {
        let Some(access) = op.access() else { return false };
        let is_scalar = self.are_uniform(op.sources().chain(guard.map(|guard| guard.predicate)));
        !self.has_shown(Sign::Roaming)
            && !access.likely_spaces().contains(&Space::Local)
            && (!sees_all || access.order == Order::Plain)
            && match op {
                Op::Atomic(_) => is_scalar && self.is_single(),
                _ if is_scalar || self.contiguous(access).is_some() => true,
                Op::Load { .. } => {
                    !sees_all
                        && guard.is_none()
                        && self.only_space(access).is_some()
                        && self.can_gather(access)
                }
                _ => false,
            }
    }

    /// Holds an access to one place, or to elements side by side, against its extent.
    pub fn screen(&mut self, op: &Op, access: &Access, guard: Option<Guard>) -> Option<LogEntry> {
        let row = self.contiguous(access);
        if row.is_none() && !self.held(access.base).is_uniform() {
            return None;
        }
        if !matches!(op, Op::Load { .. }) && !self.graph.is_settled() {
            self.settle(self.pc);
        }
        self.set_checkpoint();
        let (ty, size) = (if access.is_narrow { I32 } else { I64 }, access.size as i64);
        let mut base = row.map_or_else(|| self.get(access.base, ty), |(base, _)| base);
        let lanes = match guard {
            Some(guard) => self.passing(guard),
            None => self.active(),
        };
        let mut count = self.word(if row.is_some() { 32 } else { 1 });
        if row.is_some() && !(self.is_full() && guard.is_none()) {
            let (below, above) = (self.out.ins().ctz(lanes), self.out.ins().clz(lanes));
            let (skipped, idle) = (self.resize(below, ty, false), self.out.ins().iadd(below, above));
            let (skipped, idle) = (self.out.ins().imul_imm(skipped, size), self.resize(idle, I64, false));
            (base, count) = (self.out.ins().iadd(base, skipped), self.out.ins().isub(count, idle));
        }
        let offset = self.constant(ty, access.offset);
        let address = self.out.ins().iadd(base, offset);
        let address = self.resize(address, I64, false);
        let address = self.out.ins().iadd_imm(address, access.space.map_or(0, window) as i64);
        let length = self.out.ins().imul_imm(count, size);
        let end = self.out.ins().iadd(address, length);
        self.require_known_extent(address, end);
        (self.request.interest >= Interest::Events).then_some(LogEntry {
            address,
            lanes,
            is_row: row.is_some(),
        })
    }

    /// A field of the current instruction's extent.
    fn extent(&mut self, ty: Type, field: usize) -> Value {
        let extents = self.fixed(I64, field!(extents));
        self.out.ins().load(ty, TRUSTED, extents, (self.pc * size_of::<Extent>() + field) as i32)
    }

    fn ask_for_admission(&mut self, lowest: Value, end: Value) -> Value {
        let arguments = [self.context, self.word(self.pc), lowest, end];
        self.call_back(admit as _, &arguments)
    }

    /// Leaves unless the checks let the current instruction reach the generic addresses from `lowest` up to `end`.
    pub fn require_known_extent(&mut self, lowest: Value, end: Value) {
        let (refused, outside) = (self.retry_exit(), self.cold_block());
        let [start, limit] =
            [offset_of!(Extent, start), offset_of!(Extent, end)].map(|field| self.extent(I64, field));
        for (low, high) in [(start, lowest), (end, limit)] {
            let is_in_order = self.out.ins().icmp(IntCC::UnsignedLessThanOrEqual, low, high);
            self.require(is_in_order, outside);
        }
        let admitted = self.new_block();
        self.jump(admitted, &[]);
        self.within(outside, |this| {
            let is_admitted = this.ask_for_admission(lowest, end);
            this.out.ins().brif(is_admitted, admitted, &[], refused, &[]);
        });
        self.out.goto_bottom(admitted);
    }

    pub fn log(&mut self, LogEntry { address, lanes, is_row }: LogEntry) {
        let (is_logged, log) = (self.extent(I8, offset_of!(Extent, is_logged)), self.fixed(I64, field!(log)));
        let (asked, full, has_room, done) =
            (self.new_block(), self.cold_block(), self.new_block(), self.new_block());
        self.out.ins().brif(is_logged, asked, &[], done, &[]);
        self.out.goto_bottom(asked);
        let length = self.out.ins().load(I64, TRUSTED, log, offset_of!(Log, length) as i32);
        let is_full =
            self.out.ins().icmp_imm(IntCC::UnsignedGreaterThanOrEqual, length, Log::CAPACITY as i64);
        self.out.ins().brif(is_full, full, &[], has_room, &[BlockArg::Value(length)]);
        self.out.goto_bottom(full);
        let zero = self.word(0);
        self.ask_for_admission(zero, zero);
        self.jump(has_room, &[zero]);
        self.out.goto_bottom(has_room);
        let length = self.parameter(has_room, I64);
        let (entry, code) =
            (self.element(log, length, size_of::<Logged>()), 2 * self.pc as u64 + u64::from(is_row));
        let code = self.constant(I32, code);
        for (value, field) in [
            (address, offset_of!(Logged, address)),
            (lanes, offset_of!(Logged, lanes)),
            (code, offset_of!(Logged, code)),
        ] {
            self.out.ins().store(TRUSTED, value, entry, (offset_of!(Log, entries) + field) as i32);
        }
        let length = self.out.ins().iadd_imm(length, 1);
        self.out.ins().store(TRUSTED, length, log, offset_of!(Log, length) as i32);
        self.jump(done, &[]);
        self.out.goto_bottom(done);
    }

    fn probe(&mut self) -> bool {
        self.commit(self.pc);
        let (pc, instruction) = (self.pc, &self.body.instructions[self.pc]);
        // Under a guard, some lanes keep their old results.
        let kept = instruction.op.results().iter().filter(|_| instruction.guard.is_some());
        let operands: Vec<_> = self.body.reads(pc).chain(kept.copied()).collect();
        let mut bindings = self.live_bindings(pc);
        bindings.retain(|(register, _)| *register >= ACTIVE || operands.contains(register));
        let (exit, _) = self.save(pc, Reason::Interpret, &bindings);
        let expects_uniform = self.is_single() || !self.has_shown(Sign::Varied);
        let arguments =
            [self.context, self.word(self.findings.exits.len()), self.word(expects_uniform.into())];
        self.findings.exits.push(exit);
        self.findings.uses_rows |= !self.is_single();
        let verdict = self.call_back(probe as _, &arguments);

        instruction.op.results().iter().for_each(|register| _ = self.bindings.remove(register));
        let (stop, fail) = (self.cold_block(), self.cold_block());
        self.within(fail, |this| this.finish_exit(Exit::bare(pc, Reason::Fault), this.fuel, 0));
        self.within(stop, |this| {
            let is_done = this.out.ins().icmp_imm(IntCC::Equal, verdict, Verdict::Leave as i64);
            this.require(is_done, fail);
            this.exit(pc + 1, Reason::WrongGuess);
        });
        let goes_on = self.out.ins().icmp_imm(IntCC::Equal, verdict, Verdict::GoOn as i64);
        self.require(goes_on, stop);
        for (offset, &register) in (field!(spilled)..).step_by(8).zip(instruction.op.results()) {
            if expects_uniform {
                let word = self.out.ins().load(I64, TRUSTED, self.context, offset);
                self.set(register, word, self.body.mask(register));
            } else {
                let held = self.in_row(register);
                self.hold(register, held);
            }
        }
        true
    }
}
