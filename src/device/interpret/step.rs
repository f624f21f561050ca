//! Executes instructions for the lanes of the current group.

use std::sync::atomic::{Ordering, fence};

use super::compute::compute;
use super::machine::{Machine, Stop};
use super::warp::Group;
use crate::ir::{Access, Body, Call, Callee, DISCARD, FRAME, Instruction, Op, Reg, STACK, Sign, Special};
use crate::lanes::{Mask, first, members, select};
use crate::limits::WARP_SIZE;
use crate::memory::layout::space_of;
use crate::ptx::types::Space;
use crate::runtime::Cause;
use crate::semantics::outcome;

/// What a call costs of a warp's turn, so that recursion without loops ends it too.
pub const CALL_COST: u32 = 16;
/// So many runs of each store are interleaved. That is twice the warps of the largest block.
const INTERLEAVED_RUNS: u8 = 64;

impl<'m> Machine<'m, '_> {
    /// Runs the warp until it must stop. Each `step` moves the current group on, as `run_block` does.
    #[inline(always)]
    pub fn run_turn(
        &mut self,
        mut step: impl FnMut(&mut Self) -> Result<Option<Stop>, Cause>,
    ) -> Result<Stop, Cause> {
        while self.warp.choose() {
            if self.fuel <= 0 {
                return self.end_turn(None);
            }
            if let Some(stop) = step(self)? {
                return Ok(stop);
            }
        }
        self.why_idle()
    }

    /// Runs the current group to the end of its basic block. Says why the turn has ended, if it has.
    pub fn run_block(&mut self) -> Result<Option<Stop>, Cause> {
        self.warp.current.needs_interpreter = false;
        let body = self.body(self.warp.current.frame)?;
        loop {
            let Group { lanes: all, pc, .. } = self.warp.current;
            let instruction = &body.instructions[pc];
            let lanes = self.passing(instruction);
            if let Op::Store { access, .. } = &instruction.op
                && self.gives_way(instruction, access, lanes)
            {
                return Ok(Some(Stop::Interleaving));
            }
            self.tell(Group { lanes, ..self.warp.current }, |observer, at| observer.executes(at))?;
            if lanes != 0 && !self.execute(body, instruction, lanes)? {
                if lanes != all {
                    instruction.history.note(Sign::Varied);
                    self.warp.split(all & !lanes, pc + 1);
                }
                return self.control(body, instruction);
            }
            self.warp.current.pc = pc + 1;
            if body.instructions[pc + 1].starts_block {
                return Ok(None);
            }
        }
    }

    /// Does the current group's instruction, which must be one that goes straight on, and stays there.
    pub fn run_instruction(&mut self) -> Result<&'m Instruction, Cause> {
        let body = self.body(self.warp.current.frame)?;
        let instruction = &body.instructions[self.warp.current.pc];
        let lanes = self.passing(instruction);
        self.tell(Group { lanes, ..self.warp.current }, |observer, at| observer.executes(at))?;
        if lanes != 0 {
            self.execute(body, instruction, lanes)?;
        }
        Ok(instruction)
    }

    /// The lanes of the current group that pass an instruction's guard.
    #[inline(always)]
    fn passing(&mut self, instruction: &Instruction) -> Mask {
        let all = self.warp.current.lanes;
        instruction
            .guard
            .map_or(all, |guard| self.frame().truth(guard.predicate, all) ^ if guard.sense { 0 } else { all })
    }

    /// Between a warp's load of a word and its store there, the other warps get to load it too. So an
    /// update that nothing protects is lost, as on a GPU, and code that has become busy pays nothing.
    #[inline]
    fn gives_way(&mut self, store: &Instruction, access: &Access, lanes: Mask) -> bool {
        let gives_way = self.interleaved_unit.is_some()
            && !self.warp.current.has_given_way
            && lanes != 0
            && self.interleaved_unit
                == self.surroundings.code.unit_of(self.warp.frames[self.warp.current.frame].function)
            && space_of(access.address(self.frame().get(access.base, first(lanes)))) != Space::Local
            && store.history.is_among_first(INTERLEAVED_RUNS);
        (self.warp.current.has_given_way, self.warp.current.needs_interpreter) = (gives_way, gives_way);
        gives_way
    }

    /// Does an instruction for some lanes of the current group. False for one that `control` must do.
    #[inline(always)]
    fn execute(&mut self, body: &Body, instruction: &Instruction, lanes: Mask) -> Result<bool, Cause> {
        match &instruction.op {
            Op::Compute(op) => compute(self.frame(), op, &instruction.history, lanes),
            &Op::Read { d, special } => self.read(d, special, lanes),
            Op::Load { access, d } => self.load(body, (access, &instruction.history), d, lanes)?,
            Op::Store { access, values } => self.store(access, values, lanes)?,
            Op::Atomic(atomic) => self.atomic(body, atomic, lanes)?,
            Op::Texture(texture) => self.texture(texture, lanes)?,
            Op::Fence(_) => fence(Ordering::SeqCst),
            &Op::Reserve { bytes, alignment } => self.reserve(bytes, alignment, lanes)?,
            &Op::Restore { to } => self.restore(to, lanes)?,
            Op::Count(counter) => self.count(counter, lanes),
            Op::Matrix(step) => self.matrix(step, lanes)?,
            Op::AsyncCopy(step) => self.async_copy(step, lanes),
            Op::Builtin { builtin, d, arguments } => self.call_driver(*builtin, *d, arguments, lanes)?,
            Op::Jump { .. }
            | Op::Switch { .. }
            | Op::Call(_)
            | Op::Return
            | Op::Exit
            | Op::Trap(_)
            | Op::Sleep { .. }
            | Op::Collective(_)
            | Op::Barrier(_) => return Ok(false),
        }
        if let Op::Load { .. } | Op::Atomic(_) | Op::Texture(_) = instruction.op {
            if instruction.op.results().iter().any(|&d| d != DISCARD && self.frame().uniform(d).is_none()) {
                instruction.history.note(Sign::Varied);
            }
            self.tell(Group { lanes, ..self.warp.current }, |observer, at| {
                observer.has_read(at);
                Ok(())
            })?;
        }
        Ok(true)
    }

    /// What ends a basic block, for the whole of the current group.
    fn control(&mut self, body: &'m Body, instruction: &'m Instruction) -> Result<Option<Stop>, Cause> {
        let Group { lanes, pc, .. } = self.warp.current;
        match &instruction.op {
            &Op::Jump { target, cost } => {
                self.warp.current.pc = target as usize;
                self.spend(cost);
            }
            Op::Switch { index, targets } => {
                let choice = self.follow_first(*index, instruction) as u32;
                let past = || Cause::IllegalInstruction("the index of 'brx.idx' is past its list".into());
                self.warp.current.pc = *targets.get(choice as usize).ok_or_else(past)? as usize;
                self.spend((self.warp.current.pc <= pc).into());
            }
            Op::Call(call) => self.call(call, instruction)?,
            Op::Return => self.leave(body)?,
            Op::Exit => self.exit()?,
            Op::Trap(cause) => return Err(Cause::Trap(cause)),
            &Op::Sleep { nanoseconds } => {
                let asked = self.frame().get(nanoseconds, first(lanes));
                self.warp.current.pc += 1;
                return self.end_turn(Some(self.surroundings.services.clock.sleep(asked))).map(Some);
            }
            Op::Collective(collective) => self.arrive_at(collective)?,
            Op::Barrier(_) => self.wait(),
            Op::Compute(_)
            | Op::Count(_)
            | Op::Read { .. }
            | Op::Load { .. }
            | Op::Store { .. }
            | Op::Atomic(_)
            | Op::Texture(_)
            | Op::Fence(_)
            | Op::Reserve { .. }
            | Op::Restore { .. }
            | Op::Matrix(_)
            | Op::AsyncCopy(_)
            | Op::Builtin { .. } => unreachable!("`execute` does these"),
        }
        Ok(None)
    }

    /// The first lane's value of a register. Lanes with another are left to repeat the instruction.
    fn follow_first(&mut self, register: Reg, instruction: &Instruction) -> u64 {
        let Group { lanes, pc, .. } = self.warp.current;
        let alike = self.frame().alike(register, lanes);
        if alike != lanes {
            instruction.history.note(Sign::Varied);
            self.warp.split(lanes & !alike, pc);
        }
        self.frame().get(register, first(lanes))
    }

    fn read(&mut self, d: Reg, special: Special, lanes: Mask) {
        let surroundings = self.surroundings;
        let frame = self.frame();
        match special {
            Special::Launch(register) => frame.set_uniform(d, lanes, surroundings.registers[register.0]),
            Special::Warp => frame.set_uniform(d, lanes, surroundings.warp as u64),
            Special::Clock(shift) => frame.set_uniform(d, lanes, surroundings.services.clock.read() >> shift),
            Special::Thread(axis) => frame.set_narrow(d, lanes, &surroundings.threads[axis]),
            Special::Lane => frame.set_vector(d, lanes, &std::array::from_fn(|lane| lane as u64)),
            Special::LaneMask(relation) => {
                let mask = |lane| {
                    select(Mask::MAX, |other| relation.0 & outcome(Some(other.cmp(&lane))) != 0).into()
                };
                frame.set_vector(d, lanes, &std::array::from_fn(mask));
            }
        }
    }

    /// Sets the stack pointer to what `change` makes of the registers `inputs`.
    fn move_stack(
        &mut self,
        inputs: [Reg; 2],
        lanes: Mask,
        change: impl Fn([u64; 2]) -> Result<u64, Cause>,
    ) -> Result<(), Cause> {
        let frame = &mut self.warp.frames[self.warp.current.frame];
        if let [Some(a), Some(b)] = inputs.map(|input| frame.uniform(input)) {
            frame.set_uniform(STACK, lanes, change([a, b])?);
            return Ok(());
        }
        let mut pointers = [0; WARP_SIZE];
        for lane in members(lanes) {
            pointers[lane] = change(inputs.map(|input| frame.get(input, lane)))
                .inspect_err(|_| self.culprit = Some(lane))?;
        }
        frame.set_vector(STACK, lanes, &pointers);
        Ok(())
    }

    fn reserve(&mut self, bytes: Reg, alignment: u64, lanes: Mask) -> Result<(), Cause> {
        let memory = self.surroundings.memory;
        let (_, _, size) = memory.stacks();
        self.move_stack([STACK, bytes], lanes, |[left, wanted]| {
            let lowered = left.checked_sub(wanted).ok_or(Cause::StackOverflow { wanted, left, size })?;
            memory.fill_stacks_down_to(lowered & !(alignment - 1));
            Ok(lowered & !(alignment - 1))
        })
    }

    fn restore(&mut self, to: Reg, lanes: Mask) -> Result<(), Cause> {
        self.move_stack([to, FRAME], lanes, |[to, frame]| {
            let forged = || {
                Cause::IllegalInstruction(format!(
                    "'stackrestore' to address {to:#x}, which this call did not save"
                ))
            };
            Some(to).filter(|_| to <= frame).ok_or_else(forged)
        })
    }

    fn call(&mut self, call: &Call, instruction: &Instruction) -> Result<(), Cause> {
        let function = match &call.callee {
            Callee::Direct(function) => *function,
            Callee::Indirect { address, prototype } => {
                let address = self.follow_first(*address, instruction);
                self.surroundings.code.program.callable_at(address, prototype).map_err(Cause::BadCall)?
            }
        };
        let (caller, body) = (self.warp.current.frame, self.body_of(function)?);
        self.warp.enter(function, body)?;
        let callee = self.warp.current.frame;
        if self.pass(caller, call.arguments.iter().copied(), callee, body, body.parameters.clone()) {
            instruction.history.note(Sign::Varied);
        }
        self.spend(CALL_COST);
        self.tell(self.warp.current, |observer, at| observer.entered(at))
    }

    fn leave(&mut self, body: &Body) -> Result<(), Cause> {
        let Group { lanes, frame, .. } = self.warp.current;
        let Some((caller, pc)) = self.frame().caller else { return self.exit() };
        let caller_body = self.body(caller)?;
        if let Op::Call(call) = &caller_body.instructions[pc].op {
            self.tell(self.warp.current, |observer, at| observer.returns(at, call))?;
            self.pass(frame, body.results.clone(), caller, caller_body, call.results.iter().copied());
        }
        self.warp.leave_frame(frame, lanes);
        self.warp.current = Group { lanes, frame: caller, pc: pc + 1, ..Group::default() };
        Ok(())
    }

    /// Copies arguments or results from one frame to another, which belongs to `body`.
    /// Returns whether any differs between lanes.
    fn pass(
        &mut self,
        from: usize,
        sources: impl Iterator<Item = Reg>,
        to: usize,
        body: &Body,
        targets: impl Iterator<Item = Reg>,
    ) -> bool {
        let (lanes, frames, mut differs) = (self.warp.current.lanes, &mut self.warp.frames, false);
        for (source, target) in sources.zip(targets) {
            let kept = body.mask(target);
            match frames[from].common(source, lanes) {
                Some(value) => frames[to].set_uniform(target, lanes, value & kept),
                None => {
                    let values =
                        frames[from].lanes_of(source, &mut [0; WARP_SIZE]).map(|value: u64| value & kept);
                    frames[to].set_vector(target, lanes, &values);
                    differs = true;
                }
            }
        }
        differs
    }
}
