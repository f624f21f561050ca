//! Decides which modules are linked, and in which order.

use hashbrown::HashTable;

use crate::object::{Module, Symbol, hash_name};
use crate::ptx::builtins::{is_driver_function, reserved_names};

/// Who asked for a symbol.
#[derive(Clone, Copy)]
pub enum Reason {
    /// The module at this place in the image.
    Module(usize),
    Option,
    Constructors,
}

pub struct Linked<'a> {
    pub module: Module<'a>,
    /// For a member: the reference that pulled it in.
    pub cause: Option<(&'a [u8], Reason)>,
}

/// A second strong definition, in the module at a place in the image.
pub struct Duplicate<'a> {
    pub name: &'a [u8],
    pub first: Definition,
    pub second: (usize, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Definition {
    None,
    Weak,
    Driver,
    /// A module's place in the image, and the offset of the name in it.
    Strong(usize, usize),
}

pub struct Resolution<'a> {
    pub linked: Vec<Linked<'a>>,
    pub duplicates: Vec<Duplicate<'a>>,
    /// In the order of their first references.
    pub unresolved: Vec<&'a [u8]>,
    /// The undefined names that nothing needs: weak references, and those of `-u`.
    pub optional: foldhash::HashSet<&'a [u8]>,
}

struct Entry<'a> {
    name: &'a [u8],
    hash: u64,
    /// The first member that defines it.
    provider: Option<u32>,
    definition: Definition,
    first_reference: Option<Reason>,
    /// Not just asked for by `-u` or a weak reference, which may go unanswered.
    required: bool,
}

pub struct Resolver<'a> {
    ids: HashTable<u32>,
    entries: Vec<Entry<'a>>,
    members: Vec<Module<'a>>,
    /// Symbols in the order in which they became pending. Those before `settled` have been tried.
    pending: Vec<u32>,
    settled: usize,
    linked: Vec<Linked<'a>>,
    duplicates: Vec<Duplicate<'a>>,
}

pub fn global_definitions<'a>(module: &Module<'a>) -> impl Iterator<Item = Symbol<'a>> + use<'a> {
    module.symbols().filter(|symbol| symbol.class.global && symbol.class.defined)
}

impl<'a> Resolver<'a> {
    pub fn new(objects: &[Module<'a>], members: Vec<Module<'a>>) -> Self {
        let expected =
            objects.iter().chain(&members).map(|module| global_definitions(module).count()).sum::<usize>()
                + 64;
        let mut resolver = Self {
            ids: HashTable::with_capacity(expected),
            entries: Vec::with_capacity(expected),
            members: Vec::new(),
            pending: Vec::new(),
            settled: 0,
            linked: Vec::with_capacity(objects.len()),
            duplicates: Vec::new(),
        };
        for name in reserved_names().map(str::as_bytes) {
            resolver.entry(name, hash_name(name)).1.definition = Definition::Driver;
        }
        for (index, member) in members.iter().enumerate() {
            for symbol in global_definitions(member) {
                resolver.entry(symbol.name, symbol.hash).1.provider.get_or_insert(index as u32);
            }
        }
        Self { members, ..resolver }
    }

    pub fn linked(&self) -> &[Linked<'a>] {
        &self.linked
    }

    /// Whether a linked module or any member defines it.
    pub fn is_offered(&mut self, name: &'a [u8]) -> bool {
        let (_, entry) = self.entry(name, hash_name(name));
        entry.provider.is_some() || entry.definition != Definition::None
    }

    pub fn want(&mut self, name: &'a [u8], reason: Reason) {
        self.refer(name, hash_name(name), reason, false);
    }

    /// Links `objects`, then in waves the members that they need and those that these need.
    pub fn link_all(&mut self, objects: impl IntoIterator<Item = Module<'a>>) {
        objects.into_iter().for_each(|module| self.link(Linked { module, cause: None }));
        while self.settled < self.pending.len() {
            self.next_wave().into_iter().for_each(|member| self.link(member));
        }
    }

    /// A member ranks by the last of the pending symbols that it provides.
    fn next_wave(&mut self) -> Vec<Linked<'a>> {
        let pending = self.pending[self.settled..].iter().map(|&id| &self.entries[id as usize]);
        let undefined = pending.filter(|entry| entry.definition == Definition::None);
        let mut seen = foldhash::HashSet::default();
        let mut wave: Vec<_> = (undefined.rev())
            .filter_map(|entry| {
                let member = entry.provider.filter(|&member| seen.insert(member))?;
                let cause = entry.first_reference.map(|reason| (entry.name, reason));
                Some(Linked { module: self.members[member as usize], cause })
            })
            .collect();
        wave.reverse();
        self.settled = self.pending.len();
        wave
    }

    fn link(&mut self, linked: Linked<'a>) {
        let place = self.linked.len();
        for symbol in linked.module.symbols().filter(|symbol| symbol.class.global) {
            if !symbol.class.defined {
                self.refer(
                    symbol.name,
                    symbol.hash,
                    Reason::Module(place),
                    !(symbol.class.weak && symbol.class.function),
                );
                continue;
            }
            let (_, entry) = self.entry(symbol.name, symbol.hash);
            match (entry.definition, symbol.class.weak) {
                (Definition::None, true) => entry.definition = Definition::Weak,
                (_, true) => {}
                (Definition::None | Definition::Weak, false) => {
                    entry.definition = Definition::Strong(place, symbol.offset);
                }
                (first, false) => self.duplicates.push(Duplicate {
                    name: symbol.name,
                    first,
                    second: (place, symbol.offset),
                }),
            }
        }
        self.linked.push(linked);
    }

    fn refer(&mut self, name: &'a [u8], hash: u64, reason: Reason, required: bool) {
        let (id, entry) = self.entry(name, hash);
        entry.required |= required;
        if entry.first_reference.is_none() {
            entry.first_reference = Some(reason);
            self.pending.push(id);
        }
    }

    fn entry(&mut self, name: &'a [u8], hash: u64) -> (u32, &mut Entry<'a>) {
        let entries = &mut self.entries;
        let same = |&id: &u32| entries[id as usize].hash == hash && entries[id as usize].name == name;
        let id = *self
            .ids
            .entry(hash, same, |&id| entries[id as usize].hash)
            .or_insert(entries.len() as u32)
            .get();
        if id as usize == entries.len() {
            let definition = Definition::None;
            entries.push(Entry {
                name,
                hash,
                provider: None,
                definition,
                first_reference: None,
                required: false,
            });
        }
        (id, &mut entries[id as usize])
    }

    pub fn finish(self) -> Resolution<'a> {
        let referenced = self.pending.iter().map(|&id| &self.entries[id as usize]);
        let undefined = referenced
            .filter(|entry| entry.definition == Definition::None && !is_driver_function(entry.name));
        let unresolved = undefined.clone().filter(|entry| entry.required).map(|entry| entry.name).collect();
        let optional = undefined.filter(|entry| !entry.required).map(|entry| entry.name).collect();
        Resolution { linked: self.linked, duplicates: self.duplicates, unresolved, optional }
    }
}
