//! How declarations are used. `nvlink` forgives some faults in those that are not, so this is
//! worked out only when one is faulty: it takes reading the bodies.

use foldhash::HashSet;

use super::link::{Id, Linker};
use super::outline::Form;
use crate::ptx::lexer::{Kind, Lexer};

#[derive(Default)]
pub struct Usage {
    /// The items that their module calls by name.
    pub called: HashSet<Id>,
    /// Those that it names in any other way.
    pub addressed: HashSet<Id>,
    /// Those that a kernel or an address leads to.
    pub reachable: HashSet<Id>,
}

impl Linker<'_> {
    /// The items of its own module that a definition names, each with whether that is in a call.
    fn named_by(&self, (unit, index): Id) -> impl Iterator<Item = (Id, bool)> {
        let outline = &self.outlines[unit];
        let item = &outline.items[index];
        // An alias is reached only if it is used, like a function that calls another.
        let mut in_call = matches!(item.form, Form::Alias(_));
        Lexer::within(self.modules[unit].text, item.contents.clone()).filter_map(move |token| {
            in_call = (in_call || matches!(token.text, b"call" | b"call.uni")) && !token.is(b';');
            let named = outline.by_name.get(token.text).filter(|_| token.kind == Kind::Word)?;
            Some(((unit, *named), in_call))
        })
    }

    pub(super) fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        for (named, in_call) in self.ids().flat_map(|id| self.named_by(id)) {
            if in_call { &mut usage.called } else { &mut usage.addressed }.insert(named);
        }
        let kernels =
            self.ids().filter(|&id| matches!(self.item(id).form, Form::Function { is_kernel: true, .. }));
        let mut pending: Vec<Id> = kernels.chain(usage.addressed.iter().copied()).collect();
        while let Some(id) = pending.pop() {
            if usage.reachable.insert(id) {
                match self.definition(id) {
                    Some(definition) if definition != id => pending.push(definition),
                    _ => pending.extend(self.named_by(id).map(|(named, _)| named)),
                }
            }
        }
        usage
    }
}
