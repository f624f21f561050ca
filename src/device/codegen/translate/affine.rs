//! Instructions whose results differ between lanes and can still be kept in scalars.
//!
//! Some of this rests on guesses, such as that an index does not wrap around within a warp. Each is
//! checked when the code runs.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, Value};

use super::held::{Binding, Held, NodeId};
use super::translator::Translator;
use super::values::integer_type;
use super::vector::graph::Kind;
use crate::ir::{Compute, DISCARD, Reg, Sign};
use crate::limits::WARP_SIZE;
use crate::ptx::types::Type;
use crate::semantics::{Operator, Primitive, Relation};

const LAST_LANE: i64 = WARP_SIZE as i64 - 1;
/// A stride that comes within so many bits of a value's width is a hash's, and would wrap around.
const HEADROOM: u32 = 8;

/// The part of a value that differs between lanes: a multiple of the lane's number or of a node.
#[derive(Clone, Copy, PartialEq)]
struct Term {
    index: Option<(NodeId, bool)>,
    scale: i64,
}

const NO_TERM: Term = Term { index: None, scale: 0 };

impl Term {
    /// `None` if it would vanish by wrapping around, and so pass for that of a uniform value.
    fn times(self, factor: i64) -> Option<Term> {
        let scale = self.scale.wrapping_mul(factor);
        (scale != 0 || self.scale == 0).then_some(Term { scale, ..self })
    }

    fn plus(self, other: Term) -> Option<Term> {
        let index = if self == NO_TERM { other.index } else { self.index };
        (other == NO_TERM || other.index == index)
            .then(|| Term { index, scale: self.scale.wrapping_add(other.scale) })
    }
}

