//! Tells the loops that wait for another thread, so that a warp in one soon gives way.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use crate::ir::{Atomic, AtomicOperation, Body, DISCARD, Op, Order, Special, ZERO};
use crate::limits::TURN;

/// What an iteration costs of a turn if it may be looking for news, in instructions.
const POLL_COST: u32 = 4096;
const LONGEST_SPIN_LOOP: usize = 32;
/// An iteration of a long loop rarely runs all of it.
const GREATEST_LOOP_COST: usize = 256;

/// Whether a function, or one that it calls, has an instruction with which a thread can wait.
pub type IsWatchful<'f> = &'f dyn Fn(usize) -> bool;

/// What going round a loop costs of a warp's turn, and whether the loop may be waiting.
pub fn price(body: &Body, range: Range<usize>, is_watchful: IsWatchful) -> (u32, bool) {
    let is_watching =
        || body.instructions[range.clone()].iter().any(|instruction| watches(&instruction.op, is_watchful));
    if range.len() <= LONGEST_SPIN_LOOP && only_waits(body, range.clone(), is_watchful) {
        (TURN as u32 + 1, true)
    } else if range.len() <= GREATEST_LOOP_COST && is_watching() {
        (POLL_COST, true)
    } else {
        (range.len().min(GREATEST_LOOP_COST) as u32, false)
    }
}

/// A lock's operations, and those that serve as a load, such as `atomicAdd(p, 0)`.
fn can_poll(atomic: &Atomic) -> bool {
    let is_load =
        atomic.d != DISCARD && atomic.sources[0] == ZERO && atomic.operation != AtomicOperation::And;
    atomic.operation.can_lock() || is_load
}

fn watches(op: &Op, is_watchful: IsWatchful) -> bool {
    match op {
        Op::Load { access, .. } => access.order != Order::Plain,
        Op::Atomic(atomic) => can_poll(atomic),
        Op::Call(call) => call.callee.function().is_some_and(is_watchful),
        _ => matches!(op, Op::Read { special: Special::Clock(_), .. }),
    }
}

/// Whether each iteration of a loop does the same until another thread changes what it reads.
fn only_waits(body: &Body, range: Range<usize>, is_watchful: IsWatchful) -> bool {
    // For each register that is written, the place up to which that is certain: a branch may skip the write.
    let (mut inputs, mut written, mut join) = (HashSet::default(), HashMap::default(), 0);
    range.clone().all(|pc| {
        let op = &body.instructions[pc].op;
        inputs.extend(body.reads(pc).filter(|register| written.get(register).is_none_or(|&end| end <= pc)));
        for &register in op.results() {
            let end = written.entry(register).or_default();
            *end = if join > pc { join.max(*end) } else { range.end };
        }
        join =
            op.targets().iter().map(|&to| to as usize).filter(|to| range.contains(to)).fold(join, usize::max);
        let changes_nothing = match op {
            Op::Atomic(atomic) => can_poll(atomic),
            Op::Call(call) => call.callee.function().is_some_and(is_watchful),
            Op::Read { special, .. } => !matches!(special, Special::Clock(_)),
            Op::Compute(_)
            | Op::Count(_)
            | Op::Load { .. }
            | Op::Texture(_)
            | Op::Jump { .. }
            | Op::Fence(_)
            | Op::Trap(_)
            | Op::Sleep { .. }
            | Op::Collective(_) => true,
            _ => false,
        };
        changes_nothing && op.results().iter().all(|register| !inputs.contains(register))
    })
}
