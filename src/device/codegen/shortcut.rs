//! Ways from one barrier to the next that a whole warp has taken. The other warps usually need the
//! same unit, and between barriers that are close, finding it anew takes longer than running it.

use super::profile::{Entry, Situation, is_flat};
use super::unit::{Mode, Unit};
use crate::interpret::{Group, Surroundings, Warp};
use crate::lanes::Mask;

const PLACES: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Shortcut<'a> {
    pub function: usize,
    pub pc: usize,
    pub entry: &'a Entry,
    pub situation: &'a Situation,
    pub unit: &'a Unit,
}

/// Those that one thread of the host has found during one launch. A new one may displace another.
pub struct Shortcuts<'a> {
    known: [Option<Shortcut<'a>>; PLACES],
    is_closed: [bool; PLACES],
}

impl Default for Shortcuts<'_> {
    fn default() -> Self {
        Shortcuts { known: [None; PLACES], is_closed: [false; PLACES] }
    }
}

impl<'a> Shortcuts<'a> {
    pub(super) fn remember(&mut self, shortcut: Shortcut<'a>) {
        let (Shortcut { unit, .. }, place) = (shortcut, shortcut.pc % PLACES);
        let is_known = self.known[place].is_some_and(|known| std::ptr::eq(known.unit, unit));
        if unit.mode == Mode::Lanes && !unit.has_calls && !is_known {
            (self.known[place], self.is_closed[place]) = (Some(shortcut), false);
        }
    }

    /// For a unit that has guessed wrong. Only the long way counts that, and has the unit made again.
    pub(super) fn close(&mut self, pc: usize) {
        self.is_closed[pc % PLACES] = true;
    }

    /// The unit for a warp, if it is whole and in just the situation that the unit was made for.
    #[inline]
    pub(super) fn unit_for(&self, warp: &mut Warp, surroundings: &Surroundings) -> Option<&'a Unit> {
        let Group { lanes, frame, pc, needs_interpreter, .. } = warp.current;
        let shortcut = self.known[pc % PLACES].as_ref().filter(|_| !self.is_closed[pc % PLACES])?;
        if lanes != Mask::MAX || needs_interpreter {
            return None;
        }
        let (frame, Shortcut { entry, situation, .. }) = (&mut warp.frames[frame], shortcut);
        let mut inputs = entry.inputs.iter().enumerate();
        let fits = (frame.function, pc) == (shortcut.function, shortcut.pc)
            && is_flat(surroundings.threads, Mask::MAX) == situation.is_flat
            && inputs.all(|(index, &register)| frame.settle(register, Mask::MAX) != situation.varies(index));
        fits.then_some(shortcut.unit)
    }
}
