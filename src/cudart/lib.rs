//! CUDA's runtime API, as a thin layer over the driver API.
//!
//! The driver is loaded with `dlopen`, and only its documented functions are called. Streams, events,
//! graphs and pools are the driver's own handles, so most functions only pass their arguments on. What
//! the runtime adds is a context for each thread, the last error, and the kernels and variables that
//! a program registers as it starts.
//!
//! This crate exports the functions that CUDA 12 and 13 have in common. `v12` and `v13` add the rest,
//! since the two give some names different arguments.

pub mod api;
pub mod context;
pub mod driver;
pub mod exports;
mod registry;
pub mod status;
