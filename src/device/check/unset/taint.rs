//! Which bits of a value come from memory that nothing wrote, and what becomes of them.
//!
//! No instruction has a rule of its own for that. Its usual rule is tried with other values in the
//! unset bits, and the bits of the result that change are unset. So masking, shifting and
//! selecting are exact, whichever instructions a compiler uses for them.

use std::array::from_fn;

use foldhash::HashMap;

use crate::check::sites::Site;
use crate::interpret::Frame;
use crate::ir::{Compute, MatrixStep, Reg};
use crate::lanes::{Mask, NarrowLanes, first};
use crate::limits::WARP_SIZE;
use crate::ptx::types::Type;
use crate::semantics::matrix::{MatrixOperation, Results};
use crate::semantics::{Operator, Primitive, Relation};

/// The load that first met the unset memory.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Origin {
    pub address: u64,
    pub site: Site,
    pub thread: u16,
}

impl Origin {
    /// The `address` of a shuffle's result, plus the lane that was not there to give it.
    pub const ABSENT_LANE: u64 = u64::MAX - WARP_SIZE as u64;
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Eq, Ord)]
pub enum Derivation {
    /// Its unset bits were only moved about, as padding and the neighbours of a bit-field are.
    #[default]
    Copied,
    /// It is an unset number doubled, negated or plus 0, unless it goes on to be merged with other bits.
    Scaled,
    Computed,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Taint {
    pub bits: u64,
    pub derivation: Derivation,
    pub origin: Origin,
}

impl Taint {
    pub fn is_clean(self) -> bool {
        self.bits == 0
    }

    pub fn masked(self, kept: u64) -> Taint {
        Taint { bits: self.bits & kept, ..self }
    }
}

/// Bits that look random. Copies of one value get the same, so that `x - x` is not unset.
fn noise(origin: Origin, trial: u64) -> u64 {
    let mix = |x: u64| (x ^ x >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(origin.address) ^ trial)).rotate_left(32)
}

/// The taint of an instruction's result, given the values and taints of its sources.
pub fn propagate(compute: &Compute, values: [u64; 4], taints: [Taint; 4]) -> Taint {
    use Operator::*;
    match compute.primitive.map(|primitive| primitive.operator) {
        Some(Move) => return taints[0].masked(compute.kept),
        Some(Select) if taints[2].is_clean() => {
            return taints[usize::from(values[2] & 1 == 0)].masked(compute.kept);
        }
        _ => {}
    }
    let Some(worst) =
        taints.into_iter().filter(|taint| !taint.is_clean()).max_by_key(|taint| taint.derivation)
    else {
        return Taint::default();
    };
    let with = |filling: &dyn Fn(Taint) -> u64| {
        let source =
            |index: usize| values[index] & !taints[index].bits | filling(taints[index]) & taints[index].bits;
        compute.rule.apply(std::array::from_fn(source)) & compute.kept
    };
    // `x ^ ((x ^ y) & mask)` puts a field into `x`, and must see the same bits on both sides.
    let may_cancel = compute.primitive.is_some_and(|primitive| primitive.operator == Xor)
        && taints[0].origin == taints[1].origin;
    let top = |taint: Taint| if may_cancel { 0 } else { 1 << (taint.bits | 1).ilog2() };
    let [a, b, c] = [1, 2, 3].map(|trial| with(&|taint| noise(taint.origin, trial)));
    let mixed = with(&|taint| noise(taint.origin, 1) ^ noise(taint.origin, 2) ^ noise(taint.origin, 3));
    let extremes = [with(&|_| 0), with(&|_| u64::MAX), with(&top), with(&|taint| !top(taint))];
    let mut bits = [b, c, mixed].into_iter().chain(extremes).fold(0, |bits, other| bits | a ^ other);
    bits |= u64::from(could_be_equal(compute, values, taints));

    let is_all_unset = |ty: Type| taints.iter().any(|taint| taint.bits & ty.mask() == ty.mask());
    // A few trials often miss what a float can do, as when all but one lose to the other operand of `max`.
    if let Some(Primitive { operator, ty }) = compute.primitive
        && ty.format().is_some()
        && !matches!(operator, Select | CopySign | Negate | Absolute)
        && is_all_unset(ty)
    {
        bits = compute.kept;
    }

    // Whatever only moves and masks bits is linear in them. Arithmetic is not, though it may seem so in a few trials.
    let meets = |own: usize, other: usize| taints[own].bits & (taints[other].bits | values[other]) != 0;
    let is_arithmetic = match compute.primitive.map(|primitive| primitive.operator) {
        Some(Add | Subtract) => (meets(0, 1) || meets(1, 0)) && taints[0] != taints[1],
        Some(Minimum | Maximum) => true,
        Some(Convert(to, _)) => compute.primitive.is_some_and(|from| from.ty.format() != to.format()),
        _ => false,
    };
    if is_arithmetic
        && matches!(compute.primitive, Some(Primitive { operator: Convert(..), ty }) if is_all_unset(ty))
    {
        bits = compute.kept;
    }
    let moves_bits = a ^ b ^ c == mixed && compute.kept != 1 && !is_arithmetic;
    let is_scaled = match compute.primitive {
        Some(Primitive { operator: And | Or | ShiftRight | Extract | Convert(..), .. }) => false,
        Some(Primitive { ty, .. }) => worst.bits & ty.mask() == ty.mask() && !may_cancel,
        // Such as `vadd` of an unset number and two zeros.
        None => bits == compute.kept && a == noise(worst.origin, 1) & bits,
    };
    let derivation = match worst.derivation {
        _ if !moves_bits || compute.primitive.is_some_and(Primitive::is_float_arithmetic) => {
            Derivation::Computed
        }
        Derivation::Computed => Derivation::Computed,
        _ if is_scaled => Derivation::Scaled,
        _ => Derivation::Copied,
    };
    Taint { bits, derivation, origin: worst.origin }
}

