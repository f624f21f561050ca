//! The functions that do more than pass their arguments on.

pub mod array;
pub mod array_copy;
pub mod copy;
pub mod device;
pub mod graph;
pub mod launch;
pub mod memory;
pub mod properties;
pub mod texture;
