//! The unset check: follows bits that nothing wrote through registers and memory, and reports
//! them when they decide a branch or an address, or when something computed from them is stored.

mod exchange;
mod liveness;
mod memory;
mod taint;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

pub use liveness::Liveness;
use memory::UnsetMemory;
use taint::{Derivation, FrameTaints, Origin, Taint, propagate};

use super::inspector::Tally;
use super::mirror::host_has_data;
use super::objects::Object;
use super::report::{Kind, Report};
use super::scene::Scene;
use super::sites::{PerFrame, Sites};
use super::stacks::soft_stack_move;
use super::texels::{suspects, tainted_results};
use super::touch::Touch;
use crate::interpret::{Extent, Position};
use crate::ir::{Access, Atomic, AtomicOperation, Call, Callee, Compute, DISCARD, Op, Reg, STACK, Texture};
use crate::lanes::{Mask, first, members};
use crate::memory::Region;
use crate::memory::layout::{space_of, window};
use crate::ptx::types::Space;
use crate::runtime::Place;

pub struct Unset {
    scene: Arc<Scene>,
    tally: Tally,
    sites: Sites,
    memory: UnsetMemory,
    frames: PerFrame<FrameTaints>,
    liveness: HashMap<(usize, Reg), Arc<[bool]>>,
    block: u64,
    /// Generated code has been told that some of this block's shared memory is set.
    has_admitted_shared: bool,
}

impl Unset {
    pub fn new(scene: Arc<Scene>) -> Self {
        let (memory, frames, liveness) = Default::default();
        let (tally, sites) = (Tally::new(&scene.inspector), Sites::new(&scene.whereabouts));
        Unset { scene, tally, sites, memory, frames, liveness, block: 0, has_admitted_shared: false }
    }

    #[inline]
    fn taints(&mut self, at: Position) -> &mut FrameTaints {
        self.frames.of(at, at.frame)
    }

