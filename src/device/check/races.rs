//! The race check: two accesses from different warps, one a write, that nothing orders.

use std::rc::Rc;

use foldhash::HashMap;

use super::clocks::Clocks;
use super::history::{History, Manner, Record, Slot, WHOLE_WORD, WORD_BYTES};
use super::idioms::{is_under_atomic_directive, precedes_swap};
use super::inspector::Tally;
use super::report::{Kind, Report};
use super::scene::{Scene, addresses, coordinates};
use super::sites::{PerFrame, Sites};
use crate::interpret::{Observer, Position};
use crate::ir::{Access, AtomicOperation, Op, Order, Reg};
use crate::limits::WARP_SIZE;
use crate::memory::AccessKind;
use crate::memory::layout::space_of;
use crate::ptx::types::{Kind as TypeKind, Space};
use crate::runtime::Cause;

/// An earlier access that a new one races with, and whether it wrote.
type Rival = (Record, bool);

pub struct Races<'d> {
    scene: Rc<Scene<'d>>,
    tally: Tally<'d>,
    sites: Sites,
    clocks: Clocks,
    history: History,
    /// Whether a call is the runtime's, or is made for it.
    in_runtime: PerFrame<bool>,
    /// For each warp, whether its next store comes right after a fence.
    is_fenced: [bool; WARP_SIZE],
    /// Whether a load, by its function and instruction, is GCC's or a library's way to an atomic one.
    is_atomic_load: HashMap<(usize, usize), bool>,
    /// The words that the current instruction releases.
    releasing: Vec<u64>,
}

/// Whether two accesses to a word would race if nothing ordered them. The first is a write, and the
/// later of the two if both are.
#[inline]
fn clash(write: Record, other: Record, other_writes: bool) -> bool {
    use Manner::*;
    // An atomic on a whole word may be meant for one of its bytes, so less than a word is safe from it.
    let is_whole = write.bytes & other.bytes == WHOLE_WORD;
    write.bytes & other.bytes != 0
        && match (write.manner, other.manner) {
            (Plain, Plain | Silent) => true,
            (Plain, Count | Update) | (Count, Plain) => is_whole,
            (Count | Update, Plain | Silent) => is_whole && other_writes,
            _ => false,
        }
}

impl<'d> Races<'d> {
    pub fn new(scene: Rc<Scene<'d>>) -> Self {
        let (sites, clocks, history, in_runtime, is_fenced, is_atomic_load, releasing) = Default::default();
        let tally = Tally::new(scene.inspector);
        Races { scene, tally, sites, clocks, history, in_runtime, is_fenced, is_atomic_load, releasing }
    }

    fn manner_of_load(&mut self, at: Position, access: &Access) -> Manner {
        let is_before_fence = || matches!(at.body.instructions[at.pc + 1].op, Op::Fence);
        let known = self.is_atomic_load.entry((at.registers().function, at.pc));
        let is_atomic = access.order != Order::Plain
            || *known.or_insert_with(|| is_before_fence() || precedes_swap(at.body, at.pc));
        if is_atomic || *self.in_runtime.of(at, at.frame) { Manner::None } else { Manner::Plain }
    }

    fn manner_of_write(&mut self, at: Position, access: &Access) -> Manner {
        let (in_runtime, is_from_gcc) =
            (*self.in_runtime.of(at, at.frame), self.scene.habits(at).is_from_gcc);
        match &at.instruction().op {
            Op::Atomic(atomic) if atomic.operation.can_poll() => Manner::Lock,
            Op::Atomic(_) if in_runtime => Manner::Flag,
            Op::Atomic(atomic) if atomic.operation == AtomicOperation::Add && !is_from_gcc => Manner::Count,
            Op::Atomic(_) => Manner::Update,
            _ if access.order != Order::Plain || self.is_fenced[at.warp.index] => Manner::Flag,
            _ if is_from_gcc && access.ty.kind == TypeKind::Bits => Manner::Flag,
            _ if in_runtime => Manner::None,
            _ => Manner::Plain,
        }
    }

