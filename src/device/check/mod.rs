//! Finds the mistakes that a GPU hides. `docs/checks.md` describes what is found, and what is not.
//!
//! Each block has a `Watch`, which holds its part of every check. The blocks of a launch share a `Scene`. What
//! outlasts a launch is kept by the device's `Checker`, and an `Inspector` hears of the mistakes of all devices.

mod bounds;
mod checker;
mod heap;
mod host_calls;
mod host_events;
mod idioms;
mod inspector;
mod ledger;
mod mirror;
mod objects;
mod races;
mod report;
mod scene;
mod selection;
mod sites;
mod stacks;
mod stale;
mod suppressions;
mod sync;
mod texels;
mod touch;
mod unset;
mod watch;

pub(crate) use checker::{Checker, Inspection, Shape};
pub use host_events::{CopyEnd, Copying};
pub use inspector::{Entry, Inspector, Reporter};
pub use objects::Moment;
pub use races::Stamp;
pub use selection::{Check, Checks};
pub use suppressions::Suppressions;
