//! Declarations that nothing defines and nothing uses. GCC declares only what it needs, but other
//! compilers leave them behind.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::used_names;
use crate::error::Result;
use crate::link::edit::Edit;
use crate::link::image::Image;
use crate::object::Class;
use crate::ptx::lexer::Lexer;
use crate::ptx::statement::{Kind, Statement};

/// Those of the `unresolved` names that only modules without markers ask for, and none of them uses.
pub fn find<'a>(image: &Image<'a>, unresolved: &[&'a [u8]]) -> HashSet<&'a [u8]> {
    let mut unused: HashSet<_> = unresolved.iter().copied().collect();
    for placed in image.kept().filter(|_| !unresolved.is_empty()) {
        let used = LazyCell::new(|| used_names(placed));
        let is_optional = |class: Class| class.weak && class.function;
        for symbol in
            placed.module.symbols().filter(|symbol| symbol.class.global && !is_optional(symbol.class))
        {
            if unused.contains(symbol.name) && (placed.module.marked || used.contains(symbol.name)) {
                unused.remove(symbol.name);
            }
        }
    }
    unused
}

/// `nvlink` refuses such a variable. It takes a function, but a merged module would give that a marker.
pub fn remove(image: &mut Image, unused: &HashSet<&[u8]>, functions_too: bool) -> Result<()> {
    for placed in image.modules.iter_mut().filter(|placed| !unused.is_empty() && !placed.module.marked) {
        let module = placed.module;
        if !module.symbols().any(|symbol| symbol.class.global && unused.contains(symbol.name)) {
            continue;
        }
        let is_weak = |statement: &Statement| module.text[statement.code.start..].starts_with(b".weak");
        let declarations = module.statements()?.into_iter().filter(|statement| {
            !statement.is_definition()
                && (matches!(statement.kind, Kind::Variable(_)) || (functions_too && !is_weak(statement)))
        });
        let defined: HashSet<_> = module.symbols().filter(|s| s.class.defined).map(|s| s.name).collect();
        let is_dropped = |name: &[u8]| unused.contains(name) && !defined.contains(name);
        let affected = declarations.filter(|statement| statement.names().any(|name| is_dropped(name.text)));
        placed.edit(affected.map(|statement| without(module.text, &statement, is_dropped)));
    }
    Ok(())
}

/// A statement less some of the names that it declares. The lines after it keep their numbers.
fn without(text: &[u8], statement: &Statement, is_dropped: impl Fn(&[u8]) -> bool) -> Edit {
    let names: Vec<_> = statement.names().collect();
    let ends = names.iter().skip(1).map(|name| name.offset).chain([statement.code.end]);
    let kept: Vec<_> = (names.iter().zip(ends))
        .filter(|(name, _)| !is_dropped(name.text))
        .map(|(name, end)| {
            let tokens = Lexer::within(text, name.offset..end);
            let comma = tokens.filter(|token| token.is(b',') || token.is(b';')).last();
            &text[name.offset..comma.map_or(end, |comma| comma.offset)]
        })
        .collect();
    let mut replacement = match kept.is_empty() {
        true => Vec::new(),
        false => [&text[statement.code.start..names[0].offset], &bstr::join(", ", kept), b";"].concat(),
    };
    let lines = |text: &[u8]| memchr::memchr_iter(b'\n', text).count();
    replacement.resize(replacement.len() + lines(&text[statement.code.clone()]) - lines(&replacement), b'\n');
    Edit::new(statement.code.clone(), replacement)
}
