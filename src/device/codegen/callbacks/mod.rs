//! The functions that generated code calls, for what would be too long to write out each time.

pub mod calls;
pub mod compute;
pub mod memory;
pub mod probe;
pub mod texture;
