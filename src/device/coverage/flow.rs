//! A function's basic blocks, as coverage sees them: all of a block's instructions run equally often.

use std::ops::Range;

use super::gcc::Threading;
use crate::ir::{Body, Instruction, Op, Weight};

pub struct Block {
    pub range: Range<usize>,
    /// `None` if nothing leads here.
    pub weight: Option<Weight>,
}

pub struct Flow {
    pub blocks: Vec<Block>,
    /// These two have an entry for each instruction.
    pub block_at: Vec<usize>,
    pub is_target: Vec<bool>,
    /// The blocks that can run, each after one that leads to it.
    pub order: Vec<usize>,
}

/// Whether threads that come to an instruction may not come to the next. A callee may end its thread.
fn may_leave(instruction: &Instruction) -> bool {
    !instruction.falls_through()
        || matches!(instruction.op, Op::Jump { .. } | Op::Switch { .. } | Op::Return | Op::Exit | Op::Call(_))
}

impl Flow {
    pub fn of(body: &Body, threading: &Threading) -> Flow {
        let length = body.instructions.len();
        let (mut is_target, mut change_before) = (vec![false; length], vec![None; length + 1]);
        for instruction in &body.instructions {
            instruction.op.targets().iter().for_each(|&target| is_target[target as usize] = true);
        }
        threading.changes.iter().for_each(|&(pc, weight)| change_before[pc + 1] = Some(weight));
        let (mut blocks, mut block_at) = (Vec::<Block>::new(), Vec::new());
        for pc in 0..length {
            let starts =
                || is_target[pc] || change_before[pc].is_some() || may_leave(&body.instructions[pc - 1]);
            match blocks.last_mut().filter(|_| !starts()) {
                Some(block) => block.range.end = pc + 1,
                None => blocks.push(Block { range: pc..pc + 1, weight: None }),
            }
            block_at.push(blocks.len() - 1);
        }
        blocks[0].weight = Some(threading.first_weight);
        let (mut order, mut done) = (vec![0], 0);
        while let Some(&block) = order.get(done) {
            let (end, weight) = (blocks[block].range.end, blocks[block].weight);
            for next in body.successors(end - 1).rev().map(|pc| block_at[pc]) {
                if blocks[next].weight.is_none() {
                    blocks[next].weight = change_before[end].or(weight);
                    order.push(next);
                }
            }
            done += 1;
        }
        Flow { blocks, block_at, is_target, order }
    }
}
