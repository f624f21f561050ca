//! Modules and their symbols, and the objects, archives, images and streams that hold them.

mod archive;
pub mod cubin;
mod embedded;
mod foreign;
mod input;
mod module;
mod scan;
mod sieve;
mod split;
mod symbol;

pub use embedded::{Variant, newest_for};
pub use foreign::reject_foreign;
pub use input::Input;
pub use module::Module;
pub use split::{check_last_line, module_start};
pub use symbol::{Class, Symbol, hash_name, is_dynamic_shared};

/// In the name of a file-local variable that had to be made visible, before a hash of its module.
pub const CYCLE_INFIX: &str = "$ring$";
