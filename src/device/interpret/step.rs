//! Executes instructions for the lanes of the current group.

use std::sync::atomic::{Ordering, fence};

use super::machine::Machine;
use super::warp::Group;
use crate::analysis::POLL_COST;
use crate::ir::{
    Access, Atomic, Body, Call, Callee, Compute, DISCARD, FRAME, Op, Order, Reg, STACK, Special,
};
use crate::lanes::{Lanes, Mask, first, members, select};
use crate::limits::WARP_SIZE;
use crate::memory::layout::space_of;
use crate::memory::{AccessKind, Cell};
use crate::ptx::types::Space;
use crate::runtime::Cause;
use crate::semantics::outcome;

/// What a call costs of a warp's turn, so that recursion without loops ends it too.
pub const CALL_COST: u32 = 16;

impl<'m> Machine<'m, '_> {
    /// Runs the current group to the end of its basic block.
    pub fn run_block(&mut self) -> Result<(), Cause> {
        self.warp.current.needs_interpreter = false;
        let body = self.body(self.warp.current.frame)?;
        loop {
            let Group { lanes: all, pc, .. } = self.warp.current;
            let instruction = &body.instructions[pc];
            let lanes = match instruction.guard {
                None => all,
                Some(guard) => self.frame().truth(guard.predicate, all) ^ if guard.sense { 0 } else { all },
            };
            self.tell(Group { lanes, ..self.warp.current }, |observer, at| observer.executes(at))?;
            match &instruction.op {
                _ if lanes == 0 => {}
                Op::Compute(compute) => self.compute(compute, lanes),
                &Op::Read { d, special } => self.read(d, special, lanes),
                Op::Load { access, d } => self.load(body, access, d, lanes)?,
                Op::Store { access, values } => self.store(access, values, lanes)?,
                Op::Atomic(atomic) => self.atomic(body, atomic, lanes)?,
                Op::Fence => fence(Ordering::SeqCst),
                &Op::Reserve { bytes, alignment } => self.reserve(bytes, alignment, lanes)?,
                &Op::Restore { to } => self.restore(to, lanes)?,
                op => {
                    if lanes != all {
                        self.warp.split(all & !lanes, pc + 1);
                    }
                    return self.control(body, op);
                }
            }
            self.warp.current.pc = pc + 1;
            if body.instructions[pc + 1].starts_block {
                return Ok(());
            }
        }
    }

    /// What ends a basic block, for the whole of the current group.
    fn control(&mut self, body: &'m Body, op: &'m Op) -> Result<(), Cause> {
        let lanes = self.warp.current.lanes;
        match op {
            &Op::Jump { target, cost } => {
                self.warp.current.pc = target as usize;
                self.spend(cost);
            }
            Op::Switch { index, targets } => {
                let choice = self.follow_first(*index) as u32;
                let past = || Cause::IllegalInstruction("the index of 'brx.idx' is past its list".into());
                self.warp.current.pc = *targets.get(choice as usize).ok_or_else(past)? as usize;
            }
            Op::Call(call) => self.call(call)?,
            Op::Return => self.leave(body)?,
            Op::Trap(cause) => return Err(Cause::Trap(cause)),
            &Op::Sleep { nanoseconds } => {
                self.surroundings.services.clock.sleep(self.frame().get(nanoseconds, first(lanes)));
                self.warp.current.pc += 1;
                self.spend(POLL_COST);
            }
            Op::Collective(collective) => self.arrive_at(collective)?,
            Op::Barrier(_) => self.wait(),
            Op::AsyncCopy(step) => {
                self.async_copy(step, lanes);
                self.warp.current.pc += 1;
            }
            Op::Builtin { builtin, d, arguments } => self.call_driver(*builtin, *d, arguments)?,
            _ => self.exit()?,
        }
        Ok(())
    }

    /// The first lane's value of a register. Lanes with another are left to repeat the instruction.
    fn follow_first(&mut self, register: Reg) -> u64 {
        let Group { lanes, pc, .. } = self.warp.current;
        let alike = self.frame().alike(register, lanes);
        if alike != lanes {
            self.warp.split(lanes & !alike, pc);
        }
        self.frame().get(register, first(lanes))
    }

    #[inline]
    fn compute(&mut self, &Compute { d, sources, ref rule, kept, .. }: &Compute, lanes: Mask) {
        let frame = self.frame();
        if let [Some(a), Some(b), Some(c), Some(e)] = sources.map(|source| frame.uniform(source)) {
            frame.set_uniform(d, lanes, rule.apply([a, b, c, e]) & kept);
        } else if lanes.is_power_of_two() {
            frame.set_uniform(
                d,
                lanes,
                rule.apply(sources.map(|source| frame.get(source, first(lanes)))) & kept,
            );
        } else {
            sources.into_iter().for_each(|source| frame.spread(source));
            let mut results = [0; WARP_SIZE];
            rule.apply_to_lanes(sources.map(|source| frame.vector(source)), kept, &mut results);
            frame.set_vector(d, lanes, &results);
        }
    }

    fn read(&mut self, d: Reg, special: Special, lanes: Mask) {
        let surroundings = self.surroundings;
        let frame = self.frame();
        match special {
            Special::Launch(register) => frame.set_uniform(d, lanes, surroundings.registers[register.0]),
            Special::Clock(shift) => frame.set_uniform(d, lanes, surroundings.services.clock.read() >> shift),
            Special::Thread(axis) => frame.set_vector(d, lanes, &surroundings.threads[axis]),
            Special::Lane => frame.set_vector(d, lanes, &std::array::from_fn(|lane| lane as u64)),
            Special::LaneMask(relation) => {
                let mask = |lane| {
                    select(Mask::MAX, |other| relation.0 & outcome(Some(other.cmp(&lane))) != 0).into()
                };
                frame.set_vector(d, lanes, &std::array::from_fn(mask));
            }
        }
    }

    /// The bytes that some lanes access together. `None` if they were refused, but a check has
    /// reported that and lets the run go on.
    #[inline]
    fn cell(&mut self, access: &Access, kind: AccessKind, lanes: Mask) -> Result<Option<Cell<'m>>, Cause> {
        let (lane, memory) = (first(lanes), &self.surroundings.memory);
        let address = access.address(self.warp.frames[self.warp.current.frame].get(access.base, lane));
        access.note_address(address);
        let cell = memory.cell(lane, access.space, address, access.size, kind);
        if cell.is_none() && !self.is_forgiven(lanes)? {
            self.culprit = Some(lane);
            return Err(memory.refusal(access.space, address, access.size, kind).into());
        }
        Ok(cell)
    }

    #[cold]
    fn is_forgiven(&mut self, lanes: Mask) -> Result<bool, Cause> {
        let mut is_forgiven = false;
        self.tell(Group { lanes, ..self.warp.current }, |observer, at| {
            is_forgiven |= observer.forgives(at);
            Ok(())
        })?;
        Ok(is_forgiven)
    }

    /// Whether one access serves all these lanes. The same local address is another place in each.
    #[inline]
    fn is_one_place(&mut self, access: &Access, lanes: Mask) -> bool {
        let is_shared_by_lanes = |base| space_of(access.address(base)) != Space::Local;
        lanes.is_power_of_two() || self.frame().common(access.base, lanes).is_some_and(is_shared_by_lanes)
    }

    fn load(&mut self, body: &Body, access: &Access, d: &[Reg], lanes: Mask) -> Result<(), Cause> {
        let ty = access.ty;
        let element = |cell: Option<Cell>, index, d| {
            cell.map_or(0, |cell| ty.extend(cell.load(index, ty.bytes())) & body.mask(d))
        };
        if self.is_one_place(access, lanes) {
            let cell = self.cell(access, AccessKind::Load, lanes)?;
            d.iter()
                .enumerate()
                .for_each(|(index, &d)| self.frame().set_uniform(d, lanes, element(cell, index, d)));
        } else {
            let mut cells = [None; WARP_SIZE];
            for lane in members(lanes) {
                cells[lane] = self.cell(access, AccessKind::Load, 1 << lane)?;
            }
            for (index, &d) in d.iter().enumerate() {
                self.frame().set_vector(d, lanes, &cells.map(|cell| element(cell, index, d)));
            }
        }
        if access.order == Order::Ordered {
            fence(Ordering::Acquire);
        }
        Ok(())
    }

    fn store(&mut self, access: &Access, values: &[Reg], mut lanes: Mask) -> Result<(), Cause> {
        if access.order == Order::Ordered {
            fence(Ordering::Release);
        }
        let is_one_store = self.is_one_place(access, lanes)
            && values.iter().all(|&value| self.frame().common(value, lanes).is_some());
        while lanes != 0 {
            let these = if is_one_store { lanes } else { 1 << first(lanes) };
            if let Some(cell) = self.cell(access, AccessKind::Store, these)? {
                for (index, &value) in values.iter().enumerate() {
                    cell.store(index, access.ty.bytes(), self.frame().get(value, first(these)));
                }
            }
            lanes &= !these;
        }
        Ok(())
    }

    fn atomic(&mut self, body: &Body, atomic: &Atomic, lanes: Mask) -> Result<(), Cause> {
        let Atomic { access, d, sources, .. } = atomic;
        let (mut results, mut has_changed): (Lanes, _) = ([0; WARP_SIZE], false);
        for lane in members(lanes) {
            let Some(cell) = self.cell(access, AccessKind::Atomic, 1 << lane)? else { continue };
            let frame = self.frame();
            let [b, c] = sources.map(|source| frame.get(source, lane));
            let is_shared = space_of(access.address(frame.get(access.base, lane))) == Space::Shared;
            let rule = if is_shared { &atomic.in_shared } else { &atomic.in_global };
            let (old, new) = cell.update(access.ty.bytes(), |old| rule.apply([old, b, c, 0]));
            (results[lane], has_changed) = (old & body.mask(*d), has_changed || old != new);
        }
        if *d != DISCARD {
            self.frame().set_vector(*d, lanes, &results);
        }
        if !has_changed && atomic.operation.can_poll() {
            self.spend(POLL_COST * lanes.count_ones());
        }
        Ok(())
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
        let (_, _, size) = self.surroundings.memory.stacks();
        self.move_stack([STACK, bytes], lanes, |[left, wanted]| {
            Ok(left.checked_sub(wanted).ok_or(Cause::StackOverflow { wanted, left, size })?
                & !(alignment - 1))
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

    fn call(&mut self, call: &Call) -> Result<(), Cause> {
        let function = match &call.callee {
            Callee::Direct(function) => *function,
            Callee::Indirect { address, prototype } => {
                let address = self.follow_first(*address);
                self.surroundings.code.program.callable_at(address, prototype).map_err(Cause::BadCall)?
            }
        };
        let (caller, body) = (self.warp.current.frame, self.body_of(function)?);
        self.warp.enter(function, body)?;
        self.pass(
            caller,
            call.arguments.iter().copied(),
            self.warp.current.frame,
            body,
            body.parameters.clone(),
        );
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
    fn pass(
        &mut self,
        from: usize,
        sources: impl Iterator<Item = Reg>,
        to: usize,
        body: &Body,
        targets: impl Iterator<Item = Reg>,
    ) {
        let (lanes, frames) = (self.warp.current.lanes, &mut self.warp.frames);
        for (source, target) in sources.zip(targets) {
            let kept = body.mask(target);
            match frames[from].common(source, lanes) {
                Some(value) => frames[to].set_uniform(target, lanes, value & kept),
                None => {
                    let values = frames[from].vector(source).map(|value| value & kept);
                    frames[to].set_vector(target, lanes, &values);
                }
            }
        }
    }
}
