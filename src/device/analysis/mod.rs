//! What is worked out about a function before it runs. Each analysis is near linear in its size,
//! or is done only for functions below a stated size.

mod reconvergence;

pub use reconvergence::{POLL_COST, arrange};
