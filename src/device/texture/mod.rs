//! Textures and surfaces. `docs/textures.md` says what a program sees.
//!
//! A handle is the address of a `Descriptor` in global memory, and texels lie in global memory too. So
//! kernels need no lock, and a stale or forged handle can reach nothing that a pointer could not.

mod cube;
mod descriptor;
mod fetcher;
mod format;
mod image;
mod operands;
mod operation;
mod query;
mod rows;
mod sample;
mod surface;

pub use descriptor::{Addressing, Descriptor, Sampler};
pub(crate) use fetcher::Lookup;
pub use format::{Channel, Format};
pub use image::{Image, Level, Storage};
pub(crate) use operands::{Geometry, Mipmap, OPERANDS, Operands, RESULTS, Results, WORDS, slot};
pub(crate) use operation::{Action, Operation, reader};
pub(crate) use query::Query;
pub(crate) use surface::{Bounds, SIGNED, SurfaceAccess, UNSIGNED, Unit};
