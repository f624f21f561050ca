//! What concerns the warp: special registers, exchanges among lanes, and the code with which GCC picks one
//! lane to act for all.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::held::Held;
use super::translator::{FIXED, Translator, field};
use super::vector::graph::{Kind, Place};
use crate::codegen::analysis::broadcast_after;
use crate::codegen::callbacks::compute::{exchange, shuffle};
use crate::ir::{Collective, DISCARD, Guard, Op, Reg, Sign, Special};
use crate::lanes::NarrowLanes;
use crate::limits::WARP_SIZE;
use crate::memory::AccessKind;
use crate::semantics::Relation;
use crate::semantics::exchange::{Exchange, Shuffle, Vote};

const LANE_BITS: u64 = WARP_SIZE as u64 - 1;

impl Translator<'_> {
    pub fn first_lane(&mut self) -> Value {
        let active = self.active();
        self.out.ins().ctz(active)
    }

    pub fn read(&mut self, d: Reg, special: Special) -> bool {
        let (kept, is_flat) = (self.body.mask(d), self.request.situation.is_flat);
        let value = match special {
            Special::Launch(register) => {
                let registers = self.fixed(I64, field!(launch_registers));
                self.out.ins().load(I64, FIXED, registers, 8 * register.0 as i32)
            }
            Special::Warp => self.fixed(I64, field!(warp.index)),
            Special::Clock(_) => return self.leave_for_interpreter(),
            Special::Lane if self.is_single() => self.first_lane(),
            Special::Lane => self.constant(I32, 0),
            Special::Thread(axis) => {
                let (mut row, offset) =
                    (self.fixed(I64, field!(warp.threads)), (axis * size_of::<NarrowLanes>()) as i32);
                if self.is_single() {
                    let lane = self.first_lane();
                    let lane = self.resize(lane, I64, false);
                    row = self.element(row, lane, size_of::<u32>());
                } else if !is_flat {
                    self.set_checkpoint();
                    let node = self.graph.leaf(Kind::Narrow, Place::Memory(row, offset));
                    self.set_node(d, node, kept);
                    return true;
                }
                self.out.ins().load(I32, FIXED, row, offset)
            }
            Special::LaneMask(Relation(outcomes)) if self.is_single() => {
                let (one, lane) = (self.constant(I32, 1), self.first_lane());
                let own = self.out.ins().ishl(one, lane);
                let below = self.out.ins().iadd_imm(own, -1);
                let up_to = self.out.ins().bor(below, own);
                let parts = [
                    (Relation::LESS, below),
                    (Relation::EQUAL, own),
                    (Relation::GREATER, self.out.ins().bnot(up_to)),
                ];
                let none = self.constant(I32, 0);
                let chosen = parts.into_iter().filter(|(outcome, _)| outcomes & outcome != 0);
                chosen.fold(none, |mask, (_, part)| self.out.ins().bor(mask, part))
            }
            Special::LaneMask(relation) => {
                let node = self.lane_mask_node(relation);
                self.set_node(d, node, kept);
                return true;
            }
        };
        match special {
            Special::Lane | Special::Thread(0) if !self.is_single() && kept < u32::MAX.into() => {
                return self.leave_for_interpreter();
            }
            Special::Lane | Special::Thread(0) if !self.is_single() => {
                self.hold(d, Held::Affine { base: value, stride: 1 })
            }
            _ => self.set(d, value, kept),
        }
        true
    }

    /// An atomic operation or a call of the heap that one lane makes for all. False if this is anything else.
    pub fn lead(&mut self, guard: Guard, op: &Op) -> bool {
        match op {
            Op::Atomic(atomic) if self.is_one_place(&atomic.access, AccessKind::Atomic) => {
                self.guess_leader(guard, op) && self.atomic(atomic)
            }
            Op::Call(call) => self
                .as_heap_call(call)
                .is_some_and(|call| self.guess_leader(guard, op) && self.call_heap(call)),
            _ => false,
        }
    }

    /// Leaves unless just one lane passes the guard, and hands its result to all. False if the code does not look so.
    fn guess_leader(&mut self, guard: Guard, op: &Op) -> bool {
        let Held::Mask(_) = self.held(guard.predicate) else { return false };
        let Some(broadcast) = broadcast_after(self.body, self.request.facts, self.pc) else { return false };
        let inputs =
            op.sources().chain(broadcast.source_lane).chain(broadcast.guard.map(|guard| guard.predicate));
        if self.has_shown(Sign::Scattered) || !self.are_uniform(inputs) {
            return false;
        }
        let (leaders, one) = (self.passing(guard), self.constant(I32, 1));
        let lane = match broadcast.source_lane {
            Some(lane) => self.get(lane, I32),
            None => self.out.ins().ctz(leaders),
        };
        let expected = self.out.ins().ishl(one, lane);
        let mut is_as_expected = self.out.ins().icmp(IntCC::Equal, leaders, expected);
        if let Some(guard) = broadcast.guard {
            let passes = self.passes(guard);
            is_as_expected = self.out.ins().band(is_as_expected, passes);
        }
        self.guess(is_as_expected);
        true
    }

    pub fn exchange(&mut self, collective: &Collective) -> bool {
        let &Collective { exchange, members, sources: [a, b, c], results: [d, predicate] } = collective;
        let is_broadcast = exchange == Exchange::Shuffle(Shuffle::Index)
            && self.held(b).is_uniform()
            && self.held(c) == Held::Constant(LANE_BITS);
        let is_scalar = predicate == DISCARD
            && match exchange {
                Exchange::Synchronize | Exchange::ActiveMask | Exchange::Vote(_) => true,
                Exchange::Shuffle(_) => self.held(a).is_uniform() && (is_broadcast || self.is_full()),
                Exchange::Elect | Exchange::Match { .. } | Exchange::Reduce(..) => false,
            };
        if !self.are_uniform(members.into_iter()) || (self.is_single() && !is_scalar) {
            return self.leave_for_interpreter();
        }
        let lanes = self.active();
        if exchange != Exchange::ActiveMask {
            self.require_members(members, lanes);
        }
        let result = match exchange {
            Exchange::Synchronize => return true,
            Exchange::ActiveMask => lanes,
            Exchange::Vote(vote) if is_scalar => self.vote(vote, a, lanes),
            _ if is_scalar && self.is_full() => self.get(a, I32),
            _ if is_scalar => {
                let ((_, takes_part), value, zero) =
                    (self.source_lane(b, lanes), self.get(a, I32), self.constant(I32, 0));
                self.out.ins().select(takes_part, value, zero)
            }
            _ if is_broadcast && predicate == DISCARD && !self.has_shown(Sign::Scattered) => {
                let (lane, takes_part) = self.source_lane(b, lanes);
                self.guess(takes_part);
                self.lane_of(a, lane, Kind::Narrow)
            }
            _ => {
                self.exchange_rows(collective, lanes);
                return true;
            }
        };
        self.set(d, result, self.body.mask(d));
        true
    }

    /// The lane that a broadcast reads, and whether it is among `lanes`.
    fn source_lane(&mut self, index: Reg, lanes: Value) -> (Value, Value) {
        let lane = self.get(index, I32);
        let lane = self.out.ins().band_imm(lane, LANE_BITS as i64);
        let shifted = self.out.ins().ushr(lanes, lane);
        (lane, self.out.ins().band_imm(shifted, 1))
    }

    /// Every member must be here, and every lane here a member. Otherwise the interpreter lets them wait.
    fn require_members(&mut self, members: Option<Reg>, lanes: Value) {
        let missing = match members {
            Some(members) if self.is_full() && self.held(members) == Held::Constant(u32::MAX.into()) => {
                return;
            }
            Some(members) => {
                let (members, live) = (self.get(members, I32), self.fixed(I32, field!(warp.live)));
                let awaited = self.out.ins().band(members, live);
                self.out.ins().bxor(awaited, lanes)
            }
            None => self.fixed(I32, field!(warp.deferred)),
        };
        let (is_complete, otherwise) = (self.out.ins().icmp_imm(IntCC::Equal, missing, 0), self.retry_exit());
        self.require(is_complete, otherwise);
    }

    fn vote(&mut self, vote: Vote, predicate: Reg, lanes: Value) -> Value {
        let truth = self.mask_of(predicate);
        let ballot = self.out.ins().band(truth, lanes);
        if vote == Vote::Count { self.out.ins().popcnt(ballot) } else { self.tally(vote, ballot, lanes) }
    }

    /// Like `Vote::tally`. The votes may be counts or masks.
    pub fn tally(&mut self, vote: Vote, true_votes: Value, votes: Value) -> Value {
        let (all, any) = (
            self.out.ins().icmp(IntCC::Equal, true_votes, votes),
            self.out.ins().icmp_imm(IntCC::NotEqual, true_votes, 0),
        );
        match vote {
            Vote::All => all,
            Vote::Any => any,
            Vote::Uniform => {
                let one = self.constant(I8, 1);
                let none = self.out.ins().bxor(any, one);
                self.out.ins().bor(all, none)
            }
            Vote::Ballot | Vote::Count => true_votes,
        }
    }

    fn exchange_rows(&mut self, collective: &Collective, lanes: Value) {
        let (kind, function) = match collective.exchange {
            Exchange::Shuffle(_) => (Kind::Narrow, shuffle as *const ()),
            _ => (Kind::Wide, exchange as *const ()),
        };
        let sources = self.rows_of(&collective.sources, kind);
        let (slot, results) = self.scratch_rows(1);
        let arguments = [&[self.pointer_to(collective), lanes, results], &sources[..]].concat();
        let truth = self.call_back(function, &arguments);
        let [d, predicate] = collective.results;
        let node = self.graph.leaf(kind, Place::Scratch(slot));
        self.set_node(d, node, self.body.mask(d) & u64::from(u32::MAX));
        let truth = self.resize(truth, I32, false);
        self.hold(predicate, Held::Mask(truth));
    }
}
