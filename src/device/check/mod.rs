//! Finds the mistakes that a GPU hides. `docs/checks.md` describes what is found, and what is not.
//!
//! Each check is an observer of the interpreter that lives for one launch. What outlasts a launch
//! is kept by the device's `Checker`, and an `Inspector` hears of the mistakes of all devices.

mod bounds;
mod checker;
mod clocks;
mod heap;
mod history;
mod host_calls;
mod idioms;
mod inspector;
mod objects;
mod races;
mod report;
mod scene;
mod selection;
mod sites;
mod stacks;
mod sync;
mod taint;
mod unset;
mod unset_memory;

pub(crate) use checker::{Checker, Shape};
pub use inspector::{Entry, Inspector, Reporter};
pub use selection::{Check, Checks};
