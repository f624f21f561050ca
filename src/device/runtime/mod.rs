//! What the driver gives a running kernel: a heap, `vprintf`, a clock, and faults that say where.

mod fault;
mod heap;
mod place;
mod printf;
mod services;

pub use fault::{Cause, Fault};
pub use place::{Place, StackFrame, is_library_source};
pub use printf::vprintf;
pub use services::{Clock, Output, Services};
