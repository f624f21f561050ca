//! What the validator learns on its way about who uses what, so that nobody need read the bodies again.

use std::ops::Range;

use crate::lexer::Token;

#[derive(Default)]
pub struct Summary<'a> {
    /// Those that the module defines, in order.
    pub functions: Vec<FunctionSummary<'a>>,
    /// The functions that it names other than in a call.
    pub addressed: Vec<Token<'a>>,
}

#[derive(Default)]
pub struct FunctionSummary<'a> {
    pub name: &'a [u8],
    /// Of its body.
    pub(super) extent: Range<usize>,
    /// A kernel's `.maxnreg`.
    pub most_registers: Option<u32>,
    /// One for each direct call.
    pub callees: Vec<Token<'a>>,
    pub calls_indirectly: bool,
    pub has_alloca: bool,
    /// It has an instruction with which a thread can wait for another.
    pub is_watchful: bool,
    /// Of its `.local` variables, with room for their alignment.
    pub local_bytes: u64,
    /// Of the `.shared` variables that it declares.
    pub(super) shared_bytes: u64,
    /// The module's `.shared` variables that it names, with their sizes.
    pub(super) shared_named: Vec<(&'a [u8], u64)>,
}
