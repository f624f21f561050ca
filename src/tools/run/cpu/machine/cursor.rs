//! The interpreter's unchecked view of a call: its next operation and its slots.
//!
//! Everything here rests on three facts. [`Routine::new`] checked that each operation's slots are
//! below the routine's slot count, that each branch's target is one of its operations, and that
//! the last operation is a return. [`Cursor::new`] checks that the slots and the first operation
//! exist. And slot numbers are only ever read from the cursor's own current operation.

use std::marker::PhantomData;

use super::super::code::{FOURTH, Op, Routine};

pub struct Cursor<'a> {
    first: *const Op,
    current: *const Op,
    slots: *mut u64,
    borrowed: PhantomData<(&'a Routine, &'a mut [u64])>,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(routine: &'a Routine, pc: usize, slots: &'a mut [u64]) -> Self {
        let ops = routine.ops();
        assert!(pc < ops.len() && routine.slot_count() <= slots.len());
        let first = ops.as_ptr();
        Cursor { first, current: first.wrapping_add(pc), slots: slots.as_mut_ptr(), borrowed: PhantomData }
    }

    #[inline(always)]
    pub fn op(&self) -> &'a Op {
        // SAFETY: `new`, `advance` and `jump` keep `current` on one of the routine's operations.
        unsafe { &*self.current }
    }

    pub fn pc(&self) -> usize {
        (self.current.addr() - self.first.addr()) / size_of::<Op>()
    }

    /// # Safety
    /// The current operation must not be a return: only then is there a next one.
    #[inline(always)]
    pub unsafe fn advance(&mut self) {
        self.current = self.current.wrapping_add(1);
    }

    /// Returns whether the jump went backwards.
    ///
    /// # Safety
    /// The current operation must be a branch: only then is its target an operation.
    #[inline(always)]
    pub unsafe fn jump(&mut self) -> bool {
        let target = self.first.wrapping_add(self.op().target as usize);
        target <= std::mem::replace(&mut self.current, target)
    }

    #[inline(always)]
    pub fn a(&self) -> u64 {
        // SAFETY: the current operation's slots exist.
        unsafe { *self.slots.add(self.op().a as usize) }
    }

    /// Slot `b` plus the immediate.
    #[inline(always)]
    pub fn b(&self) -> u64 {
        // SAFETY: the current operation's slots exist.
        unsafe { *self.slots.add(self.op().b as usize) }.wrapping_add(self.op().immediate)
    }

    #[inline(always)]
    pub fn c(&self) -> u64 {
        // SAFETY: the current operation's slots exist.
        unsafe { *self.slots.add(self.op().c as usize) }
    }

    #[inline(always)]
    pub fn fourth(&self) -> u64 {
        // SAFETY: every routine has the slots that come before its parameters.
        unsafe { *self.slots.add(FOURTH as usize) }
    }

    #[inline(always)]
    pub fn set_d(&mut self, value: u64) {
        // SAFETY: the current operation's slots exist, and the cursor borrows them exclusively.
        unsafe { *self.slots.add(self.op().d as usize) = value }
    }
}
