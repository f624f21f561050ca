//! The CPU device: a whole GPU, in software. `docs/cpu-device.md` describes it.
//!
//! A `Device` loads modules and runs launches. It never prints, exits, reads the environment or
//! handles a signal; whoever embeds it does.

mod analysis;
pub mod check;
mod code;
mod device;
pub mod emulation;
mod interpret;
mod ir;
mod lanes;
pub mod limits;
pub mod load;
pub mod memory;
mod module;
pub mod runtime;
pub mod schedule;
mod semantics;
mod settings;
pub mod sync;

use nvptx_filters_ptx as ptx;

pub use device::Device;
pub use module::Module;
pub use schedule::Launch;
pub use settings::{Native, Settings};