    /// `values` are those of a store, and empty for an atomic. A load has none.
    fn access(&mut self, at: Position, access: &Access, values: Option<&[Reg]>) {
        let (warp, mut previous, mut template) = (at.warp.index, None, None);
        for (lane, address) in addresses(at, access) {
            let space = space_of(address);
            if previous.replace(address) == Some(address) || matches!(space, Space::Local | Space::Const) {
                continue;
            }
            let mut new = *template.get_or_insert_with(|| Record {
                manner: if values.is_some() {
                    self.manner_of_write(at, access)
                } else {
                    self.manner_of_load(at, access)
                },
                block: self.clocks.block,
                time: self.clocks.now(warp),
                site: self.sites.here(at),
                ..Record::default()
            });
            new.thread = at.warp.thread(lane) as u16;
            new.bytes =
                (WHOLE_WORD >> WORD_BYTES.saturating_sub(access.size)) << (address % WORD_BYTES) & WHOLE_WORD;
            if new.manner == Manner::Plain
                && values.is_some_and(|values| changes_nothing(at, access, lane, address, values))
            {
                new.manner = Manner::Silent;
            }
            let (first, is_shared, mut rival) = (address / WORD_BYTES, space == Space::Shared, None);
            for word in first..first + access.size.div_ceil(WORD_BYTES) {
                let found = if values.is_some() {
                    self.write(word, is_shared, new)
                } else {
                    self.read(word, is_shared, new)
                };
                rival = rival.or(found);
            }
            if let Some(rival) = rival {
                self.report(at, lane, address, (new, values.is_some()), rival);
            }
        }
        if template.is_some() && values.is_some() {
            self.is_fenced[warp] = false;
        }
        if !self.releasing.is_empty() {
            self.clocks.release(warp, self.releasing.drain(..));
        }
    }

    #[inline]
    fn read(&mut self, word: u64, is_shared: bool, new: Record) -> Option<Rival> {
        let (page, clocks) = (self.history.page(word), &mut self.clocks);
        let write = current(page.get(Slot::Write, word), is_shared, new);
        let races = clash(write, new, false) && !precedes(clocks, write, new);
        if write.manner.releases() {
            clocks.acquire(warp_of(new), word);
        }
        if new.manner == Manner::Plain {
            let old = current(page.get(Slot::Read, word), is_shared, new);
            let slot = if old.manner == Manner::None || precedes(clocks, old, new) {
                Slot::Read
            } else {
                Slot::OtherRead
            };
            page.set(slot, word, merged(old, new));
        }
        races.then_some((write, true))
    }

    #[inline]
    fn write(&mut self, word: u64, is_shared: bool, mut new: Record) -> Option<Rival> {
        let (page, clocks) = (self.history.page(word), &mut self.clocks);
        let old = current(page.get(Slot::Write, word), is_shared, new);
        match (old.manner, new.manner) {
            // A plain store opens a lock too.
            (Manner::Lock, Manner::None | Manner::Plain | Manner::Silent) => new.manner = Manner::Flag,
            // What an earlier block has left in shared memory is there by chance.
            (Manner::None, Manner::Silent) if is_shared => new.manner = Manner::Plain,
            _ => {}
        }
        if new.manner.releases() {
            if old.manner.releases() {
                clocks.acquire(warp_of(new), word);
            }
            self.releasing.push(word);
        }
        let reads =
            [Slot::Read, Slot::OtherRead].map(|slot| (current(page.get(slot, word), is_shared, new), false));
        let mut earlier = [(old, true)].into_iter().chain(reads);
        let rival =
            earlier.find(|&(other, writes)| clash(new, other, writes) && !precedes(clocks, other, new));
        let is_beside_flag = old.manner.releases() && old.bytes & new.bytes == 0 && !new.manner.releases();
        if !is_beside_flag && (old.manner, new.manner) != (Manner::None, Manner::None) {
            page.set(Slot::Write, word, merged(old, new));
        }
        rival
    }

