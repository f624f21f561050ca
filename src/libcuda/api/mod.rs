//! The functions of `cuda.h` as safe Rust, a file for each chapter. `exports` gives them their C names.

pub mod advice;
pub mod array;
pub mod batch;
pub mod capture;
pub mod context;
pub mod copy;
pub mod copy_order;
pub mod device;
pub mod event;
pub mod function;
pub mod graph;
pub mod launch;
pub mod legacy_launch;
pub mod library;
pub mod memory;
pub mod module;
pub mod pointer;
pub mod pool;
pub mod sharing;
pub mod stream;
pub mod texture;
pub mod texture_reference;
pub mod virtual_memory;
