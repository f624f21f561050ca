//! What generated code shares with the checks, so that an ordinary access needs no probe.

use std::cell::Cell;

use crate::lanes::Mask;

/// The generic addresses, from `start` up to `end`, that one instruction may reach without a probe.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Extent {
    pub start: u64,
    pub end: u64,
    /// The checks must hear of each access there, but can wait until the log is read.
    pub is_logged: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Logged {
    /// Of the first of the lanes.
    pub address: u64,
    pub lanes: Mask,
    /// The instruction's index, doubled. It is odd if the lanes' elements lie side by side.
    pub code: u32,
}

/// The accesses of the running unit that the checks have yet to see. It is read before any other event.
#[repr(C)]
pub struct Log {
    pub length: Cell<usize>,
    pub entries: [Cell<Logged>; Log::CAPACITY],
}

impl Log {
    pub const CAPACITY: usize = 256;
}

impl Default for Log {
    fn default() -> Self {
        Log { length: Cell::new(0), entries: std::array::from_fn(|_| Cell::default()) }
    }
}

pub struct Lookout<'l> {
    /// One for each instruction of the function.
    pub extents: &'l [Cell<Extent>],
    pub log: &'l Log,
}
