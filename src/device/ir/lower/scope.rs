//! The names of a function's nested blocks.

use foldhash::HashMap;

use crate::ir::instruction::{Instruction, Op, Reg};
use crate::load::Symbol;
use crate::ptx::lexer::Token;
use crate::ptx::syntax::{Parsed, Signature, about};
use crate::ptx::types::Type;

#[derive(Clone, Copy)]
pub struct Register {
    pub ty: Type,
    /// A vector takes consecutive registers.
    pub vector: u32,
    pub first: Reg,
}

impl Register {
    /// Such a register is declared as a vector of its halves.
    pub fn is_b128(self) -> bool {
        (self.ty, self.vector) == (Type::B64, 2)
    }
}

#[derive(Clone, Copy)]
pub enum Binding {
    Register(Register),
    /// `%r<count>`. Members get their registers when they are first used; the pattern's names the family.
    Family {
        pattern: Register,
        count: u64,
        are_parameters: bool,
    },
    /// Bytes packed into consecutive registers. A formal one is the function's own, not a call's.
    Parameter {
        first: Reg,
        size: u64,
        element_size: u64,
        is_formal: bool,
    },
    /// At this offset in the call's frame.
    Local {
        offset: u64,
        element_size: u64,
    },
    /// An array parameter without a size, which stays in the caller's frame.
    Unsized {
        address: Reg,
        element_size: u64,
    },
    Symbol(Symbol),
    /// An index into `Scopes::prototypes`.
    Prototype(usize),
    /// An index into `Scopes::branch_tables`.
    BranchTable(usize),
}

/// A name, and whether it is a family's prefix.
type Key<'a> = (&'a [u8], bool);

struct Entry<'a> {
    key: Key<'a>,
    binding: Binding,
    shadowed: Option<usize>,
}

#[derive(Default)]
struct Block<'a> {
    first_entry: usize,
    labels: HashMap<&'a [u8], usize>,
    /// Branches whose label no inner block had: the instruction, and which of its targets.
    branches: Vec<(Token<'a>, (usize, usize))>,
}

#[derive(Default)]
pub struct Scopes<'a> {
    entries: Vec<Entry<'a>>,
    innermost: HashMap<Key<'a>, usize>,
    outer: Vec<Block<'a>>,
    block: Block<'a>,
    /// GCC declares each register by itself, and then no name need be tried as a family's member.
    has_families: bool,
    pub prototypes: Vec<Signature>,
    pub branch_tables: Vec<Vec<Token<'a>>>,
}

impl<'a> Scopes<'a> {
    pub fn depth(&self) -> usize {
        self.outer.len()
    }

    pub fn open(&mut self) {
        let inner = Block { first_entry: self.entries.len(), ..Block::default() };
        self.outer.push(std::mem::replace(&mut self.block, inner));
    }

    /// Ends a block. Labels may be used before they are defined, so branches are settled now.
    pub fn close(&mut self, instructions: &mut [Instruction]) -> Parsed<()> {
        let closed = std::mem::replace(&mut self.block, self.outer.pop().unwrap_or_default());
        for entry in self.entries.drain(closed.first_entry..) {
            match entry.shadowed {
                Some(index) => self.innermost.insert(entry.key, index),
                None => self.innermost.remove(&entry.key),
            };
        }
        for (label, branch) in closed.branches {
            match closed.labels.get(label.text) {
                Some(&pc) => match &mut instructions[branch.0].op {
                    Op::Jump { target, .. } => *target = pc as u32,
                    Op::Switch { targets, .. } => targets[branch.1] = pc as u32,
                    _ => {}
                },
                None if self.outer.is_empty() => return Err(about(label, "is not a label in scope")),
                None => self.block.branches.push((label, branch)),
            }
        }
        Ok(())
    }

    pub fn bind(&mut self, name: Token<'a>, binding: Binding) -> Parsed<()> {
        let key = (name.text, matches!(binding, Binding::Family { .. }));
        self.has_families |= key.1;
        let shadowed = self.innermost.insert(key, self.entries.len());
        // `_` stands for a parameter that has no name.
        if shadowed.is_some_and(|index| index >= self.block.first_entry) && name.text != b"_" {
            return Err(about(name, "is declared twice in this block"));
        }
        self.entries.push(Entry { key, binding, shadowed });
        Ok(())
    }

    /// The innermost meaning of a name and, in a family, the member's number.
    pub fn find(&self, name: &[u8]) -> Option<(Binding, u64)> {
        let mut found = self.innermost.get(&(name, false)).map(|&index| (index, 0));
        let digits = name
            .iter()
            .rev()
            .take(if self.has_families { 10 } else { 0 })
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        for (prefix, number) in (1..=digits).map(|length| name.split_at(name.len() - length)) {
            if let Some(&index) = self.innermost.get(&(prefix, true))
                && let Binding::Family { count, .. } = self.entries[index].binding
            {
                let member = number.iter().fold(0, |member, digit| member * 10 + u64::from(digit - b'0'));
                found = found.max(Some((index, member)).filter(|_| member < count));
            }
        }
        found.map(|(index, member)| (self.entries[index].binding, member))
    }

    pub fn define_label(&mut self, label: Token<'a>, pc: usize) -> Parsed<()> {
        self.block
            .labels
            .insert(label.text, pc)
            .map_or(Ok(()), |_| Err(about(label, "is a label twice in this block")))
    }

    pub fn use_label(&mut self, label: Token<'a>, branch: (usize, usize)) {
        self.block.branches.push((label, branch));
    }
}
