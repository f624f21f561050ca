//! The CPU device.

use super::device::{Device, Launch};
use crate::error::{Error, Result};

pub struct Cpu;

impl Device for Cpu {
    fn run(&self, _launch: &Launch) -> Result<i32> {
        Err(Error::new("this build has no CPU device"))
    }
}
