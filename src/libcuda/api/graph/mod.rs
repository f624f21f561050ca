//! Graphs.

pub mod conditional;
pub mod dot;
pub mod executable;
pub mod node;
pub mod object;
pub mod parameters;
pub mod structure;
