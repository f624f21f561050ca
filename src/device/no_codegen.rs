//! Takes the place of `codegen` where there is none: the interpreter does all the work.

use crate::code::Code;
use crate::interpret::{Machine, Stop};
use crate::runtime::Cause;
use crate::settings::Native;

pub struct Accelerator;

impl Accelerator {
    pub fn new(_: &Code) -> Accelerator {
        Accelerator
    }
}

#[derive(Default)]
pub struct Dispatcher;

impl Dispatcher {
    pub fn step(&mut self, machine: &mut Machine, _: &Accelerator, _: Native) -> Result<Option<Stop>, Cause> {
        machine.run_block().map(|()| None)
    }
}