impl Translator<'_> {
    /// False if the result needs a row.
    pub fn compute_from_shapes(&mut self, compute: &Compute) -> bool {
        use Operator::*;
        let Some(primitive @ Primitive { operator, ty }) = compute.primitive else { return false };
        let held = match operator {
            Move => self.moved(compute),
            And | Or | Xor | Not if ty == Type::PRED => self.combine_masks(operator, compute),
            _ if ty.format().is_some() || ty.bits < 32 => None,
            Compare(relation) => self.compare_affine(relation, ty, compute),
            _ if compute.kept.count_ones() < 32 => None,
            And | Or | Xor => self.mask_affine(operator, ty, compute),
            ShiftRight => self.shift_affine(ty, compute).or_else(|| self.monotonic(operator, ty, compute)),
            Divide | Remainder | Minimum | Maximum => self.monotonic(operator, ty, compute),
            _ => self.linear(primitive, compute),
        };
        held.map(|held| self.hold(compute.d, held)).is_some()
    }

    fn moved(&mut self, &Compute { sources: [a, ..], kept, .. }: &Compute) -> Option<Held> {
        match self.held(a) {
            Held::Affine { base, stride } if kept >= u32::MAX.into() => {
                let (base, stride) =
                    if kept == u64::MAX { (base, stride) } else { self.cut(base, stride, 32) };
                Some(if stride == 0 { Held::Value(base) } else { Held::Affine { base, stride } })
            }
            held @ Held::Mask(_) => Some(held),
            held @ Held::Indexed { .. } if kept == u64::MAX => Some(held),
            _ => None,
        }
    }

    fn combine_masks(
        &mut self,
        operator: Operator,
        &Compute { sources: [a, b, ..], .. }: &Compute,
    ) -> Option<Held> {
        let [a, b] = [a, b].map(|source| self.held(source));
        if ![a, b].iter().all(|held| held.is_uniform() || matches!(held, Held::Mask(_))) {
            return None;
        }
        let (a, b) = (self.mask_from(a), self.mask_from(b));
        self.logic(operator, a, b).or_else(|| Some(self.out.ins().bnot(a))).map(Held::Mask)
    }

    /// What an instruction gives if its sources are replaced by uniform ones.
    fn compute_with(&mut self, compute: &Compute, replace: impl Fn(&mut Self, Held) -> Held) -> Value {
        let registers: Vec<_> = compute.sources.into_iter().chain([compute.d]).collect();
        let old: Vec<_> = registers.iter().map(|register| self.bindings.get(register).copied()).collect();
        for source in compute.sources {
            let held = self.held(source);
            if !held.is_uniform() {
                let held = replace(self, held);
                self.bindings.insert(source, Binding { held, is_changed: true });
            }
        }
        self.compute(compute);
        let result = self.get(compute.d, integer_type(compute.kept.count_ones()));
        for (register, binding) in registers.into_iter().zip(old).filter(|&(register, _)| register != DISCARD)
        {
            _ = match binding {
                Some(binding) => self.bindings.insert(register, binding),
                None => self.bindings.remove(&register),
            };
        }
        result
    }

    /// The result in lane 0, of sources that are uniform or affine.
    fn compute_base(&mut self, compute: &Compute) -> Value {
        self.compute_with(compute, |_, held| match held {
            Held::Affine { base, .. } => Held::Value(base),
            _ => held,
        })
    }

    fn offset(&mut self, value: Value, by: i64) -> Value {
        let by = self.constant(self.type_of(value), by as u64);
        self.out.ins().iadd(value, by)
    }

    /// An affine value in the first running lane.
    fn in_first_lane(&mut self, base: Value, stride: i64) -> Value {
        if self.is_full() {
            return base;
        }
        let lane = self.first_lane();
        let distance = self.distance_to(lane, stride, self.type_of(base));
        self.out.ins().iadd(base, distance)
    }

    fn distance_to(&mut self, lane: Value, stride: i64, ty: ir::Type) -> Value {
        let (lane, stride) = (self.resize(lane, ty, false), self.constant(ty, stride as u64));
        self.out.ins().imul(lane, stride)
    }

    /// The first and the last running lane.
    fn outer_lanes(&mut self) -> [Value; 2] {
        if self.is_full() {
            return [0, LAST_LANE].map(|lane| self.constant(I32, lane as u64));
        }
        let active = self.active();
        let above = self.out.ins().clz(active);
        [self.first_lane(), self.out.ins().irsub_imm(above, LAST_LANE)]
    }

    fn has_headroom(&self, base: Value, stride: i64) -> bool {
        (1..=1 << (self.type_of(base).bits() - HEADROOM)).contains(&stride.unsigned_abs())
    }

    /// Guesses that the lanes of an affine value are in order, as signed or unsigned numbers of its width.
    fn guess_no_wrap(&mut self, base: Value, stride: i64, is_signed: bool) -> Option<()> {
        self.guess_no_wrap_from(base, base, stride, is_signed)
    }

    /// The same, for the lanes from the one whose value is `first`.
    fn guess_no_wrap_from(&mut self, first: Value, base: Value, stride: i64, is_signed: bool) -> Option<()> {
        let is_hopeless = self.has_shown(Sign::Scattered) || !self.has_headroom(base, stride);
        (!is_hopeless).then(|| {
            let last = self.offset(base, LAST_LANE * stride);
            self.guess_in_order([first, last], stride, is_signed);
        })
    }

    fn guess_in_order(&mut self, [first, last]: [Value; 2], stride: i64, is_signed: bool) {
        let condition =
            if stride > 0 { IntCC::SignedLessThanOrEqual } else { IntCC::SignedGreaterThanOrEqual };
        let is_in_order =
            self.out.ins().icmp(if is_signed { condition } else { condition.unsigned() }, first, last);
        self.guess(is_in_order);
    }

    /// A register as an affine value of so many bits.
    fn affine(&mut self, register: Reg, bits: u32) -> Option<(Value, i64)> {
        let Held::Affine { base, stride } = self.held(register) else { return None };
        if self.type_of(base).bits() < bits {
            self.guess_no_wrap(base, stride, false)?;
        }
        Some(self.cut(base, stride, bits))
    }

    fn cut(&mut self, base: Value, stride: i64, bits: u32) -> (Value, i64) {
        (
            self.resize(base, integer_type(bits), false),
            if bits == 32 { (stride as i32).into() } else { stride },
        )
    }

    /// The term of a register that is read as `ty`, in a result of so many bits.
    fn term(&mut self, register: Reg, ty: Type, bits: u32) -> Option<Term> {
        let (held, is_widened) = (self.held(register), ty.bits < bits);
        if held.is_uniform() {
            return Some(NO_TERM);
        } else if let Held::Indexed { index, scale, is_signed, .. } = held {
            return (ty.bits == 64 && bits == 64).then_some(Term { index: Some((index, is_signed)), scale });
        }
        let Some((base, stride)) = self.affine(register, ty.bits) else {
            return (bits == 64 && !matches!(held, Held::Affine { .. })).then(|| {
                self.set_checkpoint();
                Term {
                    index: Some((
                        self.node_of(register, Kind::of_bits(ty.bits)),
                        is_widened && ty.is_signed(),
                    )),
                    scale: 1,
                }
            });
        };
        // In `if (i > 0) a[i - 1]`, only a lane that is not running wraps around.
        let first = self.in_first_lane(base, stride);
        if is_widened && self.guess_no_wrap_from(first, base, stride, ty.is_signed()).is_none() {
            return Some(Term { index: Some((self.narrow_node(register), ty.is_signed())), scale: 1 });
        }
        Some(Term { index: None, scale: stride })
    }

    fn linear(&mut self, Primitive { operator, ty }: Primitive, compute: &Compute) -> Option<Held> {
        use Operator::*;
        let ([a, b, c, _], bits) = (compute.sources, compute.kept.count_ones());
        let is_wide = matches!(operator, MultiplyWide | MultiplyAddWide);
        let constant = |this: &Self, register| match this.held(register) {
            Held::Constant(value) => Some(ty.extend(value) as i64),
            _ => None,
        };
        let term = match operator {
            Convert(to, _) if to.is_integer() && to.bits == bits => self.term(a, ty, bits)?,
            _ if bits != if is_wide { 2 * ty.bits } else { ty.bits } => return None,
            Add | Subtract => {
                let sign = if operator == Add { 1 } else { -1 };
                self.term(a, ty, bits)?.plus(self.term(b, ty, bits)?.times(sign)?)?
            }
            Negate | Not => self.term(a, ty, bits)?.times(-1)?,
            ShiftLeft => {
                let count = constant(self, b).map(|count| count as u32).filter(|&count| count < bits)?;
                self.term(a, ty, bits)?.times(1 << count)?
            }
            Multiply | MultiplyWide | MultiplyAdd | MultiplyAddWide => {
                let product = match (constant(self, a), constant(self, b)) {
                    _ if self.are_uniform([a, b].into_iter()) => NO_TERM,
                    (_, Some(factor)) => self.term(a, ty, bits)?.times(factor)?,
                    (Some(factor), _) => self.term(b, ty, bits)?.times(factor)?,
                    _ => return None,
                };
                product.plus(self.term(c, Type::new(ty.kind, bits), bits)?)?
            }
            _ => return None,
        };
        let scale = if bits == 32 { (term.scale as i32).into() } else { term.scale };
        // A source that stands for its own index has no base.
        let is_from_first = ty.bits < bits && term.index.is_none();
        let base = self.compute_with(compute, |this, held| match held {
            Held::Affine { base, stride } if is_from_first => Held::Value(this.in_first_lane(base, stride)),
            Held::Affine { base, .. } if term.index.is_none() => Held::Value(base),
            Held::Indexed { base, .. } => Held::Value(base),
            _ => Held::Constant(0),
        });
        let base = if is_from_first { self.in_first_lane(base, scale.wrapping_neg()) } else { base };
        Some(match term.index {
            _ if scale == 0 => Held::Value(base),
            Some((index, is_signed)) => Held::Indexed { base, index, scale, is_signed },
            None => Held::Affine { base, stride: scale },
        })
    }

    /// The affine one of an instruction's two sources, the other if that is uniform, and whether they are swapped.
    fn affine_and_uniform(&mut self, compute: &Compute, ty: Type) -> Option<(Value, i64, Reg, bool)> {
        let [a, b, ..] = compute.sources;
        let is_swapped = self.held(a).is_uniform();
        let (own, other) = if is_swapped { (b, a) } else { (a, b) };
        let (base, stride) = self.held(other).is_uniform().then(|| self.affine(own, ty.bits))??;
        self.has_headroom(base, stride).then_some((base, stride, other, is_swapped))
    }

    /// Guesses that a uniform operand leaves the bits that differ between lanes all alone, or drops them all.
    fn mask_affine(&mut self, operator: Operator, ty: Type, compute: &Compute) -> Option<Held> {
        if self.has_shown(Sign::Scattered) {
            return None;
        }
        let (base, stride, other, _) = self.affine_and_uniform(compute, ty)?;
        let is_uniform = operator == Operator::And && !self.has_shown(Sign::Varied);
        let own = self.type_of(base);
        let (last, all) = (self.offset(base, LAST_LANE * stride), self.constant(own, u64::MAX));
        let ends = self.out.ins().bxor(base, last);
        let above = self.out.ins().clz(ends);
        let (up_to_highest, from_lowest) =
            (self.out.ins().ushr(all, above), self.constant(own, u64::MAX << stride.trailing_zeros()));
        let (differing, other) = (self.out.ins().band(up_to_highest, from_lowest), self.get(other, own));
        let touched = match operator {
            Operator::And if !is_uniform => self.out.ins().band_not(differing, other),
            _ => self.out.ins().band(differing, other),
        };
        let is_right = self.out.ins().icmp_imm(IntCC::Equal, touched, 0);
        self.guess(is_right);
        let base = self.compute_base(compute);
        Some(if is_uniform { Held::Value(base) } else { Held::Affine { base, stride } })
    }

    /// A shift to the right that drops no bit of the stride. LLVM extends a sign with one.
    fn shift_affine(&mut self, ty: Type, compute: &Compute) -> Option<Held> {
        let [a, count, ..] = compute.sources;
        let (Held::Affine { stride, .. }, Held::Constant(count)) = (self.held(a), self.held(count)) else {
            return None;
        };
        let (base, stride) = (count <= stride.trailing_zeros().into() && compute.kept == ty.mask())
            .then(|| self.affine(a, ty.bits))??;
        self.guess_no_wrap(base, stride, ty.is_signed())?;
        Some(Held::Affine { base: self.compute_base(compute), stride: stride >> count })
    }

    /// For these operators, what holds in the first and the last running lane holds in all between.
    fn monotonic(&mut self, operator: Operator, ty: Type, compute: &Compute) -> Option<Held> {
        use Operator::*;
        let is_uniform = !self.has_shown(Sign::Varied) && operator != Remainder;
        if self.has_shown(Sign::Scattered)
            || compute.kept != ty.mask()
            || (!is_uniform && matches!(operator, ShiftRight | Divide))
        {
            return None;
        }
        let (base, stride, _, is_swapped) = self.affine_and_uniform(compute, ty)?;
        if is_swapped && !matches!(operator, Minimum | Maximum) {
            return None;
        }
        // In the last round of a `simd` loop, the lanes that have left would spoil the guess.
        let (own, lanes) = (self.type_of(base), self.outer_lanes());
        let distances = lanes.map(|lane| self.distance_to(lane, stride, own));
        let ends = distances.map(|distance| self.out.ins().iadd(base, distance));
        self.guess_in_order(ends, stride, ty.is_signed());
        let [first, last] = ends.map(|end| self.compute_with(compute, |_, _| Held::Value(end)));
        let [first, last] = match is_uniform {
            true => [first, last],
            false => [self.out.ins().isub(first, distances[0]), self.out.ins().isub(last, distances[1])],
        };
        let is_right = self.out.ins().icmp(IntCC::Equal, first, last);
        self.guess(is_right);
        Some(if is_uniform { Held::Value(first) } else { Held::Affine { base: first, stride } })
    }

    fn compare_affine(&mut self, Relation(outcomes): Relation, ty: Type, compute: &Compute) -> Option<Held> {
        let ([a, b, ..], is_signed) = (compute.sources, ty.is_signed());
        let is_equality = outcomes & Relation::LESS == (outcomes & Relation::GREATER) >> 2;
        if let (Held::Affine { stride, .. }, Held::Affine { stride: other, .. }) =
            (self.held(a), self.held(b))
        {
            for source in [a, b].into_iter().filter(|_| stride == other) {
                let (base, _) = self.affine(source, ty.bits)?;
                if !is_equality {
                    self.guess_no_wrap(base, stride, is_signed)?;
                }
            }
            return (stride == other).then(|| Held::Value(self.compute_base(compute)));
        }
        let (base, stride, other, is_swapped) = self.affine_and_uniform(compute, ty)?;
        let shift = i64::from(u64::try_from(stride).ok().filter(|stride| stride.is_power_of_two())?.ilog2());
        if !is_equality {
            self.guess_no_wrap(base, stride, is_signed)?;
        }
        // The lanes below the other operand are the first so many, and the next one may equal it.
        let other = self.get(other, self.type_of(base));
        let distance = self.out.ins().isub(other, base);
        let distance = self.resize(distance, I64, false);
        let (one, none, lanes) = (self.word(1), self.word(0), self.word(WARP_SIZE));
        let lane = self.out.ins().rotr_imm(distance, shift);
        let lane = self.out.ins().umin(lane, lanes);
        let equal = self.out.ins().ishl(one, lane);
        let below = if is_equality {
            none
        } else {
            let before = self.out.ins().iadd_imm(distance, -1);
            let highest = self.out.ins().ushr_imm(before, shift);
            let last = self.word(LAST_LANE as usize);
            let (highest, two) = (self.out.ins().umin(highest, last), self.word(2));
            let next = self.out.ins().ishl(two, highest);
            let below = self.out.ins().iadd_imm(next, -1);
            let less = if is_signed { IntCC::SignedLessThan } else { IntCC::UnsignedLessThan };
            let has_any = self.out.ins().icmp(less, base, other);
            self.out.ins().select(has_any, below, none)
        };
        let up_to = self.out.ins().bor(below, equal);
        let outcomes =
            if is_swapped { outcomes & 2 | outcomes >> 2 & 1 | (outcomes & 1) << 2 } else { outcomes };
        let is_complement = outcomes & Relation::GREATER != 0;
        let chosen = match if is_complement { !outcomes & 3 } else { outcomes } {
            Relation::LESS => below,
            Relation::EQUAL => equal,
            _ => up_to,
        };
        let chosen = self.out.ins().ireduce(I32, chosen);
        Some(Held::Mask(if is_complement { self.out.ins().bnot(chosen) } else { chosen }))
    }
}
