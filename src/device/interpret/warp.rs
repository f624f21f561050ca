//! A warp: its calls in progress, and the groups of lanes that are at the same place.

use super::copies::CopiesInFlight;
use super::frame::Frame;
use crate::code::Code;
use crate::ir::{Barrier, Body, Op};
use crate::lanes::Mask;
use crate::limits::{MOST_LIVE_REGISTERS, WARP_SIZE};
use crate::runtime::Cause;

/// Lanes that could run wait for so many turns of others before those give way. Without that, a lane
/// could never hand a lock to another.
const MOST_TURNS_STARVED: u32 = 256;
/// The same, if the very same lanes have waited while the others polled.
const MOST_POLLS_STARVED: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Ready,
    /// It has had its turn, and runs again when no other can.
    Deferred,
    /// It is at a `.sync` instruction or a barrier, and not all the others are.
    Waiting,
}

/// Lanes that execute together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Group {
    pub lanes: Mask,
    pub frame: usize,
    pub pc: usize,
    pub state: State,
    /// Generated code has stopped here, at something that only the interpreter does.
    pub needs_interpreter: bool,
    /// It has let the other warps run before this instruction.
    pub has_given_way: bool,
}

/// A whole warp at a barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Arrival {
    pub number: usize,
    /// How many threads the barrier waits for; 0 stands for the whole block.
    pub threads: u32,
    pub waits: bool,
    /// It must go on before the others.
    pub leads: bool,
    /// Of `bar.red`: how many lanes have a true predicate.
    pub true_votes: u32,
}

#[derive(Default)]
pub struct Warp {
    /// In its block.
    pub index: usize,
    pub launched: Mask,
    /// The lanes that have not exited.
    pub live: Mask,
    pub frames: Vec<Frame>,
    /// The group that is running. It has no lanes when none is.
    pub current: Group,
    pub others: Vec<Group>,
    /// At the last barrier that it came to.
    pub arrival: Arrival,
    /// The true votes and all the votes there, once it has opened.
    pub tally: (u32, u32),
    /// For each lane, once any has used `cp.async`.
    pub(super) copies_in_flight: Vec<CopiesInFlight>,
    unused_frames: Vec<usize>,
    live_registers: usize,
    starvation: Starvation,
}

/// The lanes that were ready to run at the end of each of the warp's last turns, and did not.
#[derive(Default)]
struct Starvation {
    lanes: Mask,
    turns: u32,
    /// The lanes that were left out of the last turn, and how many turns in a row were spent polling without them.
    latest: Mask,
    polls: u32,
}

impl Warp {
    /// Starts a kernel in frame 0.
    pub fn start(&mut self, index: usize, lanes: Mask, kernel: usize, body: &Body) -> Result<(), Cause> {
        if self.live != 0 {
            // The last warp here has faulted, or has ended in generated code.
            self.others.clear();
            self.copies_in_flight.clear();
            self.unused_frames.clear();
            self.unused_frames.extend((0..self.frames.len()).rev());
            self.live_registers = 0;
        }
        (self.index, self.launched, self.live, self.starvation) =
            (index, lanes, lanes, Starvation::default());
        self.current =
            Group { lanes, frame: self.push_frame(kernel, body, lanes, None)?, ..Group::default() };
        Ok(())
    }

    /// Takes the current group into the function that it calls.
    pub fn enter(&mut self, function: usize, body: &Body) -> Result<(), Cause> {
        let Group { lanes, frame: caller, pc, .. } = self.current;
        let frame = self.push_frame(function, body, lanes, Some((caller, pc)))?;
        self.current = Group { lanes, frame, ..Group::default() };
        Ok(())
    }

    fn push_frame(
        &mut self,
        function: usize,
        body: &Body,
        lanes: Mask,
        caller: Option<(usize, usize)>,
    ) -> Result<usize, Cause> {
        self.live_registers += body.types.len();
        if self.live_registers * self.launched.count_ones() as usize > MOST_LIVE_REGISTERS {
            return Err(Cause::TooManyRegisters {
                limit: MOST_LIVE_REGISTERS / self.launched.count_ones() as usize,
            });
        }
        let index = self.unused_frames.pop().unwrap_or_else(|| {
            self.frames.push(Frame::default());
            self.frames.len() - 1
        });
        let depth = caller.map_or(0, |(frame, _)| self.frames[frame].depth + 1);
        let frame = &mut self.frames[index];
        (frame.function, frame.caller, frame.depth, frame.lanes) = (function, caller, depth, lanes);
        frame.reset(body);
        Ok(index)
    }

    /// Takes lanes out of a call. Its registers can still be read until the next one is made.
    pub fn leave_frame(&mut self, index: usize, lanes: Mask) {
        let frame = &mut self.frames[index];
        frame.lanes &= !lanes;
        if frame.lanes == 0 {
            self.live_registers -= frame.register_count();
            self.unused_frames.push(index);
        }
    }

