//! Which lanes run next: divergence, reconvergence and forward progress.
//!
//! Lanes that are at the same operation run together. When they part, each notes the place where
//! all of them must come by again, and waits there for the others. As on sm_70 and later, waiting
//! gives way when nothing else could go on, so that lanes can hand each other locks.

use foldhash::HashMap;

use super::lane::Lane;

/// How many steps a group of lanes may take while others wait, and what a poll counts for.
const TURN: u64 = 1 << 22;
const POLL: u64 = 1 << 12;

/// A set of lanes, one bit each.
pub type Mask = u32;

pub fn members(mut mask: Mask) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

pub fn select(among: Mask, test: impl Fn(usize) -> bool) -> Mask {
    members(among).filter(|&lane| test(lane)).fold(0, |mask, lane| mask | 1 << lane)
}

/// An operation in the call that is so deep. Without one, the moment that call returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub depth: usize,
    pub pc: Option<usize>,
}

struct Meeting {
    expected: Mask,
    arrived: Mask,
    /// When the first of those arrived.
    since: u64,
}

pub struct Warp<'p> {
    pub lanes: Vec<Lane<'p>>,
    /// Those that have not exited.
    pub live: Mask,
    /// Those that wait at a collective operation.
    pub blocked: Mask,
    /// Those that wait at a meeting.
    parked: Mask,
    /// For each lane, the meetings that it has yet to attend, the nearest last.
    appointments: Vec<Vec<(Place, u64)>>,
    meetings: HashMap<u64, Meeting>,
    meetings_called: u64,
    leader: usize,
    /// In steps.
    time: u64,
    turn_ends: u64,
}

impl<'p> Warp<'p> {
    /// Takes 1 to 32 lanes.
    pub fn new(lanes: Vec<Lane<'p>>) -> Self {
        Warp {
            live: Mask::MAX >> (32 - lanes.len()),
            blocked: 0,
            parked: 0,
            appointments: vec![Vec::new(); lanes.len()],
            meetings: HashMap::default(),
            meetings_called: 0,
            leader: 0,
            time: 0,
            turn_ends: TURN,
            lanes,
        }
    }

    fn ready(&self) -> Mask {
        self.live & !self.blocked & !self.parked
    }

    /// The first lane of `mask` from the leader on, going round.
    fn next_of(&self, mask: Mask) -> usize {
        (self.leader + mask.rotate_right(self.leader as u32).trailing_zeros() as usize) % 32
    }

    /// The lanes to run now. Empty if all have exited or are blocked for good.
    pub fn next_group(&mut self) -> Mask {
        if self.ready() == 0 {
            self.give_up_a_meeting(0);
        }
        let ready = self.ready();
        if ready == 0 {
            return 0;
        }
        self.leader = self.next_of(ready);
        select(ready, |lane| self.lanes[lane].is_beside(&self.lanes[self.leader]))
    }

    /// Notes a step of `group`. After a turn's worth, other lanes get to run, since it may be
    /// spinning until they do.
    pub fn count_step(&mut self, group: Mask) {
        self.time += 1;
        if self.time < self.turn_ends {
            return;
        }
        self.turn_ends = self.time + TURN;
        if self.ready() & !group == 0 {
            self.give_up_a_meeting(TURN);
        }
        let others = self.ready() & !group;
        if others != 0 {
            self.leader = self.next_of(others);
        }
    }

    /// Notes a sign that a lane is waiting for another: a sleep, or an atomic that changed nothing.
    pub fn count_poll(&mut self) {
        self.time += POLL;
    }

    /// Sends on the lanes at the latest meeting where some have waited for `patience` steps.
    fn give_up_a_meeting(&mut self, patience: u64) {
        let is_overdue = |meeting: &Meeting| meeting.arrived != 0 && self.time - meeting.since >= patience;
        let overdue = self.meetings.iter_mut().filter(|(_, meeting)| is_overdue(meeting));
        if let Some((_, meeting)) = overdue.max_by_key(|(number, _)| **number) {
            self.parked &= !std::mem::take(&mut meeting.arrived);
        }
    }

    /// If the lanes of `group` are no longer together, arranges for them to meet at `place`.
    pub fn note_divergence(&mut self, group: Mask, place: impl FnOnce() -> Place) {
        let group = group & self.live;
        let Some(first) = members(group).next() else { return };
        if members(group).all(|lane| self.lanes[lane].is_beside(&self.lanes[first])) {
            return;
        }
        // Lanes leave a loop one by one, and all for the same meeting.
        let place = place();
        let expected =
            select(group, |lane| self.appointments[lane].last().is_none_or(|&(next, _)| next != place));
        if expected != 0 {
            self.meetings_called += 1;
            self.meetings.insert(self.meetings_called, Meeting { expected, arrived: 0, since: 0 });
            members(expected).for_each(|lane| self.appointments[lane].push((place, self.meetings_called)));
        }
    }

    /// Makes those of `group` wait that have reached a meeting, and says whether any had.
    pub fn attend_meetings(&mut self, group: Mask) -> bool {
        let mut attended = false;
        if self.meetings.is_empty() {
            return attended;
        }
        for lane in members(group) {
            let (depth, pc) = (self.lanes[lane].callers.len(), self.lanes[lane].frame.pc);
            let is_due = |&mut (place, _): &mut (Place, u64)| {
                depth < place.depth || place == Place { depth, pc: Some(pc) }
            };
            if let Some((_, number)) = self.appointments[lane].pop_if(is_due) {
                self.parked |= 1 << lane;
                self.stop_expecting(number, lane, true);
                attended = true;
            }
        }
        attended
    }

    fn stop_expecting(&mut self, number: u64, lane: usize, arrives: bool) {
        let Some(meeting) = self.meetings.get_mut(&number) else { return };
        if meeting.arrived == 0 {
            meeting.since = self.time;
        }
        meeting.expected &= !(1 << lane);
        meeting.arrived |= Mask::from(arrives) << lane;
        if meeting.expected == 0 {
            self.parked &= !meeting.arrived;
            self.meetings.remove(&number);
        }
    }

    pub fn exit(&mut self, lane: usize) {
        self.live &= !(1 << lane);
        for (_, number) in std::mem::take(&mut self.appointments[lane]) {
            self.stop_expecting(number, lane, false);
        }
    }
}
