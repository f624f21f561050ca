//! Finds the accesses of a basic block that lie at known distances from each other, so that one
//! check can cover them all.

use std::ops::Range;

use foldhash::HashMap;

use crate::ir::{Body, Compute, Op, Reg, ZERO};
use crate::ptx::types::{Kind, Space, Type};
use crate::semantics::{Operator, Primitive};

/// Accesses that are further apart than this many bits are probably in different allocations.
const NEARNESS_BITS: u32 = 21;

#[derive(Clone, Copy)]
pub struct GroupMember {
    /// The group's first access, which makes the check.
    pub leader: usize,
    /// How far this access lies above the lowest of the group, and how far the highest does.
    pub offset: i64,
    pub span: i64,
    pub has_store: bool,
}

/// An unknown value plus a constant. The unknown is named by its register, and by where that got it.
#[derive(Clone, Copy)]
struct Sum {
    unknown: (Reg, Option<usize>),
    constant: i64,
}

struct Sums<'b> {
    body: &'b Body,
    known: HashMap<Reg, Sum>,
}

impl Sums<'_> {
    fn of(&self, register: Reg) -> Sum {
        let given = match self.body.constant(register) {
            Some(value) => Sum { unknown: (ZERO, None), constant: value as i64 },
            None => Sum { unknown: (register, None), constant: 0 },
        };
        self.known.get(&register).copied().unwrap_or(given)
    }

    fn result(&self, &Compute { sources: [a, b, ..], kept, primitive, .. }: &Compute) -> Option<Sum> {
        let more = match primitive? {
            Primitive { operator: Operator::Move, .. } => 0,
            Primitive { operator: Operator::Add, ty } if ty.is_integer() => {
                Type::new(Kind::Signed, ty.bits).extend(self.body.constant(b)?) as i64
            }
            _ => return None,
        };
        let sum = self.of(a);
        (kept == self.body.mask(a)).then_some(Sum { constant: sum.constant.wrapping_add(more), ..sum })
    }
}

/// The accesses in `range` that share their check with another, by their place.
pub fn group_accesses(body: &Body, range: Range<usize>) -> HashMap<usize, GroupMember> {
    let (mut sums, mut groups) = (Sums { body, known: HashMap::default() }, HashMap::<_, Vec<_>>::default());
    for pc in range {
        let (op, is_certain) = (&body.instructions[pc].op, body.instructions[pc].guard.is_none());
        if let (Op::Load { access, .. } | Op::Store { access, .. }, true) = (op, is_certain)
            && let [space] = access.likely_spaces()[..]
            && (!access.is_narrow || access.space == Some(Space::Shared))
        {
            let Sum { unknown, constant } = sums.of(access.base);
            let offset = constant.wrapping_add(access.offset as i64);
            let neighbourhood = offset.wrapping_add(1 << (NEARNESS_BITS - 1)) >> NEARNESS_BITS;
            let kind = (
                space as u8,
                access.space.is_some(),
                access.is_narrow,
                access.size,
                offset as u64 % access.size,
            );
            groups.entry((unknown, neighbourhood, kind)).or_default().push((pc, offset));
        }
        let sum = match op {
            Op::Compute(compute) if is_certain => sums.result(compute),
            _ => None,
        };
        sums.known.extend(
            op.results().iter().map(|&d| (d, sum.unwrap_or(Sum { unknown: (d, Some(pc)), constant: 0 }))),
        );
    }
    let mut members = HashMap::default();
    for group in groups.values().filter(|group| group.len() > 1) {
        let (leader, first) = group[0];
        let distances = || group.iter().map(|(_, offset)| offset.wrapping_sub(first));
        let (lowest, highest) = (distances().min().unwrap_or(0), distances().max().unwrap_or(0));
        let has_store = group.iter().any(|&(pc, _)| matches!(body.instructions[pc].op, Op::Store { .. }));
        let member =
            |distance| GroupMember { leader, offset: distance - lowest, span: highest - lowest, has_store };
        members.extend(group.iter().map(|&(pc, _)| pc).zip(distances().map(member)));
    }
    members
}
