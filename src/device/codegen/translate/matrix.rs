//! Operations on the matrices that a warp holds, which are calls of the interpreter's own code.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, StackSlotData, StackSlotKind};

use super::translator::Translator;
use super::vector::graph::{Kind, Place};
use crate::codegen::callbacks::compute::matrix;
use crate::ir::MatrixStep;
use crate::lanes::Mask;
use crate::semantics::matrix::Sources;

impl Translator<'_> {
    pub fn matrix(&mut self, step: &MatrixStep) -> bool {
        if self.is_single() {
            return self.leave_for_interpreter();
        }
        // The interpreter says what is wrong.
        let refused = self.retry_exit();
        if !self.is_full() {
            let (active, all) = (self.active(), self.constant(I32, Mask::MAX.into()));
            let is_full = self.out.ins().icmp(IntCC::Equal, active, all);
            self.require(is_full, refused);
        }
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, size_of::<Sources>() as u32, 3);
        let list = *self.matrix_sources.get_or_insert_with(|| self.out.func.create_sized_stack_slot(data));
        for (offset, row) in (0..).step_by(8).zip(self.rows_of(&step.sources, Kind::Narrow)) {
            self.out.ins().stack_store(row, list, offset);
        }
        let (first, results) = self.scratch_rows(step.results.len());
        let arguments = [self.pointer_to(step), self.out.ins().stack_addr(I64, list, 0), results];
        let is_done = self.call_back(matrix as _, &arguments);
        self.require(is_done, refused);
        for (slot, &d) in (first..).zip(&step.results) {
            let node = self.graph.leaf(Kind::Narrow, Place::Scratch(slot));
            self.set_node(d, node, self.body.mask(d) & u64::from(u32::MAX));
        }
        true
    }
}
