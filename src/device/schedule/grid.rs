//! A launch in progress: what the threads that run its blocks share.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::Instant;

use super::launch::Launch;
use crate::interpret::Surroundings;
use crate::ir::LaunchRegister;
use crate::lanes::Lanes;
use crate::limits::WARP_SIZE;
use crate::memory::View;
use crate::runtime::{Cause, Fault, Services};
use crate::sync::{lock, wait_while};

pub struct Grid {
    pub launch: Launch,
    /// The kernel's parameters, as its registers hold them.
    pub arguments: Vec<u64>,
    /// For each warp of a block, `%tid` of its lanes along each axis.
    pub threads: Vec<[Lanes; 3]>,
    /// Those launch registers that are the same in every block.
    pub registers: [u64; LaunchRegister::COUNT],
    pub start: Instant,
    next_block: AtomicU64,
    has_failed: AtomicBool,
    crew: Mutex<Crew>,
    crew_has_shrunk: Condvar,
}

#[derive(Default)]
struct Crew {
    /// How many threads have ever joined, and how many are still at work.
    joined: usize,
    working: usize,
    fault: Option<Fault>,
}

/// A thread's part in a launch. Dropping it, even in a panic, lets the launch end.
pub struct Shift<'g> {
    grid: &'g Grid,
    /// `%smid`
    pub number: usize,
}

fn coordinates(index: u64, [width, height, _]: [u32; 3]) -> [u64; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    [index % width, index / width % height, index / width / height]
}

impl Grid {
    /// `number` counts the device's launches, and `workers` its threads.
    pub fn new(launch: Launch, number: u64, workers: usize) -> Result<Grid, Cause> {
        let parameters = launch.check()?.parameters.iter().map(|p| &launch.parameters[p.offset..][..p.size]);
        let word = |piece: &[u8]| piece.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let arguments = parameters.flat_map(|bytes| bytes.chunks(8).map(word)).collect();
        let warp = |first: u64| {
            let lanes: [_; WARP_SIZE] =
                std::array::from_fn(|lane| coordinates(first + lane as u64, launch.block));
            [0, 1, 2].map(|axis| lanes.map(|thread| thread[axis]))
        };
        let mut registers = [0; LaunchRegister::COUNT];
        registers[LaunchRegister::BLOCK_SIZE..][..3].copy_from_slice(&launch.block.map(u64::from));
        registers[LaunchRegister::GRID_SIZE..][..3].copy_from_slice(&launch.grid.map(u64::from));
        registers[LaunchRegister::WORKERS] = workers as u64;
        registers[LaunchRegister::GRID] = number;
        registers[LaunchRegister::DYNAMIC_SHARED] = launch.shared_bytes.into();
        registers[LaunchRegister::TOTAL_SHARED] =
            launch.module.program().dynamic_shared + u64::from(launch.shared_bytes);
        Ok(Grid {
            arguments,
            threads: (0..launch.block_threads()).step_by(WARP_SIZE).map(warp).collect(),
            registers,
            start: Instant::now(),
            next_block: AtomicU64::new(0),
            has_failed: AtomicBool::new(false),
            crew: Mutex::default(),
            crew_has_shrunk: Condvar::new(),
            launch,
        })
    }

    #[inline]
    pub fn surroundings<'a>(
        &'a self,
        warp: usize,
        services: &'a Services,
        memory: View<'a>,
        registers: &'a [u64; LaunchRegister::COUNT],
    ) -> Surroundings<'a> {
        Surroundings {
            code: &self.launch.module.code,
            services,
            memory,
            threads: &self.threads[warp],
            registers,
        }
    }

    /// The next block that nobody runs yet, in the order of their numbers.
    pub fn claim_block(&self) -> Option<[u64; 3]> {
        let index = self.next_block.fetch_add(1, Ordering::Relaxed);
        (index < self.launch.blocks() && !self.has_failed()).then(|| coordinates(index, self.launch.grid))
    }

    pub fn unclaimed_blocks(&self) -> u64 {
        self.launch.blocks().saturating_sub(self.next_block.load(Ordering::Relaxed))
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// Only the first fault counts; the other threads stop at the end of their turns.
    pub fn fail(&self, fault: Fault) {
        lock(&self.crew).fault.get_or_insert(fault);
        self.has_failed.store(true, Ordering::Relaxed);
    }

    pub fn join(&self) -> Shift<'_> {
        let mut crew = lock(&self.crew);
        (crew.joined, crew.working) = (crew.joined + 1, crew.working + 1);
        Shift { grid: self, number: crew.joined - 1 }
    }

    /// Waits for the blocks that other threads have claimed.
    pub fn outcome(&self) -> Result<(), Fault> {
        let mut crew = wait_while(&self.crew_has_shrunk, lock(&self.crew), |crew| crew.working > 0);
        crew.fault.take().map_or(Ok(()), Err)
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.grid.fail(Fault::of_panic());
        }
        let mut crew = lock(&self.grid.crew);
        crew.working -= 1;
        if crew.joined > 1 {
            self.grid.crew_has_shrunk.notify_all();
        }
    }
}
