//! Running an image.

pub mod cpu;
pub mod cuda;
pub mod device;

use crate::error::{Error, Result};
use crate::object::{Input, Module};

/// The architecture of the GPU that a program would run on: 90 for sm_90.
pub fn native_architecture() -> Result<u32> {
    Ok(cuda::Gpu::open()?.architecture()?)
}

/// The modules of a program, without the empty ones, which no device takes.
pub fn program_modules(input: &Input) -> Result<Vec<Module<'_>>> {
    input.source.require_content()?;
    let name = &input.source.name;
    if input.modules().any(|module| module.archive.is_some()) {
        return Err(
            Error::new(format!("{name}: an archive is not a program")).note("hint: link it with nvptx-ld")
        );
    }
    let modules: Vec<_> = input.modules().filter(|module| !module.text.is_empty()).collect();
    if modules.is_empty() {
        return Err(Error::new(format!("could not find kernel {}: {name} has no module", device::KERNEL)));
    }
    Ok(modules)
}
