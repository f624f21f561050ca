//! Decides what runs when: a grid's blocks on the host's threads, and a block's warps in turns.

mod barriers;
mod block;
mod claims;
mod grid;
mod launch;
mod order;
mod pool;
mod residents;
mod scheduler;
mod thread;
mod workers;

pub use launch::Launch;
pub(crate) use scheduler::Scheduler;
pub use thread::{spawn, use_default_floating_point_mode};