    #[cold]
    fn report(&mut self, at: Position, lane: usize, address: u64, new: Rival, (old, old_writes): Rival) {
        let is_gccs =
            self.scene.idioms.broadcast_buffer.as_ref().is_some_and(|buffer| buffer.contains(&address));
        let Some(object) = self.scene.owner(address).filter(|_| !is_gccs) else { return };
        self.tally.note(Kind::Race, at, old.site.into(), || {
            let block = coordinates(old.block - 1, self.scene.grid);
            let (place, other) = (at.place(lane), self.sites.place(&self.scene, old.site, block, old.thread));
            if is_under_atomic_directive(&place) && is_under_atomic_directive(&other) {
                return None;
            }
            let (size, rival) = (at.instruction().op.access()?.size, noun((old, old_writes)));
            let preposition = match noun(new) {
                "load" => "from",
                "store" => "to",
                _ => "on",
            };
            let message = format!(
                "{size}-byte {} {preposition} {}, and nothing orders it after another {}'s {rival}",
                noun(new),
                object.locate(address),
                if old.block == new.0.block { "warp" } else { "block" }
            );
            let (other, memory) = (Some((format!("the other {rival} is"), other)), Some(object.subject()));
            Some(Report { other, memory, ..Report::new(Kind::Race, message, place) })
        });
    }
}

fn noun((record, writes): Rival) -> &'static str {
    match record.manner {
        Manner::Count | Manner::Update => "atomic operation",
        _ if writes => "store",
        _ => "load",
    }
}

#[inline]
fn warp_of(record: Record) -> usize {
    usize::from(record.thread) / WARP_SIZE % WARP_SIZE
}

#[inline]
fn precedes(clocks: &Clocks, old: Record, new: Record) -> bool {
    clocks.follows(warp_of(new), old.block, warp_of(old), old.time)
}

/// Each block has shared memory of its own, so what others did there is void.
#[inline]
fn current(old: Record, is_shared: bool, new: Record) -> Record {
    if is_shared && old.block != new.block { Record::default() } else { old }
}

/// Joins the accesses that a warp makes to a word, a byte at a time, with one instruction.
#[inline]
fn merged(old: Record, new: Record) -> Record {
    let occasion = |record: Record| (record.block, record.time, record.site, warp_of(record), record.manner);
    let is_more = new.bytes != WHOLE_WORD && occasion(old) == occasion(new);
    Record { bytes: if is_more { old.bytes | new.bytes } else { new.bytes }, ..new }
}

fn changes_nothing(at: Position, access: &Access, lane: usize, address: u64, values: &[Reg]) -> bool {
    let cell = at.surroundings.memory.cell(lane, access.space, address, access.size, AccessKind::Load);
    cell.is_some_and(|cell| {
        let stored = values.iter().map(|&value| at.registers().get(value, lane) & access.ty.mask());
        stored.enumerate().all(|(index, value)| cell.load(index, access.ty.bytes()) == value)
    })
}

impl Observer for Races<'_> {
    fn block_starts(&mut self) {
        self.clocks.block_starts();
    }

    fn executes(&mut self, at: Position) -> Result<(), Cause> {
        match &at.instruction().op {
            Op::Compute(_) => {}
            _ if at.lanes == 0 => {}
            Op::Load { access, .. } => self.access(at, access, None),
            Op::Store { access, values } => self.access(at, access, Some(values)),
            Op::Atomic(atomic) => self.access(at, &atomic.access, Some(&[])),
            Op::Fence => self.is_fenced[at.warp.index] = true,
            Op::Exit => self.clocks.exit(at.warp.index),
            Op::Return if at.registers().caller.is_none() => self.clocks.exit(at.warp.index),
            // The runtime's fences are not meant for the user's next store.
            Op::Return if self.scene.habits(at).is_runtime => self.is_fenced[at.warp.index] = false,
            _ => {}
        }
        Ok(())
    }

    fn entered(&mut self, at: Position) -> Result<(), Cause> {
        self.sites.entered(at);
        let (habits, caller) = (self.scene.habits(at), at.registers().caller);
        let is_from_runtime = caller.is_some_and(|(frame, _)| *self.in_runtime.of(at, frame));
        *self.in_runtime.of(at, at.frame) = habits.is_runtime || (habits.is_copier && is_from_runtime);
        if caller.is_none() || is_from_runtime {
            self.is_fenced[at.warp.index] = false;
        }
        Ok(())
    }

    fn arrives(&mut self, at: Position, barrier: usize) {
        self.clocks.arrive(at.warp.index, barrier);
    }

    fn releases(&mut self, barrier: usize, waiting_warps: u32, absent: u32) {
        self.clocks.open(barrier, waiting_warps, absent > 0);
    }

    fn allocated(&mut self, _: Position, address: u64, size: u64) {
        self.history.forget(address / WORD_BYTES..(address + size).div_ceil(WORD_BYTES));
    }
}
