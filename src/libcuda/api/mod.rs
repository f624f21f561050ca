//! The functions of `cuda.h` as safe Rust, a file for each chapter. `exports` gives them their C names.

pub mod context;
pub mod copy;
pub mod device;
pub mod function;
pub mod launch;
pub mod library;
pub mod memory;
pub mod module;
pub mod pointer;
pub mod stream;
