//! Runs one kernel as a filter: its buffers come from files, and go to files.

mod argument;
mod element;
mod encoding;
mod files;
mod job;
mod modules;
mod npy;
mod number;
mod opencl;
mod slot;
mod table;

pub use job::{Assignment, Job, Request};
pub use table::{DECIMALS, SEPARATORS};

use crate::error::Result;
use crate::object::Input;
use crate::run::image::Image;

/// A line for each kernel, with its parameters.
pub fn list(input: &Input) -> Result<String> {
    let mut seen = foldhash::HashSet::default();
    let lines = Image::of(input)?.kernels()?.into_iter().map(|kernel| kernel.signature() + "\n");
    Ok(lines.filter(|line| seen.insert(line.clone())).collect())
}
