//! The result of a link: modules that are still where they were read, and any edits to them.

use std::ops::Range;

use super::resolve::{Linked, Reason};
use crate::error::Error;
use crate::object::Module;

pub struct Image<'a> {
    pub(super) modules: Vec<Placed<'a>>,
    /// The order of `modules` in the output.
    pub(super) order: Vec<usize>,
    pub warnings: Vec<Error>,
    /// What `--gc-sections` dropped, and from which module.
    pub(super) collected: Vec<(usize, Collected<'a>)>,
}

pub(super) enum Collected<'a> {
    Module,
    /// Its kind, in words, and its name.
    Statement(&'static str, &'a [u8]),
}

pub(super) struct Placed<'a> {
    pub module: Module<'a>,
    pub cause: Option<(&'a [u8], Reason)>,
    /// In order. One that starts inside an earlier one has no effect.
    edits: Vec<Edit>,
}

pub(super) struct Edit {
    pub range: Range<usize>,
    pub replacement: Vec<u8>,
}

impl<'a> Image<'a> {
    pub(super) fn new(linked: Vec<Linked<'a>>) -> Self {
        let order = (0..linked.len()).collect();
        let modules =
            linked.into_iter().map(|Linked { module, cause }| Placed { module, cause, edits: Vec::new() });
        Self { modules: modules.collect(), order, warnings: Vec::new(), collected: Vec::new() }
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
        let text = self.module.text;
        let mut position = 0;
        let end = Some((text.len()..text.len(), &[][..]));
        let edits = self.edits.iter().map(|edit| (edit.range.clone(), &edit.replacement[..]));
        edits.chain(end).flat_map(move |(range, replacement)| {
            let Some(unchanged) = text.get(position..range.start) else { return [&[][..]; 2] };
            position = range.end;
            [unchanged, replacement]
        })
    }
}
