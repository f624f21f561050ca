//! Settles which definition each global name keeps, and renames the statics that clash.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::unit::Unit;
use crate::demangle::describe;
use crate::error::{Error, Result};
use crate::io::parallel;
use crate::ptx::lexer::{self, Lexer, Token};
use crate::ptx::references::mapped_name;
use crate::ptx::statement::{Kind, Linkage, Space, Statement};
use crate::ptx::syntax::Tokens;

/// Before the number that makes a name unique.
const INFIX: &str = "$ld";

/// How a symbol is written in the merged module.
pub struct Fate {
    pub name: Vec<u8>,
    pub linkage: Linkage,
}

/// The greatest is the one to keep.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    /// With its alignment, which for dynamic shared memory must suit every module.
    Declared(u64),
    Weak,
    /// With its size.
    Common(u64),
    Strong,
}

/// Where a global name is declared or defined.
#[derive(Clone, Copy)]
struct Claim {
    strength: Strength,
    unit: usize,
    offset: usize,
    kind: Kind,
}

#[derive(Default)]
pub struct Names<'a> {
    globals: HashMap<&'a [u8], Claim>,
    /// For each unit, the linkage of each of its names.
    linkages: Vec<HashMap<&'a [u8], Linkage>>,
    /// Kernels get a prototype only when some module has one.
    with_prototype: HashSet<&'a [u8]>,
    /// The private names of the overridden functions that debug data still points into.
    retained: HashMap<(usize, &'a [u8]), Vec<u8>>,
    taken: HashSet<Vec<u8>>,
}

