//! One thread's registers and call stack.

use super::super::code::{CallSite, FIRST_PARAMETER, FRAME, Op, Routine, Slot, ZERO};
use super::super::limits::MOST_LIVE_SLOTS;
use super::fault::Fault;

/// The stack that a call takes beside its `.local` variables, as a return address would.
const CALL_OVERHEAD: u64 = 16;

/// A call in progress.
#[derive(Clone, Copy)]
pub struct Frame<'p> {
    pub routine: &'p Routine,
    /// The operation being executed; in a caller, its call.
    pub pc: usize,
    /// Where the call's slots start among the lane's.
    pub base: usize,
    /// The stack pointer to restore on return.
    pub caller_stack: u64,
}

pub struct Lane<'p> {
    pub slots: Vec<u64>,
    pub frame: Frame<'p>,
    pub callers: Vec<Frame<'p>>,
    /// A local address. The stack grows down, to 0.
    pub stack_pointer: u64,
    most_slots: usize,
}

impl<'p> Lane<'p> {
    /// One of `lane_count` lanes, about to run `kernel`. It still needs [`Lane::open_frame`].
    pub fn new(kernel: &'p Routine, arguments: &[u64], stack_size: u64, lane_count: usize) -> Self {
        let mut slots = vec![0; kernel.slot_count()];
        slots
            .iter_mut()
            .skip(FIRST_PARAMETER as usize)
            .zip(arguments)
            .for_each(|(slot, &value)| *slot = value);
        let frame = Frame { routine: kernel, pc: 0, base: 0, caller_stack: stack_size };
        let most_slots = MOST_LIVE_SLOTS / lane_count;
        Lane { slots, frame, callers: Vec::new(), stack_pointer: stack_size, most_slots }
    }

    pub fn get(&self, slot: Slot) -> u64 {
        self.slots[self.frame.base + slot as usize]
    }

    pub fn set(&mut self, slot: Slot, value: u64) {
        self.slots[self.frame.base + slot as usize] = value;
    }

    pub fn op(&self) -> &'p Op {
        &self.frame.routine.ops()[self.frame.pc]
    }

    /// Whether both are about to execute the same operation, equally deep in their calls.
    pub fn is_beside(&self, other: &Lane) -> bool {
        self.frame.pc == other.frame.pc
            && std::ptr::eq(self.frame.routine, other.frame.routine)
            && self.callers.len() == other.callers.len()
    }

    /// Takes `size` bytes of stack, and returns their local address.
    #[inline]
    pub fn push(&mut self, size: u64, alignment: u64) -> Result<u64, Fault> {
        let lowered = self.stack_pointer.checked_sub(size).ok_or(Fault::StackOverflow { wanted: size })?;
        self.stack_pointer = lowered & alignment.wrapping_neg();
        Ok(self.stack_pointer)
    }

    /// Gives the current call its `.local` variables.
    #[inline]
    pub fn open_frame(&mut self) -> Result<(), Fault> {
        let tables = self.frame.routine.tables();
        let address = self.push(tables.frame_size + CALL_OVERHEAD, tables.frame_alignment)?;
        self.set(FRAME, address);
        Ok(())
    }

    #[inline(always)]
    pub fn call(&mut self, site: &CallSite, callee: &'p Routine) -> Result<(), Fault> {
        let caller = self.frame;
        let base = caller.base + caller.routine.slot_count();
        if base + callee.slot_count() > self.slots.len() || self.callers.len() == self.callers.capacity() {
            self.grow(base + callee.slot_count())?;
        }
        let (theirs, ours) = self.slots[caller.base..].split_at_mut(caller.routine.slot_count());
        ours[ZERO as usize] = 0;
        for (parameter, &argument) in ours[FIRST_PARAMETER as usize..].iter_mut().zip(&site.arguments) {
            *parameter = theirs[argument as usize];
        }
        self.callers.push(caller);
        self.frame = Frame { routine: callee, pc: 0, base, caller_stack: self.stack_pointer };
        self.open_frame()
    }

    #[cold]
    fn grow(&mut self, needed: usize) -> Result<(), Fault> {
        let needed = needed.max(self.slots.len());
        if needed > self.most_slots
            || self.slots.try_reserve(needed - self.slots.len()).is_err()
            || self.callers.try_reserve(1).is_err()
        {
            return Err(Fault::TooManyRegisters);
        }
        self.slots.resize(needed, 0);
        Ok(())
    }

    /// Returns to the caller. False if this is the kernel, which has none.
    #[inline(always)]
    pub fn leave(&mut self) -> bool {
        let Some(caller) = self.callers.pop() else { return false };
        let callee = self.frame;
        let site = &caller.routine.tables().calls[caller.routine.ops()[caller.pc].target as usize];
        for (&to, from) in site.results.iter().zip(callee.routine.tables().results.clone()) {
            self.slots[caller.base + to as usize] = self.slots[callee.base + from];
        }
        self.stack_pointer = callee.caller_stack;
        self.frame = Frame { pc: caller.pc + 1, ..caller };
        true
    }
}
