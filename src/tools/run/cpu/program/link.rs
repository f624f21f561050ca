//! Gives every name its meaning, and refuses what `nvlink` refuses.

use std::cell::{LazyCell, OnceCell};

use foldhash::{HashMap, HashSet};

use super::super::code::Builtin;
use super::super::memory::{Memory, Space};
use super::super::syntax::{Signature, Variable};
use super::outline::{Form, Item, Outline};
use super::{Function, Program, Source, Symbol, Unit, place};
use crate::demangle::describe;
use crate::error::{Error, Result, printable};
use crate::object::Module;
use crate::ptx::statement::Linkage;
use crate::run::device::{DYNAMIC_SHARED_BYTES, KERNEL};

/// A unit, and an item in its outline.
pub type Id = (usize, usize);

/// The driver's functions, with the sizes of their results and parameters. They come first among
/// the program's.
const BUILTINS: [(&str, Builtin, &[u64], &[u64]); 4] = [
    ("vprintf", Builtin::Vprintf, &[4], &[8, 8]),
    ("malloc", Builtin::Malloc, &[8], &[8]),
    ("free", Builtin::Free, &[], &[8]),
    ("__assertfail", Builtin::AssertFail, &[], &[8, 8, 4, 8, 8]),
];

/// Each message costs a pass over a module to find its line.
const MOST_ERRORS: usize = 20;

pub fn load<'a>(modules: &'a [Module<'a>], memory: &mut Memory) -> Result<Program<'a>> {
    let outlines = modules.iter().map(outline).collect::<Result<_>>()?;
    let mut linker = Linker { modules, outlines, globals: HashMap::default() };
    linker.choose_definitions()?;
    linker.check_references()?;
    let program = linker.assign(memory)?;
    memory.commit().map_err(|error| Error::io("could not allocate the program's variables", &error))?;
    linker.initialize(&program, memory)?;
    Ok(program)
}

fn outline<'a>(module: &Module<'a>) -> Result<Outline<'a>> {
    if module.preamble()?.address_size != 64 {
        return Err(Error::new(format!(
            "{}: the module has 32-bit addresses; only 64-bit ones can run",
            module.label()
        )));
    }
    Outline::of(module.text).map_err(|error| module.error(&error))
}

pub(super) struct Linker<'a> {
    pub modules: &'a [Module<'a>],
    pub outlines: Vec<Outline<'a>>,
    globals: HashMap<&'a [u8], Id>,
}

