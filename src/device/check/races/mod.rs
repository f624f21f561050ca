//! The race check: two accesses by different threads, one a write, that nothing orders.

mod arena;
mod bulk;
mod clocks;
mod conduct;
mod describe;
mod history;
mod judging;
mod knowledge;
mod lockstep;
mod runs;
mod streams;
mod words;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;

pub use arena::Arena;
use clocks::Clocks;
use conduct::Conduct;
use history::{History, Packing, PageCache, Slot, WORD_BYTES};
use lockstep::Window;
use runs::Runs;
pub use streams::{HostAction, Stamp, Streams};

use super::idioms::LaneRule;
use super::inspector::Tally;
use super::scene::Scene;
use super::sites::{PerFrame, Sites, Step};
use super::touch::Touch;
use crate::interpret::{Extent, Position};
use crate::ir::{Access, Fence, Op, Order, Scope};
use crate::lanes::{Mask, first, members};
use crate::limits::WARP_SIZE;
use crate::memory::Region;
use crate::memory::layout::space_of;
use crate::ptx::types::Space;
use crate::semantics::exchange::Exchange;

/// A plain store among so many instructions after a fence is taken for a flag.
const FENCE_REACH: u8 = 24;

#[derive(Default)]
struct WarpState {
    /// What is left of the reach of its last fence.
    after_fence: u8,
    window: Window,
}

pub struct Races {
    scene: Arc<Scene>,
    arena: Arc<Arena>,
    tally: Tally,
    sites: Sites,
    rule: LaneRule,
    packing: Packing,
    clocks: Clocks,
    /// The first is for global memory, and the second for `shared`.
    pages: [PageCache; 2],
    shared: History,
    conducts: HashMap<Step, Conduct>,
    recent_conducts: [Option<(Step, Conduct)>; 32],
    /// Whether a call is the runtime's, or is made for it.
    in_runtime: PerFrame<bool>,
    warps: [WarpState; WARP_SIZE],
    /// The words that the current instruction reads, and that may bring it something. Another thread of the
    /// host may release one at any moment, so they are looked at when the read is over.
    reading: Vec<u64>,
    /// Accesses from the log that are yet to be checked.
    runs: Runs,
}

fn words(address: u64, size: u64) -> Range<u64> {
    address / WORD_BYTES..address / WORD_BYTES + size.div_ceil(WORD_BYTES)
}

impl Races {
    pub fn new(scene: Arc<Scene>) -> Self {
        Races {
            arena: scene.arena.clone().unwrap_or_default(),
            tally: Tally::new(&scene.inspector),
            sites: Sites::new(&scene.whereabouts),
            rule: scene.idioms.lane_rule(scene.kernel),
            packing: Packing::of(&scene.whereabouts),
            scene,
            clocks: Clocks::default(),
            pages: Default::default(),
            shared: History::default(),
            conducts: HashMap::default(),
            recent_conducts: [None; 32],
            in_runtime: PerFrame::default(),
            warps: Default::default(),
            reading: Vec::new(),
            runs: Runs::default(),
        }
    }

    #[inline(always)]
    fn conduct(&mut self, at: Position, access: &Access) -> Conduct {
        let (step, index) = (self.sites.step(at), at.pc % self.recent_conducts.len());
        match self.recent_conducts[index] {
            Some((known, conduct)) if known == step => conduct,
            _ => {
                let conduct = *self.conducts.entry(step).or_insert_with(|| {
                    let is_runtime = *self.in_runtime.of(at, at.frame);
                    Conduct::of(at, access, self.sites.here(at), self.scene.habits(at), is_runtime)
                });
                self.recent_conducts[index].insert((step, conduct)).1
            }
        }
    }

    /// Whatever can synchronize needs a probe, since the log is read only after its accesses are made.
    pub fn restrict(&mut self, at: Position, hull: &Range<u64>, extent: &mut Extent) -> Option<()> {
        let conduct = self.conduct(at, at.instruction().op.access()?);
        if conduct.order != Order::Plain || conduct.is_polling {
            return None;
        }
        let may_skip =
            !conduct.writes && !self.scene.habits(at).is_runtime && space_of(hull.start) == Space::Global;
        match may_skip.then(|| self.arena.input_around(hull)).flatten() {
            Some(input) => {
                (extent.start, extent.end) = (extent.start.max(input.start), extent.end.min(input.end))
            }
            None => extent.is_logged |= space_of(hull.start) != Space::Const,
        }
        Some(())
    }

    /// Before an access in the interpreter.
    pub fn accesses(&mut self, at: Position, access: &Access, touch: &Touch) {
        if matches!(space_of(touch.first_address()), Space::Local | Space::Const) && touch.is_one_place() {
            return;
        }
        let (mut conduct, own) = (self.conduct(at, access), &mut self.warps[at.warp.index]);
        let values = if let Op::Store { values, .. } = &at.instruction().op { Some(&**values) } else { None };
        if let Some(values) = values
            && self
                .scene
                .idioms
                .simd_flags
                .as_ref()
                .is_some_and(|flags| flags.contains(&touch.first_address()))
        {
            own.window.is_divided = at.registers().get(values[0], first(at.lanes)) != 0;
            return own.window.clear();
        }
        if conduct.writes && std::mem::take(&mut own.after_fence) > 0 && values.is_some() {
            conduct = conduct.as_flag();
        }
        if conduct.order != Order::Plain || conduct.is_runtime {
            self.synchronize(at, conduct, touch);
        }
        self.check(at, access, conduct, touch, values);
        // Another thread may write the word strongly between the check and the load.
        if conduct.may_be_atomic && touch.is_one_place() {
            self.reading.extend(words(touch.first_address(), touch.size));
        }
    }

