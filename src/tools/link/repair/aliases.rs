//! `ptxas` takes an alias only of a function that has a body and is not weak. `nvlink` then gives
//! the alias the linkage of that function, whatever its prototype says. Where either would go wrong,
//! a function and its aliases are declared again in a form that both get right.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::winners;
use crate::demangle::describe;
use crate::error::{Error, Result};
use crate::link::collect::idle_aliases;
use crate::link::edit::{Edit, directive, header, linkage_range, marker, without_marker};
use crate::link::image::Image;
use crate::object::{Module, Symbol};
use crate::ptx::SyntaxError;
use crate::ptx::references;
use crate::ptx::statement::{Kind, Linkage, Statement};

/// In the name of a function that is visible only for the sake of its aliases.
const BODY_INFIX: &str = "$body$";

/// Returns whether the image has any alias.
pub fn resolve(image: &mut Image) -> Result<bool> {
    let modules = || image.modules.iter().map(|placed| placed.module).enumerate();
    let has_alias = |module: &Module| module.symbols().any(|symbol| is_alias(module, &symbol));
    let with_aliases: Vec<_> = modules().filter(|(_, module)| has_alias(module)).collect();
    if with_aliases.is_empty() {
        return Ok(false);
    }
    let winners = winners(image);
    let (mut first_places, mut shared) = (HashMap::default(), HashSet::default());
    for (place, module) in modules() {
        for symbol in module.symbols().filter(|symbol| symbol.class.global || is_alias(&module, symbol)) {
            if *first_places.entry(symbol.name).or_insert(place) != place {
                shared.insert(symbol.name);
            }
        }
    }
    Error::gather(with_aliases.into_iter().map(|(place, module)| {
        let wins = |name: &[u8]| winners.get(name).is_none_or(|(home, _)| *home == place);
        let edits = Aliases { module, place, wins: &wins, shared: &shared }.edits()?;
        image.modules[place].edit(edits);
        Ok(())
    }))
    .map(|_| true)
}

/// The edits for a module that shares no name with another.
pub fn resolve_alone(module: Module) -> Result<Vec<Edit>> {
    if !module.symbols().any(|symbol| is_alias(&module, &symbol)) {
        return Ok(Vec::new());
    }
    Aliases { module, place: 0, wins: &|_| true, shared: &HashSet::default() }.edits()
}

/// `nvlink` fails with an internal error when it drops an alias and keeps its function. It keeps
/// an alias whose address is in a variable.
pub fn anchor_idle(image: &mut Image) -> Result<()> {
    let idle = idle_aliases(image)?;
    for (placed, aliases) in image.modules.iter_mut().zip(idle) {
        let (module, Some(first)) = (placed.module, aliases.first()) else { continue };
        let name = [first, &b"$anchor"[..]].concat();
        let marker = if module.marked { marker(Linkage::Local, "VAR DEF", &name) } else { b"\n".into() };
        let declaration = format!(".global .u{} ", module.address_size().unwrap_or(64));
        let addresses = [format!("[{}] = {{", aliases.len()).into(), bstr::join(",", &aliases)].concat();
        let anchor = [marker, declaration.into(), name, addresses, b"};\n".into()].concat();
        placed.edit([Edit::new(module.text.len()..module.text.len(), anchor)]);
    }
    Ok(())
}

fn is_alias(module: &Module, symbol: &Symbol) -> bool {
    symbol.class.function
        && symbol.class.defined
        && module.text[module.statement_start(symbol)..].trim_ascii_start().starts_with(b".alias")
}

/// A function with a body, and its other names.
#[derive(Default)]
struct Group<'a> {
    aliases: Vec<(&'a [u8], Linkage)>,
    has_chain: bool,
}

struct Aliases<'r, 'a> {
    module: Module<'a>,
    place: usize,
    /// Whether this module's definition of a global name is the one that counts.
    wins: &'r dyn Fn(&[u8]) -> bool,
    /// The global names and aliases that more than one module has.
    shared: &'r HashSet<&'a [u8]>,
}

