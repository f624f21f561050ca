//! The ways from one block to another, for lanes that all take the same.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, JumpTableData, Value};
use foldhash::HashMap;

use super::translator::{Edge, Translator, block_arguments};
use crate::codegen::unit::Reason;
use crate::ir::Reg;

impl Translator<'_> {
    /// Ends the current block with a step to a later instruction, before which no lanes wait.
    pub fn go_on(&mut self, target: usize) {
        self.commit(target);
        self.gather_lanes(target);
        if target >= self.request.end || self.findings.instructions > self.request.most_instructions {
            self.exit(target, Reason::End);
        } else if self.body.instructions[target].starts_block && !(self.request.is_included)(target) {
            if let Some(block) =
                self.out.current_block().filter(|&block| self.out.func.layout.first_inst(block).is_none())
            {
                self.out.func.layout.set_cold(block);
            }
            self.exit(target, Reason::NewBlock);
        } else {
            self.defer(target);
        }
    }

    pub fn defer(&mut self, target: usize) {
        let edge = self.edge(target);
        self.pending.entry(target).or_default().extend(edge);
    }

    fn edge(&self, target: usize) -> Option<Edge> {
        Some(Edge { block: self.out.current_block()?, fuel: self.fuel, bindings: self.live_bindings(target) })
    }

    /// Ends the current block with a jump of all the running lanes.
    pub fn branch(&mut self, target: usize, cost: u32) {
        self.commit(target);
        if self.waiting_places().first().is_some_and(|&earliest| earliest < target) {
            let active = self.active();
            self.park(target, active);
            return self.run_earliest();
        } else if target > self.pc {
            return self.go_on(target);
        }
        self.charge(cost);
        match self.headers.get(&target).cloned().zip(self.edge(target)) {
            Some((header, edge)) => {
                self.findings.has_loop = true;
                self.learn_from(target, &header, &edge.bindings);
                self.connect(target, edge, &header);
            }
            None => self.exit(target, Reason::End),
        }
    }

    /// A jump if a condition is true. The usual end of a loop is one branch of the host.
    pub fn branch_if(&mut self, condition: Value, target: usize, cost: u32) {
        let bindings = self.live_bindings(target);
        let header =
            self.headers.get(&target).filter(|header| target <= self.pc && self.fits(header, &bindings));
        let Some(header) = header.cloned() else {
            return self.fork(condition, |this| this.branch(target, cost));
        };
        // Lanes that leave the loop pay nothing, or one look at a flag that is already set would end their turn.
        let unspent = self.fuel;
        self.charge(cost);
        let (arguments, next) = (self.arguments(&header, self.fuel, &bindings), self.new_block());
        self.out.ins().brif(condition, header.block, &block_arguments(&arguments), next, &[]);
        self.out.goto_bottom(next);
        self.fuel = if self.body.instructions[target].polls { unspent } else { self.fuel };
        self.findings.has_loop = true;
    }

    fn charge(&mut self, cost: u32) {
        self.fuel = self.out.ins().iadd_imm(self.fuel, -i64::from(cost));
    }

    pub fn switch(&mut self, index: Reg, targets: &[u32]) {
        self.commit(self.pc);
        let (index, past_the_list) = (self.get(index, I32), self.side_exit(Reason::Interpret));
        let (mut blocks, mut calls) = (HashMap::default(), Vec::new());
        for &target in targets {
            let block = *blocks.entry(target).or_insert_with(|| {
                let (block, fuel, bindings) = (self.new_block(), self.fuel, self.bindings.clone());
                self.within(block, |this| this.branch(target as usize, 1));
                (self.fuel, self.bindings) = (fuel, bindings);
                block
            });
            calls.push(self.out.func.dfg.block_call(block, &[]));
        }
        let otherwise = self.out.func.dfg.block_call(past_the_list, &[]);
        let table = self.out.func.create_jump_table(JumpTableData::new(otherwise, &calls));
        self.out.ins().br_table(index, table);
    }
}