impl<'a> Linker<'a> {
    pub fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        let counts: Vec<usize> = self.outlines.iter().map(|outline| outline.items.len()).collect();
        counts.into_iter().enumerate().flat_map(|(unit, count)| (0..count).map(move |index| (unit, index)))
    }

    pub fn item(&self, (unit, index): Id) -> &Item<'a> {
        &self.outlines[unit].items[index]
    }

    fn form(&self, (unit, index): Id) -> &Form<'a> {
        self.outlines[unit].form(index)
    }

    /// The definition that an item stands for; perhaps itself.
    pub fn definition(&self, id: Id) -> Option<Id> {
        let item = self.item(id);
        match item.linkage {
            Linkage::Local => item.is_defined.then_some(id),
            _ => self.globals.get(item.name.text).copied(),
        }
    }

    fn whereabouts(&self, id: Id) -> String {
        let module = &self.modules[id.0];
        format!(
            "{}, line {}",
            module.label(),
            crate::ptx::line_number(module.text, self.item(id).name.offset)
        )
    }

    /// A strong definition beats the largest common one, which beats the first weak one.
    fn choose_definitions(&mut self) -> Result<()> {
        let strength = |item: &Item| match (item.linkage, &item.form) {
            (Linkage::Weak, _) => 0,
            (Linkage::Common, Form::Variable(variable)) => 1 + variable.size,
            _ => u64::MAX,
        };
        let mut errors = Vec::new();
        for id in self.ids() {
            let item = &self.outlines[id.0].items[id.1];
            if !item.is_defined || item.linkage == Linkage::Local {
                continue;
            }
            let best = *self.globals.entry(item.name.text).or_insert(id);
            if strength(item) > strength(self.item(best)) {
                self.globals.insert(item.name.text, id);
            } else if best != id && strength(item) == u64::MAX && errors.len() < MOST_ERRORS {
                let error = Error::new(format!("multiple definitions of '{}'", printable(item.name.text)));
                errors.push(error.note(format!(
                    "in {}\nand {}",
                    self.whereabouts(best),
                    self.whereabouts(id)
                )));
            }
        }
        Error::all(errors)
    }

    /// The rules are `nvlink`'s, as measured.
    fn check_references(&self) -> Result<()> {
        let usage = LazyCell::new(|| self.usage());
        let mut unresolved = HashSet::default();
        let check = |id: Id| {
            let item = self.item(id);
            let Some(definition) = self.definition(id) else {
                let is_needed = provided(item).is_none() && usage.reachable.contains(&id);
                return (is_needed && unresolved.insert(item.name.text)).then(|| {
                    let error = Error::new(format!("unresolved symbol {}", describe(item.name.text)));
                    error.note(format!("declared in {}", self.whereabouts(id)))
                });
            };
            let (what, here, there) = self.mismatch(id, definition)?;
            let matters = item.is_defined
                || matches!(item.form, Form::Variable(_))
                || usage.called.contains(&id)
                || (usage.addressed.contains(&id) && id < definition);
            matters.then(|| {
                Error::new(format!("{what} doesn't match for {}", describe(item.name.text)))
                    .note(format!("{here} in {}", self.whereabouts(id)))
                    .note(format!("{there} in {}", self.whereabouts(definition)))
            })
        };
        Error::all(self.ids().filter_map(check).take(MOST_ERRORS))
    }

    /// What differs between an item and its definition, and how each has it.
    fn mismatch(&self, id: Id, definition: Id) -> Option<(&'static str, String, String)> {
        let region = |variable: &Variable| variable.space.unwrap_or(Space::Local).region();
        let kind = |form: &Form| match form {
            Form::Variable(variable) => format!("a variable in {}", region(variable)),
            _ => "a function".to_string(),
        };
        match (self.form(id), self.form(definition)) {
            (Form::Function { signature: here, .. }, Form::Function { signature: there, .. }) => {
                (here != there).then(|| ("prototype", here.to_string(), there.to_string()))
            }
            (Form::Variable(here), Form::Variable(there)) if here.space == there.space => {
                let may_be_smaller = here.size == 0 || self.item(id).linkage == Linkage::Common;
                let fits = here.size == there.size || (may_be_smaller && here.size < there.size);
                (!fits).then(|| ("size", format!("{} bytes", here.size), format!("{} bytes", there.size)))
            }
            (here, there) => Some(("memory space", kind(here), kind(there))),
        }
    }

    /// Numbers the functions, places the variables, and fills each unit's table of symbols.
    fn assign(&self, memory: &mut Memory) -> Result<Program<'a>> {
        let function = |name, signature, is_kernel, source| Function {
            name,
            signature,
            is_kernel,
            source,
            routine: OnceCell::new(),
        };
        let mut functions = Vec::from(BUILTINS.map(|(name, builtin, results, parameters)| {
            function(
                name.as_bytes(),
                Signature::of_integers(results, parameters),
                false,
                Source::Driver(builtin),
            )
        }));
        let mut defined: HashMap<Id, Symbol> = HashMap::default();
        // An alias keeps the body beside it, even a weak one that another module overrides.
        for id in self.ids().filter(|&id| self.item(id).is_defined) {
            let (unit, item) = (id.0, self.item(id));
            match &item.form {
                Form::Function { signature, is_kernel, code } => {
                    defined.insert(id, Symbol::Function(functions.len()));
                    functions.push(function(
                        item.name.text,
                        signature.clone(),
                        *is_kernel,
                        Source::Text { unit, code: code.clone() },
                    ));
                }
                Form::Variable(variable) if self.definition(id) == Some(id) => {
                    let (space, address) =
                        place(variable, memory).map_err(|error| self.modules[unit].error(&error))?;
                    defined.insert(id, Symbol::Variable(space, address));
                }
                _ => {}
            }
        }
        let dynamic_size = DYNAMIC_SHARED_BYTES.into();
        let dynamic = memory.place(Space::Shared, dynamic_size, dynamic_size);
        let dynamic = dynamic
            .ok_or_else(|| Error::new("the shared variables leave no room for dynamic shared memory"))?;

        let symbol = |id: Id| match self.definition(id) {
            Some(definition) => match self.item(definition).form {
                Form::Alias(aliased) => defined[&(definition.0, aliased)],
                _ => defined[&definition],
            },
            None => match provided(self.item(id)) {
                Some(Provided::Builtin(index)) => Symbol::Function(index),
                Some(Provided::DynamicShared) => Symbol::Variable(Space::Shared, dynamic),
                None => Symbol::Undefined,
            },
        };
        let units =
            self.outlines.iter().zip(self.modules).enumerate().map(|(unit, (outline, module))| Unit {
                module,
                symbols: outline
                    .by_name
                    .iter()
                    .map(|(&name, &index)| (name, symbol((unit, index))))
                    .collect(),
            });
        // Old compilers give kernels no linkage, and the driver finds them all the same.
        let local_kernel = || {
            self.outlines
                .iter()
                .enumerate()
                .find_map(|(unit, outline)| Some((unit, *outline.by_name.get(KERNEL.as_bytes())?)))
        };
        let kernel = match self.globals.get(KERNEL.as_bytes()).copied().or_else(local_kernel).map(symbol) {
            Some(Symbol::Function(index)) if functions[index].is_kernel => Some(index),
            _ => None,
        };
        Ok(Program { units: units.collect(), functions, kernel })
    }

    fn initialize(&self, program: &Program, memory: &mut Memory) -> Result<()> {
        for id in self.ids() {
            let (unit, item) = (&program.units[id.0], self.item(id));
            if let Form::Variable(variable) = &item.form
                && self.definition(id) == Some(id)
                && let Some(&Symbol::Variable(space, address)) = unit.symbols.get(item.name.text)
            {
                let bytes = memory.bytes_from(space.window() + address);
                variable
                    .initialize(
                        unit.module.text,
                        &|name, generic| unit.symbol(name)?.address(name, generic),
                        bytes,
                    )
                    .map_err(|error| unit.module.error(&error))?;
            }
        }
        Ok(())
    }
}

enum Provided {
    Builtin(usize),
    DynamicShared,
}

/// What the driver makes of a declaration that no module defines.
fn provided(item: &Item) -> Option<Provided> {
    match &item.form {
        Form::Variable(variable) => {
            (variable.space == Some(Space::Shared) && variable.size == 0).then_some(Provided::DynamicShared)
        }
        _ => BUILTINS.iter().position(|(name, ..)| name.as_bytes() == item.name.text).map(Provided::Builtin),
    }
}