/// Whether a test for equality hangs on unset bits. No trial would hit the one value that is equal.
fn could_be_equal(compute: &Compute, [a, b, ..]: [u64; 4], [left, right, ..]: [Taint; 4]) -> bool {
    let Some(Primitive { operator: Operator::Compare(Relation(outcomes)), ty }) = compute.primitive else {
        return false;
    };
    let holds_for = |outcome| outcomes & outcome != 0;
    let unset = (left.bits | right.bits) & ty.mask();
    let is_one_value = left.origin == right.origin && left.bits == right.bits;
    holds_for(Relation::LESS) == holds_for(Relation::GREATER)
        && holds_for(Relation::LESS) != holds_for(Relation::EQUAL)
        && unset != 0
        && (a ^ b) & !unset & ty.mask() == 0
        && !is_one_value
}

/// The taints of one call's registers. Most calls have none.
#[derive(Default)]
pub struct FrameTaints {
    /// For each register, the lanes that have a taint.
    lanes: Vec<Mask>,
    taints: HashMap<Reg, Box<[Taint; WARP_SIZE]>>,
    tainted_registers: usize,
}

impl FrameTaints {
    #[inline]
    pub fn is_clean(&self) -> bool {
        self.tainted_registers == 0
    }

    pub fn reset(&mut self) {
        self.lanes.clear();
        self.tainted_registers = 0;
    }

    #[inline]
    pub fn lanes(&self, register: Reg) -> Mask {
        self.lanes.get(register as usize).copied().unwrap_or(0)
    }

    #[inline]
    pub fn get(&self, register: Reg, lane: usize) -> Taint {
        if self.lanes(register) >> lane & 1 == 0 { Taint::default() } else { self.taints[&register][lane] }
    }

    #[inline]
    pub fn clear(&mut self, register: Reg, lanes: Mask) {
        if let Some(tainted) = self.lanes.get_mut(register as usize).filter(|tainted| **tainted & lanes != 0)
        {
            *tainted &= !lanes;
            self.tainted_registers -= usize::from(*tainted == 0);
        }
    }

    /// All results get the origin of the first unset source.
    pub fn follow_matrix(&mut self, step: &MatrixStep, registers: &Frame) {
        let rows = |of: &dyn Fn(Reg, usize) -> u64| -> Vec<NarrowLanes> {
            step.sources.iter().map(|&source| from_fn(|lane| of(source, lane) as u32)).collect()
        };
        let (tainted, mut results) =
            (step.sources.iter().find(|&&source| self.lanes(source) != 0), Results::default());
        let mut taint =
            tainted.map_or(Taint::default(), |&source| self.get(source, first(self.lanes(source))));
        if !taint.is_clean() {
            let (values, unset) = (
                rows(&|source, lane| registers.get(source, lane)),
                rows(&|source, lane| self.get(source, lane).bits),
            );
            step.operation.spread(
                &from_fn(|at| &values[at % values.len()]),
                &from_fn(|at| &unset[at % unset.len()]),
                &mut results,
            );
        }
        if let MatrixOperation::Multiply(_) = *step.operation {
            taint.derivation = Derivation::Computed;
        }
        for (&d, row) in step.results.iter().zip(results) {
            row.into_iter()
                .enumerate()
                .for_each(|(lane, bits)| self.set(d, lane, Taint { bits: bits.into(), ..taint }));
        }
    }

    /// Clears the registers that these lanes will never read.
    pub fn prune(&mut self, lanes: Mask, mut is_live: impl FnMut(Reg) -> bool) {
        let is_dead = |register: &Reg| self.lanes(*register) & lanes != 0 && !is_live(*register);
        let dead: Vec<_> = self.taints.keys().copied().filter(is_dead).collect();
        dead.into_iter().for_each(|register| self.clear(register, lanes));
    }

    pub fn set(&mut self, register: Reg, lane: usize, taint: Taint) {
        if taint.is_clean() {
            return self.clear(register, 1 << lane);
        }
        self.tainted_registers += usize::from(self.lanes(register) == 0);
        self.lanes.resize(self.lanes.len().max(register as usize + 1), 0);
        self.lanes[register as usize] |= 1 << lane;
        self.taints.entry(register).or_default()[lane] = taint;
    }
}
