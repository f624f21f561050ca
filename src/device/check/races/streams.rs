//! Races between launches and copies that no stream orders.
//!
//! Each object keeps the bytes that its latest users reached. So a race is found when the second of its
//! two pieces of work ends, whichever that is.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::arena::Arena;
use super::history::{Manner, PAGE_WORDS, Packing, Record, Slot, WHOLE_WORD, WORD_BYTES};
use crate::check::ledger::Ledger;
use crate::check::objects::{Moment, Name, Object};
use crate::check::report::{Event, Kind, Report};
use crate::check::sites::Whereabouts;
use crate::lanes::members;
use crate::sync::lock;

/// For each object. Beyond these, a race may be missed.
const MOST_USES: usize = 32;
/// Beyond these, a run may take in the accesses of other instructions.
const MOST_EXACT_RUNS: usize = 1024;

/// A place in the order of all streams' work, as a vector clock. Work is sorted into *chains*, in each of
/// which one piece follows the other.
#[derive(Clone)]
pub struct Stamp {
    pub chain: usize,
    /// For each chain, the number of its last piece that is this one or comes before it.
    pub clock: Arc<[u64]>,
}

impl Stamp {
    pub fn number(&self) -> u64 {
        self.clock[self.chain]
    }

    fn follows(&self, other: &Stamp) -> bool {
        self.clock.get(other.chain).is_some_and(|&known| other.number() <= known)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum HostAction {
    Copy,
    Fill,
    Unmap,
}

#[derive(Clone)]
enum User {
    Launch(Arc<Whereabouts>, Packing),
    Host(HostAction, Moment),
}

/// Bytes in a row, with the access to the first.
#[derive(Clone)]
struct Run {
    bytes: Range<u64>,
    /// Those among the first `GAP_REACH` that were not reached. They keep a strided access small.
    gaps: u128,
    record: Record,
}

const GAP_REACH: u64 = u128::BITS as u64;

impl Run {
    fn has(&self, address: u64) -> bool {
        let offset = address - self.bytes.start;
        offset >= GAP_REACH || self.gaps >> offset & 1 == 0
    }
}

const READS: usize = 0;
const WRITES: usize = 1;
const ATOMICS: usize = 2;

struct Use {
    stamp: Stamp,
    user: User,
    /// Reads, writes and atomic operations, each in the order of their addresses.
    runs: [Vec<Run>; 3],
}

#[derive(Default)]
pub struct Streams(Mutex<HashMap<u64, VecDeque<Use>>>);

fn extend(runs: &mut Vec<Run>, bytes: Range<u64>, record: Record) {
    let is_exact = runs.len() < MOST_EXACT_RUNS;
    match runs.last_mut().filter(|last| !is_exact || last.record.site() == record.site()) {
        Some(last) if bytes.start <= last.bytes.end => last.bytes.end = last.bytes.end.max(bytes.end),
        Some(last) if !is_exact && bytes.start - last.bytes.start < GAP_REACH => {
            last.gaps |= (1 << (bytes.start - last.bytes.start)) - (1 << (last.bytes.end - last.bytes.start));
            last.bytes.end = bytes.end;
        }
        _ => runs.push(Run { bytes, gaps: 0, record }),
    }
}

/// The first byte that both reach, with its runs.
fn overlap<'r>(mut own: &'r [Run], mut others: &'r [Run]) -> Option<(u64, &'r Run, &'r Run)> {
    loop {
        let (a, b) = (own.first()?, others.first()?);
        let mut both = a.bytes.start.max(b.bytes.start)..a.bytes.end.min(b.bytes.end);
        if let Some(address) = both.find(|&address| a.has(address) && b.has(address)) {
            return Some((address, a, b));
        } else if a.bytes.end <= b.bytes.end {
            own = &own[1..];
        } else {
            others = &others[1..];
        }
    }
}

impl Use {
    fn is_launch(&self) -> bool {
        matches!(self.user, User::Launch(..))
    }

    fn has_same_bytes(&self, other: &Use) -> bool {
        let same = |(own, theirs): (&Vec<Run>, &Vec<Run>)| {
            own.iter().map(|run| (&run.bytes, run.gaps)).eq(theirs.iter().map(|run| (&run.bytes, run.gaps)))
        };
        self.runs.iter().zip(&other.runs).all(same)
    }

    fn event(&self, run: &Run) -> Event {
        match &self.user {
            User::Host(_, moment) => moment.event().unwrap_or(Event::Host(Vec::new())),
            User::Launch(whereabouts, packing) => {
                let actor = packing.actor(run.record);
                whereabouts.place(run.record.site(), actor.block, actor.thread).into()
            }
        }
    }

    fn noun(&self, kind: usize) -> &'static str {
        match self.user {
            User::Launch(..) => ["load", "store", "atomic operation"][kind],
            User::Host(HostAction::Copy, _) => "copy",
            User::Host(HostAction::Fill, _) => "fill",
            User::Host(HostAction::Unmap, _) => "unmapping",
        }
    }

