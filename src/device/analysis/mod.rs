//! What is worked out about every function before it runs, in time near linear in its size.

mod polling;
mod reconvergence;

pub use reconvergence::arrange;