    #[cold]
    fn report(&mut self, at: Position, lane: usize, origin: Origin, what: &str) {
        self.tally.note(Kind::UnsetValue, at, 0, || {
            let (source, verb, object) = match origin.address.checked_sub(Origin::ABSENT_LANE) {
                Some(lane) => {
                    (format!("a shuffle from lane {lane}, which took no part in it"), "shuffled", None)
                }
                None => {
                    let is_local = space_of(origin.address) == Space::Local;
                    let object = if is_local { None } else { Some(self.scene.owner(origin.address)?) };
                    let place = object.as_ref().map(|object| object.locate(origin.address));
                    let place = place.unwrap_or("a private or local variable".into());
                    (format!("{place}, which nothing has written"), "loaded", object)
                }
            };
            let (place, load) =
                (at.place(lane), self.scene.whereabouts.place(origin.site, self.block, origin.thread.into()));
            let lines =
                |place: &Place| place.stack.iter().map(|call| call.source.clone()).collect::<Vec<_>>();
            let is_same_line = lines(&place) == lines(&load) && place.stack[0].source.is_some();
            let other = (!is_same_line).then(|| (format!("the value was {verb}"), load.into()));
            let report = Report::new(Kind::UnsetValue, format!("{what} {source}"), place);
            Some(Report { other, memory: object.as_ref().map(Object::subject), ..report })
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

    /// Visits each place with the lanes that reach it. In local memory, each lane has a place of its own.
    fn for_each_access(&mut self, touch: &Touch, mut visit: impl FnMut(&mut Self, Mask, u64)) {
        if touch.is_one_place() && space_of(touch.first_address()) != Space::Local {
            visit(self, touch.lanes, touch.first_address());
        } else {
            members(touch.lanes).for_each(|lane| visit(self, 1 << lane, touch.address(lane)));
        }
    }

    /// The unset bits of a value. A variable that the device has as the host has it, all zeros, is set.
    #[inline]
    fn unset_bits(&mut self, at: Position, lane: usize, address: u64, size: u64) -> u64 {
        let bits = self.memory.load(at, lane, address, size);
        if bits != 0
            && Region::containing(address) == Some(Region::Variables)
            && self.memory.origin(at, lane, address, size).is_none()
        {
            let host = self
                .scene
                .owner(address)
                .and_then(|object| Some(object.mirror?.host + address - object.extent.start));
            if !host.is_some_and(|host| host_has_data(host..host + size)) {
                self.memory.fill(at, lane, address..address + size, true);
                return 0;
            }
        }
        bits
    }

    fn put(&mut self, at: Position, lane: usize, address: u64, size: u64, taint: Taint) {
        if self.memory.store(at, lane, address, size, taint) {
            self.scene.ledger.expire_caches();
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

    fn load(&mut self, at: Position, access: &Access, touch: &Touch, targets: &[Reg]) {
        let (ty, size) = (access.ty, access.ty.bytes());
        targets.iter().for_each(|&d| self.taints(at).clear(d, at.lanes));
        self.for_each_access(touch, |check, lanes, start| {
            for (index, &d) in targets.iter().enumerate() {
                let address = start.wrapping_add(index as u64 * size);
                let bits = check.unset_bits(at, first(lanes), address, size);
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

    pub fn samples(&mut self, at: Position, texture: &Texture) {
        let unset = |memory: &mut UnsetMemory, address: u64, size: u64| {
            let high = if size > 8 { memory.load(at, 0, address.wrapping_add(8), 8) } else { 0 };
            u128::from(high) << 64 | u128::from(memory.load(at, 0, address, size.min(8)))
        };
        for (lane, address, size) in
            suspects(at, texture, |address, size| unset(&mut self.memory, address, size) != 0)
        {
            let tainted =
                tainted_results(at, texture, lane, |address, size| unset(&mut self.memory, address, size));
            let origin = self.origin(at, lane, address, size);
            for (&d, _) in texture.results.iter().zip(tainted).filter(|&(&d, is_so)| is_so && d != DISCARD) {
                self.taints(at).set(
                    d,
                    lane,
                    Taint { bits: u32::MAX.into(), derivation: Derivation::Copied, origin },
                );
            }
        }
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

    fn store(&mut self, at: Position, access: &Access, touch: &Touch, values: &[Reg]) {
        let size = access.ty.bytes();
        self.for_each_access(touch, |check, lanes, start| {
            for (index, &value) in values.iter().enumerate() {
                let taint = check.stored(at, access, first(lanes), value);
                check.put(at, first(lanes), start.wrapping_add(index as u64 * size), size, taint);
            }
        });
    }

    fn atomic(
        &mut self,
        at: Position,
        touch: &Touch,
        &Atomic { ref access, d, sources: [b, c], operation, .. }: &Atomic,
    ) {
        let size = access.ty.bytes();
        self.for_each_access(touch, |check, lanes, address| {
            let lane = first(lanes);
            let (unset, operand) = (check.unset_bits(at, lane, address, size), check.taints(at).get(b, lane));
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
            check.put(at, lane, address, size, left);
            members(lanes).for_each(|lane| check.taints(at).set(d, lane, result));
        });
    }

    #[inline]
    pub fn follow_registers(&mut self, at: Position) {
        if self.follows(at) {
            self.follow_taints(at);
        }
    }

    fn follow_taints(&mut self, at: Position) {
        let (instruction, function) = (at.instruction(), at.registers().function);
        if instruction.starts_block {
            self.frames.of(at, at.frame).prune(at.warp.current.lanes, |register| {
                let find = || self.scene.liveness.of(function, at.body, register);
                self.liveness.entry((function, register)).or_insert_with(find)[at.pc]
            });
        }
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
            Op::Texture(texture) => {
                instruction
                    .op
                    .sources()
                    .for_each(|source| self.require(at, at.lanes, source, "an address depends on"));
                texture.results.iter().for_each(|&d| self.taints(at).clear(d, at.lanes));
            }
            Op::Collective(_) => {}
            Op::Barrier(barrier) => {
                self.require(at, at.lanes, barrier.predicate, "a barrier's vote depends on");
                self.taints(at).clear(barrier.d, at.lanes);
            }
            Op::Matrix(step) => self.taints(at).follow_matrix(step, at.registers()),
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

    /// Whether some register of the call is unset.
    #[inline]
    pub fn follows(&mut self, at: Position) -> bool {
        !self.taints(at).is_clean()
    }

    pub fn block_starts(&mut self, index: u64) {
        (self.block, self.has_admitted_shared) = (index, false);
        self.memory.block_starts();
    }

    /// Since this was last asked.
    pub fn has_admitted_shared(&mut self) -> bool {
        std::mem::take(&mut self.has_admitted_shared)
    }

    /// Generated code has only values that are set. It may load others that are, and logs its stores over
    /// bytes that may not be.
    pub fn restrict(&mut self, at: Position, hull: &Range<u64>, extent: &mut Extent) -> Option<()> {
        let is_shared = space_of(hull.start) == Space::Shared;
        match at.instruction().op {
            Op::Store { .. } if is_shared => extent.is_logged = true,
            Op::Store { .. } => {
                let set = self.memory.set_around(at, hull, extent.start..extent.end);
                extent.is_logged |= set != Some(extent.start..extent.end);
            }
            _ => {
                let set = self.memory.set_around(at, hull, extent.start..extent.end)?;
                (extent.start, extent.end) = (set.start, set.end);
                self.has_admitted_shared |= is_shared;
            }
        }
        Some(())
    }

    pub fn accesses(&mut self, at: Position, _: &Access, touch: &Touch) {
        match &at.instruction().op {
            Op::Load { access, d } => self.load(at, access, touch, d),
            Op::Store { access, values } => self.store(at, access, touch, values),
            Op::Atomic(atomic) => self.atomic(at, touch, atomic),
            _ => {}
        }
        // Before a warp has set its stack pointer, that holds whatever an earlier block has left.
        if let Some((old, new)) = soft_stack_move(&self.scene, at).filter(|_| at.registers().caller.is_some())
            && new < old
        {
            self.memory.fill(at, 0, new..old, false);
        }
    }

    /// For an access from the log.
    #[inline]
    pub fn has_accessed(&mut self, at: Position, _: &Access, touch: &Touch) {
        match (&at.instruction().op, touch.stretch()) {
            (Op::Store { .. }, Some(stretch)) => self.memory.fill(at, 0, stretch, true),
            (Op::Store { .. }, None) => {
                members(touch.lanes).map(|lane| touch.address(lane)).for_each(|address| {
                    self.memory.fill(at, 0, address..address.wrapping_add(touch.size), true);
                })
            }
            _ => {}
        }
    }

    /// A call's variables start unset, and so does what `alloca` gives.
    pub fn reserves(&mut self, at: Position, bytes: Reg, alignment: u64) {
        for lane in members(if at.pc == 0 && at.body.locals.is_empty() { 0 } else { at.lanes }) {
            let (top, bytes) = (at.registers().get(STACK, lane), at.registers().get(bytes, lane));
            let Some(base) = top.checked_sub(bytes) else { return };
            let base = window(Space::Local) + (base & !(alignment - 1));
            self.memory.fill(at, lane, base..base + bytes, at.pc == 0);
            for variable in at.body.locals.iter().filter(|_| at.pc == 0) {
                self.memory.fill(
                    at,
                    lane,
                    base + variable.offset..base + variable.offset + variable.size,
                    false,
                );
            }
        }
    }

    pub fn entered(&mut self, at: Position) {
        self.sites.entered(at);
        self.taints(at).reset();
        if let Some((caller, pc)) = at.registers().caller
            && let Ok(body) = at.surroundings.code.body(at.warp.frames[caller].function)
            && let Op::Call(call) = &body.instructions[pc].op
        {
            self.pass(at, caller, at.frame, call.arguments.iter().copied().zip(at.body.parameters.clone()));
        }
    }

    pub fn returns(&mut self, at: Position, call: &Call) {
        if let Some((caller, _)) = at.registers().caller {
            self.pass(at, at.frame, caller, at.body.results.clone().zip(call.results.iter().copied()));
        }
    }

    pub fn holds_back(&mut self, bytes: Range<u64>, is_held: bool) {
        self.memory.hold_back(bytes, is_held);
    }

    pub fn allocated(&mut self, at: Position, block: Range<u64>) {
        at.surroundings.services.memory.at_or_before(block.start).inspect(|heap| heap.track_writes());
        self.memory.fill(at, 0, block, false);
    }
}
