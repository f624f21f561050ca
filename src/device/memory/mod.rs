//! The address space, and the table of allocations.
//!
//! A device address is not a host address: a table translates it, and knows where its allocation
//! ends. So a kernel cannot follow a host pointer, the host cannot follow a device pointer, and
//! nothing that a kernel does reaches the rest of the process.

mod allocation;
mod backing;
mod cell;
mod gaps;
mod global;
mod host_pages;
pub mod layout;
mod openings;
pub mod racy;
mod ranges;
mod refusal;
mod shadow;
mod span;
pub mod table;
mod view;

pub use allocation::{Addresses, Allocation};
pub use backing::Backing;
pub use cell::{Cell, Packed};
pub use gaps::Gaps;
pub use global::{InUse, Memory};
pub use layout::Region;
pub use openings::{Opening, Runs};
pub use refusal::{AccessKind, BadAccess, Problem};
pub use shadow::Shadow;
pub use span::Span;
pub use view::{BlockMemory, View, Window};
