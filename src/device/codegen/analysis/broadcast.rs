//! Recognizes how GCC lets a warp act as one thread: one lane makes an atomic operation, and the
//! instructions after it hand that lane's result to all the others.

use foldhash::HashSet;

use super::facts::Facts;
use crate::ir::{Body, DISCARD, Guard, Op, Reg};
use crate::semantics::exchange::{Exchange, Shuffle};

const LONGEST_BROADCAST: usize = 24;

#[derive(Default)]
pub struct Broadcast {
    /// The register that names the lane to copy from. `None` if nobody reads the result.
    pub source_lane: Option<Reg>,
    /// What must hold for the copying to happen.
    pub guard: Option<Guard>,
}

/// How the result of the instruction at `pc` reaches every lane before anything depends on it.
pub fn broadcast_after(body: &Body, facts: &Facts, pc: usize) -> Option<Broadcast> {
    let mut private: HashSet<Reg> = body.instructions[pc].op.results().iter().copied().collect();
    let (mut broadcast, mut written) = (Broadcast::default(), private.clone());
    for (next, instruction) in body.instructions.iter().enumerate().skip(pc + 1).take(LONGEST_BROADCAST) {
        let live = facts.liveness.before(body, next);
        if !private.iter().any(|&register| live.contains(register)) {
            let mut controls =
                broadcast.source_lane.into_iter().chain(broadcast.guard.map(|guard| guard.predicate));
            return controls.all(|register| !written.contains(&register)).then_some(broadcast);
        }
        if instruction.guard.is_some_and(|guard| *broadcast.guard.get_or_insert(guard) != guard) {
            return None;
        }
        match &instruction.op {
            Op::Compute(compute) if compute.sources.iter().any(|source| private.contains(source)) => {
                private.insert(compute.d)
            }
            Op::Compute(compute) => private.remove(&compute.d),
            Op::Collective(shuffle) if shuffle.exchange == Exchange::Shuffle(Shuffle::Index) => {
                let ([_, lane, clamp], [d, predicate]) = (shuffle.sources, shuffle.results);
                if *broadcast.source_lane.get_or_insert(lane) != lane
                    || body.constant(clamp) != Some(31)
                    || predicate != DISCARD
                {
                    return None;
                }
                private.remove(&d)
            }
            _ => return None,
        };
        written.extend(instruction.op.results());
    }
    None
}
