//! A function's liveness and loops, which all the units that are made of it share.

use std::collections::BTreeMap;
use std::ops::Range;

use super::liveness::Liveness;
use super::register_set::RegisterSet;
use crate::ir::{Body, Op, Order};

pub struct Facts {
    pub liveness: Liveness,
    /// The predicates that guard an atomic operation, as the one does that picks GCC's leading lane.
    pub atomic_guards: RegisterSet,
    /// From each loop's header to just after its last way back.
    loops: BTreeMap<usize, usize>,
    /// The instructions that count on the lanes of a warp being in step, in order.
    in_step: Vec<usize>,
}

/// Code from before `.sync` has lanes talk through volatile memory and plain shuffles.
fn counts_on_lockstep(op: &Op) -> bool {
    matches!(op, Op::Collective(collective) if collective.members.is_none())
        || op.access().is_some_and(|access| access.order != Order::Plain)
}

impl Facts {
    pub fn of(body: &Body) -> Option<Facts> {
        let numbered = || body.instructions.iter().enumerate();
        let jumps =
            numbered().flat_map(|(pc, from)| from.op.targets().iter().map(move |&to| (to as usize, pc + 1)));
        let atomics = body.instructions.iter().filter(|instruction| matches!(instruction.op, Op::Atomic(_)));
        Some(Facts {
            liveness: Liveness::of(body)?,
            atomic_guards: RegisterSet::of(body, atomics.filter_map(|atomic| Some(atomic.guard?.predicate))),
            loops: jumps.filter(|(header, end)| header < end).collect(),
            in_step: numbered()
                .filter(|(_, instruction)| counts_on_lockstep(&instruction.op))
                .map(|(pc, _)| pc)
                .collect(),
        })
    }

    pub fn loop_at(&self, header: usize) -> Option<Range<usize>> {
        self.loops.get(&header).map(|&end| header..end)
    }

    /// The loops around an instruction, the innermost first.
    pub fn loops_around(&self, pc: usize) -> impl Iterator<Item = Range<usize>> {
        self.loops
            .range(..=pc)
            .rev()
            .map(|(&header, &end)| header..end)
            .filter(move |range| range.contains(&pc))
    }

    pub fn needs_lockstep(&self, range: Range<usize>) -> bool {
        self.in_step
            .get(self.in_step.partition_point(|&pc| pc < range.start))
            .is_some_and(|pc| range.contains(pc))
    }
}
