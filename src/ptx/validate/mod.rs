//! Refuses the PTX that NVIDIA's compiler refuses, in one pass over each module.
//!
//! The rules are those of the PTX ISA, loosened wherever `ptxas` takes more: to refuse a valid module
//! would be worse than to miss a mistake. `t/validate/judge.py` compares the two. An instruction that is
//! valid here may still be one that the CPU device cannot run.

mod body;
mod checker;
mod declaration;
mod fit;
mod gate;
mod instruction;
mod matrix;
mod module;
mod operand;
mod scope;
mod special;
mod summary;
mod table;
mod value;

use crate::SyntaxError;
use crate::syntax::Tokens;
use checker::{Checker, Mnemonics};
pub use module::{NEWEST_VERSION, is_known as is_known_version};
pub use summary::{FunctionSummary, Summary};

/// An error, with the name of the function that it is in.
pub type Mistake<'a> = (SyntaxError, Option<&'a [u8]>);

/// For the modules of one program.
pub struct Validator<'a> {
    mnemonics: Mnemonics<'a>,
    most_errors: usize,
}

impl<'a> Validator<'a> {
    pub fn new(most_errors: usize) -> Self {
        Validator { mnemonics: Mnemonics::default(), most_errors }
    }

    /// The errors are in the order of the text.
    pub fn validate(&mut self, text: &'a [u8]) -> Result<Summary<'a>, Vec<Mistake<'a>>> {
        let mut checker = Checker {
            dialect: module::dialect(text).map_err(|error| vec![(error, None)])?,
            tokens: Tokens::new(text, 0..0),
            scopes: Default::default(),
            mnemonics: &mut self.mnemonics,
            operands: Default::default(),
            summary: Summary::default(),
            function: FunctionSummary::default(),
            constant_bytes: 0,
            errors: Vec::new(),
            most_errors: self.most_errors,
        };
        let outcome = checker.module(text);
        checker.note(outcome);
        let Checker { mut errors, summary, .. } = checker;
        errors.sort_by_key(|error| error.offset);
        errors.truncate(self.most_errors);
        module::explain_late_declarations(text, &mut errors);
        let function_at = |offset| {
            let later = summary.functions.partition_point(|function| function.extent.end <= offset);
            summary
                .functions
                .get(later)
                .filter(|function| function.extent.contains(&offset))
                .map(|function| function.name)
        };
        let mistakes: Vec<_> = errors
            .into_iter()
            .map(|error| (error.offset, error))
            .map(|(at, error)| (error, function_at(at)))
            .collect();
        if mistakes.is_empty() { Ok(summary) } else { Err(mistakes) }
    }
}
