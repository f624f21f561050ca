//! The list of mappings that GCC passes for a construct. The numbers are those of its ABI.

use std::ffi::CStr;
use std::ops::Range;

pub const ALLOC: u8 = 0;
pub const TO: u8 = 1;
pub const FROM: u8 = 2;
pub const RELEASE: u8 = 0x17;
const TO_FROM: u8 = TO | FROM;
pub const FIRSTPRIVATE: u8 = 0x0c;
const ALWAYS: u8 = 0x10;
const IMPLICIT: u8 = 0x60;
const ATTACH: u8 = 0x50;
/// Their size is the number of entries that follow for the structure's members.
const STRUCTURES: [u8; 2] = [0x1c, 0x4c];

#[derive(Clone, Copy)]
pub struct Clause {
    pub address: usize,
    pub size: usize,
    pub kind: u8,
}

impl Clause {
    /// `TO`, `FROM`, both or neither, if it maps bytes and does nothing else.
    fn direction(self) -> Option<u8> {
        let is_plain = [0, ALWAYS, IMPLICIT].contains(&(self.kind & !TO_FROM)) && self.kind != ALWAYS;
        (is_plain && self.address != 0 && (1..=isize::MAX as usize).contains(&self.size))
            .then_some(self.kind & TO_FROM)
    }

    pub fn copies(self, direction: u8) -> bool {
        self.kind & direction != 0
    }

    fn is_implicit(self) -> bool {
        self.kind & !TO_FROM == IMPLICIT
    }

    /// The first half of this clause, which copies nothing back.
    pub fn entering(self) -> Clause {
        Clause { kind: self.kind & TO | if self.is_implicit() { IMPLICIT } else { ALLOC }, ..self }
    }

    /// The bytes that it maps, or else the one that it names.
    fn extent(self) -> Range<usize> {
        self.address..self.address.saturating_add(if self.direction().is_some() { self.size } else { 1 })
    }

    /// What a report calls it.
    pub fn name(self, is_openacc: bool) -> &'static CStr {
        let names = match is_openacc {
            true => [c"a create mapping", c"a copyin mapping", c"a copyout mapping", c"a copy mapping"],
            false => [
                c"a map(alloc:) mapping",
                c"a map(to:) mapping",
                c"a map(from:) mapping",
                c"a map(tofrom:) mapping",
            ],
        };
        names[usize::from(self.kind & TO_FROM)]
    }
}

/// What libgomp looks up for an entry. For a structure, that is all from its start to its last member.
fn reach(clauses: &[Clause], index: usize) -> Range<usize> {
    let clause = clauses[index];
    if !STRUCTURES.contains(&clause.kind) {
        return clause.extent();
    }
    let members = clauses[index + 1..].iter().take(clause.size);
    let end = members.map(|member| member.address.saturating_add(member.size.max(1))).max();
    clause.address..end.unwrap_or(clause.address)
}

/// Those that mean the same when they are mapped alone, since no other entry reaches them. That leaves
/// out a structure's members, and whatever holds a pointer that libgomp sets only in a new mapping.
pub fn separable(clauses: &[Clause]) -> Vec<Clause> {
    let entries = (0..clauses.len()).filter(|&index| clauses[index].kind != ATTACH);
    let reaches: Vec<_> = entries.map(|index| reach(clauses, index)).collect();
    let is_alone = |own: Range<usize>| {
        reaches.iter().filter(|other| other.start < own.end && own.start < other.end).count() == 1
    };
    clauses
        .iter()
        .copied()
        .filter(|clause| clause.direction().is_some() && is_alone(clause.extent()))
        .collect()
}
