//! The events that the interpreter raises, also for generated code. Tracing and the checks observe them.

use std::ops::Range;

use super::frame::Frame;
use super::lookout::Lookout;
use super::surroundings::Surroundings;
use super::warp::Warp;
use crate::ir::{Body, Call, Instruction};
use crate::lanes::Mask;
use crate::runtime::{Cause, Place};

/// Some lanes of a warp, at an instruction.
#[derive(Clone, Copy)]
pub struct Position<'p> {
    pub surroundings: &'p Surroundings<'p>,
    pub warp: &'p Warp,
    pub body: &'p Body,
    pub frame: usize,
    pub pc: usize,
    pub lanes: Mask,
}

impl<'p> Position<'p> {
    pub fn registers(&self) -> &'p Frame {
        &self.warp.frames[self.frame]
    }

    pub fn instruction(&self) -> &'p Instruction {
        &self.body.instructions[self.pc]
    }

    pub fn place(&self, lane: usize) -> Place {
        self.surroundings.place(self.warp, self.frame, self.pc, lane)
    }
}

/// What an observer must see, besides calls, returns, the stack pointer's moves and the heap. Generated
/// code raises no other events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interest {
    /// There is no observer.
    #[default]
    Nothing,
    /// The accesses outside the extents of its `lookout`. Only one observer of a block may have that.
    Extents,
    /// Those, and all atomic operations, fences, exchanges and barriers.
    Events,
    Instructions,
}

/// It watches one block at a time, on whichever thread of the host runs that.
#[allow(unused_variables)]
pub trait Observer: Send {
    fn interest(&self) -> Interest {
        Interest::Events
    }

    /// For generated code of this function. It stays where it is for the observer's life.
    fn lookout(&mut self, at: Position) -> Option<Lookout<'_>> {
        None
    }

    /// Generated code is about to reach bytes outside its instruction's extent. If it may do so without a
    /// probe, the extent has them afterwards.
    fn admits(&mut self, at: Position, hull: Range<u64>) -> bool {
        false
    }

    /// The log has the accesses that generated code has made in this call.
    fn catches_up(&mut self, at: Position) {}

    /// Whether it must see every instruction of a call for now.
    fn follows(&mut self, at: Position) -> bool {
        false
    }

    /// The `index`th block of the grid starts.
    fn block_starts(&mut self, index: u64) {}

    /// Before an instruction, with the lanes that pass its guard.
    fn executes(&mut self, at: Position) -> Result<(), Cause> {
        Ok(())
    }

    /// After a load or an atomic operation.
    fn has_read(&mut self, at: Position) {}

    /// The device refuses these lanes' access. If that has been reported, they may go on without it.
    fn forgives(&mut self, at: Position) -> bool {
        false
    }

    /// The lanes are at the start of a function, which has its arguments.
    fn entered(&mut self, at: Position) -> Result<(), Cause> {
        Ok(())
    }

    /// The lanes are about to return from a function to this call.
    fn returns(&mut self, at: Position, call: &Call) -> Result<(), Cause> {
        Ok(())
    }

    /// A shuffle, vote or the like happens now, among these lanes and perhaps others of `present`.
    /// `members` is its mask.
    fn exchanges(&mut self, at: Position, present: Mask, members: Mask) {}

    /// The lanes have come to a barrier, and so have all others of their warp that are left.
    fn arrives(&mut self, at: Position, barrier: usize) {}

    /// A barrier lets these warps go on. `absent` threads of the block had exited instead of coming.
    fn releases(&mut self, barrier: usize, waiting_warps: u32, absent: u32) {}

    /// The bytes that a `cp.async` has stored are taken away, or else they arrive.
    fn holds_back(&mut self, bytes: Range<u64>, is_held: bool) {}

    /// An observer that keeps the heap's books gives the result of a lane's `malloc`.
    fn serves_malloc(&mut self, at: Position, lane: usize, size: u64) -> Result<Option<u64>, Cause> {
        Ok(None)
    }

    /// Likewise, returns whether it has taken care of a `free`.
    fn serves_free(&mut self, at: Position, lane: usize, address: u64) -> Result<bool, Cause> {
        Ok(false)
    }

    /// `malloc` has given a block.
    fn allocated(&mut self, at: Position, address: u64, size: u64) {}
}
