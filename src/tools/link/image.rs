//! The result of a link: modules that are still where they were read, and any edits to them.

use super::edit::{Edit, edited};
use super::resolve::{Linked, Reason};
use super::store::Store;
use crate::error::{Error, Result};
use crate::io::source::Source;
use crate::object::{Input, Module};

pub struct Image<'a> {
    pub(super) modules: Vec<Placed<'a>>,
    /// The order of `modules` in the output.
    pub(super) order: Vec<usize>,
    pub warnings: Vec<Error>,
    /// What `--gc-sections` dropped, and from which module.
    pub(super) collected: Vec<(usize, Collected<'a>)>,
    /// The one module that `--merge` made, which is written in place of all.
    pub(super) merged: Option<Vec<u8>>,
}

pub(super) enum Collected<'a> {
    Module,
    /// Its kind, in words, and its name.
    Statement(&'static str, &'a [u8]),
}

pub(super) struct Placed<'a> {
    pub module: Module<'a>,
    pub cause: Option<(&'a [u8], Reason)>,
    /// In order.
    edits: Vec<Edit>,
}

impl<'a> Image<'a> {
    pub(super) fn new(linked: Vec<Linked<'a>>) -> Self {
        let order = (0..linked.len()).collect();
        let modules =
            linked.into_iter().map(|Linked { module, cause }| Placed { module, cause, edits: Vec::new() });
        Self { modules: modules.collect(), order, warnings: Vec::new(), collected: Vec::new(), merged: None }
    }

    /// Replaces each edited module with its new text, so that later passes read that.
    pub(super) fn apply_edits(&mut self, store: &'a Store) -> Result<()> {
        let changed: Vec<_> = self.modules.iter_mut().filter(|placed| !placed.edits.is_empty()).collect();
        let read_again = |placed: &&mut Placed| {
            let text = placed.parts().collect::<Vec<_>>().concat();
            Input::from_source(Source::from_bytes(&placed.module.origin.to_string(), text))
        };
        let inputs = store.keep(Error::gather(changed.iter().map(read_again))?);
        for (placed, input) in changed.into_iter().zip(inputs) {
            let Module { origin, archive, .. } = placed.module;
            let mut modules = input.modules();
            let (Some(module), None) = (modules.next(), modules.next()) else {
                return Err(Error::new(format!("{origin}: the module is too damaged to rewrite")));
            };
            placed.module = module;
            (placed.module.origin, placed.module.archive) = (origin, archive);
            placed.edits.clear();
        }
        Ok(())
    }

    /// Moves a module back to just before another, so that an image linked again keeps its order.
    pub(super) fn move_module(&mut self, module: usize, before: usize) {
        self.order.retain(|&index| index != module);
        self.order.insert(self.order.partition_point(|&index| index < before), module);
    }

    pub(super) fn kept(&self) -> impl Iterator<Item = &Placed<'a>> {
        self.order.iter().map(|&index| &self.modules[index])
    }

    /// The bytes of the image, in order.
    pub fn parts(&self) -> Vec<&[u8]> {
        if let Some(merged) = &self.merged {
            return vec![merged];
        }
        self.kept().flat_map(|placed| placed.parts().chain([&b"\0"[..]])).collect()
    }
}

impl Placed<'_> {
    pub fn edit(&mut self, edits: impl IntoIterator<Item = Edit>) {
        self.edits.extend(edits);
        self.edits.sort_by_key(|edit| edit.range.start);
    }

    /// Whether the byte at `offset` survives, where the only edits are removals.
    pub fn keeps(&self, offset: usize) -> bool {
        let before = &self.edits[..self.edits.partition_point(|edit| edit.range.start <= offset)];
        before.last().is_none_or(|edit| edit.range.end <= offset)
    }

    pub fn parts(&self) -> impl Iterator<Item = &[u8]> {
        edited(self.module.text, 0..self.module.text.len(), &self.edits)
    }
}
