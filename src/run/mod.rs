//! Running an image.

pub mod cpu;
pub mod device;
