//! Leaving a unit, with the registers as the interpreter needs them.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::translator::{Bindings, Held, TRUSTED, Translator, field};
use crate::codegen::context::MOST_SPILLED;
use crate::codegen::unit::{Exit, Form, Reason};
use crate::lanes::Lanes;

impl Translator<'_> {
    /// Ends the current block with an exit.
    pub fn exit_with(&mut self, pc: usize, reason: Reason, fuel: Value, bindings: &Bindings) {
        let mut saved = Vec::new();
        for &(register, binding) in bindings.iter().filter(|(_, binding)| binding.is_changed) {
            let value = self.exact(binding.held, I64);
            if let Some((_, elements)) = self.lane {
                self.out.ins().store(
                    TRUSTED,
                    value,
                    elements,
                    (register as usize * size_of::<Lanes>()) as i32,
                );
                self.outputs.push(register);
                continue;
            }
            self.findings.is_too_large |= saved.len() == MOST_SPILLED;
            self.out.ins().store(TRUSTED, value, self.context, field!(spilled) + 8 * saved.len() as i32);
            saved.push(match binding.held {
                Held::Lane => (register, Form::Lane),
                Held::Mask(_) => (register, Form::Mask),
                _ => (register, Form::Uniform),
            });
        }
        let (number, count) = (self.word(self.exits.len()), self.word(saved.len()));
        self.exits.push(Exit { pc, reason, saved });
        self.jump(self.epilogue, &[fuel, number, count]);
    }

    pub fn exit(&mut self, pc: usize, reason: Reason) {
        self.exit_with(pc, reason, self.fuel, &self.live_bindings(pc));
    }

    /// Leaves before the current instruction, for another unit to do.
    pub fn hand_over(&mut self) {
        // At the very start, the other unit would be this one again.
        self.exit(
            self.pc,
            if (self.lap, self.pc) == (0, self.request.pc) { Reason::Interpret } else { Reason::End },
        );
    }

    /// A block that is rarely reached, and leaves.
    pub fn side_exit(&mut self, pc: usize, reason: Reason) -> Block {
        let block = self.cold_block();
        self.within(block, |this| this.exit(pc, reason));
        block
    }

    /// Has the interpreter do the current instruction unless a condition is true.
    pub fn assume(&mut self, condition: Value) {
        let otherwise = self.side_exit(self.pc, Reason::Interpret);
        self.require(condition, otherwise);
    }

    /// Where to go if an address fails its check. Loads in a row share one, and are then repeated.
    pub fn retry_exit(&mut self) -> Block {
        let block = self.retry.unwrap_or_else(|| self.side_exit(self.pc, Reason::NewAddress));
        *self.retry.insert(block)
    }
}
