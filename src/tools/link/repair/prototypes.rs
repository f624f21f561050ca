//! Clang declares a `double` as `.b64` and GCC as `.f64`. They are passed alike, but `nvlink`
//! refuses the pair, so each declaration gets the spelling of the definition.

use foldhash::{HashMap, HashSet};

use super::winners;
use crate::demangle::describe;
use crate::error::{Error, Result};
use crate::link::edit::Edit;
use crate::link::explain::Places;
use crate::link::image::Image;
use crate::object::{Module, Symbol};
use crate::ptx::lexer::{self, Lexer};
use crate::ptx::syntax::{Prototype, Variable};
use crate::ptx::types::{Kind, Type};

pub fn reconcile(image: &mut Image, compare_all: bool) -> Result<()> {
    let modules: Vec<_> = image.modules.iter().map(|placed| placed.module).collect();
    let is_foreign = |module: &Module| compare_all || (!module.marked && !module.text.is_empty());
    if modules.len() < 2 || !modules.iter().any(is_foreign) {
        return Ok(());
    }
    let winners = winners(image);
    let mut definitions = HashMap::default();
    let mut places = Places::default();
    for (place, module) in modules.iter().enumerate() {
        let mut edits = Vec::new();
        let mut mismatches = Vec::new();
        for symbol in module.symbols().filter(|symbol| symbol.class.global && symbol.class.function) {
            let Some(&(home, winner)) = winners.get(symbol.name) else { continue };
            if home == place || !(is_foreign(module) || is_foreign(&modules[home])) {
                continue;
            }
            let defined =
                definitions.entry(symbol.name).or_insert_with(|| definition(&modules[home], &winner));
            let (Some(mut declared), Some(defined)) = (prototype(module, &symbol), defined) else { continue };
            let start = module.tokens_of(&symbol).next.offset;
            let respelt = respell(module.text, start, &mut declared, defined);
            match (declared.signature(), defined.signature()) {
                (ours, theirs) if ours == theirs => edits.extend(respelt),
                (ours, theirs) => mismatches.push((symbol, ours, theirs, home, winner)),
            }
        }
        image.modules[place].edit(edits);

        // `nvlink` minds only the prototypes that are used.
        let mut used = if mismatches.is_empty() { HashSet::default() } else { used_names(module)? };
        for (symbol, ours, theirs, home, winner) in mismatches {
            if used.remove(symbol.name) {
                let warning =
                    Error::new(format!("the driver will refuse the prototypes of {}", describe(symbol.name)))
                        .note(format!("{} declares {ours}", places.of(module, symbol.offset)))
                        .note(format!("{} defines {theirs}", places.of(&modules[home], winner.offset)));
                image.warnings.push(warning);
            }
        }
    }
    Ok(())
}

/// `None` for one that we cannot read, which is then left for NVIDIA's tools to judge.
fn prototype<'a>(module: &Module<'a>, symbol: &Symbol) -> Option<Prototype<'a>> {
    module.tokens_of(symbol).prototype().ok()
}

/// An alias has only a declaration to go by.
fn definition<'a>(module: &Module<'a>, symbol: &Symbol) -> Option<Prototype<'a>> {
    prototype(module, symbol).or_else(|| {
        let earlier = module.symbols_before(symbol).rev().find(|other| other.name == symbol.name)?;
        prototype(module, &earlier)
    })
}

/// Where one side has bits and the other a float of that width, changes `declared` and its text,
/// which lies from `start` on.
fn respell(text: &[u8], mut start: usize, declared: &mut Prototype, defined: &Prototype) -> Vec<Edit> {
    let is_bits_for_float = |a: &Variable, b: &Variable| {
        a.ty.kind == Kind::Bits
            && b.ty.format().is_some()
            && a.ty.bits == b.ty.bits
            && a.dimensions.is_empty()
    };
    let results = declared.results.iter_mut().zip(&defined.results);
    let mut edits = Vec::new();
    for (ours, theirs) in results.chain(declared.parameters.iter_mut().zip(&defined.parameters)) {
        if is_bits_for_float(ours, theirs) || is_bits_for_float(theirs, ours) {
            let before = Lexer::within(text, start..ours.name.offset);
            let spelling = before.filter(|token| {
                token.kind == lexer::Kind::Directive && Type::named(&token.text[1..]).is_some()
            });
            edits.extend(spelling.last().map(|token| Edit::of_token(token, format!(".{}", theirs.ty))));
            ours.ty = theirs.ty;
        }
        start = ours.name.end();
    }
    edits
}

fn used_names<'a>(module: &Module<'a>) -> Result<HashSet<&'a [u8]>> {
    let statements = module.statements()?;
    Ok(statements
        .iter()
        .flat_map(|statement| statement.mentions(module.text))
        .map(|word| word.text)
        .collect())
}
