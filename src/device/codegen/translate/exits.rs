//! Leaving a unit, with the registers as the interpreter needs them.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::held::{ACTIVE, Bindings, Held, place_of};
use super::translator::{Checkpoint, TRUSTED, Translator, field};
use super::vector::graph::Kind;
use crate::codegen::call_stack::Departure;
use crate::codegen::context::MOST_SPILLED;
use crate::codegen::unit::{Exit, Form, Parked, Reason};

impl Translator<'_> {
    /// How the interpreter can get a register's lanes from one word. `None` for one that is in its row.
    pub fn describe(&mut self, held: Held) -> Option<(Form, Value)> {
        let (form, word) = match held {
            Held::Row => return None,
            Held::Node(_) => unreachable!("the graph is settled before an exit is made"),
            Held::Constant(_) | Held::Value(_) | Held::HostFloat(_) => (Form::Uniform, self.exact(held, I64)),
            Held::Mask(bits) => (Form::Mask, bits),
            Held::Affine { base, stride } => {
                (Form::Affine { stride, is_narrow: self.type_of(base) == I32 }, base)
            }
            Held::Indexed { base, index, scale, is_signed } => (
                Form::Indexed {
                    row: self.graph.row_of(index),
                    scale,
                    is_narrow: self.graph.kind(index) == Kind::Narrow,
                    is_signed,
                },
                base,
            ),
        };
        Some((form, self.resize(word, I64, false)))
    }

    /// Ends the current block with an exit.
    pub fn exit_with(&mut self, pc: usize, reason: Reason, fuel: Value, bindings: &Bindings) {
        let (exit, words) = self.save(pc, reason, bindings);
        self.finish_exit(exit, fuel, words);
    }

    /// Writes what the frame lacks of some bindings to `Context::spilled`. Also gives the number of words.
    pub fn save(&mut self, pc: usize, reason: Reason, bindings: &Bindings) -> (Exit, usize) {
        let (mut exit, mut words) = (Exit::bare(pc, reason), Vec::new());
        for (place, binding) in
            bindings.iter().filter_map(|&(register, binding)| Some((place_of(register)?, binding)))
        {
            exit.parked
                .push(Parked { pc: place, contested: self.lessons.regions.at(place).contested.clone() });
            words.push(self.exact(binding.held, I64));
        }
        let is_contested = |register| exit.parked.iter().any(|parked| parked.contested.contains(register));
        let real = bindings.iter().take_while(|&&(register, _)| register < ACTIVE);
        let mut outdated: Vec<_> =
            real.filter(|&&(register, binding)| binding.is_changed || is_contested(register)).collect();
        // An index may lie in the row of a register that is restored too, so these come first.
        outdated.sort_by_key(|(_, binding)| binding.held.node().is_none());
        for &(register, binding) in outdated {
            match self.describe(binding.held) {
                Some((form, word)) => {
                    exit.saved.push((register, form));
                    words.push(word);
                }
                None => exit.rows.push(register),
            }
        }
        self.findings.is_too_large |= words.len() > MOST_SPILLED;
        for (offset, &word) in (field!(spilled)..).step_by(8).zip(&words) {
            self.out.ins().store(TRUSTED, word, self.context, offset);
        }
        (exit, words.len())
    }

    pub fn finish_exit(&mut self, exit: Exit, fuel: Value, words: usize) {
        let (number, departure) =
            (self.word(self.findings.exits.len()), self.word(Departure::new(exit.reason, words).0));
        self.findings.exits.push(exit);
        self.jump(self.epilogue, &[fuel, number, departure]);
    }

    pub fn exit(&mut self, pc: usize, reason: Reason) {
        self.settle(pc);
        self.exit_with(pc, reason, self.fuel, &self.live_bindings(pc));
    }

    /// Like those that translate an instruction, this returns whether the current block goes on.
    pub fn leave_for_interpreter(&mut self) -> bool {
        self.exit(self.pc, Reason::Interpret);
        false
    }

    /// A block that is rarely reached, and leaves before the current instruction.
    pub fn side_exit(&mut self, reason: Reason) -> Block {
        self.settle(self.pc);
        let block = self.cold_block();
        self.within(block, |this| this.exit_with(this.pc, reason, this.fuel, &this.live_bindings(this.pc)));
        block
    }

    /// Has the interpreter do the current instruction unless a condition is true.
    pub fn assume(&mut self, condition: Value) {
        let otherwise = self.side_exit(Reason::Interpret);
        self.require(condition, otherwise);
    }

    /// Must come before the first node of the graph is made, while every register can still be described.
    pub fn set_checkpoint(&mut self) {
        if self.checkpoint.is_none() {
            self.checkpoint = Some(Checkpoint {
                pc: self.pc,
                fuel: self.fuel,
                bindings: self.live_bindings(self.pc),
                exit: None,
            });
        }
    }

    /// Where to go if an address fails its check, or a guess is wrong. The interpreter repeats all that has
    /// been done since the checkpoint, so many checks share one exit.
    pub fn retry_exit(&mut self) -> Block {
        self.set_checkpoint();
        let Some(mut checkpoint) = self.checkpoint.take() else { unreachable!("it has just been set") };
        let block = *checkpoint.exit.get_or_insert_with(|| {
            let block = self.cold_block();
            self.within(block, |this| {
                this.exit_with(checkpoint.pc, Reason::WrongGuess, checkpoint.fuel, &checkpoint.bindings)
            });
            block
        });
        self.checkpoint = Some(checkpoint);
        block
    }

    /// Like `retry_exit`, and the next version makes no guess about the current instruction's shapes.
    pub fn blaming_exit(&mut self) -> Block {
        let (retry, blame) = (self.retry_exit(), self.cold_block());
        self.within(blame, |this| {
            let pc = this.constant(I32, this.pc as u64);
            this.out.ins().store(TRUSTED, pc, this.context, field!(blame));
            this.jump(retry, &[]);
        });
        blame
    }

    pub fn guess(&mut self, condition: Value) {
        let otherwise = self.blaming_exit();
        self.require(condition, otherwise);
    }

    /// The threads end. If the kernel has never left this unit, the interpreter has nothing to clear away.
    pub fn finish_kernel(&mut self) -> bool {
        if !(self.request.starts_kernel() || self.request.is_callable()) || !self.waiting_places().is_empty()
        {
            return self.leave_for_interpreter();
        }
        self.commit(self.pc);
        if self.request.is_callable() {
            // If a caller has a frame of its own, the interpreter must repeat this after all.
            self.assume_whole_warp();
            self.exit(self.pc, Reason::Finished);
        } else {
            self.finish_exit(Exit::bare(self.pc, Reason::Finished), self.fuel, 0);
            self.findings.is_whole_kernel = true;
        }
        false
    }
}
