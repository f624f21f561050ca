//! What a whole warp computes on the matrices that its lanes hold together.
//!
//! Every operand is a row of 32-bit words, and a register of 64 bits is two such rows.

mod layout;
mod product;
mod rearrangement;
mod tensor_core;

use crate::lanes::NarrowLanes;
pub use product::Multiplication;
pub use rearrangement::{Chunks, Rearrangement};

pub const MOST_SOURCES: usize = 32;
pub const MOST_RESULTS: usize = 8;

/// Those beyond an operation's own may be any.
pub type Sources<'r> = [&'r NarrowLanes; MOST_SOURCES];
pub type Results = [NarrowLanes; MOST_RESULTS];

#[allow(clippy::large_enum_variant, reason = "each is alone behind an `Arc`")]
pub enum MatrixOperation {
    Multiply(Multiplication),
    Rearrange(Rearrangement),
}

impl MatrixOperation {
    /// `results` must be zeros.
    pub fn apply(&self, sources: &Sources, results: &mut Results) {
        match self {
            MatrixOperation::Multiply(multiplication) => multiplication.apply(sources, results),
            MatrixOperation::Rearrange(rearrangement) => rearrangement.apply(sources, results),
        }
    }

    /// Sets the bits of `results` that depend on the bits of `marked`.
    pub fn spread(&self, sources: &Sources, marked: &Sources, results: &mut Results) {
        match self {
            MatrixOperation::Multiply(multiplication) => multiplication.spread(sources, marked, results),
            MatrixOperation::Rearrange(rearrangement) => rearrangement.apply(marked, results),
        }
    }
}
