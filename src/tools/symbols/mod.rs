//! `nm`'s listing: which symbols, and in which order.

mod collate;
mod format;

use std::cmp::Ordering;
use std::ptr;

use hashbrown::HashTable;

use crate::error::{Error, Result};
use crate::io::parallel;
use crate::object::{Class, Input, Module, Symbol};
use collate::Collator;
pub use format::Format;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Sort {
    #[default]
    Name,
    /// Every address is zero, so this only puts undefined symbols first.
    Address,
    /// Smallest first, and without the undefined.
    Size,
    None,
}

#[derive(Default)]
pub struct Options {
    pub format: Format,
    pub sort: Sort,
    pub reverse: bool,
    pub name_each_line: bool,
    pub demangle: bool,
    pub global_only: bool,
    /// `Some(true)` for only the defined, `Some(false)` for only the undefined.
    pub defined: Option<bool>,
    pub sizes: bool,
    /// List the kernels that have no marker, which nvptx-tools does not.
    pub all_kernels: bool,
}

/// The modules whose symbols are listed together: a member, or all of a file that is no member.
struct Group<'a> {
    file: &'a str,
    member: Option<&'a [u8]>,
    starts_file: bool,
    modules: Vec<Module<'a>>,
}

struct Row<'a> {
    symbol: Symbol<'a>,
    /// Bytes of PTX text in its definition, when asked for.
    size: usize,
}

/// The text of the listing, in pieces.
pub fn list(inputs: &[Input], options: &Options) -> Result<Vec<Vec<u8>>> {
    let groups: Vec<_> = inputs.iter().flat_map(groups).collect();
    let collator = Collator::from_environment();
    let size: usize = inputs.iter().map(|input| input.source.bytes().len()).sum();
    let pieces = parallel::map(&groups, size > 2 << 20, |group| {
        let mut rows = merge(&group.modules, options)?;
        rows.retain(|row| options.shows(row.symbol.class));
        options.order(&mut rows, &collator);
        Ok(format::print(group, &rows, options, inputs.len() > 1))
    });
    Ok(format::join(Error::gather(pieces)?, options.format))
}

fn groups(input: &Input) -> Vec<Group<'_>> {
    let file = &input.source.name;
    let mut groups = vec![Group { file, member: None, starts_file: true, modules: Vec::new() }];
    for module in input.modules() {
        let Some(member) = module.origin.member else {
            groups[0].modules.push(module);
            continue;
        };
        match groups.last_mut() {
            Some(group)
                if module.origin.ordinal > Some(1)
                    && group.member.is_some_and(|last| ptr::eq(last, member)) =>
            {
                group.modules.push(module)
            }
            _ => groups.push(Group { file, member: Some(member), starts_file: false, modules: vec![module] }),
        }
    }
    groups
}

/// One row for each global name, and one for each local name of each module, in order of appearance.
fn merge<'a>(modules: &[Module<'a>], options: &Options) -> Result<Vec<Row<'a>>> {
    let with_sizes = options.sizes || options.sort == Sort::Size || options.format != Format::Bsd;
    let most = modules.iter().map(|module| module.symbols().len()).sum();
    let mut rows: Vec<Row> = Vec::with_capacity(most);
    let mut globals = HashTable::with_capacity(most);
    for module in modules {
        if module.archive.is_some() {
            module.check_complete()?;
        }
        let sizes = if with_sizes { definition_sizes(module)? } else { foldhash::HashMap::default() };
        let mut locals = HashTable::new();
        let kernels = if options.all_kernels { module.kernels() } else { Vec::new() };
        let mut kernels = kernels.into_iter().peekable();
        let mut marked = module.symbols().peekable();
        while let Some(symbol) = kernels
            .next_if(|kernel| marked.peek().is_none_or(|next| kernel.offset < next.offset))
            .or_else(|| marked.next())
        {
            let row = Row {
                symbol,
                size: sizes.get(symbol.name).copied().filter(|_| symbol.class.defined).unwrap_or(0),
            };
            let table = if symbol.class.global { &mut globals } else { &mut locals };
            let same = |&index: &usize| rows[index].symbol.name == symbol.name;
            let index =
                *table.entry(symbol.hash, same, |&index| rows[index].symbol.hash).or_insert(rows.len()).get();
            match rows.get_mut(index) {
                None => rows.push(row),
                Some(known) if replaces(symbol.class, known.symbol.class) => *known = row,
                Some(_) => {}
            }
        }
    }
    Ok(rows)
}

/// A strong definition beats a weak one and that a declaration. Of declarations the last counts.
fn replaces(new: Class, old: Class) -> bool {
    !old.defined || (new.defined && old.weak && !new.weak)
}

fn definition_sizes<'a>(module: &Module<'a>) -> Result<foldhash::HashMap<&'a [u8], usize>> {
    let statements = module.statements()?;
    let definitions = statements.iter().filter(|statement| statement.is_definition());
    Ok(definitions
        .flat_map(|statement| statement.names().map(|name| (name.text, statement.code.len())))
        .collect())
}

impl Options {
    fn shows(&self, class: Class) -> bool {
        (class.global || !self.global_only)
            && (class.defined || self.sort != Sort::Size)
            && self.defined.is_none_or(|defined| defined == class.defined)
    }

    /// Of equal names the global one is first, also in reverse.
    fn order(&self, rows: &mut [Row], collator: &Collator) {
        if self.sort == Sort::None {
            return;
        }
        rows.sort_by(|Row { symbol: a, size: a_size }, Row { symbol: b, size: b_size }| {
            let by_number = match self.sort {
                Sort::Address => a.class.defined.cmp(&b.class.defined),
                Sort::Size => a_size.cmp(b_size),
                _ => Ordering::Equal,
            };
            let forward = by_number.then_with(|| collator.compare(a.name, b.name));
            (if self.reverse { forward.reverse() } else { forward }).then(b.class.global.cmp(&a.class.global))
        });
    }
}
