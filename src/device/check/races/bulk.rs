//! The race check's short cut for the log, most of which is plain accesses to words in a regular pattern.

use std::ops::Range;

use super::conduct::Conduct;
use super::history::{Manner, PAGE_WORDS, Slot, WHOLE_WORD, WORD_BYTES};
use super::judging::digest;
use super::runs::{MOST_RUNS, Run};
use super::words::Judge;
use super::{Races, words};
use crate::check::idioms::LaneRule;
use crate::check::touch::{Addresses, Touch};
use crate::interpret::Position;
use crate::ir::Access;
use crate::lanes::first;
use crate::memory::AccessKind;
use crate::memory::layout::space_of;
use crate::ptx::types::Space;

/// Whether an access is plain, and is to whole words of global memory.
fn is_simple(conduct: Conduct, access: &Access, address: u64) -> bool {
    conduct.manner == Manner::Plain
        && access.size >= WORD_BYTES
        && u64::from(access.used_bytes.trailing_ones()) >= access.size
        && address & (access.size - 1) == 0
        && space_of(address) == Space::Global
}

impl Races {
    /// For an access from the log.
    #[inline]
    pub fn has_accessed(&mut self, at: Position, access: &Access, touch: &Touch) {
        if !(touch.is_one_place() && self.runs.extend(at.pc, touch.lanes, touch.first_address())) {
            self.take_apart_from_runs(at, access, touch);
        }
    }

    fn take_apart_from_runs(&mut self, at: Position, access: &Access, touch: &Touch) {
        let (conduct, start) = (self.conduct(at, access), touch.first_address());
        let stretch = touch.stretch().filter(|_| is_simple(conduct, access, start));
        let is_one_thread = touch.lanes.is_power_of_two()
            || (self.rule != LaneRule::Independent && !self.warps[at.warp.index].window.is_divided);
        let starts_run = touch.is_one_place()
            && is_one_thread
            && stretch.is_some()
            && !self.pages[0].page(&self.arena.history, start / WORD_BYTES).has(Slot::Strong);
        if !starts_run || self.runs.open.len() == MOST_RUNS {
            self.has_caught_up(at);
        }
        match stretch {
            Some(_) if starts_run => self.runs.start(at.pc, touch.lanes, start, touch.size),
            Some(bytes)
                if !touch.is_one_place()
                    && self.records_alone(at, conduct, bytes.clone(), WORD_BYTES, touch) =>
            {
                if self.rule != LaneRule::Independent && !touch.lanes.is_power_of_two() {
                    self.check_lockstep(at, access, conduct, touch, None);
                }
            }
            _ => self.check_logged(at, access, conduct, touch),
        }
    }

    /// The log has been read to its end.
    #[inline]
    pub fn has_caught_up(&mut self, at: Position) {
        for index in 0..self.runs.open.len() {
            let Run { pc, lanes, first, last, stride } = self.runs.open[index];
            let at = Position { pc, lanes, ..at };
            let Some(access) = at.instruction().op.access() else { continue };
            let touch =
                |base| Touch { lanes, size: access.size, addresses: Addresses::Affine { base, stride: 0 } };
            let (conduct, end) = (self.conduct(at, access), last + access.size);
            let mut starts = (first..first + access.size).step_by(WORD_BYTES as usize);
            if !starts.all(|start| self.records_alone(at, conduct, start..end, stride, &touch(first))) {
                (first..end)
                    .step_by(stride as usize)
                    .for_each(|base| self.check_logged(at, access, conduct, &touch(base)));
            }
        }
        self.runs.open.clear();
    }

    fn check_logged(&mut self, at: Position, access: &Access, conduct: Conduct, touch: &Touch) {
        self.check(at, access, conduct, touch, None);
        if !self.reading.is_empty() {
            self.has_read(at);
        }
    }

    /// Records accesses to evenly spaced words among at most a page's worth of bytes, unless they need a closer look.
    fn records_alone(
        &mut self,
        at: Position,
        conduct: Conduct,
        bytes: Range<u64>,
        stride: u64,
        touch: &Touch,
    ) -> bool {
        let Some(template) = self.template(at, conduct) else { return true };
        let all = words(bytes.start, bytes.end - bytes.start);
        self.note_use(conduct, bytes.start, ((bytes.end - bytes.start).div_ceil(stride)) as u32);
        let memory = at.surroundings.memory.window(None, bytes.start, WORD_BYTES, AccessKind::Load);
        let stored =
            |word| memory.cell(0, word * WORD_BYTES, WORD_BYTES).map_or(0, |cell| cell.load(0, WORD_BYTES));
        let lane_shift = if touch.is_one_place() { u32::BITS } else { (touch.size / WORD_BYTES).ilog2() };
        let template = template.of_word(first(touch.lanes), WHOLE_WORD, 0);
        let new = |word: u64| template.of_word(((word - all.start) >> lane_shift) as usize, 0, 0);
        let are_lanes_apart = self.rule == LaneRule::Independent;
        let judge = Judge { clocks: &self.clocks, packing: self.packing, are_lanes_apart, is_shared: false };
        // If the second part fails, recording the first again does no harm.
        let border = (all.start + 1).next_multiple_of(PAGE_WORDS).min(all.end);
        [all.start..border, border..all.end].into_iter().filter(|part| !part.is_empty()).all(|part| {
            let page = self.pages[0].page(&self.arena.history, part.start);
            judge.record_if_alone(
                page,
                part.step_by((stride / WORD_BYTES) as usize),
                conduct.writes,
                new,
                |word| digest(stored(word) as u32),
            )
        })
    }
}
