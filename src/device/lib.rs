//! The CPU device: a whole GPU, in software. `docs/cpu-device.md` describes it.
//!
//! A `Device` loads modules and runs launches. It never prints, exits, reads the environment or
//! handles a signal; whoever embeds it does.

// Some of what the typed form offers is only for the code generator.
#![cfg_attr(
    not(all(feature = "codegen", any(target_arch = "x86_64", target_arch = "aarch64"))),
    allow(dead_code, unused_imports)
)]

mod analysis;
pub mod check;
mod code;
#[cfg_attr(
    not(all(
        feature = "codegen",
        any(target_arch = "x86_64", target_arch = "aarch64"),
        target_endian = "little"
    )),
    path = "no_codegen.rs"
)]
mod codegen;
pub mod coverage;
mod device;
pub mod emulation;
mod interpret;
mod ir;
mod lanes;
pub mod limits;
pub mod load;
pub mod memory;
mod module;
mod native;
mod resources;
pub mod runtime;
pub mod schedule;
mod semantics;
mod settings;
pub mod sync;
pub mod texture;

use nvptx_filters_ptx as ptx;

pub use device::Device;
pub use module::Module;
pub use native::Native;
pub use resources::most_registers_for;
pub use schedule::Launch;
pub use settings::Settings;
