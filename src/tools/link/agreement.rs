//! Whether the modules agree about each symbol that they share, as `nvlink` and the driver demand.
//!
//! Two of GCC's modules are compared only for `--merge`, since that takes as long as a whole link.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::explain::Places;
use super::image::{Image, Placed};
use super::repair::{definition, is_foreign, prototype, used_names};
use crate::demangle::describe;
use crate::error::Error;
use crate::object::{Module, Symbol};
use crate::ptx::references::{self, Role};
use crate::ptx::syntax::Variable;
use crate::ptx::types::Space;

/// One module's word on a symbol.
#[derive(Clone, Copy)]
struct Claim<'i, 'a> {
    module: &'i Module<'a>,
    symbol: Symbol<'a>,
}

#[derive(Clone, Copy)]
struct Storage {
    space: Option<Space>,
    /// 0 for an array whose size is not given.
    size: u64,
    is_common: bool,
}

/// By the place of each name. A statement may declare many, so it is read only once.
#[derive(Default)]
struct Storages(HashMap<*const u8, Storage>);

impl Storages {
    /// `None` for a function, and for what we cannot read and leave to NVIDIA's tools.
    fn of(&mut self, Claim { module, symbol }: Claim) -> Option<Storage> {
        if !symbol.class.function && !self.0.contains_key(&symbol.name.as_ptr()) {
            let mut tokens = module.tokens_of(&symbol);
            let is_common = tokens.next.text == b".common";
            let variables = tokens.variables().ok()?.into_iter();
            for variable in variables.filter(|variable| !module.marked || variable.name.text == symbol.name) {
                // A marker has its own copy of the name.
                let name = if module.marked { symbol.name } else { variable.name.text };
                self.0
                    .insert(name.as_ptr(), Storage { space: variable.space, size: variable.size, is_common });
            }
        }
        self.0.get(&symbol.name.as_ptr()).copied()
    }
}

fn claims<'i, 'a>(placed: &'i Placed<'a>) -> impl Iterator<Item = Claim<'i, 'a>> {
    let kept = placed.module.symbols().filter(|symbol| symbol.class.global && placed.keeps(symbol.offset));
    kept.map(|symbol| Claim { module: &placed.module, symbol })
}

pub fn disagreements(image: &Image, merges: bool) -> Vec<Error> {
    if !merges && !image.kept().any(|placed| is_foreign(&placed.module)) {
        return Vec::new();
    }
    let (mut storages, mut places, mut errors) = (Storages::default(), Places::default(), Vec::new());
    let mut winners = HashMap::<_, Claim>::default();
    for claim in image.kept().flat_map(claims).filter(|claim| claim.symbol.class.defined) {
        let winner = winners.entry(claim.symbol.name).or_insert(claim);
        let mut strength = |claim: Claim| {
            let common = storages.of(claim).filter(|storage| storage.is_common).map(|storage| storage.size);
            (!claim.symbol.class.weak, common)
        };
        if !std::ptr::eq(winner.module, claim.module) && strength(claim) > strength(*winner) {
            *winner = claim;
        }
    }
    // A merged module has only the first declaration of what no module defines.
    for claim in image.kept().filter(|_| merges).flat_map(claims) {
        winners.entry(claim.symbol.name).or_insert(claim);
    }
    for placed in image.kept() {
        let used = LazyCell::new(|| if merges { callees(placed) } else { used_names(placed) });
        let mut reported = HashSet::default();
        for here in claims(placed) {
            let Some(&there) = winners.get(here.symbol.name) else { continue };
            let is_compared = merges || is_foreign(here.module) || is_foreign(there.module);
            if std::ptr::eq(here.module, there.module) || !is_compared {
                continue;
            }
            let difference = match (here.symbol.class.function, there.symbol.class.function) {
                // `nvlink` minds only the prototypes that are used.
                (true, true) => {
                    function_difference(here, there, merges).filter(|_| used.contains(here.symbol.name))
                }
                (false, false) => storages.of(here).zip(storages.of(there)).and_then(|(ours, theirs)| {
                    storage_difference(ours, theirs, here.symbol.class.weak, merges)
                }),
                // A merge says more of these, and of state spaces, and minds them only where they are used.
                _ if merges => None,
                (true, false) => Some(("uses", "a function".into(), "a variable".into())),
                (false, true) => Some(("uses", "a variable".into(), "a function".into())),
            };
            if let Some((what, ours, theirs)) = difference.filter(|_| reported.insert(here.symbol.name)) {
                let verb = if there.symbol.class.defined { "defines" } else { "declares" };
                errors.push(
                    Error::new(format!(
                        "the driver will refuse the {what} of {}",
                        describe(here.symbol.name)
                    ))
                    .note(format!("{} declares {ours}", places.of(here.module, here.symbol.offset)))
                    .note(format!("{} {verb} {theirs}", places.of(there.module, there.symbol.offset))),
                );
            }
        }
    }
    errors
}

