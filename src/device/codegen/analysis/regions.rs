//! Where diverged lanes wait, and which of their registers the others may change meanwhile.
//!
//! Lanes that wait at an instruction were last together with the running ones somewhere in a *region*
//! before it. A register that is live there and written in the region is *contested*: waiting lanes keep
//! it in its row. The other live ones are *stable*, and keep their shape. Regions nest.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::facts::Facts;
use super::register_set::RegisterSet;
use crate::ir::Body;

pub struct Region {
    start: usize,
    pub contested: Arc<RegisterSet>,
    pub stable: RegisterSet,
}

/// By the instruction at which each ends.
#[derive(Default)]
pub struct Regions(BTreeMap<usize, Region>);

/// The code that a unit covers.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub body: &'a Body,
    pub facts: &'a Facts,
    pub start: usize,
    pub end: usize,
}

impl Regions {
    pub fn at(&self, place: usize) -> &Region {
        &self.0[&place]
    }

    /// Notes that lanes may leave `from` to wait at `place`. Returns whether a known region has grown.
    pub fn add(&mut self, scope: Scope, from: usize, place: usize) -> bool {
        let (mut has_grown, mut pending) = (false, vec![(from, place)]);
        while let Some((from, place)) = pending.pop() {
            let start = self.close(scope, from, place);
            let old = self.0.get(&place).map(|region| region.start);
            if old.is_some_and(|old| old <= start) {
                continue;
            }
            has_grown |= old.is_some();
            self.0.insert(place, Region::new(scope, start, place));
            let overlapping =
                self.0.range(place + 1..).filter(|(_, outer)| (start + 1..place).contains(&outer.start));
            pending.extend(overlapping.map(|(&outer, _)| (start, outer)));
        }
        has_grown
    }

    /// The start of a region, once it takes in the loops and the regions that reach into it.
    fn close(&self, scope: Scope, mut start: usize, place: usize) -> usize {
        loop {
            let headers = scope.facts.headers_from(start..place).filter(|&header| header >= scope.start);
            let inner = self.0.range(start + 1..place).map(|(_, region)| region.start);
            match headers.chain(inner).min().filter(|&earlier| earlier < start) {
                Some(earlier) => start = earlier,
                None => return start,
            }
        }
    }
}

impl Region {
    fn new(Scope { body, facts, end, .. }: Scope, start: usize, place: usize) -> Region {
        let (mut stable, mut contested) = (facts.liveness.before(body, place), RegisterSet::empty(body));
        for &register in body.instructions[start..place.min(end)].iter().flat_map(|each| each.op.results()) {
            if stable.contains(register) {
                stable.set(register, false);
                contested.set(register, true);
            }
        }
        Region { start, contested: Arc::new(contested), stable }
    }
}
