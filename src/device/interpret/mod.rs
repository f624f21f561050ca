//! The reference executor. It runs one warp, a basic block at a time, with its lanes in lockstep.

mod async_copy;
mod builtin;
mod collective;
mod frame;
mod machine;
mod observer;
mod step;
mod surroundings;
mod trace;
mod warp;

pub use frame::Frame;
pub use machine::{Machine, Stop};
pub use observer::{Observer, Position};
pub use step::CALL_COST;
pub use surroundings::Surroundings;
pub use trace::CallTrace;
pub use warp::{Arrival, Group, State, Warp};
