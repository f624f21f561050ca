//! Where a function counts, and putting that into its body.

use std::collections::BTreeMap;

use crate::ir::{Body, Counter, Instruction, Op};

/// Of the counters before one instruction, the earlier kinds come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arrival {
    /// Only the threads that come from the instruction before, and not those that jump here.
    FallingThrough,
    Any,
    /// The instruction is a `Switch`, and each of its targets has a counter.
    Choosing,
}

/// By the place of the instruction that follows, in the body as it was lowered.
#[derive(Default)]
pub struct Sites(pub BTreeMap<(usize, Arrival), Counter>);

impl Sites {
    pub fn insert_into(&self, body: &mut Body) {
        if self.0.is_empty() {
            return;
        }
        let (instructions, origins) =
            (std::mem::take(&mut body.instructions), std::mem::take(&mut body.origins));
        let mut labels = Vec::with_capacity(instructions.len());
        for (pc, (instruction, origin)) in instructions.into_iter().zip(origins).enumerate() {
            let mut label = body.instructions.len() as u32;
            for (&(_, arrival), &counter) in
                self.0.range((pc, Arrival::FallingThrough)..=(pc, Arrival::Choosing))
            {
                let guard = instruction.guard.filter(|_| arrival == Arrival::Choosing);
                body.instructions.push(Instruction { guard, ..Instruction::new(Op::Count(counter)) });
                label += u32::from(arrival == Arrival::FallingThrough);
            }
            labels.push(label);
            body.instructions.push(instruction);
            body.origins.resize(body.instructions.len(), origin);
        }
        body.instructions.iter_mut().for_each(|each| each.retarget(|target| labels[target as usize]));
    }
}
