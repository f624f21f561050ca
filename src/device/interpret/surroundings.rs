//! What a running warp sees around it.

use super::warp::Warp;
use crate::code::Code;
use crate::ir::LaunchRegister;
use crate::lanes::NarrowLanes;
use crate::limits::WARP_SIZE;
use crate::memory::View;
use crate::runtime::{Place, Services};

pub struct Surroundings<'a> {
    pub code: &'a Code,
    pub services: &'a Services,
    pub memory: View<'a>,
    /// `%tid` of each lane, along each axis.
    pub threads: &'a [NarrowLanes; 3],
    /// In its block.
    pub warp: usize,
    pub registers: &'a [u64; LaunchRegister::COUNT],
}

impl Surroundings<'_> {
    pub fn block(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.registers[LaunchRegister::BLOCK + axis] as u32)
    }

    /// Where a lane is, in the user's terms.
    pub fn place(&self, warp: &Warp, frame: usize, pc: usize, lane: usize) -> Place {
        let thread = self.threads.each_ref().map(|axis| axis[lane % WARP_SIZE]);
        Place::new(self.code, self.block(), thread, &warp.calls(frame, pc).collect::<Vec<_>>())
    }
}
