//! Takes the place of `codegen` where there is none: the interpreter does all the work.

use std::sync::atomic::AtomicU64;

use crate::code::Code;
use crate::interpret::{Interest, Machine, Stop, Surroundings, Warp};
use crate::ir::LaunchRegister;
use crate::lanes::{Mask, NarrowLanes};
use crate::native::Native;
use crate::runtime::Cause;

pub struct Accelerator;

impl Accelerator {
    pub fn new(_: &Code) -> Accelerator {
        Accelerator
    }
}

#[derive(Default)]
pub struct Seat {
    pub warp: Warp,
    pub pause: Pause,
}

#[derive(Default)]
pub struct Pause;

impl Pause {
    pub fn clear(&mut self) {}

    pub fn can_join_convoy(&self) -> bool {
        false
    }

    pub fn restart(&mut self, _: &mut Warp, _: usize, _: Mask, _: &[NarrowLanes; 3]) -> bool {
        false
    }
}

#[derive(Default)]
pub struct Dispatcher;

impl Dispatcher {
    pub fn prepare(&mut self, _: Native) {}

    pub fn watch(&mut self, _: Interest) {}

    pub fn count_into(&mut self, _: &[AtomicU64]) {}

    pub fn expect_blocks(&mut self, _: u64) {}

    pub fn go_on(
        &mut self,
        _: &Accelerator,
        _: &Surroundings,
        _: &mut Warp,
        _: &mut Pause,
        _: &mut i64,
    ) -> Option<Stop> {
        None
    }

    pub fn run_convoy(
        &mut self,
        _: &Accelerator,
        _: &mut [Seat],
        _: &[(usize, Surroundings)],
        _: &mut i64,
        _: impl FnMut(&mut [u64; LaunchRegister::COUNT]) -> bool,
    ) -> Vec<Option<Stop>> {
        Vec::new()
    }

    pub fn show_calls(&mut self, _: &mut Machine, _: &Accelerator, _: &mut Pause) {}

    pub fn run_turn(&mut self, machine: &mut Machine, _: &Accelerator, _: &mut Pause) -> Result<Stop, Cause> {
        machine.run_turn(Machine::run_block)
    }
}
