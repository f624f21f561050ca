//! The list of mappings that GCC passes for a construct. The numbers are those of its ABI.

use std::ffi::CStr;

pub const ALLOC: u8 = 0;
pub const TO: u8 = 1;
pub const FROM: u8 = 2;
pub const RELEASE: u8 = 0x17;
const TO_FROM: u8 = TO | FROM;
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

    fn overlaps(self, other: Clause) -> bool {
        let length = if other.direction().is_some() { other.size } else { 1 };
        self.address < other.address.saturating_add(length)
            && other.address < self.address.saturating_add(self.size)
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

/// Those that mean the same when they are mapped alone. That leaves out a structure's members, and
/// whatever holds a pointer that libgomp sets only when it makes the mapping.
pub fn separable(clauses: &[Clause]) -> Vec<Clause> {
    let (mut chosen, mut members) = (Vec::new(), 0);
    for (index, &clause) in clauses.iter().enumerate() {
        let mut others =
            clauses.iter().enumerate().filter(|&(other, entry)| other != index && entry.kind != ATTACH);
        if members > 0 {
            members -= 1;
        } else if STRUCTURES.contains(&clause.kind) {
            members = clause.size;
        } else if clause.direction().is_some() && !others.any(|(_, &other)| clause.overlaps(other)) {
            chosen.push(clause);
        }
    }
    chosen
}
