//! What is worked out about every function before it runs, in time near linear in its size.

mod polling;
mod reconvergence;
mod team_barrier;

pub use reconvergence::arrange;
pub use team_barrier::mark_leader;
