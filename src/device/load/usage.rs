//! How declarations are used. `nvlink` forgives some faults in those that are not, so this is
//! worked out only when one is faulty: it takes reading the bodies.

use foldhash::HashSet;

use super::outline::{Form, Id, Outline};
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

/// The items of its own module that a definition names, each with whether that is in a call.
fn named_by(outlines: &[Outline], (unit, index): Id) -> impl Iterator<Item = (Id, bool)> {
    let outline = &outlines[unit];
    let item = &outline.items[index];
    // An alias is reached only if it is used, like a function that calls another.
    let mut in_call = matches!(item.form, Form::Alias(_));
    Lexer::within(outline.text, item.contents.clone()).filter_map(move |token| {
        in_call = (in_call || matches!(token.text, b"call" | b"call.uni")) && !token.is(b';');
        let named = outline.by_name.get(token.text).filter(|_| token.kind == Kind::Word)?;
        Some(((unit, *named), in_call))
    })
}

impl Usage {
    pub fn of(outlines: &[Outline], definition: impl Fn(Id) -> Option<Id>) -> Usage {
        let mut usage = Usage::default();
        let mut pending = Vec::new();
        for (unit, outline) in outlines.iter().enumerate() {
            for (index, item) in outline.items.iter().enumerate() {
                for (named, in_call) in named_by(outlines, (unit, index)) {
                    if in_call { &mut usage.called } else { &mut usage.addressed }.insert(named);
                }
                if matches!(item.form, Form::Function { kernel: Some(_), .. }) {
                    pending.push((unit, index));
                }
            }
        }
        pending.extend(&usage.addressed);
        while let Some(id) = pending.pop() {
            if usage.reachable.insert(id) {
                match definition(id) {
                    Some(definition) if definition != id => pending.push(definition),
                    _ => pending.extend(named_by(outlines, id).map(|(named, _)| named)),
                }
            }
        }
        usage
    }
}
