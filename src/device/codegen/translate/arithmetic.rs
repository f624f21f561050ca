//! Instructions that only compute. Primitives become the host's instructions, and the others a
//! call of the interpreter's own rule.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::floats::compare_floats;
use super::held::Held;
use super::translator::Translator;
use super::values::{host_type, integer_type};
use crate::codegen::callbacks::compute::apply;
use crate::ir::{Compute, Guard, Reg};
use crate::ptx::types::Type;
use crate::semantics::{Operator, Primitive, Relation, Rule};

pub fn condition(Relation(outcomes): Relation, is_signed: bool) -> IntCC {
    use IntCC::*;
    let signed =
        [SignedLessThan, Equal, SignedLessThanOrEqual, SignedGreaterThan, NotEqual, SignedGreaterThanOrEqual];
    let signed = signed[usize::from(outcomes) - 1];
    if is_signed { signed } else { signed.unsigned() }
}

impl Translator<'_> {
    pub fn apply_rule(&mut self, rule: &Rule, [a, b, c, d]: [Value; 4]) -> Value {
        let rule = self.word(std::ptr::from_ref(rule).expose_provenance());
        self.call_back(apply as _, &[rule, a, b, c, d])
    }

    pub fn compute(&mut self, compute: &Compute) {
        let &Compute { d, sources, ref rule, kept, primitive } = compute;
        if let [Held::Constant(a), Held::Constant(b), Held::Constant(c), Held::Constant(e)] =
            sources.map(|source| self.held(source))
        {
            return self.hold(d, Held::Constant(rule.apply([a, b, c, e]) & kept));
        }
        if primitive.and_then(|primitive| self.primitive(primitive, compute)).is_none() {
            let words = sources.map(|source| self.get(source, I64));
            let result = self.apply_rule(rule, words);
            self.set(d, result, kept);
        }
    }

    /// A cheap integer instruction under a guard, without a branch. False for any other.
    pub fn compute_if(&mut self, guard: Guard, compute: &Compute) -> bool {
        use Operator::*;
        let is_cheap = |Primitive { operator, ty }| {
            ty.format().is_none()
                && matches!(operator, Move | Add | Subtract | And | Or | Xor | Not | Negate | Compare(_))
        };
        let old = self.held(compute.d);
        let is_integer = |held| {
            matches!(held, Held::Constant(_))
                || matches!(held, Held::Value(value) if self.type_of(value).is_int())
        };
        if !compute.primitive.is_some_and(is_cheap)
            || !is_integer(old)
            || !compute.sources.iter().all(|&source| is_integer(self.held(source)))
        {
            return false;
        }
        let (truth, ty) =
            (self.truth(guard.predicate), integer_type(self.body.types[compute.d as usize].bits));
        self.compute(compute);
        let (new, old) = (self.get(compute.d, ty), self.exact(old, ty));
        let (if_true, if_false) = if guard.sense { (new, old) } else { (old, new) };
        let chosen = self.out.ins().select(truth, if_true, if_false);
        self.hold(compute.d, Held::Value(chosen));
        true
    }

    /// `None`, before anything is emitted, for one that is left to its rule.
    fn primitive(&mut self, Primitive { operator, ty }: Primitive, compute: &Compute) -> Option<()> {
        let &Compute { d, sources: [a, b, c, _], kept, .. } = compute;
        match operator {
            Operator::Move => self.copy(d, a, kept),
            Operator::Select => {
                let is_float = |held| matches!(held, Held::Value(value) | Held::HostFloat(value) if self.type_of(value).is_float());
                let as_floats = ty.bits >= 32 && (is_float(self.held(a)) || is_float(self.held(b)));
                let ty = if as_floats {
                    host_type(if ty.bits == 32 { Type::F32 } else { Type::F64 })
                } else {
                    integer_type(ty.bits)
                };
                let (a, b, truth) = (self.get(a, ty), self.get(b, ty), self.truth(c));
                let chosen = self.out.ins().select(truth, a, b);
                self.set(d, chosen, kept);
            }
            Operator::Compare(relation) => {
                let truth = self.compare(relation, ty, a, b);
                self.hold(d, Held::Value(truth));
            }
            Operator::Set(relation) => {
                let truth = self.compare(relation, ty, a, b);
                let bit = self.resize(truth, I32, false);
                let all = self.out.ins().ineg(bit);
                self.set(d, all, kept);
            }
            Operator::Convert(to, _) if to.is_integer() && ty.is_integer() => {
                let value = self.get(a, host_type(ty));
                let value = self.resize(value, host_type(to), ty.is_signed());
                self.set_extended(d, value, to, kept);
            }
            Operator::Convert(to, round) => self.convert_float(compute, ty, to, round)?,
            _ if ty == Type::PRED => {
                let (a, b) = (self.truth(a), self.truth(b));
                let truth = if operator == Operator::Not {
                    self.out.ins().bxor_imm(a, 1)
                } else {
                    self.logic(operator, a, b)?
                };
                self.hold(d, Held::Value(truth));
            }
            _ if ty.format().is_some() => self.float_arithmetic(operator, ty, compute)?,
            _ => {
                let result = self.integer_arithmetic(operator, ty, [a, b, c])?;
                self.set(d, result, kept);
            }
        }
        Some(())
    }

    fn copy(&mut self, d: Reg, source: Reg, kept: u64) {
        match self.held(source) {
            held @ (Held::Value(value) | Held::HostFloat(value))
                if self.type_of(value).bits().min(self.body.types[source as usize].bits)
                    <= kept.count_ones() =>
            {
                self.hold(d, held);
            }
            held => {
                let value = self.exact(held, I64);
                self.set(d, value, kept);
            }
        }
    }

    fn compare(&mut self, relation: Relation, ty: Type, a: Reg, b: Reg) -> Value {
        let [a, b] = [a, b].map(|source| self.number(source, host_type(ty)));
        if ty.format().is_some() {
            compare_floats(&mut self.out, relation, a, b)
        } else {
            self.out.ins().icmp(condition(relation, ty.is_signed()), a, b)
        }
    }

    pub fn logic(&mut self, operator: Operator, a: Value, b: Value) -> Option<Value> {
        Some(match operator {
            Operator::And => self.out.ins().band(a, b),
            Operator::Or => self.out.ins().bor(a, b),
            Operator::Xor => self.out.ins().bxor(a, b),
            _ => return None,
        })
    }

    fn integer_arithmetic(&mut self, operator: Operator, ty: Type, sources: [Reg; 3]) -> Option<Value> {
        use Operator::*;
        let (own, wide, is_signed) = (host_type(ty), integer_type(2 * ty.bits.min(32)), ty.is_signed());
        let [a, b] = [0, 1].map(|index| self.get(sources[index], own));
        Some(match operator {
            Add => self.out.ins().iadd(a, b),
            Subtract => self.out.ins().isub(a, b),
            MultiplyHigh if ty.bits == 64 && is_signed => self.out.ins().smulhi(a, b),
            MultiplyHigh if ty.bits == 64 => self.out.ins().umulhi(a, b),
            Multiply | MultiplyAdd | MultiplyHigh | MultiplyWide | MultiplyAddWide => {
                let width = if matches!(operator, Multiply | MultiplyAdd) { own } else { wide };
                let [a, b] = [a, b].map(|factor| self.resize(factor, width, is_signed));
                let (product, addend) = (self.out.ins().imul(a, b), self.get(sources[2], width));
                match operator {
                    MultiplyHigh => self.out.ins().ushr_imm(product, i64::from(ty.bits)),
                    MultiplyAdd | MultiplyAddWide => self.out.ins().iadd(product, addend),
                    _ => product,
                }
            }
            Divide | Remainder => self.divide(operator == Divide, ty, a, sources[1]),
            Negate => self.out.ins().ineg(a),
            Absolute => self.out.ins().iabs(a),
            Minimum if is_signed => self.out.ins().smin(a, b),
            Minimum => self.out.ins().umin(a, b),
            Maximum if is_signed => self.out.ins().smax(a, b),
            Maximum => self.out.ins().umax(a, b),
            Not => self.out.ins().bnot(a),
            IsZero => self.out.ins().icmp_imm(IntCC::Equal, a, 0),
            ShiftLeft | ShiftRight => self.shift(operator == ShiftLeft, ty, a, sources[1]),
            CountOnes => self.out.ins().popcnt(a),
            LeadingZeros => self.out.ins().clz(a),
            Funnel { is_left } => {
                let [low, high] = [a, b].map(|half| self.resize(half, I64, false));
                let high = self.out.ins().ishl_imm(high, 32);
                let (count, both) = (self.get(sources[2], I32), self.out.ins().bor(high, low));
                let count = self.out.ins().band_imm(count, 31);
                let shifted =
                    if is_left { self.out.ins().ishl(both, count) } else { self.out.ins().ushr(both, count) };
                self.out.ins().ushr_imm(shifted, if is_left { 32 } else { 0 })
            }
            Extract => {
                let (above, below) = self.constant_field(ty, sources[1], sources[2])?;
                let raised = self.out.ins().ishl_imm(a, above);
                if is_signed {
                    self.out.ins().sshr_imm(raised, below)
                } else {
                    self.out.ins().ushr_imm(raised, below)
                }
            }
            _ => return self.logic(operator, a, b),
        })
    }

    /// How far `bfe` shifts left and then right, if its field is constant and lies within the value.
    pub fn constant_field(&self, ty: Type, start: Reg, length: Reg) -> Option<(i64, i64)> {
        let (Held::Constant(start), Held::Constant(length @ 1..=64)) = (self.held(start), self.held(length))
        else {
            return None;
        };
        let above = u64::from(ty.bits).checked_sub(start.checked_add(length)?)?;
        Some((above as i64, (above + start) as i64))
    }

    /// PTX does not take the count modulo the width, as the hosts do.
    fn shift(&mut self, is_left: bool, ty: Type, value: Value, count: Reg) -> Value {
        let count = self.get(count, I32);
        if ty.is_signed() && !is_left {
            let most = self.constant(I32, u64::from(ty.bits) - 1);
            let count = self.out.ins().umin(count, most);
            return self.out.ins().sshr(value, count);
        }
        let shifted =
            if is_left { self.out.ins().ishl(value, count) } else { self.out.ins().ushr(value, count) };
        let (is_small, nothing) = (
            self.out.ins().icmp_imm(IntCC::UnsignedLessThan, count, i64::from(ty.bits)),
            self.constant(host_type(ty), 0),
        );
        self.out.ins().select(is_small, shifted, nothing)
    }

    /// Division by 0 gives all ones, and by -1 wraps around. On the hosts, both may trap.
    fn divide(&mut self, wants_quotient: bool, ty: Type, a: Value, divisor: Reg) -> Value {
        let b = self.get(divisor, host_type(ty));
        let usual = |this: &mut Self| match (wants_quotient, ty.is_signed()) {
            (true, true) => this.out.ins().sdiv(a, b),
            (true, false) => this.out.ins().udiv(a, b),
            (false, true) => this.out.ins().srem(a, b),
            (false, false) => this.out.ins().urem(a, b),
        };
        if matches!(self.held(divisor), Held::Constant(bits) if !matches!(ty.value(bits), 0 | -1)) {
            return usual(self);
        }
        let raised = self.out.ins().iadd_imm(b, i64::from(ty.is_signed()));
        let is_special =
            self.out.ins().icmp_imm(IntCC::UnsignedLessThanOrEqual, raised, i64::from(ty.is_signed()));
        let special = |this: &mut Self| {
            let by_minus_one =
                if wants_quotient { this.out.ins().ineg(a) } else { this.constant(host_type(ty), 0) };
            let by_zero = this.constant(host_type(ty), u64::MAX);
            this.out.ins().select(b, by_minus_one, by_zero)
        };
        self.choose(is_special, special, usual)
    }
}
