//! What generated code keeps of a warp from one of its turns to the next.
//!
//! At a barrier inside calls, each unit saves its registers as for any exit. But no frames are made of them.
//! The calls are *held*, and go on one by one, from the innermost outwards, once the barrier has opened.

use super::call_stack::{CallStack, Stopped};
use super::compiler::Accelerator;
use super::context::{Context, OfWarp, Outcome, SUSPENDED};
use super::executable::Storage;
use super::unit::{Reason, Unit};
use crate::interpret::{Stop, Surroundings, Warp};
use crate::lanes::{Mask, NarrowLanes, last};

/// Deeper recursion gets frames, which count against the interpreter's limit.
const MOST_HELD_CALLS: usize = 64;
/// Calls that need more for their rows get frames too.
pub const MOST_CALL_ROW_WORDS: usize = 128 << 10;

/// What a warp keeps from its first turn to its exit.
#[derive(Default)]
pub struct Seat {
    pub warp: Warp,
    pub pause: Pause,
}

#[derive(Default)]
pub struct Pause {
    pub(super) next: Next,
    /// What the unit that has started from the frame keeps.
    words: Vec<u64>,
    pub(super) calls: Box<CallStack>,
    /// The rows of the calls that have no frames.
    call_rows: Vec<u64>,
    /// The unit that has run the whole kernel for the last warp here, which has left its frame as it found it.
    /// With it is whether that warp was flat.
    whole_kernel: Option<(usize, bool)>,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Next {
    /// The frame is up to date.
    #[default]
    Frame,
    /// The warp goes on in a unit, from its start, which is point 0, or from a barrier.
    Point { unit: usize, point: usize },
    /// The same once the held calls have returned. The unit has taken this exit at the first of them.
    InCalls { unit: usize, point: usize, exit: usize },
    /// It has just left a unit, and the context still has what the exit saved.
    Exit { unit: usize, exit: usize, fuel: i64 },
}

/// A warp whose turn it is, and what runs its code.
pub(super) struct Turn<'t> {
    pub context: &'t mut Context,
    pub accelerator: &'t Accelerator,
    pub surroundings: &'t Surroundings<'t>,
    pub warp: &'t mut Warp,
    pub pause: &'t mut Pause,
}

impl Pause {
    pub fn clear(&mut self) {
        (self.next, self.whole_kernel) = (Next::Frame, None);
        self.calls.clear();
    }

    /// The unit that the warp is in, and the point at which it goes on there, unless it is in calls.
    #[inline(always)]
    pub(super) fn point(&self) -> Option<(usize, usize)> {
        if let Next::Point { unit, point } = self.next { Some((unit, point)) } else { None }
    }

    pub fn can_join_convoy(&self) -> bool {
        self.point().is_some()
    }

    pub(super) fn wait_at(&mut self, unit: usize, point: usize) {
        self.next = Next::Point { unit, point };
    }

    #[inline(always)]
    pub(super) fn of_warp(&mut self, surroundings: &Surroundings, warp: &Warp) -> OfWarp {
        OfWarp::new(surroundings, warp, &mut self.calls, &mut self.call_rows)
    }

    /// Makes room for all that a unit keeps of the warp.
    #[inline(always)]
    pub(super) fn storage(&mut self, warp: &mut Warp, unit: &Unit) -> Storage {
        if self.words.len() < unit.paused_words {
            self.words.resize(unit.paused_words, 0);
        }
        let (scalars, rows) = warp.frames[warp.current.frame].raw_parts(unit.uses_rows);
        Storage { scalars, rows, paused: self.words.as_mut_ptr() }
    }

    /// The rows of a call, given their address.
    pub(super) fn rows_from(&self, address: usize) -> &[u64] {
        let offset = address.wrapping_sub(self.call_rows.as_ptr().addr()) / size_of::<u64>();
        self.call_rows.get(offset..).unwrap_or_default()
    }

    /// No call may be using them.
    pub(super) fn grow_call_rows(&mut self, more: usize) {
        if self.call_rows.len() < MOST_CALL_ROW_WORDS {
            // The system zeroes a large block lazily.
            self.call_rows = vec![0; (self.call_rows.len() + more).next_power_of_two()];
        }
    }

    /// Leaves things as if the unit under the held calls had just taken its exit.
    pub(super) fn give_up_calls(&mut self, context: &mut Context, accelerator: &Accelerator, fuel: i64) {
        let Next::InCalls { unit, exit, .. } = self.next else { return };
        let count = accelerator.unit(unit).exits[exit].words();
        context.spilled[..count].copy_from_slice(&self.words[..count]);
        self.next = Next::Exit { unit, exit, fuel };
    }

    /// Starts another warp of the same launch with the last one's frame and unit, if it can.
    #[inline]
    pub fn restart(
        &mut self,
        warp: &mut Warp,
        index: usize,
        lanes: Mask,
        threads: &[NarrowLanes; 3],
    ) -> bool {
        let fits =
            |&(_, was_flat): &(usize, bool)| lanes == warp.launched && was_flat == is_flat(threads, lanes);
        let Some((unit, _)) = self.whole_kernel.filter(fits) else { return false };
        (warp.index, warp.current.pc, self.next, self.whole_kernel) =
            (index, 0, Next::Point { unit, point: 0 }, None);
        true
    }
}

