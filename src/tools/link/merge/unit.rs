//! A module that is being merged, with the new names and numbers of its parts.

use foldhash::{HashMap, HashSet};

use crate::object::Module;
use crate::ptx::statement::Statement;

pub struct Unit<'a> {
    pub module: Module<'a>,
    /// Less those that were collected.
    pub statements: Vec<Statement<'a>>,
    pub aliases: HashSet<&'a [u8]>,
    pub renames: HashMap<&'a [u8], Vec<u8>>,
    /// For one function, by its offset: labels that have the name of a symbol declared after it.
    pub label_renames: HashMap<(usize, &'a [u8]), Vec<u8>>,
    /// The new number of each `.file`.
    pub files: HashMap<u64, u64>,
    /// The label at which its part of `.debug_str` starts.
    pub strings_label: String,
}