impl<'a> Aliases<'_, 'a> {
    fn edits(&self) -> Result<Vec<Edit>> {
        let (text, statements) = (self.module.text, self.module.statements()?);
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for statement in statements.iter().filter(|s| matches!(s.kind, Kind::Function | Kind::Alias)) {
            statement.names().for_each(|name| by_name.entry(name.text).or_default().push(statement));
        }
        let suffix = LazyCell::new(|| {
            let hash =
                blake3::Hasher::new().update(text).update(&(self.place as u64).to_le_bytes()).finalize();
            format!("{BODY_INFIX}{}", &hash.to_hex()[..16])
        });

        let (mut edits, mut renames) = (Vec::new(), HashMap::default());
        for (index, group) in self.groups(&statements, &by_name)? {
            let function = &statements[index];
            let Some(name) = function.name.filter(|_| !self.is_sound(function, &group)) else { continue };
            let exports = group.aliases.iter().any(|(_, linkage)| *linkage != Linkage::Local);
            let (body_name, body_linkage) = match function.linkage {
                Linkage::Weak => ([name.text, suffix.as_bytes()].concat(), Linkage::Visible),
                Linkage::Local if exports => ([name.text, suffix.as_bytes()].concat(), Linkage::Visible),
                linkage => (name.text.to_vec(), linkage),
            };
            // The suffix keeps it private, so its markers are local.
            let scope = if body_name == name.text { body_linkage } else { Linkage::Local };
            let prototype =
                |linkage, name: &[u8]| [header(text, function, linkage, name), b";\n".into()].concat();
            let mut block =
                [self.marker(scope, "FUNCTION DECL", &body_name), prototype(body_linkage, &body_name)]
                    .concat();

            let own_name = (body_name != name.text).then_some((name.text, function.linkage));
            for &(alias, linkage) in own_name.iter().chain(&group.aliases) {
                if linkage == Linkage::Local {
                    renames.insert(alias, body_name.clone());
                    continue;
                }
                block.extend(self.marker(linkage, "FUNCTION DECL", alias));
                if (self.wins)(alias) {
                    block.extend(
                        [prototype(linkage, alias), self.marker(linkage, "FUNCTION DEF", alias)].concat(),
                    );
                    block.extend([b".alias ", alias, b", ", &body_name, b";\n"].concat());
                } else {
                    block.extend(prototype(Linkage::Extern, alias));
                }
            }

            // The new declarations take the place of the first old one.
            let names = group.aliases.iter().map(|(alias, _)| *alias).chain([name.text]);
            let mut old: Vec<_> = names.flat_map(|name| &by_name[name]).collect();
            old.sort_by_key(|statement| statement.code.start);
            for statement in old {
                let block = std::mem::take(&mut block);
                edits.extend(without_marker(&self.module, statement));
                if statement.code == function.code {
                    let start = [
                        block,
                        self.marker(scope, "FUNCTION DEF", &body_name),
                        directive(body_linkage).into(),
                    ];
                    edits.push(Edit::new(linkage_range(text, function), start.concat()));
                    edits.push(Edit::of_token(name, &body_name[..]));
                } else {
                    edits.push(Edit::new(statement.code.clone(), block));
                }
            }
        }
        for statement in statements.iter().filter(|_| !renames.is_empty()) {
            references::visit(text, statement, |_, word| {
                edits.extend(renames.get(word.text).map(|name| Edit::of_token(word, &name[..])));
            });
        }
        Ok(edits)
    }

    /// By the index of the statement that has the body.
    fn groups(
        &self,
        statements: &[Statement<'a>],
        by_name: &HashMap<&[u8], Vec<&Statement<'a>>>,
    ) -> Result<BTreeMap<usize, Group<'a>>> {
        let functions =
            statements.iter().enumerate().filter(|(_, s)| s.kind == Kind::Function && s.is_definition());
        let mut waiting = HashMap::<_, Vec<_>>::default();
        for alias in statements.iter().filter(|statement| statement.kind == Kind::Alias) {
            let target = alias.mentions(self.module.text).next().map_or(&[][..], |target| target.text);
            waiting.entry(target).or_default().extend(alias.name);
        }
        let mut groups = BTreeMap::<_, Group>::new();
        for (index, name) in functions.filter_map(|(index, function)| Some((index, function.name?.text))) {
            let mut targets = vec![name];
            while let Some(target) = targets.pop() {
                for alias in waiting.remove(target).into_iter().flatten() {
                    let declared = by_name[alias.text].iter().map(|statement| statement.linkage);
                    let linkage = match declared.into_iter().find(|&linkage| linkage != Linkage::Local) {
                        Some(Linkage::Extern) => Linkage::Visible,
                        linkage => linkage.unwrap_or(Linkage::Local),
                    };
                    let group = groups.entry(index).or_default();
                    group.aliases.push((alias.text, linkage));
                    group.has_chain |= target != name;
                    targets.push(alias.text);
                }
            }
        }
        match waiting.into_values().flatten().min_by_key(|alias| alias.offset) {
            None => Ok(groups),
            Some(alias) => {
                let cause = format!(
                    "the alias {} leads to no function that this module defines",
                    describe(alias.text)
                );
                Err(self.module.error(&SyntaxError::new(alias.offset, cause)))
            }
        }
    }

    fn is_sound(&self, function: &Statement, group: &Group) -> bool {
        let is_bound_rightly = |&(alias, linkage): &(&[u8], Linkage)| {
            let same_scope = (linkage == Linkage::Local) == (function.linkage == Linkage::Local);
            !self.shared.contains(alias) || (same_scope && (linkage == Linkage::Local || (self.wins)(alias)))
        };
        function.linkage != Linkage::Weak && !group.has_chain && group.aliases.iter().all(is_bound_rightly)
    }

    fn marker(&self, linkage: Linkage, what: &str, name: &[u8]) -> Vec<u8> {
        if self.module.marked { marker(linkage, what, name) } else { Vec::new() }
    }
}
