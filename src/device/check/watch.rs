//! The one observer of a block, which passes events on to the checks that are chosen.
//!
//! Most accesses cannot be mistakes, or need only be noted. Each check says where that holds for an
//! instruction, and generated code then makes those accesses without a probe.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::bounds::Bounds;
use super::heap::HeapWatch;
use super::races::Races;
use super::scene::{Finder, Scene};
use super::selection::Check;
use super::stale::Stale;
use super::sync::Attendance;
use super::touch::Touch;
use super::unset::Unset;
use crate::interpret::{Extent, Interest, Log, Lookout, Observer, Position};
use crate::ir::{Access, Call, Op, Sign};
use crate::lanes::{Lanes, Mask};
use crate::memory::layout::space_of;
use crate::ptx::types::Space;
use crate::runtime::Cause;

pub struct Watch {
    scene: Arc<Scene>,
    finder: Finder,
    heap: HeapWatch,
    bounds: Option<Bounds>,
    unset: Option<Unset>,
    races: Option<Races>,
    sync: Option<Attendance>,
    stale: Option<Stale>,
    /// For the functions that have run as generated code.
    extents: HashMap<usize, Box<[Cell<Extent>]>>,
    /// The functions and instructions whose extents are not empty.
    admitted: Vec<(usize, usize)>,
    /// Of the ledger, when those were found.
    generation: u64,
    log: Box<Log>,
}

/// Evaluates an expression for each of these checks that is chosen.
macro_rules! each {
    ($watch:ident: $($field:ident),+ => |$check:ident| $call:expr) => {
        $(if let Some($check) = &mut $watch.$field { $call; })+
    };
}

impl Watch {
    pub fn new(scene: &Arc<Scene>) -> Watch {
        let chosen = |check| scene.inspector.checks.has(check).then(|| scene.clone());
        Watch {
            scene: scene.clone(),
            finder: Finder::default(),
            heap: HeapWatch::new(scene.clone()),
            bounds: chosen(Check::Memory).map(Bounds::new),
            unset: chosen(Check::Unset).map(Unset::new),
            races: chosen(Check::Races).map(Races::new),
            sync: chosen(Check::Sync).map(Attendance::new),
            stale: chosen(Check::Stale).map(Stale::new),
            extents: HashMap::default(),
            admitted: Vec::new(),
            generation: 0,
            log: Box::default(),
        }
    }

    #[inline]
    fn refresh(&mut self) {
        let generation = self.scene.ledger.generation();
        if std::mem::replace(&mut self.generation, generation) != generation {
            self.forget_extents();
        }
    }

    fn forget_extents(&mut self) {
        self.admitted.drain(..).for_each(|(function, pc)| self.extents[&function][pc].set(Extent::default()));
    }

    /// What all checks allow an instruction around some bytes that it is about to reach.
    fn admission(&mut self, at: Position, hull: Range<u64>) -> Option<Extent> {
        let object = self.finder.extent(&self.scene, hull.start).filter(|object| hull.end <= object.end)?;
        let mut extent = Extent { start: object.start, end: object.end, is_logged: false };
        if self.scene.idioms.is_always_probed(at, hull.start) {
            return None;
        }
        each!(self: unset, races, stale => |check| check.restrict(at, &hull, &mut extent)?);
        Some(extent)
    }

    fn accesses(&mut self, at: Position, access: &Access) -> Result<(), Cause> {
        self.refresh();
        let mut spare = Lanes::default();
        let touch = Touch::of(at, access, &mut spare);
        let (start, history) = (touch.first_address(), &at.instruction().history);
        if space_of(start) == Space::Local || self.scene.idioms.is_always_probed(at, start) {
            history.note(Sign::Roaming);
        }
        if !history.has(Sign::Roaming) && !self.follows(at) && self.is_of_no_interest(at, touch.hull()) {
            return Ok(());
        }
        each!(self: bounds => |check| check.accesses(at, access, &touch)?);
        each!(self: unset, races, stale => |check| check.accesses(at, access, &touch));
        Ok(())
    }

    /// A probe is often made only for the shape of its addresses.
    fn is_of_no_interest(&mut self, at: Position, hull: Range<u64>) -> bool {
        let Some(extents) = self.extents.get(&at.registers().function) else { return false };
        let known =
            Some(extents[at.pc].get()).filter(|known| known.start <= hull.start && hull.end <= known.end);
        known.or_else(|| self.admit(at, hull)).is_some_and(|extent| !extent.is_logged)
    }

    fn admit(&mut self, at: Position, hull: Range<u64>) -> Option<Extent> {
        let Some(extent) = self.admission(at, hull) else {
            at.instruction().history.note(Sign::Roaming);
            return None;
        };
        let function = at.registers().function;
        if self.extents.get(&function)?[at.pc].replace(extent).end == 0 {
            self.admitted.push((function, at.pc));
        }
        Some(extent)
    }
}

