//! Calls, returns and the stack pointer.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::held::Held;
use super::translator::{Start, TRUSTED, Translator, field};
use crate::codegen::callbacks::calls::{FAILED, allocate, release};
use crate::codegen::context::{DIRECT_ARGUMENTS, MOST_ARGUMENTS, SUSPENDED};
use crate::codegen::slots::{Slot, Slots};
use crate::codegen::unit::Reason;
use crate::ir::{Call, Callee, FRAME, Reg, STACK};
use crate::limits::MOST_STACK_BYTES;
use crate::memory::Region;
use crate::memory::layout::FUNCTION_SPACING;
use crate::ptx::builtins::Builtin;

impl Translator<'_> {
    pub fn call(&mut self, call: &Call) -> bool {
        // Callable units take it that the lanes agree on `%tid.y`.
        let is_possible =
            call.arguments.len().max(call.results.len()) <= MOST_ARGUMENTS && self.request.situation.is_flat;
        self.commit(self.pc);
        let Some(slot) = is_possible.then(|| self.slot(&call.callee)).flatten() else {
            return self.leave_for_interpreter();
        };
        let mut arguments = vec![self.context, self.fuel];
        if matches!(self.request.start, Start::Frame(..)) {
            let (lanes, is_single) = (self.active(), self.constant(I8, self.is_single().into()));
            self.out.ins().store(TRUSTED, lanes, self.context, field!(lanes));
            self.out.ins().store(TRUSTED, is_single, self.context, field!(is_single));
        }
        arguments.extend(self.pass(call.arguments.iter().copied(), DIRECT_ARGUMENTS));
        let column = offset_of!(Slot, code) + 8 * Slots::column(self.is_single());
        let code = self.out.ins().load(I64, TRUSTED, slot, column as i32);
        let instruction = self.call_address(code, &arguments, 2);
        let [fuel, first] = [0, 1].map(|index| self.out.func.dfg.inst_results(instruction)[index]);

        let (suspended, mut kept) = (self.cold_block(), self.live_bindings(self.pc + 1));
        kept.retain(|(register, _)| !call.results.contains(register));
        self.within(suspended, |this| {
            let left = this.out.ins().load(I64, TRUSTED, this.context, field!(fuel));
            this.exit_with(this.pc, Reason::InCall, left, &kept);
        });
        let has_returned = self.out.ins().icmp_imm(IntCC::NotEqual, fuel, SUSPENDED);
        self.require(has_returned, suspended);
        (self.fuel, self.checkpoint) = (fuel, None);
        for (index, &register) in call.results.iter().enumerate() {
            let value = if index == 0 {
                first
            } else {
                self.out.ins().load(I64, TRUSTED, self.context, field!(passed) + 8 * index as i32)
            };
            self.set(register, value, self.body.mask(register));
        }
        true
    }

    /// The address of the callee's `Slot`.
    fn slot(&mut self, callee: &Callee) -> Option<Value> {
        let slots = &self.request.slots.slots;
        let (address, prototype) = match callee {
            Callee::Direct(function) => {
                return Some(self.word(std::ptr::from_ref(&slots[*function]).expose_provenance()));
            }
            Callee::Indirect { address, prototype } => (*address, self.request.slots.number_of(prototype)?),
        };
        let (address, otherwise) = (self.get(address, I64), self.side_exit(Reason::Interpret));
        let offset = self.out.ins().iadd_imm(address, -(Region::Code.base() as i64));
        let function = self.out.ins().rotr_imm(offset, i64::from(FUNCTION_SPACING.ilog2()));
        let exists = self.out.ins().icmp_imm(IntCC::UnsignedLessThan, function, slots.len() as i64);
        self.require(exists, otherwise);
        let first = self.word(slots.as_ptr().expose_provenance());
        let slot = self.element(first, function, size_of::<Slot>());
        let signature = self.out.ins().load(I64, TRUSTED, slot, offset_of!(Slot, signature) as i32);
        let matches = self.out.ins().icmp_imm(IntCC::Equal, signature, prototype as i64);
        self.require(matches, otherwise);
        self.out.ins().store(TRUSTED, function, self.context, field!(callee));
        Some(slot)
    }

    /// The first `direct` registers as words. The others go to `Context::passed`.
    fn pass(&mut self, registers: impl Iterator<Item = Reg>, direct: usize) -> Vec<Value> {
        let mut words: Vec<_> = registers.map(|register| self.get(register, I64)).collect();
        for (index, &word) in words.iter().enumerate().skip(direct) {
            self.out.ins().store(TRUSTED, word, self.context, field!(passed) + 8 * index as i32);
        }
        // What fills an unused place is never read, and the context is already at hand.
        words.resize(direct, self.context);
        words
    }

    pub fn leave_function(&mut self) -> bool {
        let results = self.body.results.clone();
        if matches!(self.request.start, Start::Frame(..)) || !self.are_uniform(results.clone()) {
            return self.leave_for_interpreter();
        }
        let first = self.pass(results, 1)[0];
        self.out.ins().return_(&[self.fuel, first]);
        false
    }

    pub fn call_driver(&mut self, builtin: Builtin, d: Reg, arguments: &[Reg]) -> bool {
        let (function, &[argument]) = (
            match builtin {
                Builtin::Malloc if self.is_single() => allocate as *const (),
                Builtin::Free if self.is_single() => release as *const (),
                _ => return self.leave_for_interpreter(),
            },
            arguments,
        ) else {
            return self.leave_for_interpreter();
        };
        let arguments = [self.fixed(I64, field!(services)), self.get(argument, I64)];
        let result = self.call_back(function, &arguments);
        let has_worked = self.out.ins().icmp_imm(IntCC::NotEqual, result, FAILED as i64);
        self.assume(has_worked);
        self.checkpoint = None;
        self.set(d, result, self.body.mask(d));
        true
    }

    pub fn reserve(&mut self, bytes: Reg, alignment: u64) -> bool {
        let (left, wanted) = (self.get(STACK, I64), self.get(bytes, I64));
        let lowered = self.out.ins().isub(left, wanted);
        let aligned = self.out.ins().band_imm(lowered, -(alignment as i64));
        // Below the floor, the interpreter has the stack to fill or an overflow to report.
        let floor = self.fixed(I64, field!(warp.stack_floor));
        let mut fits = self.out.ins().icmp(IntCC::SignedGreaterThanOrEqual, aligned, floor);
        if !matches!(self.held(bytes), Held::Constant(..=MOST_STACK_BYTES)) {
            let is_small = self.out.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, left, wanted);
            fits = self.out.ins().band(fits, is_small);
        }
        self.assume(fits);
        self.set(STACK, aligned, u64::MAX);
        true
    }

    pub fn restore(&mut self, to: Reg) -> bool {
        let (to, frame) = (self.get(to, I64), self.get(FRAME, I64));
        let is_own = self.out.ins().icmp(IntCC::UnsignedLessThanOrEqual, to, frame);
        self.assume(is_own);
        self.set(STACK, to, u64::MAX);
        true
    }
}
