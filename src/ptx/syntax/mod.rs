//! The grammar below the level of top-level statements.

mod constant;
mod declaration;
mod initializer;
mod operand;
mod prototype;
mod tokens;

pub use constant::Constant;
pub use declaration::{MOST_VARIABLE_BYTES, Opaque, Variable};
pub use operand::{Operand, Scalar};
pub use prototype::{Prototype, Shape, Signature};
pub use tokens::{DEEPEST_NESTING, Parsed, Tokens, about};
