//! What the code generator works out about a function before it translates any of it.

mod access_groups;
mod broadcast;
mod facts;
mod liveness;
mod register_set;
mod uniformity;

pub use access_groups::{GroupMember, group_accesses};
pub use broadcast::broadcast_after;
pub use facts::Facts;
pub use register_set::RegisterSet;
pub use uniformity::{Independence, Verdict, may_run_alone};
