//! The unset check: follows bits that nothing wrote through registers and memory, and reports
//! them when they decide a branch or an address, or when something computed from them is stored.

use std::rc::Rc;

use super::inspector::Tally;
use super::report::{Kind, Report};
use super::scene::{Scene, addresses};
use super::sites::{PerFrame, Sites};
use super::stacks::soft_stack_move;
use super::taint::{Derivation, FrameTaints, Origin, Taint, propagate};
use super::unset_memory::UnsetMemory;
use crate::interpret::{Observer, Position};
use crate::ir::{Access, Atomic, AtomicOperation, Call, Callee, Collective, Compute, Op, Reg, STACK};
use crate::lanes::{Mask, first, members};
use crate::limits::WARP_SIZE;
use crate::memory::layout::space_of;
use crate::ptx::types::Space;
use crate::runtime::{Cause, Place};
use crate::semantics::exchange::Exchange;

pub struct Unset<'d> {
    scene: Rc<Scene<'d>>,
    tally: Tally<'d>,
    sites: Sites,
    memory: UnsetMemory,
    frames: PerFrame<FrameTaints>,
}

impl<'d> Unset<'d> {
    pub fn new(scene: Rc<Scene<'d>>) -> Self {
        let (sites, memory, frames) = Default::default();
        Unset { tally: Tally::new(scene.inspector), scene, sites, memory, frames }
    }

    #[inline]
    fn taints(&mut self, at: Position) -> &mut FrameTaints {
        self.frames.of(at, at.frame)
    }

    #[cold]
    fn report(&mut self, at: Position, lane: usize, origin: Origin, what: &str) {
        let Some(object) = self.scene.owner(origin.address) else { return };
        self.tally.note(Kind::UnsetValue, at, 0, || {
            let message = format!("{what} {}, which nothing has written", object.locate(origin.address));
            let (place, load) = (
                at.place(lane),
                self.sites.place(&self.scene, origin.site, at.surroundings.block(), origin.thread),
            );
            let lines =
                |place: &Place| place.stack.iter().map(|call| call.source.clone()).collect::<Vec<_>>();
            let is_same_line = lines(&place) == lines(&load) && place.stack[0].source.is_some();
            let other = (!is_same_line).then(|| ("the value was loaded".into(), load));
            Some(Report {
                other,
                memory: Some(object.subject()),
                ..Report::new(Kind::UnsetValue, message, place)
            })
        });
    }

    /// Reports a register if it is unset. From then on it counts as set, so one mistake is one report.
    fn require(&mut self, at: Position, lanes: Mask, register: Reg, what: &str) {
        let tainted = self.taints(at).lanes(register) & lanes;
        if tainted != 0 {
            let origin = self.taints(at).get(register, first(tainted)).origin;
            self.report(at, first(tainted), origin, what);
            self.taints(at).clear(register, tainted);
        }
    }

    fn compute(&mut self, at: Position, compute: &Compute) {
        let taints = self.taints(at);
        let tainted =
            compute.sources.iter().fold(0, |lanes, &source| lanes | taints.lanes(source)) & at.lanes;
        let mut latest = None;
        for lane in members(tainted) {
            let values = compute.sources.map(|source| at.registers().get(source, lane));
            let inputs = (values, compute.sources.map(|source| taints.get(source, lane)));
            // The lanes of an OpenMP thread all do the same.
            let known = latest.filter(|(same, _)| *same == inputs).map(|(_, result)| result);
            let result = known.unwrap_or_else(|| propagate(compute, inputs.0, inputs.1));
            taints.set(compute.d, lane, result);
            latest = Some((inputs, result));
        }
        taints.clear(compute.d, at.lanes & !tainted);
    }

    /// The lanes that an address of `addresses` stands for, unless each has a stack of its own.
    fn for_each_access(
        &mut self,
        at: Position,
        access: &Access,
        mut visit: impl FnMut(&mut Self, Mask, u64),
    ) {
        let is_uniform = at.registers().uniform(access.base).is_some();
        for (lane, address) in addresses(at, access) {
            match space_of(address) {
                _ if !is_uniform => visit(self, 1 << lane, address),
                Space::Local if self.memory.has_unset_locals() || !self.taints(at).is_clean() => {
                    members(at.lanes).for_each(|lane| visit(self, 1 << lane, address));
                }
                _ => visit(self, at.lanes, address),
            }
        }
    }

