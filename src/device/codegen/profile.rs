//! What is known of how a function has run, and the units that have been made of it.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU32, AtomicUsize};

use super::analysis::Facts;
use crate::ir::{Body, Reg};
use crate::lanes::Shape;

pub const MOST_VARIANTS: usize = 12;
pub const MOST_INPUTS: usize = 400;

/// Threads count here without locking. A count that is lost only delays a decision.
pub struct Profile {
    /// One for each instruction.
    pub sites: Box<[Site]>,
    credit: Credit,
    /// The instructions of the blocks that have run, and those blocks.
    pub explored: AtomicUsize,
    pub explored_blocks: AtomicUsize,
    pub facts: OnceLock<Option<Facts>>,
    /// For the columns of a `Slot`.
    pub callables: [Newest; 3],
    /// A warp may come to a barrier before it returns.
    pub waits: AtomicBool,
    /// How often generated code has called it and found no code, or code that guessed wrong, since the last was made.
    pub missed_calls: AtomicU32,
}

/// The time that the interpreter has spent here and compiling has not used up, in instructions. All threads
/// write it, so it has a cache line of its own.
#[repr(align(128))]
struct Credit(AtomicI64);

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
    pub variants: [OnceLock<Box<Variant>>; MOST_VARIANTS],
}

pub struct Variant {
    pub situation: Situation,
    /// One for each of the entry's inputs.
    pub shapes: Box<[Shape]>,
    /// Some input other than a predicate differs between lanes, unlike in an OpenMP thread outside `simd`.
    pub is_divided: bool,
    pub newest: Newest,
}

/// What a unit may take for granted, besides the shapes of its inputs.
#[derive(Clone, Copy, PartialEq)]
pub struct Situation {
    pub is_single: bool,
    /// All 32 lanes are running.
    pub is_full: bool,
    /// Other lanes are in the same call, and their registers must be left alone.
    pub has_company: bool,
    /// `%tid.y` and `%tid.z` are the same in all lanes, and so `%tid.x` is affine.
    pub is_flat: bool,
    /// The next instruction at which other lanes are ready to run.
    pub limit: usize,
}

/// The number of the latest unit that was made for some purpose. Older ones stay, since other threads may
/// be running them.
#[derive(Default)]
pub struct Newest(AtomicUsize);

impl Profile {
    pub fn new(body: &Body) -> Profile {
        Profile {
            sites: body.instructions.iter().map(|_| Site::default()).collect(),
            credit: Credit(AtomicI64::new(0)),
            explored: AtomicUsize::new(0),
            explored_blocks: AtomicUsize::new(0),
            facts: OnceLock::new(),
            callables: Default::default(),
            waits: AtomicBool::new(false),
            missed_calls: AtomicU32::new(0),
        }
    }

    pub fn credit(&self) -> i64 {
        self.credit.0.load(Relaxed)
    }

    pub fn earn(&self, instructions: i64) {
        self.credit.0.store(self.credit() + instructions, Relaxed);
    }
}

impl Entry {
    pub fn variants(&self) -> impl Iterator<Item = &Variant> {
        self.variants.iter().map_while(|variant| variant.get().map(Box::as_ref))
    }
}

impl Variant {
    /// Whether its units are right for these shapes, if perhaps slower than others could be.
    #[inline]
    pub fn covers(&self, shapes: &[Shape]) -> bool {
        self.shapes.iter().zip(shapes).all(|(own, shape)| own == shape || *own == Shape::Varying)
    }
}

impl Newest {
    /// The interpreter does this work for good.
    const REFUSED: usize = usize::MAX;

    #[inline]
    pub fn get(&self) -> Option<usize> {
        Some(self.0.load(Acquire)).filter(|&number| number != Newest::REFUSED)?.checked_sub(1)
    }

    pub fn is_refused(&self) -> bool {
        self.0.load(Relaxed) == Newest::REFUSED
    }

    pub fn set(&self, unit: Option<usize>) {
        self.0.store(unit.map_or(Newest::REFUSED, |number| number + 1), Release);
    }
}
