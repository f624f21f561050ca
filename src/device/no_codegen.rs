//! Takes the place of `codegen` where there is none: the interpreter does all the work.

use std::marker::PhantomData;

use crate::code::Code;
use crate::interpret::{Machine, Stop, Surroundings, Warp};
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

#[derive(Default)]
pub struct Shortcuts<'a>(PhantomData<&'a Accelerator>);

impl Dispatcher {
    pub fn take_shortcut(&mut self, _: &mut Warp, _: &Surroundings, _: &mut Shortcuts, _: &mut i64) -> bool {
        false
    }

    pub fn step(
        &mut self,
        machine: &mut Machine,
        _: &Accelerator,
        _: &mut Shortcuts,
        _: Native,
    ) -> Result<Option<Stop>, Cause> {
        machine.run_block().map(|()| None)
    }
}
