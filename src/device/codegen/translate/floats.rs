//! Single and double precision. The hosts compute what a GPU does, but for the bits of a NaN.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, F64X2, I64};
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};

use super::held::Held;
use super::translator::Translator;
use super::values::host_type;
use crate::codegen::executable::{HAS_GPU_NANS, has_modern_floats};
use crate::ir::Compute;
use crate::ptx::float::{NEAREST, Round};
use crate::ptx::types::Type;
use crate::semantics::{Operator, Relation};

/// This and `round` take scalars or vectors.
pub fn compare_floats(out: &mut FuncCursor, Relation(outcomes): Relation, a: Value, b: Value) -> Value {
    use FloatCC::*;
    // The unordered relations are the complements of the ordered ones, which both hosts have.
    let is_complement = outcomes & Relation::UNORDERED != 0;
    let truth = match if is_complement { !outcomes & 7 } else { outcomes } {
        5 => {
            let (is_less, is_greater) = (out.ins().fcmp(LessThan, a, b), out.ins().fcmp(GreaterThan, a, b));
            out.ins().bor(is_less, is_greater)
        }
        2 if is_complement => return out.ins().fcmp(NotEqual, a, b),
        1 => out.ins().fcmp(LessThan, a, b),
        2 => out.ins().fcmp(Equal, a, b),
        3 => out.ins().fcmp(LessThanOrEqual, a, b),
        4 => out.ins().fcmp(GreaterThan, a, b),
        6 => out.ins().fcmp(GreaterThanOrEqual, a, b),
        _ => out.ins().fcmp(Ordered, a, b),
    };
    match (is_complement, out.func.dfg.value_type(truth).is_vector()) {
        (false, _) => truth,
        (_, true) => out.ins().bnot(truth),
        _ => out.ins().icmp_imm(IntCC::Equal, truth, 0),
    }
}

/// The host must have modern floats.
pub fn round(out: &mut FuncCursor, value: Value, direction: Round) -> Value {
    match direction {
        Round::TowardZero => out.ins().trunc(value),
        Round::TowardNegative => out.ins().floor(value),
        Round::TowardPositive => out.ins().ceil(value),
        _ => out.ins().nearest(value),
    }
}

impl Translator<'_> {
    /// Of two NaNs, x86-64 passes on the first operand's. Cranelift would swap the operands to use one
    /// straight from memory, so this hides a load from it.
    fn kept_first(&mut self, value: Value) -> Value {
        let dfg = &self.out.func.dfg;
        let is_loaded =
            dfg.value_def(value).inst().is_some_and(|inst| dfg.insts[inst].opcode() == Opcode::Load);
        if !HAS_GPU_NANS || !is_loaded || self.type_of(value) != F64 {
            return value;
        }
        let vector = self.out.ins().scalar_to_vector(F64X2, value);
        self.out.ins().extractlane(vector, 0)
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
        let a = if matches!(operator, Add | Multiply | MultiplyAdd) { self.kept_first(a) } else { a };
        let result = match operator {
            Add => self.out.ins().fadd(a, b),
            Subtract => self.out.ins().fsub(a, b),
            Multiply => self.out.ins().fmul(a, b),
            Divide => self.out.ins().fdiv(a, b),
            // On x86-64, Cranelift's second factor is the one whose NaN wins.
            MultiplyAdd if has_modern_floats() => self.out.ins().fma(b, a, c),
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
            if self.request.facts.numbers.contains(compute.d) {
                Held::Value(result)
            } else {
                Held::HostFloat(result)
            }
        } else if HAS_GPU_NANS {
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

    fn round(&mut self, value: Value, direction: Round) -> Option<Value> {
        has_modern_floats().then(|| round(&mut self.out, value, direction))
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
