//! All that touches C: the client's pointers and callbacks, and its standard output.
//!
//! The types here are safe to use because only an exported function can make them, from its own
//! arguments. Each is as good as the client's word that it keeps the contract of `cuda.h`.

mod arguments;
mod bytes;
mod callback;
mod mappings;
mod stdout;

pub use arguments::{Argument, In, Out, Text};
pub use bytes::{Address, Bytes};
pub use callback::{BlockToSharedBytes, HostFunction, StreamCallback, is_in_callback};
pub use mappings::mapping_of;
pub use stdout::write_to_stdout;
