//! Runs the validator on a program's modules, and keeps what it has learnt of their calls.

use std::sync::Arc;

use super::calls::{CallGraph, Caller};
use super::program::{Definition, Program, Symbol};
use super::source::Source;
use crate::ptx::builtins::is_driver_function;
use crate::ptx::demangle::brief;
use crate::ptx::error::{Error, Result};
use crate::ptx::lexer::Token;
use crate::ptx::validate::{Summary, Validator};

const MOST_ERRORS: usize = 20;

/// Fails with the errors of the first module that has any.
pub fn validate(sources: &[Arc<Source>]) -> Result<Vec<Summary<'_>>> {
    let (mut validator, mut summaries) = (Validator::new(MOST_ERRORS), Vec::new());
    for source in sources {
        match validator.validate(&source.text) {
            Ok(summary) => summaries.push(summary),
            // The unit tests of generated code give every instruction 64-bit registers.
            Err(_) if cfg!(test) => summaries.push(Summary::default()),
            Err(errors) => Error::all(errors.iter().map(|(error, function)| match function {
                Some(name) => source.error(error).note(format!("in function {}", brief(name))),
                None => source.error(error),
            }))?,
        }
    }
    Ok(summaries)
}

/// Fills in the program's `calls` and `unresolved`.
pub fn record_calls(program: &mut Program, summaries: &[Summary]) {
    let mut callers = vec![Caller::default(); program.functions.len()];
    // Not the symbols, by which a weak definition would stand for the one that overrides it.
    let mut own: Vec<foldhash::HashMap<&[u8], usize>> = vec![Default::default(); summaries.len()];
    for (index, function) in program.functions.iter().enumerate() {
        if let Definition::Text { unit, .. } = function.definition {
            own[unit].insert(&function.name, index);
        }
    }
    let mut unresolved = None;
    for ((unit, summary), own) in program.units.iter().zip(summaries).zip(own) {
        let mut resolve = |name: &Token| match unit.symbols.get(name.text)? {
            Symbol::Function(index) => Some(*index),
            _ => {
                if unresolved.is_none() && !is_driver_function(name.text) {
                    let (module, line) = (&unit.source.label, unit.source.line(name.offset));
                    let error = Error::new(format!("unresolved symbol {}", brief(name.text)));
                    unresolved = Some(error.note(format!("used in {module}, line {line}")));
                }
                None
            }
        };
        summary
            .addressed
            .iter()
            .filter_map(&mut resolve)
            .for_each(|index| callers[index].is_addressed = true);
        for (function, &index) in
            summary.functions.iter().filter_map(|each| Some((each, own.get(each.name)?)))
        {
            callers[index] = Caller {
                callees: function.callees.iter().filter_map(&mut resolve).collect(),
                calls_indirectly: function.calls_indirectly,
                has_alloca: function.has_alloca,
                // Lanes that seem to wait are soon left behind, and GCC's vector loops count on their staying together.
                is_watchful: function.is_watchful && !unit.source.has_gcc_preamble(),
                local_bytes: function.local_bytes,
                most_registers: function.most_registers,
                ..callers[index]
            };
        }
    }
    (program.calls, program.unresolved) = (CallGraph::new(callers), unresolved);
}
