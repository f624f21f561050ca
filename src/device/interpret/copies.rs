//! The copies of `cp.async` that a thread has started, and that have not arrived.

use std::collections::VecDeque;

pub struct Copy {
    /// How many groups the thread had committed when this started.
    pub group: u64,
    pub address: u64,
    pub size: u64,
    pub words: [u32; 4],
}

#[derive(Default)]
pub struct CopiesInFlight {
    /// The oldest first.
    pub copies: VecDeque<Copy>,
    pub committed_groups: u64,
}
