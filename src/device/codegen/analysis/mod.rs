//! What the code generator works out about a function before it translates any of it.

mod access_groups;
mod broadcast;
mod facts;
mod liveness;
mod numbers;
mod regions;
mod register_set;

pub use access_groups::{GroupMember, group_accesses};
pub use broadcast::broadcast_after;
pub use facts::Facts;
pub use regions::{Regions, Scope};
pub use register_set::RegisterSet;
