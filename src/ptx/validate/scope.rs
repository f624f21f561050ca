//! What the names of a module and of a function's nested blocks mean.

use std::rc::Rc;

use foldhash::HashMap;

use super::value::Type;
use crate::lexer::Token;
use crate::syntax::{Parsed, about};
use crate::types::Space;

#[derive(Clone, Copy)]
pub struct Variable {
    /// `None` for a register.
    pub space: Option<Space>,
    pub ty: Type,
    /// 1 for a scalar.
    pub elements: usize,
    pub is_array: bool,
    /// 0 for an array whose size is not given.
    pub size: u64,
    pub alignment: u64,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// Of the function in which it is declared.
    Parameter,
    Result,
}

#[derive(Default)]
pub struct Signature {
    pub results: Vec<Variable>,
    pub parameters: Vec<Variable>,
    pub is_kernel: bool,
}

#[derive(Clone)]
pub enum Symbol {
    Variable(Variable),
    Function(Rc<Signature>),
    /// A `.callprototype`, or a list of `.calltargets`.
    Prototype(Rc<Signature>),
    /// Or a list of `.branchtargets`.
    Label,
}

/// A name, and whether it is the prefix of a family such as `%r<8>`.
type Key<'a> = (&'a [u8], bool);

struct Entry<'a> {
    key: Key<'a>,
    symbol: Symbol,
    members: u64,
    shadowed: Option<usize>,
}

#[derive(Default)]
pub struct Scopes<'a> {
    entries: Vec<Entry<'a>>,
    innermost: HashMap<Key<'a>, usize>,
    /// For each open block, where its entries and its uses of labels start.
    blocks: Vec<(usize, usize)>,
    /// Labels may be used before they are defined.
    wanted_labels: Vec<Token<'a>>,
    /// GCC declares each register by itself, and then no name need be tried as a family's member.
    has_families: bool,
}

impl<'a> Scopes<'a> {
    pub fn depth(&self) -> usize {
        self.blocks.len()
    }

    pub fn open(&mut self) {
        self.blocks.push((self.entries.len(), self.wanted_labels.len()));
    }

    /// At a function's end, this gives the labels that were used and never defined.
    pub fn close(&mut self) -> Vec<Token<'a>> {
        let (first_entry, first_label) = self.blocks.pop().unwrap_or_default();
        let mut missing = self.wanted_labels.split_off(first_label);
        missing.retain(|label| !matches!(self.find(label.text), Some(Symbol::Label)));
        for entry in self.entries.drain(first_entry..).rev() {
            match entry.shadowed {
                Some(index) => self.innermost.insert(entry.key, index),
                None => self.innermost.remove(&entry.key),
            };
        }
        if !self.blocks.is_empty() {
            self.wanted_labels.append(&mut missing);
        }
        missing
    }

    pub fn want_label(&mut self, label: Token<'a>) {
        self.wanted_labels.push(label);
    }

    /// Outside functions a name may be declared again; the loader compares such declarations.
    pub fn declare(&mut self, name: Token<'a>, members: Option<u64>, symbol: Symbol) -> Parsed<()> {
        let key = (name.text, members.is_some());
        let shadowed = self.innermost.insert(key, self.entries.len());
        let earlier = shadowed.max(if key.1 { None } else { self.family_of(name.text) });
        self.has_families |= key.1;
        self.entries.push(Entry { key, symbol, members: members.unwrap_or(0), shadowed });
        match earlier.zip(self.blocks.last()) {
            Some((index, &(first, _))) if index >= first && name.text != b"_" => {
                Err(about(name, "is declared twice in this block"))
            }
            _ => Ok(()),
        }
    }

    fn family_of(&self, name: &[u8]) -> Option<usize> {
        let last_letter = name.iter().rposition(|byte| self.has_families && !byte.is_ascii_digit())?;
        let (prefix, digits) = name.split_at(last_letter + 1);
        let index = *self.innermost.get(&(prefix, true)).filter(|_| !digits.is_empty())?;
        let append =
            |number: u64, digit: &u8| number.saturating_mul(10).saturating_add((digit - b'0').into());
        (digits.iter().fold(0, append) < self.entries[index].members).then_some(index)
    }

    pub fn find(&self, name: &[u8]) -> Option<&Symbol> {
        let own = self.innermost.get(&(name, false)).copied();
        own.max(self.has_families.then(|| self.family_of(name)).flatten()).map(|at| &self.entries[at].symbol)
    }

    pub fn is_at_module_level(&self, name: &[u8]) -> bool {
        let first_local = self.blocks.first().map_or(usize::MAX, |&(first, _)| first);
        self.innermost.get(&(name, false)).is_some_and(|&index| index < first_local)
    }
}
