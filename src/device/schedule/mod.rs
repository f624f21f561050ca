//! Decides what runs when: a grid's blocks on the host's threads, and a block's warps in turns.

mod barriers;
mod block;
mod grid;
mod launch;
mod pool;
mod scheduler;
mod thread;

pub use launch::Launch;
pub(crate) use scheduler::Scheduler;
pub use thread::spawn;