impl Observer for Watch {
    fn interest(&self) -> Interest {
        let sees_all = self.unset.is_some() || self.races.is_some() || self.sync.is_some();
        if sees_all { Interest::Events } else { Interest::Extents }
    }

    fn lookout(&mut self, at: Position) -> Option<Lookout<'_>> {
        self.refresh();
        let empty = || vec![Cell::default(); at.body.instructions.len()].into();
        let extents = self.extents.entry(at.registers().function).or_insert_with(empty);
        Some(Lookout { extents, log: &self.log })
    }

    fn admits(&mut self, at: Position, hull: Range<u64>) -> bool {
        self.admit(at, hull).is_some()
    }

    fn catches_up(&mut self, at: Position) {
        // A loop often loads its bounds and pointers again in each round, which tells the checks nothing new.
        let mut latest = [u8::MAX; 32];
        let entries = &self.log.entries[..self.log.length.take()];
        for (index, entry) in entries.iter().map(Cell::get).enumerate() {
            let earlier = std::mem::replace(&mut latest[entry.code as usize / 2 % 32], index as u8);
            if entries[..index].get(usize::from(earlier)).is_some_and(|earlier| earlier.get() == entry) {
                continue;
            }
            let at = Position { pc: entry.code as usize / 2, lanes: entry.lanes, ..at };
            if let Some(access) = at.instruction().op.access().filter(|_| entry.lanes != 0) {
                let touch = Touch::logged(entry, access.size);
                each!(self: unset, races => |check| check.has_accessed(at, access, &touch));
            }
        }
        each!(self: races => |check| check.has_caught_up(at));
        self.refresh();
    }

    fn follows(&mut self, at: Position) -> bool {
        self.unset.as_mut().is_some_and(|unset| unset.follows(at))
            || self.races.as_mut().is_some_and(|races| races.follows(at))
    }

    fn block_starts(&mut self, index: u64) {
        // What was set in the last block's shared memory is not in this one's.
        if self.unset.as_mut().is_some_and(Unset::has_admitted_shared) {
            self.forget_extents();
        }
        each!(self: bounds, unset, races, sync => |check| check.block_starts(index));
    }

    #[inline]
    fn executes(&mut self, at: Position) -> Result<(), Cause> {
        each!(self: unset => |check| check.follow_registers(at));
        each!(self: races => |check| check.executes(at));
        match &at.instruction().op {
            Op::Compute(_) => {}
            _ if at.lanes == 0 => {}
            &Op::Reserve { bytes, alignment } => {
                each!(self: bounds => |check| check.reserves(at, bytes)?);
                each!(self: unset => |check| check.reserves(at, bytes, alignment));
            }
            Op::Texture(texture) => {
                each!(self: bounds, unset => |check| check.samples(at, texture));
            }
            op => return op.access().map_or(Ok(()), |access| self.accesses(at, access)),
        }
        Ok(())
    }

    fn has_read(&mut self, at: Position) {
        each!(self: races => |check| check.has_read(at));
    }

    fn forgives(&mut self, at: Position) -> bool {
        self.bounds.as_ref().is_some_and(|bounds| bounds.forgives(at))
    }

    fn entered(&mut self, at: Position) -> Result<(), Cause> {
        each!(self: bounds, unset, races, sync => |check| check.entered(at));
        Ok(())
    }

    fn returns(&mut self, at: Position, call: &Call) -> Result<(), Cause> {
        each!(self: unset => |check| check.returns(at, call));
        Ok(())
    }

    fn exchanges(&mut self, at: Position, present: Mask, members: Mask) {
        each!(self: unset, races => |check| check.exchanges(at, present));
        each!(self: sync => |check| check.exchanges(at, present, members));
    }

    fn arrives(&mut self, at: Position, barrier: usize) {
        each!(self: races, sync => |check| check.arrives(at, barrier));
    }

    fn releases(&mut self, barrier: usize, waiting_warps: u32, absent: u32) {
        each!(self: races => |check| check.releases(barrier, waiting_warps, absent));
        each!(self: sync => |check| check.releases(barrier, absent));
    }

    fn holds_back(&mut self, bytes: Range<u64>, is_held: bool) {
        each!(self: unset => |check| check.holds_back(bytes, is_held));
        if is_held && self.unset.as_mut().is_some_and(Unset::has_admitted_shared) {
            self.forget_extents();
        }
    }

    fn serves_malloc(&mut self, at: Position, lane: usize, size: u64) -> Result<Option<u64>, Cause> {
        self.heap.malloc(at, lane, size).map(Some)
    }

    fn serves_free(&mut self, at: Position, lane: usize, address: u64) -> Result<bool, Cause> {
        if address != 0 {
            self.heap.free(at, lane, address)?;
        }
        Ok(true)
    }

    fn allocated(&mut self, at: Position, address: u64, size: u64) {
        each!(self: unset, races => |check| check.allocated(at, address..address + size));
    }
}
