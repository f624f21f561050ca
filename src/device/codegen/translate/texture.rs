//! Textures and surfaces, which are one callback for the whole warp.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::I64;

use super::translator::{TRUSTED, Translator, field};
use super::vector::graph::{Kind, Place};
use crate::codegen::callbacks::texture::operate;
use crate::ir::{DISCARD, Texture};
use crate::texture::RESULTS;

impl Translator<'_> {
    pub fn texture(&mut self, texture: &Texture) -> bool {
        if self.is_single() {
            return self.leave_for_interpreter();
        }
        self.set_checkpoint();
        let (refused, (handles, words)) = (self.retry_exit(), texture.sources.split_at(2));
        let rows = [self.rows_of(handles, Kind::Wide), self.rows_of(words, Kind::Narrow)].concat();
        // No call is passing anything now, so that place can hold the `Operands`.
        for (offset, row) in (field!(passed)..).step_by(8).zip(rows) {
            self.out.ins().store(TRUSTED, row, self.context, offset);
        }
        let operands = self.out.ins().iadd_imm(self.context, i64::from(field!(passed)));
        let (slot, results) = self.scratch_rows(RESULTS);
        let arguments = [
            self.pointer_to(&texture.operation),
            self.fixed(I64, field!(warp.view)),
            operands,
            self.active(),
            results,
        ];
        let has_succeeded = self.call_back(operate as _, &arguments);
        self.require(has_succeeded, refused);
        for (index, &d) in texture.results.iter().enumerate().filter(|&(_, &d)| d != DISCARD) {
            let kind = if index == RESULTS - 1 { Kind::Wide } else { Kind::Narrow };
            let node = self.graph.leaf(kind, Place::Scratch(slot + index));
            self.set_node(d, node, self.body.mask(d));
        }
        true
    }
}
