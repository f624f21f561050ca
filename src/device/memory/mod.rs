//! The address space, and the table of allocations.
//!
//! A device address is not a host address: a table translates it, and knows where its allocation
//! ends. So a kernel cannot follow a host pointer, the host cannot follow a device pointer, and
//! nothing that a kernel does reaches the rest of the process.

mod addresses;
mod allocations;
mod backing;
mod gaps;
pub mod layout;
mod shadow;
pub mod table;
mod view;

pub use addresses::Addresses;
pub use allocations::{Allocation, InUse, Memory, Span};
pub use backing::Backing;
pub use gaps::Gaps;
pub use layout::Region;
pub use shadow::Shadow;
pub use view::{AccessKind, BadAccess, BlockMemory, Cell, Problem, View};
