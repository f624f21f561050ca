//! Where a register may still be read. An unset one that is not would keep its call in the interpreter.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::ir::{Body, Reg};
use crate::sync::lock;

/// Whether a register is live before each instruction of a function.
type Live = Arc<[bool]>;

/// For the functions of a module, and the registers that have been asked about.
#[derive(Default)]
pub struct Liveness(Mutex<HashMap<(usize, Reg), Live>>);

impl Liveness {
    pub fn of(&self, function: usize, body: &Body, register: Reg) -> Live {
        lock(&self.0).entry((function, register)).or_insert_with(|| find(body, register)).clone()
    }
}

fn find(body: &Body, register: Reg) -> Arc<[bool]> {
    let count = body.instructions.len();
    let mut is_live: Vec<_> = (0..count).map(|pc| body.reads(pc).any(|read| read == register)).collect();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (pc, instruction) in body.instructions.iter().enumerate().rev() {
            let is_replaced = || instruction.guard.is_none() && instruction.op.results().contains(&register);
            if !is_live[pc]
                && body.successors(pc).any(|next| is_live.get(next) == Some(&true))
                && !is_replaced()
            {
                (is_live[pc], has_changed) = (true, true);
            }
        }
    }
    is_live.into()
}
