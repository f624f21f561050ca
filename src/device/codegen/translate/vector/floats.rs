//! Single and double precision, on rows.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32X4, F64X2, I32X4};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::graph::{Kind, cast, pick, splat};
use crate::codegen::executable::{HAS_GPU_NANS, has_modern_floats};
use crate::codegen::translate::floats::{compare_floats, round};
use crate::codegen::translate::held::NodeId;
use crate::codegen::translate::translator::Translator;
use crate::ir::{Compute, Reg};
use crate::ptx::float::{Format, NEAREST, Round};
use crate::ptx::types::Type;
use crate::semantics::{Operator, Relation};

fn is_nan(out: &mut FuncCursor, a: Value) -> Value {
    out.ins().fcmp(FloatCC::Unordered, a, a)
}

fn choose(out: &mut FuncCursor, truth: Value, yes: Value, no: Value) -> Value {
    let ty = out.func.dfg.value_type(yes);
    let truth = cast(out, truth, ty);
    out.ins().bitselect(truth, yes, no)
}

/// A result in double precision with the NaN that `Format::nan` gives.
fn with_gpu_nan(out: &mut FuncCursor, result: Value, sources: &[Value]) -> Value {
    let (quiet, mut nan) = (splat(out, F64X2, 1 << 51), splat(out, F64X2, Format::Double.nan(&[])));
    for &source in sources.iter().rev() {
        let truth = is_nan(out, source);
        nan = choose(out, truth, source, nan);
    }
    let (truth, nan) = (is_nan(out, result), out.ins().bor(nan, quiet));
    choose(out, truth, nan, result)
}

/// `min` and `max` prefer a number to a NaN, and rank -0 below +0.
fn extreme(out: &mut FuncCursor, is_least: bool, a: Value, b: Value) -> Value {
    let is_better = out.ins().fcmp(if is_least { FloatCC::LessThan } else { FloatCC::GreaterThan }, a, b);
    let (is_alone, is_equal) = (is_nan(out, b), out.ins().fcmp(FloatCC::Equal, a, b));
    let prefers_a = out.ins().bor(is_better, is_alone);
    let (chosen, zero) =
        (choose(out, prefers_a, a, b), if is_least { out.ins().bor(a, b) } else { out.ins().band(a, b) });
    choose(out, is_equal, zero, chosen)
}

