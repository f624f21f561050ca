//! A launch in progress: what all its blocks share.

use std::ops::Range;
use std::time::Instant;

use super::claims::Claims;
use super::launch::Launch;
use super::order::Order;
use crate::interpret::Surroundings;
use crate::ir::LaunchRegister;
use crate::lanes::{Mask, NarrowLanes};
use crate::limits::{USUAL_SHARED_BYTES, WARP_SIZE};
use crate::memory::{BlockMemory, View};
use crate::runtime::{Cause, Services};
use crate::settings::Settings;

const QUICKLY_FILLED: u64 = 16 << 20;

pub struct Grid {
    pub launch: Launch,
    /// The kernel's parameters, as its registers hold them.
    pub arguments: Vec<u64>,
    /// For each warp of a block, `%tid` of its lanes along each axis.
    pub threads: Vec<[NarrowLanes; 3]>,
    block_threads: usize,
    /// All the warps of a block have as many lanes, and can run the same generated code.
    pub are_warps_alike: bool,
    /// Those launch registers that are the same in every block.
    pub registers: [u64; LaunchRegister::COUNT],
    /// The parts of shared memory that the kernel can have a use for.
    shared_ranges: Vec<Range<u64>>,
    /// The module whose stores are interleaved: the kernel's own, and so not libgomp's, whose first
    /// block must get ahead of the others to build the table of indirect functions.
    pub interleaved_unit: Option<usize>,
    pub order: Order,
    pub start: Instant,
    pub blocks: u64,
    /// The blocks that start in order, whatever the seed.
    leading_blocks: u64,
    pub resident_blocks: usize,
    pub claims: Claims,
}

fn threads_of(block: [u32; 3], count: usize) -> Vec<[NarrowLanes; 3]> {
    let (mut warps, mut place) = (vec![[[0; WARP_SIZE]; 3]; count.div_ceil(WARP_SIZE)], [0; 3]);
    for thread in 0..warps.len() * WARP_SIZE {
        (0..3).for_each(|axis| warps[thread / WARP_SIZE][axis][thread % WARP_SIZE] = place[axis]);
        place = match place {
            [x, y, z] if x + 1 < block[0] => [x + 1, y, z],
            [_, y, z] if y + 1 < block[1] => [0, y + 1, z],
            [.., z] => [0, 0, z + 1],
        };
    }
    warps
}

fn shared_ranges(launch: &Launch) -> Vec<Range<u64>> {
    let dynamic = launch.module.program().dynamic_shared;
    let all = (dynamic + u64::from(launch.shared_bytes)).next_multiple_of(16);
    // Finding the kernel's own variables is slow, and needless if filling the whole program's is quick.
    if dynamic <= USUAL_SHARED_BYTES.into() && dynamic * launch.blocks().min(1 << 32) <= QUICKLY_FILLED {
        return std::iter::once(0..all).collect();
    }
    launch
        .module
        .code
        .shared_variables(launch.kernel)
        .into_iter()
        .chain(std::iter::once(dynamic..all))
        .filter(|range| !range.is_empty())
        .collect()
}

impl Grid {
    /// `number` counts the device's launches.
    pub fn new(launch: Launch, number: u64, settings: &Settings, interleaves: bool) -> Result<Grid, Cause> {
        let parameters = launch.check()?.parameters.iter().map(|p| &launch.parameters[p.offset..][..p.size]);
        let word = |piece: &[u8]| piece.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let arguments = parameters.flat_map(|bytes| bytes.chunks(8).map(word)).collect();
        let (program, block_threads) = (launch.module.program(), launch.block_threads() as usize);
        let mut registers = [0; LaunchRegister::COUNT];
        registers[LaunchRegister::BLOCK_SIZE..][..3].copy_from_slice(&launch.block.map(u64::from));
        registers[LaunchRegister::GRID_SIZE..][..3].copy_from_slice(&launch.grid.map(u64::from));
        registers[LaunchRegister::ENVIRONMENT..][..3].copy_from_slice(&launch.environment.map(u64::from));
        registers[LaunchRegister::WORKERS] = settings.multiprocessors() as u64;
        registers[LaunchRegister::GRID] = number;
        registers[LaunchRegister::DYNAMIC_SHARED] = launch.shared_bytes.into();
        registers[LaunchRegister::TOTAL_SHARED] = program.dynamic_shared + u64::from(launch.shared_bytes);
        let width = launch.block[0] as usize;
        let has_rivals = block_threads > WARP_SIZE || launch.blocks() > 1;
        Ok(Grid {
            arguments,
            threads: threads_of(launch.block, block_threads),
            block_threads,
            are_warps_alike: block_threads <= WARP_SIZE
                || (block_threads.is_multiple_of(WARP_SIZE)
                    && (width < WARP_SIZE || width.is_multiple_of(WARP_SIZE))),
            registers,
            shared_ranges: shared_ranges(&launch),
            interleaved_unit: launch.module.code.unit_of(launch.kernel).filter(|_| interleaves && has_rivals),
            order: Order::new(settings.seed, number),
            start: Instant::now(),
            blocks: launch.blocks(),
            leading_blocks: launch.module.first_block_leads.into(),
            resident_blocks: settings.resident_blocks(block_threads as u32),
            claims: Claims::new(launch.blocks(), settings.threads.get()),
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
            warp,
            registers,
        }
    }

    /// The block that takes the place of one which has ended, unless a resting one should come first.
    #[inline]
    pub fn next_block(&self, batch: &mut Range<u64>, is_any_resting: &dyn Fn() -> bool) -> Option<u64> {
        if is_any_resting() {
            return None;
        } else if batch.is_empty() {
            *batch = self.claims.take();
        }
        batch.next().map(|position| self.block_at(position))
    }

    /// Gives a block its number and fresh shared memory.
    #[inline]
    pub fn enter(&self, index: u64, registers: &mut [u64; LaunchRegister::COUNT], memory: &BlockMemory) {
        registers[LaunchRegister::BLOCK..][..3].copy_from_slice(&self.coordinates(index));
        self.shared_ranges.iter().for_each(|range| memory.fill_shared(range.clone()));
    }

    pub fn coordinates(&self, index: u64) -> [u64; 3] {
        let [width, height, _] = self.launch.grid.map(u64::from);
        if index < width {
            [index, 0, 0]
        } else {
            [index % width, index / width % height, index / width / height]
        }
    }

    /// The lanes that a warp starts with.
    #[inline]
    pub fn lanes_of(&self, warp: usize) -> Mask {
        Mask::MAX >> ((warp + 1) * WARP_SIZE).saturating_sub(self.block_threads)
    }

    /// The index of the block that starts at a position.
    pub fn block_at(&self, position: u64) -> u64 {
        let leading = self.leading_blocks;
        match position.checked_sub(leading) {
            Some(later) => {
                leading
                    + self.order.block_at(
                        later,
                        self.blocks - leading,
                        self.resident_blocks - leading as usize,
                    )
            }
            None => position,
        }
    }
}
