//! Calls, returns and the stack pointer.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::held::{Bindings, Held};
use super::translator::{TRUSTED, Translator, field};
use crate::codegen::callbacks::calls::{FAILED, allocate, release};
use crate::codegen::context::{DIRECT_ARGUMENTS, MOST_ARGUMENTS, SUSPENDED};
use crate::codegen::slots::{Column, Slot};
use crate::codegen::unit::Reason;
use crate::ir::{Call, Callee, DISCARD, FRAME, Reg, STACK};
use crate::limits::MOST_STACK_BYTES;
use crate::load::Definition;
use crate::memory::Region;
use crate::memory::layout::FUNCTION_SPACING;
use crate::ptx::builtins::Builtin;

/// A call of the driver's `malloc` or `free`.
pub struct HeapCall {
    function: *const (),
    argument: Reg,
    d: Reg,
}

impl HeapCall {
    fn of(builtin: Builtin, d: Reg, arguments: &[Reg]) -> Option<HeapCall> {
        match (builtin, arguments) {
            (Builtin::Malloc, &[argument]) => Some(HeapCall { function: allocate as _, argument, d }),
            (Builtin::Free, &[argument]) => Some(HeapCall { function: release as _, argument, d }),
            _ => None,
        }
    }
}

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
        let column = Column::of(self.is_single(), self.is_full());
        if column == Column::Several || (column == Column::Single && !self.request.is_callable()) {
            let lanes = self.active();
            self.out.ins().store(TRUSTED, lanes, self.context, field!(lanes));
        }
        if column != Column::Single {
            self.out.ins().store(TRUSTED, self.free_rows, self.context, field!(free_rows));
        }
        arguments.extend(self.pass(call.arguments.iter().copied(), DIRECT_ARGUMENTS));
        let column = offset_of!(Slot, code) + 8 * column as usize;
        let code = self.out.ins().load(I64, TRUSTED, slot, column as i32);
        let instruction = self.call_address(code, &arguments, 2);
        let [fuel, mut first] = [0, 1].map(|index| self.out.func.dfg.inst_results(instruction)[index]);

        let (suspended, mut kept) = (self.cold_block(), self.live_bindings(self.pc + 1));
        kept.retain(|(register, _)| !call.results.contains(register));
        let has_returned = self.out.ins().icmp_imm(IntCC::NotEqual, fuel, SUSPENDED);
        self.require(has_returned, suspended);
        (self.fuel, self.checkpoint) = (fuel, None);
        let left =
            self.within(suspended, |this| this.out.ins().load(I64, TRUSTED, this.context, field!(fuel)));
        if self.may_wait_in(&self.body.instructions[self.pc]) {
            first = self.return_or_resume(first, suspended, left, kept);
        } else {
            self.within(suspended, |this| this.exit_with(this.pc, Reason::InCall(None), left, &kept));
        }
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

    /// Joins the way on from a call that has returned at once with that from one that was held at a barrier.
    /// Returns its first result.
    fn return_or_resume(&mut self, first: Value, suspended: Block, left: Value, mut kept: Bindings) -> Value {
        let (join, mut reloaded) = (self.new_block(), kept.clone());
        let resumption = self.within(suspended, |this| {
            this.exit_to_resume(|point| Reason::InCall(Some(point)), left, &mut reloaded)
        });
        let meet = |this: &mut Self, fuel, first, bindings: &mut Bindings| {
            let scalars = bindings.iter_mut().filter_map(|(_, binding)| binding.held.scalar().copied());
            this.jump(join, &Vec::from_iter([fuel, first].into_iter().chain(scalars)));
        };
        meet(self, self.fuel, first, &mut kept);
        self.out.goto_bottom(resumption);
        let first = self.out.ins().load(I64, TRUSTED, self.context, field!(passed));
        meet(self, self.first_fuel, first, &mut reloaded);
        self.out.goto_bottom(join);
        let [fuel, first] = [(); 2].map(|()| self.parameter(join, I64));
        for value in kept.iter_mut().filter_map(|(_, binding)| binding.held.scalar()) {
            *value = self.parameter(join, self.type_of(*value));
        }
        (self.fuel, self.bindings) = (fuel, kept.into_iter().collect());
        first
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
        if !self.request.is_callable()
            || !self.are_uniform(results.clone())
            || !self.waiting_places().is_empty()
        {
            return self.leave_for_interpreter();
        }
        let first = self.pass(results, 1)[0];
        self.out.ins().return_(&[self.fuel, first]);
        false
    }

    pub fn call_driver(&mut self, builtin: Builtin, d: Reg, arguments: &[Reg]) -> bool {
        match HeapCall::of(builtin, d, arguments).filter(|_| self.is_single()) {
            Some(call) => self.call_heap(call),
            None => self.leave_for_interpreter(),
        }
    }

    pub fn as_heap_call(&self, call: &Call) -> Option<HeapCall> {
        let Definition::Driver(builtin) = self.request.program.functions[call.callee.function()?].definition
        else {
            return None;
        };
        HeapCall::of(builtin, call.results.first().copied().unwrap_or(DISCARD), &call.arguments[1..])
    }

    /// It is made once, for one lane.
    pub fn call_heap(&mut self, HeapCall { function, argument, d }: HeapCall) -> bool {
        // Nothing before it may be repeated.
        self.settle(self.pc);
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
