//! Which declarations are used. `nvlink` forgives some faults in the others, so this is asked
//! only about a faulty one: it takes reading the bodies.

use foldhash::HashSet;

use super::link::{Id, Linker};
use super::outline::Form;
use crate::ptx::lexer::{Kind, Lexer};

impl Linker<'_> {
    /// The items of its own module that a definition names.
    fn named_by(&self, (unit, index): Id) -> impl Iterator<Item = Id> {
        let outline = &self.outlines[unit];
        let tokens = Lexer::within(self.modules[unit].text, outline.items[index].contents.clone());
        let words = tokens.filter(|token| token.kind == Kind::Word);
        words.filter_map(move |word| Some((unit, *outline.by_name.get(word.text)?)))
    }

    /// The items that anything in their module names.
    pub(super) fn mentioned(&self) -> HashSet<Id> {
        self.ids().flat_map(|id| self.named_by(id)).collect()
    }

    /// The items that a kernel or an initializer leads to.
    pub(super) fn reachable(&self) -> HashSet<Id> {
        let is_root = |&id: &Id| {
            matches!(self.item(id).form, Form::Variable(_) | Form::Function { is_kernel: true, .. })
        };
        let mut pending: Vec<Id> = self.ids().filter(is_root).collect();
        let mut reached: HashSet<Id> = pending.iter().copied().collect();
        while let Some(id) = pending.pop() {
            match self.definition(id) {
                Some(definition) if definition != id => {
                    pending.extend(reached.insert(definition).then_some(definition))
                }
                _ => pending.extend(self.named_by(id).filter(|&named| reached.insert(named))),
            }
        }
        reached
    }
}