    fn synchronize(&mut self, at: Position, conduct: Conduct, touch: &Touch) {
        let (address, is_strong) = (touch.first_address(), conduct.order != Order::Plain);
        let is_ordering = conduct.order.acquires() || conduct.order.releases() || conduct.is_polling;
        if Region::containing(address) == Some(Region::Host)
            || (is_ordering
                && !conduct.is_runtime
                && conduct.scope != Scope::Block
                && space_of(address) == Space::Global)
        {
            self.communicate();
        }
        let all_words =
            || members(touch.distinct_lanes()).flat_map(|lane| words(touch.address(lane), touch.size));
        if is_strong && !matches!(at.instruction().op, Op::Store { .. }) {
            self.reading.extend(all_words());
        }
        let is_shared = members(touch.lanes).all(|lane| space_of(touch.address(lane)) == Space::Shared);
        let scope = if is_shared { Scope::Block } else { conduct.scope };
        if is_strong
            && conduct.writes
            && let Some(offer) = self.clocks.offer(at.warp.index, conduct.order.releases(), scope)
        {
            all_words().for_each(|word| self.clocks.release(&self.arena.releases, word, &offer));
        }
    }

    fn communicate(&self) {
        if !self.arena.communicates.load(Relaxed) {
            self.arena.communicates.store(true, Relaxed);
            self.scene.inspector.streams.forget_all();
        }
    }

    pub fn has_read(&mut self, at: Position) {
        let Some(access) = at.instruction().op.access().filter(|_| !self.reading.is_empty()) else { return };
        let conduct = self.conduct(at, access);
        let is_acquire = conduct.is_runtime || conduct.order.acquires();
        for word in self.reading.drain(..) {
            let is_shared = space_of(word * WORD_BYTES) == Space::Shared;
            let history = if is_shared { &self.shared } else { &self.arena.history };
            if conduct.order != Order::Plain
                || !self.pages[usize::from(is_shared)].page(history, word).get(Slot::Strong, word).is_empty()
            {
                let scope = if is_shared { Scope::Block } else { conduct.scope };
                self.clocks.observe(&self.arena.releases, at.warp.index, word, is_acquire, scope);
            }
        }
    }

    pub fn block_starts(&mut self, index: u64) {
        let warps = self.scene.whereabouts.block_threads().div_ceil(WARP_SIZE as u32) as usize;
        self.clocks = Clocks::new(index, self.packing.block_bits, warps);
        for warp in &mut self.warps[..warps] {
            warp.after_fence = 0;
            warp.window.clear();
            warp.window.is_divided =
                self.rule == LaneRule::Iterations && self.scene.idioms.simd_flags.is_none();
        }
    }

    pub fn follows(&self, at: Position) -> bool {
        self.warps[at.warp.index].after_fence > 0
    }

    #[inline]
    pub fn executes(&mut self, at: Position) {
        let (warp, own) = (at.warp.index, &mut self.warps[at.warp.index]);
        own.after_fence = own.after_fence.saturating_sub(1);
        match at.instruction().op {
            Op::Compute(_) => {}
            _ if at.lanes == 0 => {}
            Op::Fence(fence) => self.fence(at, fence),
            Op::Exit => self.clocks.exit(warp),
            Op::Return if at.registers().caller.is_none() => self.clocks.exit(warp),
            // The runtime's fences are not meant for the user's next store.
            Op::Return if self.scene.habits(at).is_runtime => own.after_fence = 0,
            _ => {}
        }
    }

    fn fence(&mut self, at: Position, mut fence: Fence) {
        self.warps[at.warp.index].after_fence = if fence.order.releases() { FENCE_REACH } else { 0 };
        if self.scene.habits(at).is_runtime {
            fence.order = Order::Acquire;
        } else if fence.scope != Scope::Block {
            self.communicate();
        }
        self.clocks.fence(at.warp.index, fence);
    }

    pub fn entered(&mut self, at: Position) {
        self.sites.entered(at);
        let (habits, caller) = (self.scene.habits(at), at.registers().caller);
        let is_from_runtime = caller.is_some_and(|(frame, _)| *self.in_runtime.of(at, frame));
        *self.in_runtime.of(at, at.frame) = habits.is_runtime || (habits.is_copier && is_from_runtime);
        if is_from_runtime {
            self.warps[at.warp.index].after_fence = 0;
        }
    }

    /// PTX promises an order only at `bar.warp.sync`, but lanes wait for each other at any `.sync`.
    pub fn exchanges(&mut self, at: Position, present: Mask) {
        if matches!(&at.instruction().op, Op::Collective(collective) if collective.exchange == Exchange::ActiveMask)
        {
            return;
        }
        if self.rule == LaneRule::Independent {
            return self.clocks.meet(at.warp.index, present, at.warp.live & !present == 0);
        }
        // What follows an exchange in `simd` is its reductions' and `lastprivate`'s end, which all lanes repeat.
        let window = &mut self.warps[at.warp.index].window;
        window.is_divided &= self.scene.idioms.simd_flags.is_none();
        window.clear();
    }

    pub fn arrives(&mut self, at: Position, barrier: usize) {
        self.warps[at.warp.index].window.clear();
        self.clocks.arrive(at.warp.index, barrier);
    }

    pub fn releases(&mut self, barrier: usize, waiting_warps: u32, absent: u32) {
        self.clocks.open(barrier, waiting_warps, absent > 0);
    }

    pub fn allocated(&mut self, _: Position, block: Range<u64>) {
        self.arena.history.forget(words(block.start, block.end - block.start));
    }
}
