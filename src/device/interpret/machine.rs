//! A warp in the middle of its turn.

use std::sync::atomic::AtomicU64;

use super::frame::Frame;
use super::observer::{Observer, Position};
use super::surroundings::Surroundings;
use super::warp::{Group, Warp};
use crate::ir::Body;
use crate::lanes::first;
use crate::runtime::{Cause, Fault};

/// Why a warp's turn has ended.
#[derive(Clone, Copy)]
pub enum Stop {
    OutOfFuel,
    /// It lets the other warps catch up, and has not used up its turn.
    Interleaving,
    /// It waits for another thread, and would sleep for so many nanoseconds.
    Polling(u32),
    /// `Warp::arrival` says which.
    Barrier,
    /// Its lanes wait for each other at different places.
    Stuck,
    Exited,
}

pub struct Machine<'m, 'o> {
    pub surroundings: &'m Surroundings<'m>,
    pub warp: &'m mut Warp,
    pub observers: &'m mut [Box<dyn Observer + 'o>],
    /// For coverage. No other thread of the host has the same.
    pub counters: &'m [AtomicU64],
    /// What is left of the turn, in instructions. Only loops and calls use it up.
    pub fuel: i64,
    /// In this module's code, the warp gives way before the first runs of each store that others can see.
    pub interleaved_unit: Option<usize>,
    /// The lane that a fault is blamed on, if not the first of the group.
    pub culprit: Option<usize>,
}

impl<'m> Machine<'m, '_> {
    #[inline]
    pub fn frame(&mut self) -> &mut Frame {
        &mut self.warp.frames[self.warp.current.frame]
    }

    #[inline]
    pub fn body(&self, frame: usize) -> Result<&'m Body, Cause> {
        self.body_of(self.warp.frames[frame].function)
    }

    #[inline]
    pub fn body_of(&self, function: usize) -> Result<&'m Body, Cause> {
        self.surroundings.code.body(function).map_err(|error| Cause::BadCode(error.clone()))
    }

    #[inline]
    pub fn spend(&mut self, instructions: u32) {
        self.fuel -= i64::from(instructions);
    }

    /// Ends the turn, for lack of fuel or to sleep.
    pub fn end_turn(&mut self, sleep: Option<u32>) -> Result<Stop, Cause> {
        let Group { frame, pc, .. } = self.warp.current;
        let has_polled = sleep.is_some() || self.body(frame)?.instructions[pc].polls;
        Ok(match (has_polled, self.warp.end_turn(has_polled)) {
            (false, _) => Stop::OutOfFuel,
            (true, true) => Stop::Polling(0),
            (true, false) => Stop::Polling(sleep.unwrap_or(0)),
        })
    }

    /// Raises an event about a group.
    #[inline]
    pub fn tell(
        &mut self,
        Group { lanes, frame, pc, .. }: Group,
        mut event: impl FnMut(&mut dyn Observer, Position) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        if self.observers.is_empty() {
            return Ok(());
        }
        let at = Position {
            surroundings: self.surroundings,
            warp: self.warp,
            body: self.body(frame)?,
            frame,
            pc,
            lanes,
        };
        self.observers.iter_mut().try_for_each(|observer| event(&mut **observer, at))
    }

    /// Has the observers read what generated code has logged for the current group's call.
    pub fn catch_up(&mut self) -> Result<(), Cause> {
        self.tell(self.warp.current, |observer, at| {
            observer.catches_up(at);
            Ok(())
        })
    }

    /// Whether some observer must see every instruction of the current group for now.
    pub fn is_followed(&mut self) -> Result<bool, Cause> {
        let mut is_followed = false;
        self.tell(self.warp.current, |observer, at| {
            is_followed |= observer.follows(at);
            Ok(())
        })?;
        Ok(is_followed)
    }

    /// The fault of the current group, or of any if none is running.
    #[cold]
    pub fn fault(&self, cause: Cause) -> Fault {
        let mut groups = [&self.warp.current].into_iter().chain(&self.warp.others);
        let group =
            groups.find(|group| self.culprit.map_or(group.lanes, |lane| group.lanes >> lane & 1) != 0);
        let place = group.map(|group| {
            let lane = self.culprit.unwrap_or(first(group.lanes));
            Box::new(self.surroundings.place(self.warp, group.frame, group.pc, lane))
        });
        Fault { cause, place }
    }
}