    fn origin(&mut self, at: Position, lane: usize, address: u64, size: u64) -> Origin {
        let copied = self.memory.origin(at, lane, address, size);
        copied.unwrap_or_else(|| Origin {
            address,
            site: self.sites.here(at),
            thread: at.warp.thread(lane) as u16,
        })
    }

    fn load(&mut self, at: Position, access: &Access, targets: &[Reg]) {
        let (ty, size) = (access.ty, access.ty.bytes());
        targets.iter().for_each(|&d| self.taints(at).clear(d, at.lanes));
        self.for_each_access(at, access, |check, lanes, start| {
            for (index, &d) in targets.iter().enumerate() {
                let address = start.wrapping_add(index as u64 * size);
                let bits = check.memory.load(at, first(lanes), address, size);
                // What follows the end of a string in its last word is looked at, to no effect.
                if bits == 0 || (bits & 1 == 0 && check.scene.habits(at).reads_whole_words) {
                    continue;
                }
                let origin = check.origin(at, first(lanes), address, size);
                let taint =
                    Taint { bits: ty.extend(bits) & at.body.mask(d), derivation: Derivation::Copied, origin };
                members(lanes).for_each(|lane| check.taints(at).set(d, lane, taint));
            }
        });
    }

    /// The taint that a register leaves in memory.
    fn stored(&mut self, at: Position, access: &Access, lane: usize, register: Reg) -> Taint {
        let taint = self.taints(at).get(register, lane).masked(access.ty.mask());
        if taint.is_clean() || taint.derivation == Derivation::Copied {
            return taint;
        }
        self.report(at, lane, taint.origin, "the value stored here is computed from");
        Taint::default()
    }

    fn store(&mut self, at: Position, access: &Access, values: &[Reg]) {
        let size = access.ty.bytes();
        self.for_each_access(at, access, |check, lanes, start| {
            for (index, &value) in values.iter().enumerate() {
                let taint = check.stored(at, access, first(lanes), value);
                check.memory.store(at, first(lanes), start.wrapping_add(index as u64 * size), size, taint);
            }
        });
    }

    fn atomic(&mut self, at: Position, &Atomic { ref access, d, sources: [b, c], operation, .. }: &Atomic) {
        let size = access.ty.bytes();
        self.for_each_access(at, access, |check, lanes, address| {
            let lane = first(lanes);
            let (unset, operand) =
                (check.memory.load(at, lane, address, size), check.taints(at).get(b, lane));
            // A word that is partly set may hold a smaller atomic, beside padding.
            let is_all_unset = unset == access.ty.mask();
            let (reads, result, left) = match operation {
                AtomicOperation::Exchange => (false, Taint::default(), check.stored(at, access, lane, b)),
                // What it returns is compared with the guess, and is unset in the same way.
                AtomicOperation::CompareAndSwap => {
                    (operand.is_clean(), operand, check.stored(at, access, lane, c))
                }
                AtomicOperation::And | AtomicOperation::Or => (false, Taint::default(), Taint::default()),
                _ => {
                    check.require(at, lanes, b, "an atomic operation has an operand from");
                    (true, Taint::default(), Taint::default())
                }
            };
            if reads && is_all_unset {
                let origin = check.origin(at, lane, address, size);
                check.report(at, lane, origin, "an atomic operation updates");
            }
            check.memory.store(at, lane, address, size, left);
            members(lanes).for_each(|lane| check.taints(at).set(d, lane, result));
        });
    }

    /// All that matters only when some register of the call is unset.
    fn follow_registers(&mut self, at: Position) {
        let instruction = at.instruction();
        if let Some(guard) = instruction.guard {
            self.require(at, at.warp.current.lanes, guard.predicate, "a branch depends on");
        }
        match &instruction.op {
            Op::Compute(compute) => self.compute(at, compute),
            &Op::Switch { index, .. } => self.require(at, at.lanes, index, "a branch depends on"),
            &Op::Reserve { bytes, .. } => self.require(at, at.lanes, bytes, "a size depends on"),
            Op::Call(call) => {
                if let Callee::Indirect { address, .. } = call.callee {
                    self.require(at, at.lanes, address, "the function that is called depends on");
                }
            }
            Op::Builtin { arguments, .. } => {
                arguments
                    .iter()
                    .for_each(|&argument| self.require(at, at.lanes, argument, "an argument depends on"));
            }
            Op::Collective(_) => {}
            op => match op.access() {
                Some(access) => self.require(at, at.lanes, access.base, "an address depends on"),
                None => op.results().iter().for_each(|&d| self.taints(at).clear(d, at.lanes)),
            },
        }
    }

