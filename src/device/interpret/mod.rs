//! The reference executor. It runs one warp, a basic block at a time, with its lanes in lockstep.

mod access;
mod async_copy;
mod builtin;
mod collective;
mod compute;
mod copies;
mod count;
mod frame;
mod lookout;
mod machine;
mod matrix;
mod observer;
mod step;
mod surroundings;
mod texture;
mod trace;
mod warp;

pub use frame::Frame;
pub use lookout::{Extent, Log, Logged, Lookout};
pub use machine::{Machine, Stop};
pub use observer::{Interest, Observer, Position};
pub use step::CALL_COST;
pub use surroundings::Surroundings;
pub use trace::CallTrace;
pub use warp::{Arrival, Group, State, Warp};
