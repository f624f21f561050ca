//! Holds one access against those that were recorded before it, and records it.

use super::conduct::Conduct;
use super::describe::{self, Party};
use super::history::{Actor, Manner, Record, Slot, TAG_BITS, WHOLE_WORD, WORD_BYTES};
use super::lockstep::{Collision, twins};
use super::words::{Judge, Rival};
use super::{Races, words};
use crate::check::idioms::LaneRule;
use crate::check::report::Kind;
use crate::check::touch::Touch;
use crate::interpret::Position;
use crate::ir::{Access, Reg, Scope};
use crate::lanes::{first, last, members};
use crate::limits::WARP_SIZE;
use crate::memory::AccessKind;
use crate::memory::layout::space_of;
use crate::ptx::types::Space;

/// What the store that is about to happen puts in its lanes' elements.
type Values<'v> = Option<&'v [Reg]>;

/// Values that differ only within any six bits in a row have different digests.
#[inline]
pub fn digest(word: u32) -> u8 {
    let halves = word ^ word >> (3 * TAG_BITS);
    (halves ^ halves >> TAG_BITS ^ halves >> (2 * TAG_BITS)) as u8 % (1 << TAG_BITS)
}

impl Races {
    /// A record of the warp's first lane.
    #[inline(always)]
    pub(super) fn template(&self, at: Position, conduct: Conduct) -> Option<Record> {
        let warp = at.warp.index;
        let actor =
            Actor { block: self.clocks.block(), thread: warp * WARP_SIZE, time: self.clocks.now(warp) };
        self.packing.record(actor, conduct.site, conduct.manner)
    }

    #[inline(always)]
    pub(super) fn note_use(&self, conduct: Conduct, address: u64, count: u32) {
        match conduct.writes {
            true => self.arena.note_write(&self.scene.ledger, address),
            false => self.arena.note_reads(&self.scene.ledger, address, count),
        }
    }

    #[inline(always)]
    pub(super) fn check(
        &mut self,
        at: Position,
        access: &Access,
        conduct: Conduct,
        touch: &Touch,
        values: Values,
    ) {
        let are_lanes_apart = self.rule == LaneRule::Independent;
        let Some(template) = self.template(at, conduct) else { return };
        if !are_lanes_apart && conduct.manner == Manner::Plain && !touch.lanes.is_power_of_two() {
            self.check_lockstep(at, access, conduct, touch, values);
        }
        let lanes = match touch.is_one_place() {
            true if are_lanes_apart && values.is_some() => touch.lanes,
            true if are_lanes_apart => 1 << first(touch.lanes) | 1 << last(touch.lanes),
            _ => touch.distinct_lanes(),
        };
        if space_of(touch.first_address()) == Space::Global {
            self.note_use(conduct, touch.first_address(), lanes.count_ones());
        }
        for lane in members(lanes) {
            if let Some((new, rival)) =
                self.check_lane(at, access, conduct, template, (lane, touch.address(lane)), values)
            {
                let party = |record: Record, writes| Party {
                    actor: self.packing.actor(record),
                    site: record.site(),
                    manner: record.manner(),
                    writes,
                };
                let old = party(rival.0, !matches!(rival.1, Slot::Read | Slot::OtherRead));
                self.report(at, touch.address(lane), party(new, conduct.writes), old);
            }
        }
    }

