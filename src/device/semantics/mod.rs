//! What PTX's instructions compute. Each is described once, beside its rule in the ISA manual.
//!
//! The commonest are also `Primitive`s, which the code generator knows and the interpreter has a
//! faster rule for. A property test holds both to the descriptions.

mod atomic;
mod bits;
mod compare;
mod convert;
pub mod exchange;
mod float;
mod formula;
mod integer;
mod lookup;
pub mod matrix;
pub mod mbarrier;
mod narrow;
mod primitive;
mod real;
mod specialized;
mod video;

use crate::ptx::mnemonic;
pub use atomic::update_rule;
pub use compare::{Relation, outcome};
pub use formula::{Formula, Rule};
pub use lookup::{formula_of, is_video};
pub use mnemonic::Mnemonic;
pub use primitive::{Operator, Primitive};
pub use specialized::specialized_rule;
