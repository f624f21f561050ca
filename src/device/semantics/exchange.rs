//! What the lanes of a warp compute together: shuffles, votes, matches and reductions.

use crate::lanes::{Element, Lanes, Mask, first, members, select};
use crate::limits::WARP_SIZE;
use crate::ptx::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exchange {
    ActiveMask,
    /// `bar.warp.sync`
    Synchronize,
    Elect,
    Shuffle(Shuffle),
    Vote(Vote),
    Match {
        all: bool,
        ty: Type,
    },
    Reduce(Reduction, Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Exchange {
    /// Gives each lane of `group` its result, and returns the lanes whose predicate result is true.
    pub fn apply(self, group: Mask, [a, b, c]: [&Lanes; 3], results: &mut Lanes) -> Mask {
        let mut for_all = |value: u64| *results = [value; WARP_SIZE];
        match self {
            Exchange::Synchronize => {}
            Exchange::ActiveMask => for_all(group.into()),
            Exchange::Elect => {
                for_all(first(group) as u64);
                return 1 << first(group);
            }
            Exchange::Vote(vote) => {
                let true_votes = select(group, |lane| a[lane] & 1 != 0);
                for_all(if vote == Vote::Ballot {
                    true_votes.into()
                } else {
                    vote.tally(true_votes.count_ones(), group.count_ones())
                });
            }
            Exchange::Reduce(reduction, ty) => {
                let reduced = members(group).map(|lane| ty.value(a[lane])).reduce(|x, y| match reduction {
                    Reduction::Add => x + y,
                    Reduction::Min => x.min(y),
                    Reduction::Max => x.max(y),
                    Reduction::And => x & y,
                    Reduction::Or => x | y,
                    Reduction::Xor => x ^ y,
                });
                for_all(reduced.unwrap_or_default() as u64);
            }
            Exchange::Shuffle(mode) => return mode.apply(group, [a, b, c], results),
            Exchange::Match { all, ty } => {
                return select(group, |lane| {
                    let alike = select(group, |other| (a[other] ^ a[lane]) & ty.mask() == 0);
                    results[lane] = if all && alike != group { 0 } else { alike.into() };
                    alike == group
                });
            }
        }
        0
    }
}

impl Vote {
    /// The result of a vote other than a ballot.
    pub fn tally(self, true_votes: u32, votes: u32) -> u64 {
        match self {
            Vote::All => (true_votes == votes).into(),
            Vote::Any => (true_votes != 0).into(),
            Vote::Uniform => (true_votes == 0 || true_votes == votes).into(),
            Vote::Ballot | Vote::Count => true_votes.into(),
        }
    }
}

impl Shuffle {
    #[inline]
    pub fn apply<T: Element>(
        self,
        group: Mask,
        [a, b, c]: [&[T; WARP_SIZE]; 3],
        results: &mut [T; WARP_SIZE],
    ) -> Mask {
        group
            & (0..WARP_SIZE).fold(0, |inside, lane| {
                let from = self.source(lane, b[lane].into(), c[lane].into());
                // The ISA leaves open what a lane that takes no part supplies. NVIDIA's samples count on zero.
                let read = from.unwrap_or(lane) % WARP_SIZE;
                results[lane] = if group >> read & 1 != 0 { a[read] } else { T::default() };
                inside | Mask::from(from.is_some()) << lane
            })
    }

    /// The lane to read, unless it is outside the segment. `c` packs the segment's mask and its bound.
    #[inline]
    pub fn source(self, lane: usize, b: u64, c: u64) -> Option<usize> {
        let (lane, b, c) = (lane as i32, b as i32, c as i32);
        let (offset, bound, segment) = (b & 31, c & 31, c >> 8 & 31);
        let limit = lane & segment | bound & !segment;
        let from = match self {
            Shuffle::Up => lane - offset,
            Shuffle::Down => lane + offset,
            Shuffle::Butterfly => lane ^ offset,
            Shuffle::Index => lane & segment | offset & !segment,
        };
        let inside = if self == Shuffle::Up { from >= limit } else { from <= limit };
        inside.then_some(from as usize)
    }
}