    #[inline(always)]
    fn check_lane(
        &mut self,
        at: Position,
        access: &Access,
        conduct: Conduct,
        mut template: Record,
        (lane, address): (usize, u64),
        values: Values,
    ) -> Option<(Record, Rival)> {
        let is_shared = match space_of(address) {
            Space::Global => false,
            Space::Shared => true,
            _ => return None,
        };
        let mut manner = match conduct.manner {
            Manner::Volatile if !is_shared => {
                if conduct.writes {
                    Manner::Flag
                } else {
                    Manner::None
                }
            }
            manner => manner,
        };
        let is_weak_store =
            conduct.writes && matches!(manner, Manner::Plain | Manner::Silent | Manner::Volatile);
        let mut stored = [0; 8];
        if is_weak_store {
            let is_silent = stored_words(at, access, (lane, address), values, &mut stored)?;
            manner = if is_silent && manner == Manner::Plain { Manner::Silent } else { manner };
        }
        template = template.with_manner(manner);
        let (clocks, packing, are_lanes_apart) =
            (&self.clocks, self.packing, self.rule == LaneRule::Independent);
        let judge = Judge { clocks, packing, are_lanes_apart, is_shared };
        let history = if is_shared { &self.shared } else { &self.arena.history };
        // An aligned access lies within one page.
        let page = self.pages[usize::from(is_shared)].page(history, address / WORD_BYTES);
        let (used_bytes, mut found) = (u64::from(access.used_bytes) << (address % WORD_BYTES), None);
        for (index, word) in words(address, access.size).enumerate() {
            let bytes = (used_bytes >> (4 * index)) as u8 & WHOLE_WORD;
            let tag = if is_weak_store {
                digest(stored[index % 8])
            } else {
                (conduct.scope == Scope::Block).into()
            };
            let new = template.of_word(lane, bytes, tag);
            let strong = judge.strong_manner(page, word, new);
            if conduct.may_be_atomic && strong != Manner::None {
                self.reading.push(word);
            }
            let rival = match manner {
                _ if bytes == 0 => None,
                Manner::None if conduct.writes => {
                    let written = page.with_parts().filter(|page| !page.get(Slot::Write, word).is_empty());
                    written.for_each(|page| page.set(Slot::Write, word, Record::default()));
                    None
                }
                Manner::None => None,
                _ if !conduct.writes => judge.read(page, word, new),
                // A plain store opens a lock too.
                _ if is_weak_store && strong == Manner::Lock => None,
                _ if is_weak_store => judge.write(page, word, new),
                _ => judge.write_strongly(page, word, new),
            };
            found = found.or(rival.map(|rival| (new, rival)));
        }
        found
    }

    #[inline(always)]
    pub(super) fn check_lockstep(
        &mut self,
        at: Position,
        access: &Access,
        conduct: Conduct,
        touch: &Touch,
        values: Values,
    ) {
        let window = &mut self.warps[at.warp.index].window;
        // GCC does not mark a `simd` loop without private variables, but nowhere else do its lanes differ.
        let is_divided = window.is_divided || (self.rule == LaneRule::Iterations && !touch.is_one_place());
        if (!is_divided && values.is_none()) || space_of(touch.first_address()) == Space::Local {
            return;
        }
        if !conduct.writes {
            return window.load(conduct, touch);
        }
        let mut collision = is_divided.then(|| window.store(touch)).flatten();
        if let Some(values) = values {
            let value = |register, lane| at.registers().get(register, lane) & access.ty.mask();
            let is_silent = |&Collision { lane, .. }: &Collision| {
                stored_words(at, access, (lane, touch.address(lane)), Some(values), &mut [0; 8])
                    != Some(false)
            };
            collision = collision.filter(|collision| !is_silent(collision));
            if values.iter().any(|&register| at.registers().uniform(register).is_none()) {
                let differ =
                    |&(a, b): &(usize, usize)| values.iter().any(|&own| value(own, a) != value(own, b));
                let both = twins(touch).find(differ);
                collision = both
                    .map(|(lane, other)| Collision { lane, other, site: conduct.site, is_load: false })
                    .or(collision);
            }
        }
        if let Some(Collision { lane, other, site, is_load }) = collision {
            let actor = |lane| Actor { block: self.clocks.block(), thread: at.warp.thread(lane), time: 0 };
            let new = Party { actor: actor(lane), site: conduct.site, manner: Manner::Plain, writes: true };
            self.report(
                at,
                touch.address(lane),
                new,
                Party { actor: actor(other), site, writes: !is_load, ..new },
            );
        }
    }

    #[cold]
    fn report(&mut self, at: Position, address: u64, new: Party, old: Party) {
        if !self.scene.idioms.races_on_purpose(address) {
            self.tally
                .note(Kind::Race, at, old.site.into(), || describe::race(&self.scene, at, address, new, old));
        }
    }
}

/// Gives the words that a lane stores, and says whether they are known to be there already. Without `values`,
/// the store has been made. `None` if the device refuses it.
#[inline(always)]
fn stored_words(
    at: Position,
    access: &Access,
    (lane, address): (usize, u64),
    values: Values,
    stored: &mut [u32; 8],
) -> Option<bool> {
    let cell = at.surroundings.memory.cell(lane, access.space, address, access.size, AccessKind::Load)?;
    let (size, mut is_silent) = (access.ty.bytes(), values.is_some());
    for index in 0..(access.size >> size.trailing_zeros()) as usize {
        let there = cell.load(index, size);
        let value = values.map_or(there, |values| at.registers().get(values[index], lane) & access.ty.mask());
        let byte = index * size as usize;
        is_silent &= value == there;
        stored[byte / 4 % 8] |= (value as u32) << (byte % 4 * 8);
        if size == 8 {
            stored[(byte / 4 + 1) % 8] = (value >> 32) as u32;
        }
    }
    Some(is_silent)
}