impl Translator<'_> {
    /// For arithmetic, to which one NaN is as good as another.
    fn number_node(&mut self, register: Reg, kind: Kind) -> NodeId {
        let node = self.raw_node(register, kind);
        if self.graph.kind(node) == kind { node } else { self.graph.convert(node, kind) }
    }

    /// `has_gpu_nans` says that the operation gives them by itself in double precision.
    fn arithmetic<const N: usize>(
        &mut self,
        ty: Type,
        sources: [Reg; N],
        has_gpu_nans: bool,
        emit: impl Fn(&mut FuncCursor, [Value; N]) -> Value + 'static,
    ) -> NodeId {
        let kind = Kind::of_bits(ty.bits);
        let operands = sources.map(|source| self.number_node(source, kind));
        let node = self.graph.map(kind.floats(), operands, move |out, operands| {
            let result = emit(out, operands);
            if kind == Kind::Wide && !has_gpu_nans { with_gpu_nan(out, result, &operands) } else { result }
        });
        self.graph.nodes[node].is_host_float = kind == Kind::Narrow;
        node
    }

    pub fn float_nodes(&mut self, operator: Operator, ty: Type, [a, b, c]: [Reg; 3]) -> Option<NodeId> {
        use Operator::*;
        let (kind, format) = (Kind::of_bits(ty.bits), ty.format()?);
        Some(match operator {
            Add => self.arithmetic(ty, [a, b], HAS_GPU_NANS, |out, [a, b]| out.ins().fadd(a, b)),
            Subtract => self.arithmetic(ty, [a, b], HAS_GPU_NANS, |out, [a, b]| out.ins().fsub(a, b)),
            Multiply => self.arithmetic(ty, [a, b], HAS_GPU_NANS, |out, [a, b]| out.ins().fmul(a, b)),
            Divide => self.arithmetic(ty, [a, b], HAS_GPU_NANS, |out, [a, b]| out.ins().fdiv(a, b)),
            // On x86-64, Cranelift's second factor is the one whose NaN wins.
            MultiplyAdd if has_modern_floats() => {
                self.arithmetic(ty, [a, b, c], HAS_GPU_NANS, |out, [a, b, c]| out.ins().fma(b, a, c))
            }
            SquareRoot => self.arithmetic(ty, [a], HAS_GPU_NANS, |out, [a]| out.ins().sqrt(a)),
            Reciprocal => self.arithmetic(ty, [a], HAS_GPU_NANS, move |out, [a]| {
                let one = splat(out, kind.floats(), format.encode(1.0, NEAREST));
                out.ins().fdiv(one, a)
            }),
            Negate => self.arithmetic(ty, [a], false, |out, [a]| out.ins().fneg(a)),
            Absolute => self.arithmetic(ty, [a], false, |out, [a]| out.ins().fabs(a)),
            Minimum | Maximum => {
                self.arithmetic(ty, [a, b], false, move |out, [a, b]| extreme(out, operator == Minimum, a, b))
            }
            CopySign => {
                let operands =
                    [self.graph.constant(kind, format.sign()), self.node_of(a, kind), self.node_of(b, kind)];
                self.graph.map(kind.integers(), operands, |out, [bit, sign, magnitude]| {
                    out.ins().bitselect(bit, sign, magnitude)
                })
            }
            _ => return None,
        })
    }

    pub fn compare_float_nodes(&mut self, relation: Relation, ty: Type, a: Reg, b: Reg) -> NodeId {
        let kind = Kind::of_bits(ty.bits);
        let operands = [a, b].map(|source| self.number_node(source, kind));
        self.graph.test(kind.floats(), operands, move |out, [a, b]| compare_floats(out, relation, a, b))
    }

    pub fn convert_nodes(
        &mut self,
        compute: &Compute,
        from: Type,
        to: Type,
        direction: Option<Round>,
    ) -> Option<NodeId> {
        let (source, is_signed) = (compute.sources[0], from.is_signed() || to.is_signed());
        if from.is_integer() {
            let node = (from.bits <= 32).then(|| self.integer_node(source, from, Kind::Narrow))?;
            return Some(match to.bits {
                64 => self.double_of(node, is_signed),
                _ if is_signed || from.bits < 32 => {
                    self.graph.map(I32X4, [node], |out, [a]| out.ins().fcvt_from_sint(F32X4, a))
                }
                _ => self.graph.map(I32X4, [node], |out, [a]| out.ins().fcvt_from_uint(F32X4, a)),
            });
        } else if !to.is_integer() && from != to {
            let node = self.node_of(source, Kind::of_bits(from.bits));
            return Some(if to.bits == 64 { self.promote(node) } else { self.demote(node) });
        }
        let direction = direction.filter(|_| has_modern_floats())?;
        if from == to {
            return Some(
                self.arithmetic(from, [source], HAS_GPU_NANS, move |out, [a]| round(out, a, direction)),
            );
        }
        let node = (to.bits == 32 && compute.kept <= u32::MAX.into())
            .then(|| self.number_node(source, Kind::of_bits(from.bits)))?;
        if from.bits == 32 {
            return Some(self.graph.map(F32X4, [node], move |out, [a]| {
                let whole = if direction == Round::TowardZero { a } else { round(out, a, direction) };
                if is_signed {
                    out.ins().fcvt_to_sint_sat(I32X4, whole)
                } else {
                    out.ins().fcvt_to_uint_sat(I32X4, whole)
                }
            }));
        }
        let (least, most) =
            if is_signed { (f64::from(i32::MIN), f64::from(i32::MAX)) } else { (0.0, f64::from(u32::MAX)) };
        let clamped = self.graph.map(F64X2, [node], move |out, [a]| {
            let mut whole = round(out, a, direction);
            // A NaN gives only the top bit.
            for (condition, limit) in [
                (FloatCC::LessThan, least),
                (FloatCC::GreaterThan, most),
                (FloatCC::Unordered, f64::from(i32::MIN)),
            ] {
                let limit = splat(out, F64X2, limit.to_bits());
                let is_beyond = out.ins().fcmp(condition, whole, limit);
                whole = choose(out, is_beyond, limit, whole);
            }
            whole
        });
        Some(self.low_bits(clamped))
    }

    fn promote(&mut self, node: NodeId) -> NodeId {
        self.graph.operation(Kind::Wide, [node], |out, [chunk]| {
            let high = pick(out, chunk, [2, 3, 2, 3]);
            [chunk[0], high].map(|words| {
                let singles = cast(out, words, F32X4);
                out.ins().fvpromote_low(singles)
            })
        })
    }

    fn demote(&mut self, node: NodeId) -> NodeId {
        self.graph.operation(Kind::Narrow, [node], |out, [chunk]| {
            let halves = chunk.map(|half| {
                let doubles = cast(out, half, F64X2);
                out.ins().fvdemote(doubles)
            });
            [pick(out, halves, [0, 1, 4, 5]); 2]
        })
    }
}
