//! What PTX cannot express, and a linker can. Each repair changes only a module that `ptxas` or
//! `nvlink` would refuse or get wrong, and reads no statements until its symbols give it cause.

mod aliases;
mod prototypes;
mod references;
pub mod unused;

use foldhash::{HashMap, HashSet};

use super::edit::{Edit, edited};
use super::image::{Image, Placed};
use super::store::Store;
use crate::error::Result;
use crate::io::source::Source;
use crate::object::{Input, Module, Symbol};
use crate::ptx::LineIndex;
use crate::ptx::debug_names::{declared_spelling, dotted_names};
use crate::ptx::statement::Kind;
pub use prototypes::{definition, prototype};

/// `is_null` says whether a weak reference has nothing to bind to. With `compare_all`, even the
/// prototypes of two of GCC's modules are compared.
pub fn repair<'a>(
    image: &mut Image<'a>,
    store: &'a Store,
    is_null: impl Fn(&[u8]) -> bool,
    compare_all: bool,
) -> Result<()> {
    for placed in &mut image.modules {
        placed.edit(respell_debug_names(&placed.module)?);
        placed.edit(references::bind(&placed.module, &is_null)?);
    }
    image.apply_edits(store)?;
    if aliases::resolve(image)? {
        image.apply_edits(store)?;
        aliases::anchor_idle(image)?;
    }
    prototypes::reconcile(image, compare_all);
    image.apply_edits(store)
}

/// One module with the repairs that a link would make, so that `ptxas` can judge the rest of it, and
/// for each of its lines the one that it came from. `None` if it needs none, or cannot have them.
pub fn as_linked(text: &[u8]) -> Option<(Vec<u8>, Vec<usize>)> {
    let input = Input::from_source(Source::from_bytes("", text.into())).ok()?;
    let module = input.modules().next()?;
    let mut edits = references::bind(&module, |_| false).ok()?;
    edits.extend(aliases::resolve_alone(module).ok()?);
    edits.first()?;
    edits.sort_by_key(|edit| edit.range.start);

    let (index, mut position) = (LineIndex::new(module.text), 0);
    let (mut repaired, mut lines) = (Vec::new(), Vec::new());
    for part in edited(module.text, 0..module.text.len(), &edits).filter(|part| !part.is_empty()) {
        let is_original = module.text.as_ptr_range().contains(&part.as_ptr());
        if is_original {
            position = part.as_ptr().addr() - module.text.as_ptr().addr();
        }
        let offsets =
            memchr::memchr_iter(b'\n', part).map(|at| if is_original { position + at } else { position });
        lines.extend(offsets.map(|offset| index.line(offset)));
        position += if is_original { part.len() } else { 0 };
        repaired.extend(part);
    }
    Some((repaired, lines))
}

/// Not GCC's.
pub fn is_foreign(module: &Module) -> bool {
    !module.marked && !module.text.is_empty()
}

/// The words of the statements that are kept, but for the names that they declare.
pub fn used_names<'a>(placed: &Placed<'a>) -> HashSet<&'a [u8]> {
    let statements = placed.module.statements().unwrap_or_default();
    let kept = statements.iter().filter(|statement| placed.keeps(statement.code.start));
    let users = kept.filter(|statement| statement.is_definition() || statement.name.is_none());
    let words = users.flat_map(|statement| statement.mentions(placed.module.text));
    // `v.x` names the vector `v`.
    words.filter_map(|word| word.text.split(|&byte| byte == b'.').next()).collect()
}

fn respell_debug_names(module: &Module) -> Result<Vec<Edit>> {
    let first_section = (!module.marked).then(|| memchr::memmem::find(module.text, b".section")).flatten();
    let whole = 0..module.text.len();
    let is_clean =
        |start| dotted_names(module.text, whole.clone(), std::iter::once(start..whole.end)) == Ok(Vec::new());
    if first_section.is_none_or(is_clean) {
        return Ok(Vec::new());
    }
    let sections = module.statements()?.into_iter().filter(|statement| statement.kind == Kind::Section);
    let names = dotted_names(module.text, whole, sections.map(|section| section.code));
    let names = names.map_err(|error| module.error(&error))?;
    Ok(names.into_iter().map(|name| Edit::of_token(name, declared_spelling(name.text))).collect())
}

/// For each global function, the definition that counts and its module's place in the image.
fn winners<'a>(image: &Image<'a>) -> HashMap<&'a [u8], (usize, Symbol<'a>)> {
    let mut winners = HashMap::<_, (usize, Symbol)>::default();
    for (place, placed) in image.modules.iter().enumerate() {
        for symbol in
            placed.module.symbols().filter(|s| s.class.global && s.class.function && s.class.defined)
        {
            let winner = winners.entry(symbol.name).or_insert((place, symbol));
            if winner.1.class.weak && !symbol.class.weak {
                *winner = (place, symbol);
            }
        }
    }
    winners
}
