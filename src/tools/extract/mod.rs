//! Takes a file apart into its modules: chooses among them, and lists them.

use foldhash::HashMap;

use crate::error::{Error, Result, printable};
use crate::object::{Input, Module, Variant, newest_for};
use crate::ptx::preamble::Preamble;
use crate::ptx::target::Target;

/// Which of a fatbin's modules to take. Those of other files are always taken.
#[derive(Clone, Copy)]
pub enum Choice {
    All,
    Oldest,
    /// The newest that this GPU runs.
    For(Target),
}

pub struct Numbered<'a> {
    /// Its place among all the modules of the file, counted from 1.
    pub number: usize,
    pub module: Module<'a>,
}

pub fn choose(input: &Input, choice: Choice) -> Result<Vec<Numbered<'_>>> {
    let mut newest = HashMap::<usize, Target>::default();
    if let Choice::For(gpu) = choice {
        newest = newest_for(gpu.number, input.all_modules().filter_map(|(_, variant)| variant));
        Error::all(input.all_modules().filter_map(|(module, variant)| {
            let target = match variant {
                Some(variant) if !variant.is_default || newest.contains_key(&variant.fatbin) => return None,
                Some(variant) => variant.target,
                None => Target::of_module(module.text).ok()?.1,
            };
            let cause = || {
                format!(
                    "{}: it needs {}, and nothing in its place runs on {gpu}",
                    module.label(),
                    target.gpus()
                )
            };
            (!target.runs_on(gpu.number)).then(|| Error::new(cause()))
        }))?;
    }
    let is_chosen = |variant: Variant| match choice {
        Choice::All => true,
        Choice::Oldest => variant.is_default,
        Choice::For(_) => newest.get(&variant.fatbin) == Some(&variant.target),
    };
    let chosen = (1..).zip(input.all_modules()).filter(|(_, (_, variant))| variant.is_none_or(is_chosen));
    Ok(chosen.map(|(number, (module, _))| Numbered { number, module }).collect())
}

/// A heading, then a line for each module, with tabs between the columns.
pub fn list(modules: &[Numbered]) -> String {
    let line = |Numbered { number, module }: &Numbered| {
        let (target, version) = match Preamble::parse(module.text) {
            Ok(preamble) => (preamble.target, preamble.version.to_string()),
            Err(_) => ("-", "-".into()),
        };
        let label = module.label();
        format!("{number:6}\t{:8}\t{target}\t{version}\t{}\n", module.text.len(), printable(label.as_bytes()))
    };
    ["number\t   bytes\ttarget\tversion\tmodule\n".into()]
        .into_iter()
        .chain(modules.iter().map(line))
        .collect()
}
