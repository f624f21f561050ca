//! A warp in the middle of its turn.

use super::frame::Frame;
use super::observer::{Observer, Position};
use super::surroundings::Surroundings;
use super::warp::{Group, Warp};
use crate::ir::Body;
use crate::lanes::first;
use crate::runtime::{Cause, Fault};

/// Why a warp's turn has ended.
pub enum Stop {
    OutOfFuel,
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
    /// What is left of the turn, in instructions. Only loops, calls and polling use it up.
    pub fuel: i64,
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
        self.warp.spend(instructions.into());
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
