//! What PTX cannot express, and a linker can. Each repair changes only a module that `ptxas` or
//! `nvlink` would refuse or get wrong, and reads no statements until its symbols give it cause.

mod aliases;
mod prototypes;
mod references;

use foldhash::HashMap;

use super::edit::Edit;
use super::image::Image;
use super::store::Store;
use crate::error::Result;
use crate::object::{Module, Symbol};
use crate::ptx::debug_names::{declared_spelling, dotted_names};
use crate::ptx::statement::Kind;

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
    prototypes::reconcile(image, compare_all)?;
    image.apply_edits(store)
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
