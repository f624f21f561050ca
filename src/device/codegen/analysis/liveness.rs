//! Which registers hold a value that may still be read.

use foldhash::HashMap;

use super::register_set::RegisterSet;
use crate::ir::Body;

/// Each pass carries facts around one more loop. Real functions need a handful.
const MOST_PASSES: usize = 64;
/// Of all the sets together.
const MOST_BITS: usize = 1 << 28;

/// The live registers at the start of each basic block.
pub struct Liveness(HashMap<usize, RegisterSet>);

impl Liveness {
    /// `None` if the function is too large or too tangled for this to be quick.
    pub fn of(body: &Body) -> Option<Liveness> {
        let starts: Vec<_> =
            (0..body.instructions.len()).filter(|&pc| body.instructions[pc].starts_block).collect();
        if starts.len() * body.types.len() > MOST_BITS {
            return None;
        }
        let mut liveness = Liveness(starts.iter().map(|&pc| (pc, RegisterSet::empty(body))).collect());
        for _ in 0..MOST_PASSES {
            let mut has_changed = false;
            for &start in starts.iter().rev() {
                let live = liveness.work_back_to(body, start);
                has_changed |= liveness.0.get_mut(&start)?.add_all(&live);
            }
            if !has_changed {
                return Some(liveness);
            }
        }
        None
    }

    pub fn before(&self, body: &Body, pc: usize) -> RegisterSet {
        self.0.get(&pc).cloned().unwrap_or_else(|| self.work_back_to(body, pc))
    }

    fn work_back_to(&self, body: &Body, pc: usize) -> RegisterSet {
        let (rest, mut live) = (body.block_from(pc), RegisterSet::empty(body));
        body.successors(rest.end - 1)
            .filter_map(|next| self.0.get(&next))
            .for_each(|set| _ = live.add_all(set));
        for pc in rest.rev() {
            let instruction = &body.instructions[pc];
            if instruction.guard.is_none() {
                instruction.op.results().iter().for_each(|&register| live.set(register, false));
            }
            body.reads(pc).for_each(|register| live.set(register, true));
        }
        live
    }
}
