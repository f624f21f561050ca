//! Running an image.

pub mod calls;
pub mod cpu;
pub mod cuda;
pub mod device;
pub mod image;
pub mod names;
pub mod program;

use crate::error::Result;

/// The architecture of the GPU that a program would run on: 90 for sm_90.
pub fn native_architecture() -> Result<u32> {
    Ok(cuda::Gpu::open()?.architecture()?)
}
