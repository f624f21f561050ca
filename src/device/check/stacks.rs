//! The memory check's knowledge of stacks: each thread's own, and the soft stacks of OpenMP.

use std::ops::Range;
use std::sync::Arc;

use super::objects::Object;
use super::scene::Scene;
use super::sites::PerFrame;
use crate::interpret::Position;
use crate::ir::{FRAME, Op, Reg, STACK};
use crate::lanes::first;
use crate::limits::{MOST_STACK_BYTES, WARP_SIZE};
use crate::memory::AccessKind;
use crate::memory::layout::{space_of, window};
use crate::ptx::demangle::describe;
use crate::ptx::types::Space;
use crate::runtime::Cause;

/// Around each `.local` variable.
pub const RED_ZONE: u64 = 32;
/// How many times its nominal size a stack needs, for the red zones of the smallest frames.
const ROOM: u64 = 8;
/// A pointer into a frame that is further out is taken on trust, so that recursion stays cheap.
const MOST_FRAMES_SEARCHED: usize = 64;

pub fn with_room(nominal: u64) -> u64 {
    nominal.saturating_mul(ROOM).min(MOST_STACK_BYTES).max(nominal)
}

/// What is wrong with a local address.
pub enum Stray {
    Beside(Object),
    /// It would be aligned if its variable were, which is placed no better than its declaration asks.
    Underaligned(Object),
    /// Below the stack pointer.
    Dead,
}

pub struct Stacks {
    scene: Arc<Scene>,
    size: u64,
    /// What the red zones of a call and its callers take.
    overhead: PerFrame<u64>,
    /// For each warp, once it has set its stack pointer.
    soft: [Option<Range<u64>>; WARP_SIZE],
}

impl Stacks {
    pub fn new(scene: Arc<Scene>) -> Self {
        Stacks { size: scene.stack_size, scene, overhead: PerFrame::default(), soft: Default::default() }
    }

    pub fn block_starts(&mut self) {
        self.soft = Default::default();
    }

    pub fn entered(&mut self, at: Position) {
        let outer = at.registers().caller.map_or(0, |(frame, _)| *self.overhead.of(at, frame));
        let has_frame = matches!(at.body.instructions[0].op, Op::Reserve { .. });
        *self.overhead.of(at, at.frame) =
            outer + RED_ZONE * (at.body.locals.len() as u64 + u64::from(has_frame));
    }

    /// A stack overflows when it would without the red zones, and the room that they were given.
    pub fn reserves(&mut self, at: Position, bytes: Reg) -> Result<(), Cause> {
        if self.size == MOST_STACK_BYTES {
            return Ok(());
        }
        let (registers, lane, size) = (at.registers(), first(at.lanes), self.size / ROOM);
        let after = *self.overhead.of(at, at.frame);
        let before = match registers.caller {
            _ if at.pc > 0 => after,
            caller => caller.map_or(0, |(frame, _)| *self.overhead.of(at, frame)),
        };
        let left = size.saturating_sub((self.size - registers.get(STACK, lane)).saturating_sub(before));
        let wanted = registers.get(bytes, lane).saturating_sub(after - before);
        if wanted > left { Err(Cause::StackOverflow { wanted, left, size }) } else { Ok(()) }
    }

    pub fn stray(&self, at: Position, lane: usize, address: u64, size: u64) -> Option<Stray> {
        let (offset, code) = (address - window(Space::Local), at.surroundings.code);
        if offset + size <= at.registers().get(STACK, lane) {
            return Some(Stray::Dead);
        }
        let calls =
            std::iter::successors(Some(at.registers()), |frame| Some(&at.warp.frames[frame.caller?.0]));
        for frame in calls.take(MOST_FRAMES_SEARCHED) {
            let (base, body) = (frame.get(FRAME, lane), code.body(frame.function).ok()?);
            // What lies below a frame and above the next is from `alloca`.
            let within = offset.checked_sub(base)?;
            if body.locals.last().is_some_and(|last| within < last.offset + last.size + RED_ZONE) {
                let distance = |start: u64, length| {
                    start.saturating_sub(within).max((within + size).saturating_sub(start + length))
                };
                let variable = body.locals.iter().min_by_key(|local| distance(local.offset, local.size))?;
                let object = || {
                    let name = describe(&code.program.functions[frame.function].name);
                    let start = window(Space::Local) + base + variable.offset;
                    Object::new(start, variable.size, &format!("the local memory of {name}"))
                };
                if distance(variable.offset, variable.size) > 0 {
                    return Some(Stray::Beside(object()));
                }
                let relies = !address.is_multiple_of(size) && (within - variable.offset).is_multiple_of(size);
                return relies.then(|| Stray::Underaligned(object()));
            }
        }
        None
    }

    /// Ends the launch before one warp's soft stack runs into that of another.
    pub fn watch_soft_stack(&mut self, at: Position) -> Result<(), Cause> {
        let Some((old, new)) = soft_stack_move(&self.scene, at) else { return Ok(()) };
        let Some(stack) = &self.soft[at.warp.index] else {
            self.soft[at.warp.index] = self.soft_stack_below(at, new);
            return Ok(());
        };
        if (stack.start..=stack.end).contains(&old) && (new as i64) < stack.start as i64 {
            let (wanted, left, size) = (old.wrapping_sub(new), old - stack.start, stack.end - stack.start);
            return Err(Cause::StackOverflow { wanted, left, size });
        }
        Ok(())
    }

    /// libgomp allocates all stacks at once, and a kernel's last two parameters are their start and
    /// the size of each. A whole program has one stack, which is a variable.
    fn soft_stack_below(&self, at: Position, top: u64) -> Option<Range<u64>> {
        let all = self.scene.owner(top.checked_sub(1)?)?.extent;
        let parameters: Vec<_> =
            at.body.parameters.clone().map(|p| at.registers().get(p, first(at.lanes))).collect();
        match parameters[..] {
            [_, _, start, size] if start == all.start && size <= top - start => Some(top - size..top),
            _ => Some(all.start..top),
        }
    }
}

/// The old and the new value, if this instruction is where GCC's code moves its soft stack pointer.
#[inline]
pub fn soft_stack_move(scene: &Scene, at: Position) -> Option<(u64, u64)> {
    let (op, registers, lane) = (&at.instruction().op, at.registers(), first(at.lanes));
    let access = op.access().filter(|access| access.space == Some(Space::Shared) && access.size == 8)?;
    let address = access.address(registers.get(access.base, lane));
    scene.idioms.soft_stack_pointers.as_ref().filter(|pointers| pointers.contains(&address))?;
    let old = at.surroundings.memory.cell(lane, access.space, address, 8, AccessKind::Load)?.load(0, 8);
    let new = match op {
        Op::Store { values, .. } => registers.get(values[0], lane),
        Op::Load { d, .. } => after_prologue(at, d[0], old),
        _ => return None,
    };
    // In a `simd` loop each lane has a stack in local memory.
    (space_of(new) != Space::Local).then_some((old, new))
}

/// A function that calls none never stores the pointer, so we follow its arithmetic on it.
fn after_prologue(at: Position, mut register: Reg, mut value: u64) -> u64 {
    /// The frame, its alignment, and the room for arguments.
    const STEPS: usize = 3;
    for instruction in at.body.instructions[at.pc + 1..].iter().take(STEPS) {
        let Op::Compute(compute) = &instruction.op else { break };
        let (true, Some(operand)) = (compute.sources[0] == register, at.body.constant(compute.sources[1]))
        else {
            break;
        };
        (register, value) = (compute.d, value.min(compute.rule.apply([value, operand, 0, 0]) & compute.kept));
    }
    value
}
