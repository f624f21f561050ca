//! What is known of how a function has run, and the units that have been made of it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicUsize, Ordering::Relaxed};

use super::analysis::Facts;
use super::unit::{Mode, Unit};
use crate::ir::{Body, Reg};
use crate::lanes::{Lanes, Mask};

/// A unit is made again when its guesses fail. The last version makes none.
pub const VERSIONS: usize = 4;
pub const MOST_VARIANTS: usize = 10;
pub const MOST_INPUTS: usize = 256;

/// Threads count here without locking. A count that is lost only delays a decision.
pub struct Profile {
    /// One for each instruction.
    pub sites: Box<[Site]>,
    /// The time that the interpreter has spent here and compiling has not used up, in instructions.
    credit: AtomicI64,
    /// The instructions of the blocks that have run.
    pub explored: AtomicUsize,
    pub facts: OnceLock<Option<Facts>>,
    pub may_run_alone: OnceLock<bool>,
    /// For the two columns of a `Slot`.
    pub callables: [Versions; 2],
}

#[derive(Default)]
pub struct Site {
    pub visits: AtomicU32,
    /// `None` if no unit can start here.
    pub entry: OnceLock<Option<Box<Entry>>>,
}

/// The units that start at one instruction.
pub struct Entry {
    /// The live registers that the rest of the function, or of its loop, has to do with.
    pub inputs: Box<[Reg]>,
    pub variants: [OnceLock<Box<(Situation, Versions)>>; MOST_VARIANTS],
}

/// What a unit may take for granted.
#[derive(Clone, Copy, PartialEq)]
pub struct Situation {
    /// A bit for each of the entry's inputs that differs between lanes.
    pub varying: [u64; MOST_INPUTS / 64],
    pub is_single: bool,
    pub is_flat: bool,
    /// The next instruction at which other lanes are ready to run.
    pub limit: usize,
}

#[derive(Default)]
pub struct Versions {
    /// `None` leaves the work to the interpreter.
    units: [OnceLock<Option<Box<Unit>>>; VERSIONS],
    count: AtomicUsize,
    /// How often the newest has been left because of a wrong guess, or was wanted and missing.
    pub surprises: AtomicU32,
}

impl Profile {
    pub fn new(body: &Body) -> Profile {
        let (credit, explored, facts, may_run_alone, callables) = Default::default();
        let sites = body.instructions.iter().map(|_| Site::default()).collect();
        Profile { sites, credit, explored, facts, may_run_alone, callables }
    }

    pub fn credit(&self) -> i64 {
        self.credit.load(Relaxed)
    }

    pub fn earn(&self, instructions: i64) {
        self.credit.store(self.credit() + instructions, Relaxed);
    }
}

/// Whether `%tid.y` and `%tid.z` are the same in all the lanes that a warp was launched with.
#[inline]
pub fn is_flat([_, rows, planes]: &[Lanes; 3], launched: Mask) -> bool {
    let last = (launched | 1).ilog2() as usize;
    (rows[0], planes[0]) == (rows[last], planes[last])
}

impl Situation {
    pub fn varies(&self, input: usize) -> bool {
        self.varying[input / 64] >> (input % 64) & 1 != 0
    }

    /// Whether the two differ only in their limits.
    #[inline]
    pub fn has_same_lanes(&self, other: &Situation) -> bool {
        (self.is_single, self.is_flat) == (other.is_single, other.is_flat)
            && self.varying.iter().zip(&other.varying).all(|(own, other)| own == other)
    }

    /// Whether a `Lanes` unit that was made for `self` is right for `other`, if perhaps slower.
    pub fn covers(&self, other: &Situation) -> bool {
        let has_all = self.varying.iter().zip(other.varying).all(|(own, needed)| needed & !own == 0);
        has_all && (self.is_single, self.is_flat) == (other.is_single, other.is_flat)
    }
}

impl Entry {
    pub fn variants(&self) -> impl Iterator<Item = &(Situation, Versions)> {
        self.variants.iter().map_while(|variant| variant.get().map(Box::as_ref))
    }
}

impl Versions {
    pub fn count(&self) -> usize {
        self.count.load(std::sync::atomic::Ordering::Acquire)
    }

    pub fn version(&self, version: usize) -> Option<&Unit> {
        self.units.get(version)?.get()?.as_deref()
    }

    #[inline]
    pub fn newest(&self) -> Option<&Unit> {
        self.version(self.count().wrapping_sub(1))
    }

    pub fn runs_each_lane(&self) -> bool {
        self.newest().is_some_and(|unit| unit.mode == Mode::Lanes)
    }

    /// Older versions stay, since other threads may be running them.
    pub fn add(&self, unit: Option<Unit>) {
        if self.units.get(self.count()).is_some_and(|place| place.set(unit.map(Box::new)).is_ok()) {
            self.surprises.store(0, Relaxed);
            self.count.fetch_add(1, std::sync::atomic::Ordering::Release);
        }
    }
}
