//! The sync check: all members of a barrier or a `.sync` instruction must come to it.
//!
//! Where the others still wait somewhere else, the launch ends in a deadlock anyway. This finds
//! the cases that the hardware lets pass: members that have exited, or are at another barrier.

use std::sync::Arc;

use super::inspector::Tally;
use super::report::{Kind, Report, counted};
use super::scene::Scene;
use super::sites::{Site, Sites};
use crate::interpret::Position;
use crate::ir::{Barrier, Op};
use crate::lanes::{Mask, first};
use crate::limits::BARRIERS;
use crate::runtime::Place;

#[derive(Clone, Copy)]
struct Arrival {
    site: Site,
    thread: u16,
    /// It waits for the whole block, not for a number of threads.
    wants_all: bool,
    is_aligned: bool,
}

impl Arrival {
    fn place(self, scene: &Scene, block: u64) -> Place {
        scene.whereabouts.place(self.site, block, self.thread.into())
    }
}

/// Who has come to a barrier since it last opened.
#[derive(Clone, Copy, Default)]
struct Round {
    earliest: Option<Arrival>,
    threads: u32,
    /// libgomp ends a cancelled thread with `exit`, and its idle threads wait apart.
    has_runtime: bool,
}

pub struct Attendance {
    scene: Arc<Scene>,
    tally: Tally,
    sites: Sites,
    rounds: [Round; BARRIERS],
    block: u64,
}

impl Attendance {
    pub fn new(scene: Arc<Scene>) -> Self {
        let (tally, sites) = (Tally::new(&scene.inspector), Sites::new(&scene.whereabouts));
        Attendance { tally, scene, sites, rounds: Default::default(), block: 0 }
    }

    pub fn block_starts(&mut self, index: u64) {
        (self.rounds, self.block) = (Default::default(), index);
    }

    pub fn entered(&mut self, at: Position) {
        self.sites.entered(at);
    }

    pub fn exchanges(&mut self, at: Position, present: Mask, members: Mask) {
        // A mask may name lanes that a small block never had.
        let absent = members & at.warp.launched & !present;
        if absent != 0 && !self.scene.habits(at).is_runtime {
            self.tally.note(Kind::AbsentThreads, at, 0, || {
                let message = format!(
                    "the member mask {members:#x} names {} that exited instead of coming here ({absent:#x})",
                    counted(absent.count_ones().into(), "lane")
                );
                Some(Report::new(Kind::AbsentThreads, message, at.place(first(at.lanes))))
            });
        }
    }

    pub fn arrives(&mut self, at: Position, barrier: usize) {
        let Op::Barrier(Barrier { threads, is_aligned, .. }) = at.instruction().op else { return };
        let (lane, round) = (first(at.lanes), &mut self.rounds[barrier]);
        let latest = Arrival {
            site: self.sites.here(at),
            thread: at.warp.thread(lane) as u16,
            wants_all: at.registers().get(threads, lane) == 0,
            is_aligned,
        };
        round.threads += at.lanes.count_ones();
        round.has_runtime |= self.scene.habits(at).is_runtime;
        let earliest = *round.earliest.get_or_insert(latest);
        // With a count, producers and consumers meet at one barrier from different places.
        let promise_one_place = [earliest, latest].iter().all(|party| party.is_aligned && party.wants_all);
        if earliest.site != latest.site && promise_one_place && !round.has_runtime {
            self.tally.note(Kind::DifferentBarriers, at, earliest.site.into(), || {
                let message =
                    "the threads of a block wait at different barriers, and all must wait at the same";
                let other =
                    Some(("the other barrier is".into(), earliest.place(&self.scene, self.block).into()));
                Some(Report { other, ..Report::new(Kind::DifferentBarriers, message.into(), at.place(lane)) })
            });
        }
    }

    pub fn releases(&mut self, barrier: usize, absent: u32) {
        let Round { earliest: Some(earliest), threads, has_runtime: false } =
            std::mem::take(&mut self.rounds[barrier])
        else {
            return;
        };
        let expected =
            if earliest.wants_all { self.scene.whereabouts.block_threads() } else { threads + absent };
        if threads < expected {
            self.tally.note_at(Kind::AbsentThreads, earliest.site, || {
                let message = format!(
                    "only {threads} of {expected} threads came to this barrier, and the others exited"
                );
                Some(Report::new(Kind::AbsentThreads, message, earliest.place(&self.scene, self.block)))
            });
        }
    }
}
