//! All that touches C: the client's pointers, callbacks, threads, signals and standard output.
//!
//! The types here are safe to use because only an exported function can make them, from its own
//! arguments. Each is as good as the client's word that it keeps the contract of `cuda.h`.

mod arguments;
mod bytes;
mod callback;
mod caller;
mod fork;
mod host_faults;
mod mappings;
mod pages;
mod process;
mod stdout;
mod thread;

pub use arguments::{Argument, In, Out, Text};
pub use bytes::{Address, Bytes};
pub use callback::{BlockToSharedBytes, HostFunction, StreamCallback};
pub use caller::caller;
pub use fork::{is_forked, watch_for_forks};
pub use host_faults::{explain_memory_faults, take_memory_faults};
pub use mappings::{host_copy_of, mapping_of};
pub use pages::{Descriptor, anonymous_file, is_anonymous_file, map_pages};
pub use process::{has_clang_offloading, is_mapped_by_libgomp, open_to_kernels, own_path};
pub use stdout::write_to_stdout;
pub use thread::{as_device_thread, can_be_device_thread, is_in_work};