impl<'a> Names<'a> {
    pub fn settle(
        units: &mut [Unit<'a>],
        described: Option<usize>,
        warnings: &mut Vec<Error>,
    ) -> Result<Self> {
        let mut names = Self { linkages: units.iter().map(linkages).collect(), ..Self::default() };
        units.iter().enumerate().for_each(|(index, unit)| names.claim_globals(index, unit));
        Error::all(units.iter().enumerate().flat_map(|(index, unit)| names.conflicts(index, unit, units)))?;
        names.taken = names.linkages.iter().flat_map(HashMap::keys).map(|name| name.to_vec()).collect();
        names.rename_statics(units, warnings);
        for index in described.into_iter() {
            let functions = units[index].statements.iter().filter(|statement| statement.body.is_some());
            for name in functions.filter_map(|function| function.name) {
                if names.defined(index, &units[index], name).is_none() {
                    let private = names.unique(name.text, index);
                    names.retained.insert((index, name.text), private);
                }
            }
        }
        Ok(names)
    }

    fn claim_globals(&mut self, index: usize, unit: &Unit<'a>) {
        for statement in &unit.statements {
            let is_variable = matches!(statement.kind, Kind::Variable(_));
            let variables =
                is_variable.then(|| Tokens::new(unit.module.text, statement.code.clone()).variables().ok());
            let variables = variables.flatten().unwrap_or_default();
            for (position, name) in statement.names().enumerate() {
                self.with_prototype.extend((!statement.is_definition()).then_some(name.text));
                let (size, alignment) = variables.get(position).map_or((0, 0), |v| (v.size, v.alignment));
                let strength = match self.linkages[index][name.text] {
                    Linkage::Local => continue,
                    _ if !statement.is_definition() => Strength::Declared(alignment),
                    Linkage::Weak => Strength::Weak,
                    Linkage::Common => Strength::Common(size),
                    Linkage::Visible | Linkage::Extern => Strength::Strong,
                };
                let claim = Claim { strength, unit: index, offset: name.offset, kind: statement.kind };
                let best = self.globals.entry(name.text).or_insert(claim);
                if strength > best.strength {
                    *best = claim;
                }
            }
        }
    }

    /// One name cannot be in two state spaces, or be both code and data.
    fn conflicts(&self, index: usize, unit: &Unit<'a>, units: &[Unit]) -> Vec<Error> {
        let mut errors = Vec::new();
        for statement in &unit.statements {
            for name in statement.names().filter(|name| self.is_global(index, name.text)) {
                let best = self.globals[name.text];
                let is_used = || {
                    unit.statements
                        .iter()
                        .flat_map(|s| s.mentions(unit.module.text))
                        .any(|word| word.text == name.text)
                };
                if noun(best.kind) != noun(statement.kind) && is_used() {
                    errors.push(
                        Error::new(format!("modules disagree about what {} is", describe(name.text)))
                            .note(format!(
                                "it is {} in {}",
                                noun(statement.kind),
                                unit.module.place(name.offset)
                            ))
                            .note(format!(
                                "it is {} in {}",
                                noun(best.kind),
                                units[best.unit].module.place(best.offset)
                            )),
                    );
                }
            }
        }
        errors
    }

    /// The host looks up kernels and mapped names, so those are the last to give way.
    fn rename_statics(&mut self, units: &mut [Unit<'a>], warnings: &mut Vec<Error>) {
        let mut statics = Vec::new();
        for (index, unit) in units.iter().enumerate() {
            let comments = unit.statements.iter().filter(|statement| statement.kind == Kind::MapComment);
            let mapped: HashSet<_> =
                comments.filter_map(|c| Some(mapped_name(unit.module.text, c)?.text)).collect();
            for statement in unit.statements.iter().filter(|statement| statement.is_definition()) {
                let names =
                    statement.names().map(|name| name.text).filter(|name| !self.is_global(index, name));
                statics.extend(
                    names.map(|name| (statement.kind == Kind::Entry, mapped.contains(name), index, name)),
                );
            }
        }
        statics.sort_by_key(|&(is_kernel, is_mapped, ..)| Reverse((is_kernel, is_mapped)));
        let mut owners = HashMap::default();
        for (is_kernel, _, index, name) in statics {
            if self.globals.contains_key(name) || *owners.entry(name).or_insert(index) != index {
                let unique = self.unique(name, index);
                warnings.extend(is_kernel.then(|| {
                    let (origin, old, new) = (units[index].module.origin, describe(name), describe(&unique));
                    Error::new(format!(
                        "{origin}: the kernel {old} is now {new}, since another module has its name"
                    ))
                }));
                units[index].renames.insert(name, unique);
            }
        }
    }

    /// `ptxas` takes a label that is used before its place for the symbol of that name, and in the
    /// merged module every symbol comes before every function.
    pub fn rename_labels(&mut self, units: &mut [Unit<'a>], is_large: bool) {
        let clashing = parallel::map(units, is_large, |unit| {
            let mut found = Vec::new();
            for function in unit.statements.iter().filter(|statement| statement.kind != Kind::Section) {
                let Some(body) = function.body.clone() else { continue };
                let mut previous: Option<Token> = None;
                for token in Lexer::within(unit.module.text, body).filter(|token| !token.is_comment()) {
                    let label = previous
                        .replace(token)
                        .filter(|word| word.kind == lexer::Kind::Word && token.is(b':'));
                    found.extend(
                        label
                            .filter(|label| self.taken.contains(label.text))
                            .map(|l| (function.code.start, l.text)),
                    );
                }
            }
            found
        });
        for (index, (unit, labels)) in units.iter_mut().zip(clashing).enumerate() {
            let declared = unit.statements.iter().rev().flat_map(Statement::names);
            let first_places: HashMap<_, _> = declared.map(|name| (name.text, name.offset)).collect();
            let mut new_names = HashMap::default();
            for (function, label) in labels {
                // One that already came after its namesake means what it did.
                let is_settled = match first_places.get(label) {
                    Some(&place) => place < function,
                    None => unit.renames.contains_key(label),
                };
                if !is_settled {
                    let new_name = new_names.entry(label).or_insert_with(|| self.unique(label, index));
                    unit.label_renames.insert((function, label), new_name.clone());
                }
            }
        }
    }

    /// A name like `name` that no module has.
    pub fn unique(&mut self, name: &[u8], unit: usize) -> Vec<u8> {
        let mut unique = [name, format!("{INFIX}{}", unit + 1).as_bytes()].concat();
        while !self.taken.insert(unique.clone()) {
            unique.push(b'$');
        }
        unique
    }

    pub fn is_symbol(&self, unit: usize, name: &[u8]) -> bool {
        self.linkages[unit].contains_key(name)
    }

    fn is_global(&self, unit: usize, name: &[u8]) -> bool {
        self.linkages[unit][name] != Linkage::Local
    }

    /// For a name in a definition. `None` when another definition overrides it.
    pub fn defined(&self, index: usize, unit: &Unit, name: Token) -> Option<Fate> {
        if !self.is_global(index, name.text) {
            let name = unit.renames.get(name.text).map_or(name.text, Vec::as_slice);
            return Some(Fate { name: name.into(), linkage: Linkage::Local });
        }
        let best = self.globals[name.text];
        if (best.unit, best.offset) == (index, name.offset) {
            return Some(Fate { name: name.text.into(), linkage: Linkage::Visible });
        }
        self.retained
            .get(&(index, name.text))
            .map(|name| Fate { name: name.clone(), linkage: Linkage::Local })
    }

    /// For a name in any statement: how to declare it ahead of all definitions, if this is the
    /// statement to take the declaration from.
    pub fn declared(&self, index: usize, unit: &Unit, statement: &Statement, name: Token) -> Option<Fate> {
        let best = self.globals.get(name.text).filter(|_| self.is_global(index, name.text));
        match (statement.kind, statement.is_definition()) {
            (Kind::Function, true) => self.defined(index, unit, name),
            (Kind::Entry, true) if self.with_prototype.contains(name.text) => self.defined(index, unit, name),
            (_, true) => None,
            // An alias has no header but its prototype.
            (Kind::Function, false) if unit.aliases.contains(name.text) => match best {
                Some(best) => {
                    (best.unit == index).then(|| Fate { name: name.text.into(), linkage: Linkage::Visible })
                }
                None => self.defined(index, unit, name),
            },
            (_, false) => best
                .filter(|best| (best.unit, best.offset) == (index, name.offset))
                .map(|_| Fate { name: name.text.into(), linkage: Linkage::Extern }),
        }
    }
}

/// A name has the linkage of its definition, and an alias that of its prototype. One that the module
/// does not define is another's.
fn linkages<'a>(unit: &Unit<'a>) -> HashMap<&'a [u8], Linkage> {
    let (definitions, declarations): (Vec<_>, Vec<_>) =
        unit.statements.iter().partition(|s| s.is_definition());
    let named = |statements: Vec<&Statement<'a>>| -> Vec<_> {
        statements.iter().flat_map(|s| s.names().map(|name| (name.text, s.linkage))).collect()
    };
    let mut linkages: HashMap<_, _> = named(definitions).into_iter().collect();
    for (name, declared) in named(declarations) {
        let linkage = linkages.entry(name).or_insert(Linkage::Extern);
        if *linkage == Linkage::Local {
            *linkage = declared;
        }
    }
    linkages
}

fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::Variable(Space::Global) => "a .global variable",
        Kind::Variable(Space::Const) => "a .const variable",
        Kind::Variable(Space::Shared) => "a .shared variable",
        Kind::Variable(Space::Other) => "a variable of another state space",
        Kind::Entry => "a kernel",
        _ => "a function",
    }
}
