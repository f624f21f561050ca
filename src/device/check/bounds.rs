//! The memory check: every access must lie within one live allocation, heap block or variable.

use std::sync::Arc;

use super::idioms::may_emulate_small_atomic;
use super::inspector::Tally;
use super::objects::Object;
use super::report::{Kind, Report};
use super::scene::{Finder, Scene};
use super::stacks::{Stacks, Stray};
use super::texels::suspects;
use super::touch::Touch;
use crate::interpret::Position;
use crate::ir::{Access, Op, Reg, Texture, ZERO};
use crate::lanes::{Mask, first, members};
use crate::memory::AccessKind;
use crate::memory::layout::space_of;
use crate::ptx::types::{Space, Type};
use crate::runtime::Cause;

pub struct Bounds {
    scene: Arc<Scene>,
    tally: Tally,
    stacks: Stacks,
    finder: Finder,
    /// The lanes whose access has just been reported, and may be skipped if the device refuses it.
    reported: Mask,
}

impl Bounds {
    pub fn new(scene: Arc<Scene>) -> Self {
        let (tally, stacks) = (Tally::new(&scene.inspector), Stacks::new(scene.clone()));
        Bounds { scene, tally, stacks, finder: Finder::default(), reported: 0 }
    }

    pub fn accesses(&mut self, at: Position, access: &Access, touch: &Touch) -> Result<(), Cause> {
        let mut recent = 0..0;
        self.reported = 0;
        for lane in members(touch.distinct_lanes()) {
            let address = touch.address(lane);
            if space_of(address) == Space::Local {
                self.check_local(at, access, lane, address);
                continue;
            }
            if !recent.contains(&address) {
                recent = self.finder.extent(&self.scene, address).unwrap_or_default();
            }
            // An address that is near nothing is one that the device refuses, with a fault.
            if !(recent.contains(&address) && access.size <= recent.end - address)
                && let Some(object) = self.scene.with_nearest(address, Object::clone)
                && !object.holds(address, access.size)
            {
                self.strayed(at, access, lane, address, &object);
            }
        }
        // Lanes that agree on an address are reported as the first of them.
        if touch.is_one_place() && self.reported >> first(touch.lanes) & 1 != 0 {
            self.reported = touch.lanes;
        }
        self.stacks.watch_soft_stack(at)
    }

    /// The device refuses these lanes' access. If that has been reported, they may go on without it.
    pub fn forgives(&self, at: Position) -> bool {
        self.reported & at.lanes != 0
    }

    pub fn reserves(&mut self, at: Position, bytes: Reg) -> Result<(), Cause> {
        self.stacks.reserves(at, bytes)
    }

    pub fn block_starts(&mut self, _: u64) {
        self.stacks.block_starts();
    }

    pub fn entered(&mut self, at: Position) {
        self.stacks.entered(at);
    }

    pub fn samples(&mut self, at: Position, texture: &Texture) {
        let (scene, mut recent) = (self.scene.clone(), 0..0);
        let strays = suspects(at, texture, |address, size| {
            if !(recent.contains(&address) && address + size <= recent.end) {
                let extent = scene.with_nearest(address, |object| {
                    object.holds(address, size).then(|| object.extent.clone())
                });
                recent = extent.flatten().unwrap_or_default();
            }
            recent.is_empty()
        });
        for (lane, address, size) in strays {
            if let Some(object) = scene.with_nearest(address, Object::clone) {
                self.strayed(
                    at,
                    &Access::new(Some(Space::Global), ZERO, 0, Type::B32, size),
                    lane,
                    address,
                    &object,
                );
            }
        }
    }

    fn check_local(&mut self, at: Position, access: &Access, lane: usize, address: u64) {
        match self.stacks.stray(at, lane, address, access.size) {
            None => {}
            Some(Stray::Beside(variable)) => self.strayed(at, access, lane, address, &variable),
            Some(Stray::Underaligned(variable)) => {
                self.reported |= 1 << lane;
                self.tally.note(Kind::Misaligned, at, 0, || {
                    let alignment = 1 << variable.extent.start.trailing_zeros();
                    let (action, place) = (action(at, access), variable.locate(address));
                    let message =
                        format!("{action} {place}, which is declared with an alignment of only {alignment}");
                    let hint =
                        Some("declare it with `alignas`; a GPU's compiler may put it anywhere in its frame");
                    let report = Report::new(Kind::Misaligned, message, at.place(lane));
                    Some(Report { memory: Some(variable.subject()), hint, ..report })
                });
            }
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
        let is_unused = |byte: u64| u64::from(access.used_bytes) >> byte & 1 == 0;
        let is_allowed = (overlaps && self.may_take_whole_word(at))
            || (0..access.size).all(|byte| is_unused(byte) || object.holds(address.wrapping_add(byte), 1))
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
        Op::Load { .. } | Op::Texture(_) => AccessKind::Load,
        Op::Store { .. } => AccessKind::Store,
        _ => AccessKind::Atomic,
    };
    format!("{}-byte {kind}", access.size)
}
