//! How far the lanes of a warp may run one after another, instead of in step.
//!
//! They must be in step at shuffles, barriers and volatile accesses. They must be in step as well
//! where they all store to one address: an OpenMP thread is 32 lanes that repeat the same work,
//! and its `x += 1` adds 1 only because all of them load before any stores. So this follows which
//! registers may differ between lanes. It ignores differences that come from branching, which
//! can only make it stop early.
//!
//! Lanes must also meet before the first of them goes on alone, since it may read what the others
//! write. That is how an OpenACC vector loop ends, with no instruction to wait at. And they must
//! meet before a leader writes for them all, so that each sees the word both before and after.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::register_set::RegisterSet;
use crate::code::Code;
use crate::ir::{Access, Body, Callee, Compute, Instruction, Op, Order, STACK, Special, ZERO};
use crate::ptx::builtins::Builtin;
use crate::ptx::types::Space;
use crate::semantics::Operator;

/// Instructions that one analysis may look at, counting each time.
const MOST_STEPS: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Runs,
    /// A store to an address that all lanes have, which is fine if it is each one's own stack.
    RunsIfLocal,

    /// For the lanes that pass its guard.
    Stops,
    /// For all lanes, before its guard is looked at.
    Gathers,
}

pub struct Independence<'a> {
    pub body: &'a Body,
    /// `%tid.y` and `%tid.z` are the same in all lanes.
    pub is_flat: bool,
    /// Whether to look at the basic block that starts here.
    pub is_included: &'a dyn Fn(usize) -> bool,
    /// Whether a lane may call this function by itself, given some argument of its own.
    pub may_call: &'a dyn Fn(usize, bool) -> bool,
}

fn may_be_local(access: &Access) -> bool {
    access.likely_spaces().contains(&Space::Local)
}

fn may_write_for_all(op: &Op, varying: &RegisterSet) -> bool {
    match op {
        Op::Store { access, .. } => !varying.contains(access.base),
        _ => matches!(op, Op::Atomic(_)),
    }
}

/// The predicates that tell a warp's first lane from the others, as `%tid.x != 0` does.
fn first_lane_tests(body: &Body) -> RegisterSet {
    let (mut lane_numbers, mut tests) = (RegisterSet::empty(body), RegisterSet::empty(body));
    for instruction in &body.instructions {
        let is_lane_number = match instruction.op {
            Op::Read { special, .. } => matches!(special, Special::Thread(0) | Special::Lane),
            Op::Compute(Compute { d, sources: [a, b, ..], primitive: Some(primitive), .. })
                if lane_numbers.contains(a) =>
            {
                if matches!(primitive.operator, Operator::Compare(_)) && b == ZERO {
                    tests.set(d, true);
                }
                primitive.operator == Operator::Move
            }
            _ => false,
        };
        instruction.op.results().iter().for_each(|&register| lane_numbers.set(register, is_lane_number));
    }
    tests
}

impl Independence<'_> {
    /// The verdict on each instruction that lanes reach from `entry`. `None` if that takes too long.
    pub fn verdicts(&self, entry: usize, varying: RegisterSet) -> Option<HashMap<usize, Verdict>> {
        let (body, mut verdicts, mut steps) = (self.body, HashMap::default(), 0);
        let (mut varying_at, mut pending) = (HashMap::from_iter([(entry, varying)]), BTreeSet::from([entry]));
        let first_lane_tests = first_lane_tests(body);
        'blocks: while let Some(start) = pending.pop_first() {
            let (block, mut varying) = (body.block_from(start), varying_at[&start].clone());
            steps += block.len();
            if steps > MOST_STEPS {
                return None;
            }
            for pc in block.clone() {
                let Instruction { guard, op, .. } = &body.instructions[pc];
                let picks_leader = guard.is_some_and(|guard| {
                    first_lane_tests.contains(guard.predicate)
                        || (varying.contains(guard.predicate) && may_write_for_all(op, &varying))
                });
                if picks_leader {
                    verdicts.insert(pc, Verdict::Gathers);
                    continue 'blocks;
                }
                // An instruction is seen from two starts if the entry is in the middle of its block.
                let verdict = self.judge(pc, &mut varying);
                verdicts.insert(pc, verdict);
                if verdict == Verdict::Stops && guard.is_none() {
                    continue 'blocks;
                }
            }
            for next in body.successors(block.end - 1).filter(|&next| (self.is_included)(next)) {
                let is_new = !varying_at.contains_key(&next);
                if varying_at.entry(next).or_insert_with(|| RegisterSet::empty(body)).add_all(&varying)
                    || is_new
                {
                    pending.insert(next);
                }
            }
        }
        Some(verdicts)
    }

    /// Also brings `varying` up to date with the instruction's results.
    fn judge(&self, pc: usize, varying: &mut RegisterSet) -> Verdict {
        let instruction = &self.body.instructions[pc];
        let reads_varying = instruction.op.sources().any(|source| varying.contains(source));

        let gives_varying = match &instruction.op {
            op if op.access().is_some_and(|access| access.order != Order::Plain) => return Verdict::Stops,
            Op::Store { access, .. } if varying.contains(access.base) => return Verdict::Runs,
            Op::Store { access, .. } if may_be_local(access) => return Verdict::RunsIfLocal,
            Op::Compute(_) | Op::Reserve { .. } | Op::Restore { .. } => reads_varying,
            Op::Jump { .. } | Op::Switch { .. } | Op::Fence => false,
            Op::Read { special: Special::Launch(_), .. } => false,
            Op::Read { special: Special::Thread(axis), .. } => *axis == 0 || !self.is_flat,
            Op::Read { special: Special::Lane | Special::LaneMask(_), .. } | Op::Atomic(_) => true,
            Op::Load { access, .. } => reads_varying || may_be_local(access),
            Op::Call(call) if matches!(call.callee, Callee::Direct(callee) if (self.may_call)(callee, reads_varying)) => {
                true
            }
            _ => return Verdict::Stops,
        };
        for &result in instruction.op.results() {
            let mixes = instruction
                .guard
                .is_some_and(|guard| varying.contains(guard.predicate) || varying.contains(result));
            varying.set(result, gives_varying || mixes);
        }
        Verdict::Runs
    }
}

/// Whether lanes with arguments of their own may run a function, and all that it calls, in turn.
pub fn may_run_alone(code: &Code, function: usize) -> bool {
    let is_independent = |body: &Body| {
        let independence =
            Independence { body, is_flat: true, is_included: &|_| true, may_call: &|_, _| true };
        let verdicts = independence.verdicts(0, RegisterSet::of(body, STACK + 1..body.parameters.end));
        let ends_the_call = |op: &Op| {
            matches!(
                op,
                Op::Return | Op::Exit | Op::Trap(_) | Op::Builtin { builtin: Builtin::AssertFail, .. }
            )
        };
        verdicts.is_some_and(|all| {
            all.iter().all(|(&pc, &verdict)| {
                matches!(verdict, Verdict::Runs | Verdict::RunsIfLocal)
                    || ends_the_call(&body.instructions[pc].op)
            })
        })
    };
    code.reachable(function).all(|body| body.is_ok_and(is_independent))
}
