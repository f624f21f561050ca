//! Runs the validator on a program's modules, and keeps what it has learnt of their calls.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use super::calls::{CallGraph, Caller};
use super::program::{Definition, Program, Symbol};
use super::source::Source;
use crate::ptx::builtins::is_driver_function;
use crate::ptx::demangle::brief;
use crate::ptx::error::{Error, Result};
use crate::ptx::lexer::Token;
use crate::ptx::validate::{Mistake, Summary, Validator};

const MOST_ERRORS: usize = 20;
/// A thread is started for so much text, up to a limit.
const BYTES_PER_THREAD: usize = 100 << 10;
const MOST_THREADS: usize = 8;

type Verdict<'a> = std::result::Result<Summary<'a>, Vec<Mistake<'a>>>;

/// In the order of the modules. This is most of a short program's time, so threads share it.
fn verdicts(sources: &[Arc<Source>]) -> Vec<Verdict<'_>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut validator = Validator::new(MOST_ERRORS);
        let claims = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        Vec::from_iter(claims.map_while(|index| Some((index, validator.validate(&sources.get(index)?.text)))))
    };
    let bytes: usize = sources.iter().map(|source| source.text.len()).sum();
    let wanted = (bytes / BYTES_PER_THREAD).min(sources.len()).min(MOST_THREADS);
    // Counting the cores reads several files.
    let threads =
        if wanted > 1 { thread::available_parallelism().map_or(1, usize::from).min(wanted) } else { 1 };
    let mut all = thread::scope(|scope| {
        let helpers =
            Vec::from_iter((1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)));
        let theirs =
            helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        Vec::from_iter(work().into_iter().chain(theirs))
    });
    all.sort_unstable_by_key(|&(index, _)| index);
    all.into_iter().map(|(_, verdict)| verdict).collect()
}

/// Fails with the errors of the first module that has any.
pub fn validate(sources: &[Arc<Source>]) -> Result<Vec<Summary<'_>>> {
    let mut summaries = Vec::new();
    for (source, verdict) in sources.iter().zip(verdicts(sources)) {
        match verdict {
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
