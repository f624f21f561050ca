//! Clang declares a `double` as `.b64` and GCC as `.f64`. They are passed alike, but `nvlink`
//! refuses the pair, so each declaration gets the spelling of the definition.

use foldhash::HashMap;

use super::{is_foreign, winners};
use crate::link::edit::Edit;
use crate::link::image::Image;
use crate::object::{Module, Symbol};
use crate::ptx::lexer::{self, Lexer};
use crate::ptx::syntax::{Prototype, Variable};
use crate::ptx::types::{Kind, Type};

pub fn reconcile(image: &mut Image, compare_all: bool) {
    let modules: Vec<_> = image.modules.iter().map(|placed| placed.module).collect();
    let is_compared = |module: &Module| compare_all || is_foreign(module);
    if modules.len() < 2 || !modules.iter().any(is_compared) {
        return;
    }
    let winners = winners(image);
    let mut definitions = HashMap::default();
    for (place, module) in modules.iter().enumerate() {
        let mut edits = Vec::new();
        for symbol in module.symbols().filter(|symbol| symbol.class.global && symbol.class.function) {
            let Some(&(home, winner)) = winners.get(symbol.name) else { continue };
            if home == place || !(is_compared(module) || is_compared(&modules[home])) {
                continue;
            }
            let defined =
                definitions.entry(symbol.name).or_insert_with(|| definition(&modules[home], &winner));
            let (Some(mut declared), Some(defined)) = (prototype(module, &symbol), defined) else { continue };
            let start = module.tokens_of(&symbol).next.offset;
            let respelt = respell(module.text, start, &mut declared, defined);
            if declared.signature() == defined.signature() {
                edits.extend(respelt);
            }
        }
        image.modules[place].edit(edits);
    }
}

/// `None` for one that we cannot read, which is then left for NVIDIA's tools to judge.
pub fn prototype<'a>(module: &Module<'a>, symbol: &Symbol) -> Option<Prototype<'a>> {
    module.tokens_of(symbol).prototype().ok()
}

/// An alias has only a declaration to go by.
pub fn definition<'a>(module: &Module<'a>, symbol: &Symbol) -> Option<Prototype<'a>> {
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
