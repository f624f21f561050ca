//! What concerns the warp: special registers, exchanges among lanes that agree, and the code with
//! which GCC picks one lane to act for all.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::translator::{FIXED, Held, Translator, field};
use crate::codegen::analysis::broadcast_after;
use crate::codegen::unit::Mode;
use crate::ir::{Collective, Compute, DISCARD, Guard, Op, Reg, Special};
use crate::lanes::Lanes;
use crate::limits::WARP_SIZE;
use crate::memory::AccessKind;
use crate::semantics::exchange::{Exchange, Vote};
use crate::semantics::{Operator, Relation};

const LANE_BITS: u64 = WARP_SIZE as u64 - 1;

impl Translator<'_> {
    fn lane_number(&mut self) -> Value {
        self.lane.map_or_else(|| self.fixed(I64, field!(lane)), |(lane, _)| lane)
    }

    pub fn read(&mut self, d: Reg, special: Special) -> bool {
        let is_uniform = self.mode == Mode::Uniform;
        let value = match special {
            Special::Launch(register) => {
                let registers = self.fixed(I64, field!(launch_registers));
                self.out.ins().load(I64, FIXED, registers, 8 * register.0 as i32)
            }
            Special::Lane if is_uniform => {
                self.hold(d, Held::Lane);
                return true;
            }
            Special::Lane => self.lane_number(),
            Special::Thread(axis) if !is_uniform || (axis > 0 && self.request.is_flat) => {
                let (threads, lane) = (self.fixed(I64, field!(threads)), self.lane_number());
                let own = self.element(threads, lane, 8);
                self.out.ins().load(I32, FIXED, own, (axis * size_of::<Lanes>()) as i32)
            }
            Special::LaneMask(Relation(outcomes)) if !is_uniform => {
                let (one, lane) = (self.constant(I32, 1), self.lane_number());
                let own = self.out.ins().ishl(one, lane);
                let below = self.out.ins().iadd_imm(own, -1);
                let up_to = self.out.ins().bor(below, own);
                let parts = [
                    (Relation::LESS, below),
                    (Relation::EQUAL, own),
                    (Relation::GREATER, self.out.ins().bnot(up_to)),
                ];
                let none = self.constant(I32, 0);
                parts
                    .into_iter()
                    .filter(|(outcome, _)| outcomes & outcome != 0)
                    .fold(none, |mask, (_, part)| self.out.ins().bor(mask, part))
            }
            _ => return self.leave_for_lanes(),
        };
        self.set(d, value, self.body.mask(d));
        true
    }

    /// Outside `simd` loops, GCC's leading lane is the one whose `%laneid` equals `%laneid & 0`.
    pub fn compute_from_lane(
        &mut self,
        &Compute { d, sources: [a, b, ..], primitive, .. }: &Compute,
    ) -> bool {
        let other = match (self.held(a), self.held(b)) {
            (Held::Lane, other) | (other, Held::Lane) if other.is_uniform() => other,
            _ => return false,
        };
        let held =
            match primitive.filter(|primitive| primitive.ty.bits >= 32 && primitive.ty.format().is_none()) {
                Some(primitive)
                    if primitive.operator == Operator::Move && self.body.types[d as usize].bits >= 8 =>
                {
                    Held::Lane
                }
                Some(primitive)
                    if primitive.operator == Operator::And
                        && !matches!(other, Held::Constant(bits) if bits & LANE_BITS != 0) =>
                {
                    let other = self.exact(other, I32);
                    let common = self.out.ins().band_imm(other, LANE_BITS as i64);
                    let is_none = self.out.ins().icmp_imm(IntCC::Equal, common, 0);
                    self.assume(is_none);
                    Held::Constant(0)
                }
                Some(primitive)
                    if primitive.operator == Operator::Compare(Relation(Relation::EQUAL))
                        && primitive.ty.bits == 32 =>
                {
                    let (lane, one, none) =
                        (self.exact(other, I32), self.constant(I32, 1), self.constant(I32, 0));
                    let (exists, bit) = (
                        self.out.ins().icmp_imm(IntCC::UnsignedLessThan, lane, WARP_SIZE as i64),
                        self.out.ins().ishl(one, lane),
                    );
                    Held::Mask(self.out.ins().select(exists, bit, none))
                }
                _ => return false,
            };
        self.hold(d, held);
        true
    }

    /// An atomic operation that one lane makes for all. False if this instruction is anything else.
    pub fn lead(&mut self, guard: Guard, op: &Op) -> bool {
        let (Held::Mask(mask), true, Op::Atomic(atomic)) = (self.held(guard.predicate), guard.sense, op)
        else {
            return false;
        };
        let Some(broadcast) = broadcast_after(self.body, self.request.facts, self.pc) else { return false };
        let mut inputs =
            op.sources().chain(broadcast.source_lane).chain(broadcast.guard.map(|guard| guard.predicate));
        if !inputs.all(|register| self.held(register).is_uniform())
            || self.spaces(&atomic.access, AccessKind::Atomic).is_empty()
        {
            return false;
        }
        let (lanes, one) = (self.fixed(I32, field!(lanes)), self.constant(I32, 1));
        let leaders = self.out.ins().band(mask, lanes);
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
        self.assume(is_as_expected);
        (self.findings.needs_lockstep, self.findings.instructions) = (true, self.findings.instructions + 1);
        self.atomic(atomic)
    }

    pub fn exchange(
        &mut self,
        &Collective { exchange, members, sources, results: [d, predicate] }: &Collective,
    ) -> bool {
        let source = self.held(sources[0]);
        if predicate != DISCARD
            || !source.is_uniform()
            || !members.is_none_or(|members| self.held(members).is_uniform())
        {
            return self.leave_for_interpreter();
        }
        let (lanes, none) = (self.fixed(I32, field!(lanes)), self.constant(I32, 0));
        let result = match exchange {
            Exchange::Synchronize => none,
            Exchange::ActiveMask => lanes,
            Exchange::Shuffle(_) => self.exact(source, I32),
            Exchange::Vote(Vote::All | Vote::Any) => self.truth(sources[0]),
            Exchange::Vote(Vote::Uniform) => self.constant(I8, 1),
            Exchange::Vote(Vote::Ballot) => {
                let truth = self.truth(sources[0]);
                self.out.ins().select(truth, lanes, none)
            }
            _ => return self.leave_for_interpreter(),
        };
        // Every member must be here, and every lane here a member.
        let mut missing = self.fixed(I32, field!(absent));
        if let Some(members) = members {
            let members = self.get(members, I32);
            let (awaited, outsiders) =
                (self.out.ins().band(members, missing), self.out.ins().band_not(lanes, members));
            missing = self.out.ins().bor(awaited, outsiders);
        }
        let is_complete = self.out.ins().icmp_imm(IntCC::Equal, missing, 0);
        self.assume(is_complete);
        (self.findings.needs_lockstep, self.findings.instructions) = (true, self.findings.instructions + 1);
        self.hold(d, Held::Value(result));
        true
    }
}
