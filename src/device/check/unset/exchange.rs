//! What becomes of unset bits in shuffles, votes and the like.

use super::Unset;
use super::taint::{Derivation, Origin, Taint};
use crate::interpret::Position;
use crate::ir::{Collective, Op, Reg};
use crate::lanes::{Lanes, Mask, first, members};
use crate::limits::WARP_SIZE;
use crate::semantics::exchange::Exchange;

type Taints = [Taint; WARP_SIZE];

impl Unset {
    pub fn exchanges(&mut self, at: Position, present: Mask) {
        let Op::Collective(collective) = &at.instruction().op else { return };
        let Collective { exchange, sources: [a, b, c], results, .. } = **collective;
        let is_tainted = (self.taints(at).lanes(a) | self.taints(at).lanes(b)) & at.lanes != 0;
        let found = match exchange {
            Exchange::Shuffle(mode) if present != Mask::MAX || is_tainted => {
                let mut taints = Taints::default();
                for lane in members(at.lanes) {
                    let from = mode.source(lane, at.registers().get(b, lane), at.registers().get(c, lane));
                    taints[lane] = match self.taints(at).get(b, lane).masked(WARP_SIZE as u64 - 1) {
                        choice if choice.is_clean() => {
                            self.shuffled(at, a, (lane, from.unwrap_or(lane)), present)
                        }
                        choice => Taint { bits: u32::MAX.into(), derivation: Derivation::Computed, ..choice },
                    };
                }
                Some(taints)
            }
            Exchange::Vote(_) | Exchange::Match { .. } | Exchange::Reduce(..) if is_tainted => {
                Some(self.combined(at, exchange, a))
            }
            _ => None,
        };
        let taints = self.taints(at);
        results.into_iter().for_each(|d| taints.clear(d, at.lanes));
        if let Some(found) = found {
            members(at.lanes).for_each(|lane| taints.set(results[0], lane, found[lane]));
        }
    }

    fn shuffled(&mut self, at: Position, source: Reg, (lane, from): (usize, usize), present: Mask) -> Taint {
        if at.lanes >> from & 1 != 0 {
            self.taints(at).get(source, from).masked(u32::MAX.into())
        } else if present >> from & 1 != 0 {
            Taint::default()
        } else {
            let (address, thread) = (Origin::ABSENT_LANE + from as u64, at.warp.thread(lane) as u16);
            let origin = Origin { address, site: self.sites.here(at), thread };
            Taint { bits: u32::MAX.into(), derivation: Derivation::Copied, origin }
        }
    }

    /// As for any other instruction, the bits of a result are unset if they change with the unset bits.
    fn combined(&mut self, at: Position, exchange: Exchange, source: Reg) -> Taints {
        let taints = self.taints(at);
        let origin = taints.get(source, first(taints.lanes(source) & at.lanes | 1 << (WARP_SIZE - 1))).origin;
        let with = |filling: fn(usize) -> u64| {
            let (mut values, mut results) = (Lanes::default(), Lanes::default());
            for lane in members(at.lanes) {
                let unset = taints.get(source, lane).bits;
                values[lane] = at.registers().get(source, lane) & !unset | filling(lane) & unset;
            }
            exchange.apply(at.lanes, [&values; 3], &mut results);
            results
        };
        let zeros = with(|_| 0);
        let others = [with(|_| u64::MAX), with(|_| i32::MAX as u64), with(|lane| lane as u64 + 1)];
        std::array::from_fn(|lane| {
            let bits =
                others.iter().fold(0, |bits, other| bits | other[lane] ^ zeros[lane]) & u64::from(u32::MAX);
            Taint { bits, derivation: Derivation::Computed, origin }
        })
    }
}