    /// Ends the current group's threads.
    pub fn exit(&mut self) {
        let (lanes, mut next) = (std::mem::take(&mut self.current.lanes), Some(self.current.frame));
        while let Some(frame) = next {
            self.leave_frame(frame, lanes);
            next = self.frames[frame].caller.map(|(caller, _)| caller);
        }
        self.live &= !lanes;
    }

    /// Sends some of the current group's lanes, not all, to another instruction of their call.
    pub fn split(&mut self, lanes: Mask, pc: usize) {
        self.current.lanes &= !lanes;
        self.park(Group { lanes, frame: self.current.frame, pc, ..Group::default() });
    }

    /// Sets a group aside. It joins any that is at the same place.
    pub fn park(&mut self, group: Group) {
        let waits = |group: &Group| group.state == State::Waiting;
        let is_here = |other: &&mut Group| {
            (other.frame, other.pc, waits(other)) == (group.frame, group.pc, waits(&group))
        };
        match self.others.iter_mut().find(is_here) {
            _ if group.lanes == 0 => {}
            Some(other) => {
                other.lanes |= group.lanes;
                other.needs_interpreter |= group.needs_interpreter;
                (other.state, self.starvation) = (group.state, Starvation::default());
            }
            None => self.others.push(group),
        }
    }

    /// Makes the deepest and then earliest group that can run the current one. False if none can.
    #[inline]
    pub fn choose(&mut self) -> bool {
        if self.others.is_empty() { self.current.lanes != 0 } else { self.choose_among_several() }
    }

    fn choose_among_several(&mut self) -> bool {
        let current = std::mem::take(&mut self.current);
        self.park(current);
        if !self.others.iter().any(|group| group.state == State::Ready) {
            self.recall_deferred();
        }
        let ready = self.others.iter().enumerate().filter(|(_, group)| group.state == State::Ready);
        let best = ready.min_by_key(|(_, group)| (!self.frames[group.frame].depth, group.pc, group.lanes));
        best.map(|(index, _)| index).inspect(|&index| self.current = self.others.swap_remove(index)).is_some()
    }

    /// Lets the groups that gave way run again. Returns whether there were any.
    pub fn recall_deferred(&mut self) -> bool {
        let deferred = self.others.iter_mut().filter(|group| group.state == State::Deferred);
        deferred.map(|group| group.state = State::Ready).count() > 0
    }

    /// The lanes of the groups, other than the current one, that are in a state.
    #[inline]
    pub fn lanes_in(&self, state: State) -> Mask {
        self.others.iter().filter(|group| group.state == state).fold(0, |lanes, group| lanes | group.lanes)
    }

    /// The current group has used up a turn. Returns whether other lanes could have run instead.
    pub fn end_turn(&mut self, has_polled: bool) -> bool {
        let (idle, old) = (self.lanes_in(State::Ready) | self.lanes_in(State::Deferred), &self.starvation);
        let (lanes, turns) =
            if old.lanes & idle == 0 { (idle, 1) } else { (old.lanes & idle, old.turns + 1) };
        let polls = if old.latest == idle { old.polls } else { 0 } + u32::from(has_polled && idle != 0);
        self.starvation = Starvation { lanes, turns, latest: idle, polls };
        if turns >= MOST_TURNS_STARVED || polls >= MOST_POLLS_STARVED {
            (self.current.state, self.starvation) = (State::Deferred, Starvation::default());
        }
        idle != 0
    }

    /// Moves every lane past the barrier that the warp is at, with the outcome of its vote.
    #[inline]
    pub fn pass_barrier(&mut self, code: &Code, true_votes: u32, votes: u32) {
        if self.others.is_empty() {
            // Generated code leaves a whole warp at a barrier without setting it aside, and reads the votes itself.
            self.tally = (true_votes, votes);
            (self.current.pc, self.current.needs_interpreter) = (self.current.pc + 1, false);
        } else {
            self.pass_barrier_in_groups(code, true_votes, votes);
        }
    }

    fn pass_barrier_in_groups(&mut self, code: &Code, true_votes: u32, votes: u32) {
        for group in &mut self.others {
            let frame = &mut self.frames[group.frame];
            if let Ok(body) = code.body(frame.function)
                && let Op::Barrier(Barrier { vote: Some(vote), d, .. }) = body.instructions[group.pc].op
            {
                frame.set_uniform(d, group.lanes, vote.tally(true_votes, votes) & body.mask(d));
            }
            (group.pc, group.state) = (group.pc + 1, State::Ready);
        }
        if let [only] = self.others[..] {
            self.current = only;
            self.others.clear();
        }
    }

    /// The function and the instruction of each call in progress, from this one outwards.
    pub fn calls(&self, frame: usize, pc: usize) -> impl Iterator<Item = (usize, usize)> {
        let sites = std::iter::successors(Some((frame, pc)), |&(frame, _)| self.frames[frame].caller);
        sites.map(|(frame, pc)| (self.frames[frame].function, pc))
    }

    /// A lane's number in its block.
    pub fn thread(&self, lane: usize) -> usize {
        self.index * WARP_SIZE + lane
    }
}