    /// Copies the taints of arguments or results from one frame to another.
    fn pass(&mut self, at: Position, from: usize, to: usize, pairs: impl Iterator<Item = (Reg, Reg)>) {
        if self.frames.of(at, from).is_clean() && self.frames.of(at, to).is_clean() {
            return;
        }
        let Ok(body) = at.surroundings.code.body(at.warp.frames[to].function) else { return };
        for (source, target) in pairs {
            let tainted = self.frames.of(at, from).lanes(source) & at.lanes;
            self.frames.of(at, to).clear(target, at.lanes);
            for lane in members(tainted) {
                let taint = self.frames.of(at, from).get(source, lane).masked(body.mask(target));
                self.frames.of(at, to).set(target, lane, taint);
            }
        }
    }
}

impl Observer for Unset<'_> {
    fn block_starts(&mut self) {
        self.memory.block_starts();
    }

    fn executes(&mut self, at: Position) -> Result<(), Cause> {
        if !self.taints(at).is_clean() {
            self.follow_registers(at);
        }
        match &at.instruction().op {
            Op::Compute(_) => return Ok(()),
            _ if at.lanes == 0 => return Ok(()),
            Op::Load { access, d } => self.load(at, access, d),
            Op::Store { access, values } => self.store(at, access, values),
            Op::Atomic(atomic) => self.atomic(at, atomic),
            Op::Reserve { .. } if self.memory.has_unset_locals() => {
                members(at.lanes)
                    .for_each(|lane| self.memory.forget_locals(at, lane, at.registers().get(STACK, lane)));
            }
            _ => {}
        }
        // Before a warp has set its stack pointer, that holds whatever an earlier block has left.
        if let Some((old, new)) = soft_stack_move(&self.scene, at).filter(|_| at.registers().caller.is_some())
            && new < old
        {
            self.memory.fill(at, new..old, true);
        }
        Ok(())
    }

    fn entered(&mut self, at: Position) -> Result<(), Cause> {
        self.sites.entered(at);
        self.taints(at).reset();
        if let Some((caller, pc)) = at.registers().caller
            && let Ok(body) = at.surroundings.code.body(at.warp.frames[caller].function)
            && let Op::Call(call) = &body.instructions[pc].op
        {
            self.pass(at, caller, at.frame, call.arguments.iter().copied().zip(at.body.parameters.clone()));
        }
        Ok(())
    }

    fn returns(&mut self, at: Position, call: &Call) -> Result<(), Cause> {
        if let Some((caller, _)) = at.registers().caller {
            self.pass(at, at.frame, caller, at.body.results.clone().zip(call.results.iter().copied()));
        }
        Ok(())
    }

    fn exchanges(&mut self, at: Position, _: Mask, _: Mask) {
        let (Op::Collective(collective), taints) = (&at.instruction().op, self.taints(at)) else { return };
        let Collective { exchange, sources: [a, b, c], results, .. } = **collective;
        let shuffled = match exchange {
            Exchange::Shuffle(mode) if taints.lanes(a) != 0 => {
                Some(std::array::from_fn::<_, WARP_SIZE, _>(|lane| {
                    let from = mode
                        .source(lane, at.registers().get(b, lane), at.registers().get(c, lane))
                        .unwrap_or(lane);
                    if at.lanes >> from & 1 != 0 {
                        taints.get(a, from).masked(u32::MAX.into())
                    } else {
                        Taint::default()
                    }
                }))
            }
            _ => None,
        };
        results.into_iter().for_each(|d| taints.clear(d, at.lanes));
        if let Some(shuffled) = shuffled {
            members(at.lanes).for_each(|lane| taints.set(results[0], lane, shuffled[lane]));
        }
    }

    fn allocated(&mut self, at: Position, address: u64, size: u64) {
        at.surroundings.services.memory.at_or_before(address).inspect(|heap| heap.track_writes());
        self.memory.fill(at, address..address + size, false);
    }
}
