//! Values that differ between lanes, on the host's vector unit.
//!
//! A row is eight or sixteen of the host's vectors, so rows cannot stay in its registers. Instead, an
//! instruction only adds nodes to a graph. When results are needed, one loop computes all that they
//! depend on, four lanes at a time, and only what is still live afterwards is written to a row.
//!
//! That is lockstep, because the graph has no store and no exchange between lanes, and is computed
//! before any store is made.

mod evaluate;
mod floats;
mod gather;
pub mod graph;
mod integers;
mod memory;
mod operands;
mod settle;
