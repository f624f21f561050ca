//! A function's liveness and loops, which all the units that are made of it share.

use std::collections::BTreeMap;
use std::ops::Range;

use super::liveness::Liveness;
use super::numbers::read_only_as_numbers;
use super::register_set::RegisterSet;
use crate::ir::Body;

pub struct Facts {
    pub liveness: Liveness,
    /// The registers in which one NaN is as good as another.
    pub numbers: RegisterSet,
    /// From each loop's header to just after its last way back. With several entries, loops may overlap.
    loops: BTreeMap<usize, usize>,
    /// Each way back and its header, in order.
    back_edges: Vec<(usize, usize)>,
}

impl Facts {
    pub fn of(body: &Body) -> Option<Facts> {
        let numbered = body.instructions.iter().enumerate();
        let jumps =
            numbered.flat_map(|(pc, from)| from.op.targets().iter().map(move |&to| (pc, to as usize)));
        let back_edges: Vec<_> = jumps.filter(|(pc, header)| header <= pc).collect();
        let loops = back_edges.iter().map(|&(pc, header)| (header, pc + 1)).collect();
        Some(Facts { liveness: Liveness::of(body)?, numbers: read_only_as_numbers(body), loops, back_edges })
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

    /// Where some instructions may jump back to.
    pub fn headers_from(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let later = &self.back_edges[self.back_edges.partition_point(|&(pc, _)| pc < range.start)..];
        later.iter().take_while(move |&&(pc, _)| pc < range.end).map(|&(_, header)| header)
    }
}
