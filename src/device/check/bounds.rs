//! The memory check: every access must lie within one live allocation, heap block or variable.

use std::rc::Rc;
use std::sync::atomic::Ordering;

use super::idioms::may_emulate_small_atomic;
use super::inspector::Tally;
use super::objects::Object;
use super::report::{Kind, Report};
use super::scene::{Scene, addresses};
use super::stacks::{Stacks, Stray};
use crate::interpret::{Observer, Position};
use crate::ir::{Access, Op};
use crate::lanes::Mask;
use crate::memory::AccessKind;
use crate::memory::layout::space_of;
use crate::ptx::types::Space;
use crate::runtime::Cause;

const REMEMBERED: usize = 256;

/// The object that an instruction reached last time, and most likely reaches again.
#[derive(Clone, Copy, Default)]
struct Recent {
    start: u64,
    end: u64,
    generation: u64,
}

pub struct Bounds<'d> {
    scene: Rc<Scene<'d>>,
    tally: Tally<'d>,
    stacks: Stacks<'d>,
    recent: [Recent; REMEMBERED],
    /// The lanes whose access has just been reported, and may be skipped if the device refuses it.
    reported: Mask,
}

impl<'d> Bounds<'d> {
    pub fn new(scene: Rc<Scene<'d>>, stacks: Stacks<'d>) -> Self {
        let (tally, recent) = (Tally::new(scene.inspector), [Recent::default(); REMEMBERED]);
        Bounds { scene, tally, stacks, recent, reported: 0 }
    }

    fn check(&mut self, at: Position, access: &Access) {
        let slot = (at.pc + 31 * at.registers().function) % REMEMBERED;
        let generation = self.scene.ledger.generation.load(Ordering::Relaxed);
        let mut recent =
            Some(self.recent[slot]).filter(|recent| recent.generation == generation).unwrap_or_default();
        for (lane, address) in addresses(at, access) {
            if recent.start <= address && address.saturating_add(access.size) <= recent.end {
                continue;
            }
            if space_of(address) == Space::Local {
                self.check_local(at, access, lane, address);
                continue;
            }
            // An address that is near nothing is one that the device refuses, with a fault.
            let found = self.scene.with_nearest(address, |object| {
                if object.holds(address, access.size) {
                    Ok(object.extent.clone())
                } else {
                    Err(object.clone())
                }
            });
            match found {
                Some(Ok(extent)) => recent = Recent { start: extent.start, end: extent.end, generation },
                Some(Err(object)) => self.strayed(at, access, lane, address, &object),
                None => {}
            }
        }
        self.recent[slot] = recent;
    }

    fn check_local(&mut self, at: Position, access: &Access, lane: usize, address: u64) {
        match self.stacks.stray(at, lane, address, access.size) {
            None => {}
            Some(Stray::Beside(variable)) => self.strayed(at, access, lane, address, &variable),
            Some(Stray::Dead) => self.tally.note(Kind::UseAfterReturn, at, 0, || {
                let message = format!("{} local memory that no call in progress owns", action(at, access));
                Some(Report::new(Kind::UseAfterReturn, message, at.place(lane)))
            }),
        }
    }

    #[cold]
    fn strayed(&mut self, at: Position, access: &Access, lane: usize, address: u64, object: &Object) {
        let overlaps = object.overlaps(address, access.size);
        let is_in_header = object.header().is_some_and(|header| header.contains(&address));
        let is_allowed = (overlaps && self.may_take_whole_word(at))
            || (is_in_header && self.scene.habits(at).is_allocator);
        if is_allowed && object.freed.is_none() {
            return;
        }
        let (kind, verdict) = match object.freed {
            Some(_) if overlaps || is_in_header => (Kind::UseAfterFree, "which was freed"),
            _ if address < object.extent.start => (Kind::OutOfBounds, "before its start"),
            _ => (Kind::OutOfBounds, "past its end"),
        };
        self.reported |= 1 << lane;
        self.tally.note(kind, at, 0, || {
            let message = format!("{} {}, {verdict}", action(at, access), object.locate(address));
            Some(Report { memory: Some(object.subject()), ..Report::new(kind, message, at.place(lane)) })
        });
    }

    fn may_take_whole_word(&self, at: Position) -> bool {
        let habits = self.scene.habits(at);
        match at.instruction().op {
            Op::Store { .. } => false,
            _ => habits.reads_whole_words || habits.is_runtime || may_emulate_small_atomic(at.body, at.pc),
        }
    }
}

/// `4-byte load from`
fn action(at: Position, access: &Access) -> String {
    let kind = match at.instruction().op {
        Op::Load { .. } => AccessKind::Load,
        Op::Store { .. } => AccessKind::Store,
        _ => AccessKind::Atomic,
    };
    format!("{}-byte {kind}", access.size)
}

impl Observer for Bounds<'_> {
    fn block_starts(&mut self) {
        self.stacks.block_starts();
    }

    fn executes(&mut self, at: Position) -> Result<(), Cause> {
        match &at.instruction().op {
            Op::Compute(_) => Ok(()),
            _ if at.lanes == 0 => Ok(()),
            &Op::Reserve { bytes, .. } => self.stacks.reserves(at, bytes),
            op => op.access().map_or(Ok(()), |access| {
                self.reported = 0;
                self.check(at, access);
                self.stacks.watch_soft_stack(at)
            }),
        }
    }

    fn forgives(&mut self, at: Position) -> bool {
        // Lanes that agree on an address are reported as the first of them.
        let base = at.instruction().op.access().and_then(|access| at.registers().uniform(access.base));
        self.reported & if base.is_some() { Mask::MAX } else { at.lanes } != 0
    }

    fn entered(&mut self, at: Position) -> Result<(), Cause> {
        self.stacks.entered(at);
        Ok(())
    }
}
