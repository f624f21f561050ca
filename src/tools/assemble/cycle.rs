//! Keeps the file-local variables of a cycle private.
//!
//! `ptxas` takes a forward declaration only of a variable that is visible to other modules, so such
//! a variable is made visible under a name that no other module has.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use super::order::Order;
use crate::object::CYCLE_INFIX;
use crate::ptx::lexer::Lexer;
use crate::ptx::statement::{Kind, Linkage, Statement};

#[derive(Clone)]
pub struct Renames<'a> {
    names: Arc<HashSet<&'a [u8]>>,
    suffix: String,
}

impl<'a> Renames<'a> {
    /// `None` for a module without such a cycle.
    pub fn of(
        text: &'a [u8],
        module: Range<usize>,
        statements: &[Statement<'a>],
        order: &Order,
    ) -> Option<Self> {
        let definitions: HashSet<_> = order.forward.iter().map(|forward| forward.definition).collect();
        let forward = definitions.iter().map(|&index| &statements[index]);
        let private = forward.filter(|s| s.linkage == Linkage::Local && matches!(s.kind, Kind::Variable(_)));
        let names: HashSet<_> = private.flat_map(Statement::names).map(|name| name.text).collect();
        if names.is_empty() {
            return None;
        }
        // Of the code alone, so that line ends and comments make no difference.
        let mut hasher = blake3::Hasher::new();
        for token in Lexer::within(text, module).filter(|token| !token.is_comment()) {
            hasher.update(token.text).update(b" ");
        }
        let suffix = format!("{CYCLE_INFIX}{}", &hasher.finalize().to_hex()[..16]);
        Some(Self { names: Arc::new(names), suffix })
    }

    /// What to append to a name: nothing, for most.
    pub fn suffix(&self, name: &[u8]) -> &[u8] {
        if self.names.contains(name) { self.suffix.as_bytes() } else { &[] }
    }
}