/// A merge gives each function one prototype, so a wrong one does no harm where only the address is
/// taken, as in GCC's tables of virtual functions.
fn callees<'a>(placed: &Placed<'a>) -> HashSet<&'a [u8]> {
    let mut names = HashSet::default();
    let statements = placed.module.statements().unwrap_or_default();
    for statement in statements.iter().filter(|statement| placed.keeps(statement.code.start)) {
        references::visit(placed.module.text, statement, |role, word| {
            names.extend((role == Role::Callee).then_some(word.text));
        });
    }
    names
}

/// What differs, and how each side has it.
type Difference = (&'static str, String, String);

fn function_difference(here: Claim, there: Claim, merges: bool) -> Option<Difference> {
    let noun = |Claim { module, symbol }: Claim| {
        let tokens = module.tokens_of(&symbol);
        if tokens.next.text == b".entry" || tokens.clone().after_next().text == b".entry" {
            "a kernel"
        } else {
            "a function"
        }
    };
    if noun(here) != noun(there) {
        return (!merges).then(|| ("uses", noun(here).into(), noun(there).into()));
    }
    let (ours, theirs) = (prototype(here.module, &here.symbol)?, definition(there.module, &there.symbol)?);
    if ours.signature() != theirs.signature() {
        return Some(("prototypes", ours.signature().to_string(), theirs.signature().to_string()));
    }
    // `nvlink` lets these differ, but `ptxas` holds each call to the one prototype of a merged module.
    let mut pairs =
        (ours.results.iter().chain(&ours.parameters)).zip(theirs.results.iter().chain(&theirs.parameters));
    let (ours, theirs) =
        pairs.find(|(a, b)| merges && !a.dimensions.is_empty() && a.alignment != b.alignment)?;
    let aligned = |parameter: &Variable| format!("a parameter with .align {}", parameter.alignment);
    Some(("prototypes", aligned(ours), aligned(theirs)))
}

fn storage_difference(ours: Storage, theirs: Storage, is_weak: bool, merges: bool) -> Option<Difference> {
    if ours.space != theirs.space {
        let name = |storage: Storage| match storage.space {
            Some(Space::Global) => "a .global variable".into(),
            Some(Space::Const) => "a .const variable".into(),
            Some(Space::Shared) => "a .shared variable".into(),
            _ => "a variable of another state space".into(),
        };
        return (!merges).then(|| ("state spaces", name(ours), name(theirs)));
    }
    // A merge drops the definitions that lose, so theirs may be smaller.
    let may_be_smaller = ours.size == 0 || theirs.is_common || (merges && is_weak);
    let fits = ours.size == theirs.size || theirs.size == 0 || (may_be_smaller && ours.size < theirs.size);
    (!fits).then(|| ("sizes", format!("{} bytes", ours.size), format!("{} bytes", theirs.size)))
}
