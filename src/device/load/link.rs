//! Gives every name its meaning, and refuses what `nvlink` refuses.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::outline::{Form, Id, Item, Outline};
use super::source::Source;
use super::usage::Usage;
use crate::ptx::builtins::BUILTINS;
use crate::ptx::demangle::describe;
use crate::ptx::error::{Error, Result, printable};
use crate::ptx::statement::Linkage;
use crate::ptx::syntax::Variable;
use crate::ptx::toolkit;
use crate::ptx::types::Space;

const MOST_ERRORS: usize = 20;

pub struct Linker<'a> {
    pub sources: &'a [Arc<Source>],
    pub outlines: Vec<Outline<'a>>,
    pub globals: HashMap<&'a [u8], Id>,
}

impl<'a> Linker<'a> {
    pub fn link(sources: &'a [Arc<Source>], outlines: Vec<Outline<'a>>) -> Result<Self> {
        let mut linker = Linker { sources, outlines, globals: HashMap::default() };
        linker.choose_definitions()?;
        linker.check_references()?;
        Ok(linker)
    }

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
        let source = &self.sources[id.0];
        format!("{}, line {}", source.label, source.line(self.item(id).name.offset))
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
        let usage = LazyCell::new(|| Usage::of(&self.outlines, |id| self.definition(id)));
        let mut unresolved = HashSet::default();
        let check = |id: Id| {
            let item = self.item(id);
            let Some(definition) = self.definition(id) else {
                let is_needed = provided(item).is_none() && usage.reachable.contains(&id);
                return (is_needed && unresolved.insert(item.name.text)).then(|| {
                    let error = Error::new(format!("unresolved symbol {}", describe(item.name.text)));
                    let error = error.note(format!("declared in {}", self.whereabouts(id)));
                    toolkit::why_undefined(item.name.text).into_iter().fold(error, Error::note)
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
        let region = |variable: &Variable| variable.space.unwrap_or(Space::Local);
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
}

pub enum Provided<'i, 'a> {
    Builtin(usize),
    DynamicShared(&'i Variable<'a>),
}

/// What the driver makes of a declaration that no module defines.
pub fn provided<'i, 'a>(item: &'i Item<'a>) -> Option<Provided<'i, 'a>> {
    match &item.form {
        Form::Variable(variable) => (variable.space == Some(Space::Shared) && variable.size == 0)
            .then_some(Provided::DynamicShared(variable)),
        _ => BUILTINS.iter().position(|(name, ..)| name.as_bytes() == item.name.text).map(Provided::Builtin),
    }
}
