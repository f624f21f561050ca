//! Single and double precision. The hosts compute what a GPU does, but for the bits of a NaN.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::translator::{Held, Translator};
use super::values::host_type;
use crate::codegen::executable::has_modern_floats;
use crate::ir::Compute;
use crate::ptx::float::{NEAREST, Round};
use crate::ptx::types::Type;
use crate::semantics::{Operator, Relation};

impl Translator<'_> {
    pub fn compare_floats(&mut self, Relation(outcomes): Relation, a: Value, b: Value) -> Value {
        use FloatCC::*;
        // The unordered relations are the complements of the ordered ones, which both hosts have.
        let is_complement = outcomes & Relation::UNORDERED != 0;
        let truth = match if is_complement { !outcomes & 7 } else { outcomes } {
            5 => {
                let (is_less, is_greater) =
                    (self.out.ins().fcmp(LessThan, a, b), self.out.ins().fcmp(GreaterThan, a, b));
                self.out.ins().bor(is_less, is_greater)
            }
            2 if is_complement => return self.out.ins().fcmp(NotEqual, a, b),
            1 => self.out.ins().fcmp(LessThan, a, b),
            2 => self.out.ins().fcmp(Equal, a, b),
            3 => self.out.ins().fcmp(LessThanOrEqual, a, b),
            4 => self.out.ins().fcmp(GreaterThan, a, b),
            6 => self.out.ins().fcmp(GreaterThanOrEqual, a, b),
            _ => self.out.ins().fcmp(Ordered, a, b),
        };
        if is_complement { self.out.ins().icmp_imm(IntCC::Equal, truth, 0) } else { truth }
    }

    pub fn float_arithmetic(&mut self, operator: Operator, ty: Type, compute: &Compute) -> Option<()> {
        use Operator::*;
        let own = host_type(ty);
        if operator == CopySign {
            let [sign, magnitude] = [0, 1].map(|index| self.get(compute.sources[index], own));
            let result = self.out.ins().fcopysign(magnitude, sign);
            self.hold(compute.d, Held::Value(result));
            return Some(());
        }
        let [a, b, c] = [0, 1, 2].map(|index| self.number(compute.sources[index], own));
        let result = match operator {
            Add => self.out.ins().fadd(a, b),
            Subtract => self.out.ins().fsub(a, b),
            Multiply => self.out.ins().fmul(a, b),
            Divide => self.out.ins().fdiv(a, b),
            MultiplyAdd if has_modern_floats() => self.out.ins().fma(a, b, c),
            Reciprocal => {
                let one = self.constant(own, ty.format()?.encode(1.0, NEAREST));
                self.out.ins().fdiv(one, a)
            }
            SquareRoot => self.out.ins().sqrt(a),
            Negate | Absolute => {
                let result = if operator == Negate { self.out.ins().fneg(a) } else { self.out.ins().fabs(a) };
                let is_nan = self.is_nan(a);
                // A NaN keeps its sign, and becomes quiet as it does in an addition.
                if own == F32 {
                    result
                } else {
                    self.choose(is_nan, |this| this.out.ins().fadd(a, a), |_| result)
                }
            }
            Minimum | Maximum => {
                let has_nan = self.out.ins().fcmp(FloatCC::Unordered, a, b);
                let numbers = |this: &mut Self| {
                    if operator == Minimum { this.out.ins().fmin(a, b) } else { this.out.ins().fmax(a, b) }
                };
                self.choose(has_nan, |this| this.prefer_number(a, b), numbers)
            }
            _ => return None,
        };
        self.set_number(compute, result);
        Some(())
    }

    fn prefer_number(&mut self, a: Value, b: Value) -> Value {
        let is_nan = self.is_nan(b);
        let chosen = self.out.ins().select(is_nan, a, b);
        let (is_nan, quiet) = (self.is_nan(chosen), self.out.ins().fadd(chosen, chosen));
        self.out.ins().select(is_nan, quiet, chosen)
    }

    fn set_number(&mut self, compute: &Compute, result: Value) {
        let held = if self.type_of(result) == F32 {
            Held::HostFloat(result)
        } else if cfg!(target_arch = "x86_64") {
            // In double precision, its NaNs are a GPU's.
            Held::Value(result)
        } else {
            let (is_nan, by_rule) = (self.is_nan(result), |this: &mut Self| {
                let words = compute.sources.map(|source| this.get(source, I64));
                let bits = this.apply_rule(&compute.rule, words);
                this.reinterpret(bits, F64)
            });
            Held::Value(self.choose(is_nan, by_rule, |_| result))
        };
        self.hold(compute.d, held);
    }

    fn round(&mut self, value: Value, round: Round) -> Option<Value> {
        has_modern_floats().then(|| match round {
            Round::TowardZero => self.out.ins().trunc(value),
            Round::TowardNegative => self.out.ins().floor(value),
            Round::TowardPositive => self.out.ins().ceil(value),
            _ => self.out.ins().nearest(value),
        })
    }

    pub fn convert_float(
        &mut self,
        compute: &Compute,
        from: Type,
        to: Type,
        round: Option<Round>,
    ) -> Option<()> {
        let (d, source, target) = (compute.d, compute.sources[0], host_type(to));
        if from.is_integer() {
            let value = self.get(source, host_type(from));
            let wide = self.resize(value, I64, from.is_signed());
            let is_large = from.bits == 64 && !from.is_signed();
            let result = if is_large {
                self.out.ins().fcvt_from_uint(target, wide)
            } else {
                self.out.ins().fcvt_from_sint(target, wide)
            };
            self.hold(d, Held::Value(result));
        } else if to.is_integer() {
            let (round, value) = (round.filter(|_| to.bits >= 32)?, self.number(source, host_type(from)));
            let whole = if round == Round::TowardZero { value } else { self.round(value, round)? };
            let mut result = if to.is_signed() {
                self.out.ins().fcvt_to_sint_sat(target, whole)
            } else {
                self.out.ins().fcvt_to_uint_sat(target, whole)
            };
            if from.bits == 64 || to.bits == 64 {
                let (is_nan, top_bit) = (self.is_nan(value), self.constant(target, 1 << (to.bits - 1)));
                result = self.out.ins().select(is_nan, top_bit, result);
            }
            self.set_extended(d, result, to, compute.kept);
        } else if from == to {
            let value = self.number(source, target);
            let result = self.round(value, round?)?;
            self.set_number(compute, result);
        } else {
            let value = self.get(source, host_type(from));
            let result = if target == F64 {
                self.out.ins().fpromote(F64, value)
            } else {
                self.out.ins().fdemote(F32, value)
            };
            self.hold(d, Held::Value(result));
        }
        Some(())
    }
}
