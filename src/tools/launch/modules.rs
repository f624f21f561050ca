//! Which modules a kernel is loaded with.

use foldhash::HashSet;

use crate::object::{Input, Module};

/// An image is linked whole. A host program's fatbins were never meant to be: they repeat each
/// other's names. So from those, only the kernel's own module is taken, and what it needs.
pub fn needed<'a>(input: &Input, all: Vec<Module<'a>>, own: Module<'a>) -> Vec<Module<'a>> {
    let is_own = |module: &Module| std::ptr::eq(module.text, own.text);
    if !input.all_modules().any(|(module, variant)| variant.is_some() && is_own(&module)) {
        return all;
    }
    let definitions = |module: &Module<'a>| module.symbols().filter(|symbol| symbol.class.defined);
    let mut defined: HashSet<_> = definitions(&own).map(|symbol| symbol.name).collect();
    let (mut taken, mut searched) = (vec![own], 0);
    while let Some(&module) = taken.get(searched) {
        for wanted in module.symbols().filter(|symbol| !symbol.class.defined) {
            let provides =
                |other: &&Module<'a>| definitions(other).any(|s| s.class.global && s.name == wanted.name);
            if defined.insert(wanted.name)
                && let Some(provider) = all.iter().find(provides)
            {
                defined.extend(definitions(provider).filter(|s| s.class.global).map(|symbol| symbol.name));
                taken.push(*provider);
            }
        }
        searched += 1;
    }
    taken
}
