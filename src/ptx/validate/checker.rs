//! The state of a pass over one module.

use std::rc::Rc;

use foldhash::HashMap;

use super::gate::{Dialect, Gate};
use super::operand::Operands;
use super::scope::Scopes;
use super::summary::{FunctionSummary, Summary};
use super::table::Form;
use crate::SyntaxError;
use crate::lexer::Token;
use crate::syntax::{Parsed, Tokens, about};

/// Looking a mnemonic up takes a while, and a program's modules use the same ones.
pub type Mnemonics<'a> = HashMap<&'a [u8], Rc<[Form]>>;

pub struct Checker<'a, 'v> {
    pub dialect: Dialect,
    pub tokens: Tokens<'a>,
    pub scopes: Scopes<'a>,
    pub mnemonics: &'v mut Mnemonics<'a>,
    /// Kept from one instruction to the next, for its memory.
    pub operands: Operands<'a>,
    pub summary: Summary<'a>,
    /// The one that is being read.
    pub function: FunctionSummary<'a>,
    pub constant_bytes: u64,
    pub errors: Vec<SyntaxError>,
    pub most_errors: usize,
}

impl Checker<'_, '_> {
    pub fn require(&self, gate: Gate, feature: Token) -> Parsed<()> {
        if gate.admits(self.dialect) { Ok(()) } else { Err(about(feature, gate.objection(self.dialect))) }
    }

    /// Keeps an error after which the pass can go on.
    pub fn note(&mut self, outcome: Parsed<()>) {
        self.errors.extend(outcome.err());
    }

    pub fn has_enough_errors(&self) -> bool {
        self.errors.len() >= self.most_errors
    }
}
