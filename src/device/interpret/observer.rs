//! The events that the interpreter raises. Tracing and each check are an observer of them.

use super::frame::Frame;
use super::surroundings::Surroundings;
use super::warp::Warp;
use crate::ir::{Access, Body, Call, Instruction};
use crate::lanes::Mask;
use crate::memory::{AccessKind, Cell};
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

/// An access that is about to happen.
pub struct MemoryEvent<'e> {
    pub access: &'e Access,
    pub kind: AccessKind,
    /// All that make this very access: several if they agree on the address, and on what they store.
    pub lanes: Mask,
    /// The generic address.
    pub address: u64,
    /// `None` if the device refuses the access.
    pub cell: Option<Cell<'e>>,
}

#[allow(unused_variables)]
pub trait Observer {
    fn block_starts(&mut self) {}

    /// Before an instruction, with the lanes that pass its guard.
    fn executes(&mut self, at: Position) {}

    /// Returns whether the access was reported, so that the thread may go on even if it is refused.
    fn accesses(&mut self, at: Position, event: &MemoryEvent) -> bool {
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

    /// The bytes to leave unused on each side of a heap block.
    fn red_zone(&self) -> u64 {
        0
    }

    fn allocated(&mut self, at: Position, lane: usize, address: u64, size: u64) {}

    /// A lane frees a block. An observer that holds it back says which to free in its place, or 0.
    fn frees(&mut self, at: Position, lane: usize, address: u64) -> u64 {
        address
    }
}