impl Turn<'_> {
    /// Goes on from the pause, and says so if that is the whole turn. The context must be filled for the warp.
    #[inline(always)]
    pub fn go_on(mut self, fuel: &mut i64) -> Option<Stop> {
        let (number, point, left) = match self.pause.next {
            Next::Point { unit, point } => (unit, point, *fuel),
            Next::InCalls { unit, point, .. } => match self.finish_calls(*fuel) {
                Some(left) => (unit, point, left),
                None => return self.follow_calls(unit, self.context.fuel, fuel),
            },
            Next::Frame | Next::Exit { .. } => return None,
        };
        let unit = self.accelerator.unit(number);
        let storage = self.pause.storage(self.warp, unit);
        // SAFETY: the unit was made from this frame's function, for the shapes that its registers have or
        // for the pause that it has left, and the storage has room for it. The context's addresses come
        // from the surroundings and the pause, which outlive the call.
        let outcome = unsafe { unit.code.run(self.context, left, point, storage) };
        self.follow((number, unit), outcome, fuel)
    }

    /// The fuel that is left, if all the held calls have returned.
    fn finish_calls(&mut self, mut fuel: i64) -> Option<i64> {
        let Turn { context, pause, .. } = self;
        while let Some(stopped @ Stopped { call, .. }) = pause.calls.pop() {
            (context.lanes, context.free_rows) = (self.warp.live, call.rows);
            let (unit, words) = (self.accelerator.unit(call.unit), pause.calls.words_of(&stopped).as_ptr());
            // SAFETY: the unit has saved these words at the exit that has this point, and loads them before it
            // can push others. Its rows have not moved.
            let outcome = unsafe { unit.code.resume(context, fuel, call.departure.point(), words) };
            if outcome.fuel == SUSPENDED {
                return None;
            }
            (fuel, context.passed[0]) = (outcome.fuel, outcome.value);
        }
        Some(fuel)
    }

    /// Notes how a unit that started from the frame has returned, and says so if that ends the turn.
    #[inline(always)]
    pub fn follow(
        mut self,
        (number, unit): (usize, &Unit),
        outcome: Outcome,
        fuel: &mut i64,
    ) -> Option<Stop> {
        let (index, exit) = (outcome.value as usize, &unit.exits[outcome.value as usize]);
        self.pause.whole_kernel = None;
        let stop = match exit.reason {
            Reason::Pause(arrival, point) => {
                (self.warp.current.pc, self.warp.arrival) =
                    (exit.pc, arrival.unwrap_or(self.context.arrival));
                self.pause.wait_at(number, point);
                Stop::Barrier
            }
            Reason::Finished => self.finish(number),
            Reason::InCall(Some(point)) => {
                self.pause.words[..exit.words()].copy_from_slice(&self.context.spilled[..exit.words()]);
                self.pause.next = Next::InCalls { unit: number, point, exit: index };
                return self.follow_calls(number, outcome.fuel, fuel);
            }
            _ => {
                self.pause.calls.sort();
                self.pause.next = Next::Exit { unit: number, exit: index, fuel: outcome.fuel };
                return None;
            }
        };
        *fuel = outcome.fuel;
        Some(stop)
    }

    #[inline(always)]
    fn finish(&mut self, unit: usize) -> Stop {
        self.pause.next = Next::Frame;
        self.pause.whole_kernel = Some((unit, is_flat(self.surroundings.threads, self.warp.launched)));
        Stop::Exited
    }

    /// Like `follow`, for the calls that have stopped under that unit.
    #[inline]
    fn follow_calls(&mut self, outermost: usize, left: i64, fuel: &mut i64) -> Option<Stop> {
        let can_go_on = self.pause.calls.sort() && self.pause.calls.calls().len() <= MOST_HELD_CALLS;
        let stop = match self.pause.calls.innermost() {
            Some(departure) if departure.is_at_barrier() && can_go_on => {
                // Until the calls get frames, the place counts from the barrier.
                (self.warp.current.pc, self.warp.arrival) = (0, self.context.arrival);
                Stop::Barrier
            }
            Some(departure) if departure.has_finished() && self.accelerator.unit(outermost).starts_kernel => {
                self.pause.calls.clear();
                self.finish(outermost)
            }
            _ => {
                self.pause.give_up_calls(self.context, self.accelerator, left);
                return None;
            }
        };
        *fuel = left;
        Some(stop)
    }
}

/// Whether `%tid.y` and `%tid.z` are the same in all the lanes that a warp was launched with.
#[inline]
pub(super) fn is_flat([_, rows, planes]: &[NarrowLanes; 3], launched: Mask) -> bool {
    (rows[0], planes[0]) == (rows[last(launched)], planes[last(launched)])
}