    /// The race with an earlier use that nothing orders it with, if they have one.
    fn race(&self, old: &Use, object: &Object) -> Option<Report> {
        // GCC's atomic load looks like a plain one.
        let races = |&(own, other): &(usize, usize)| {
            own == WRITES || other == WRITES || (own != other && !(self.is_launch() && old.is_launch()))
        };
        let pairs = [WRITES, ATOMICS, READS]
            .into_iter()
            .flat_map(|own| [WRITES, ATOMICS, READS].map(|other| (own, other)));
        let (own, other, (address, a, b)) = pairs
            .filter(races)
            .find_map(|(own, other)| Some((own, other, overlap(&self.runs[own], &old.runs[other])?)))?;
        let preposition = match self.noun(own) {
            "unmapping" => "of",
            _ => ["from", "to", "on"][own],
        };
        let message = format!(
            "{} {preposition} {}, and nothing orders it with the {} in another stream or queue",
            self.noun(own),
            object.locate(address),
            old.noun(other)
        );
        Some(Report {
            other: Some((format!("the other {} is", old.noun(other)), old.event(b))),
            memory: Some(object.subject()),
            hint: Some("one of the two must wait for the other, through an event, a `wait` or the host"),
            ..Report::new(Kind::Race, message, self.event(a))
        })
    }
}

impl Streams {
    fn add(&self, object: &Object, new: Use) -> Vec<Report> {
        let mut all = lock(&self.0);
        let uses = all.entry(object.extent.start).or_default();
        let is_concurrent = |old: &&Use| !new.stamp.follows(&old.stamp) && !old.stamp.follows(&new.stamp);
        let reports: Vec<_> =
            uses.iter().filter(is_concurrent).filter_map(|old| new.race(old, object)).collect();
        uses.retain(|old| !(new.stamp.follows(&old.stamp) && new.has_same_bytes(old)));
        uses.truncate(MOST_USES - 1);
        uses.push_front(new);
        reports
    }

    pub(in crate::check) fn host_uses(
        &self,
        stamp: &Stamp,
        object: &Object,
        ranges: impl Iterator<Item = Range<u64>>,
        (action, writes): (HostAction, bool),
        moment: Moment,
    ) -> Vec<Report> {
        let mut runs: [Vec<Run>; 3] = Default::default();
        ranges.for_each(|bytes| {
            extend(&mut runs[if writes { WRITES } else { READS }], bytes, Record::default())
        });
        self.add(object, Use { stamp: stamp.clone(), user: User::Host(action, moment), runs })
    }

    pub(in crate::check) fn launch_ends(
        &self,
        launch: &Arc<Whereabouts>,
        ledger: &Ledger,
        arena: &Arena,
        stamp: Option<&Stamp>,
    ) -> Vec<Report> {
        let mut reports = Vec::new();
        if arena.communicates.load(Relaxed) {
            self.forget_all();
            return reports;
        }
        let Some(stamp) = stamp else { return reports };
        let user = User::Launch(launch.clone(), Packing::of(launch));
        let mut current: Option<(Object, [Vec<Run>; 3])> = None;
        let mut finish = |done: Option<(Object, [Vec<Run>; 3])>| {
            // A heap block's addresses are soon another's, and the stacks are each launch's own.
            if let Some((object, runs)) = done.filter(|(object, _)| matches!(object.name, Name::Other(_))) {
                reports.extend(self.add(&object, Use { stamp: stamp.clone(), user: user.clone(), runs }));
            }
        };
        for (number, page) in arena.history.pages() {
            let slots = [(READS, Slot::Read), (WRITES, Slot::Write), (ATOMICS, Slot::Strong)];
            for word in number * PAGE_WORDS..(number + 1) * PAGE_WORDS {
                for (kind, slot) in slots {
                    let counts = |record: &Record| {
                        !matches!(record.manner(), Manner::None | Manner::Flag | Manner::Lock)
                    };
                    let mut records = page.with_parts().map(|page| page.get(slot, word)).filter(counts);
                    let Some(record) = records.next() else { continue };
                    let bytes = records.fold(record.bytes(), |bytes, other| bytes | other.bytes());
                    let address = word * WORD_BYTES;
                    if current.as_ref().is_none_or(|(object, _)| !object.extent.contains(&address)) {
                        let next = ledger.owner(address).map(|object| (object, Default::default()));
                        finish(std::mem::replace(&mut current, next));
                    }
                    let Some((_, runs)) = &mut current else { continue };
                    if bytes == WHOLE_WORD {
                        extend(&mut runs[kind], address..address + WORD_BYTES, record);
                    } else {
                        let bytes = members(bytes.into()).map(|byte| address + byte as u64);
                        bytes.for_each(|byte| extend(&mut runs[kind], byte..byte + 1, record));
                    }
                }
            }
        }
        finish(current);
        reports
    }

    /// The object that starts here is gone.
    pub(in crate::check) fn forget(&self, address: u64) {
        lock(&self.0).remove(&address);
    }

    /// Work may have been ordered in a way that no stream shows.
    pub fn forget_all(&self) {
        *lock(&self.0) = HashMap::default();
    }
}
