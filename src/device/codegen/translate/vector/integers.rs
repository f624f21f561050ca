//! Instructions that compute, on rows. Those that the host has no vector instruction for call their rule.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64X2, I32, I32X4, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::graph::{Kind, Place, cast, splat};
use crate::codegen::callbacks::compute::{apply_narrow, apply_wide};
use crate::codegen::executable::has_modern_floats;
use crate::codegen::translate::arithmetic::condition;
use crate::codegen::translate::held::{Held, NodeId};
use crate::codegen::translate::translator::Translator;
use crate::ir::{Compute, Reg};
use crate::ptx::types::Type;
use crate::semantics::{Operator, Primitive, Relation};

const GREATEST_TABLE_INDEX: u32 = u16::MAX as u32;

type Binary = fn(&mut FuncCursor, Value, Value) -> Value;

fn binary(operator: Operator, is_signed: bool) -> Option<Binary> {
    use Operator::*;
    Some(match (operator, is_signed) {
        (Add, _) => |out, a, b| out.ins().iadd(a, b),
        (Subtract, _) => |out, a, b| out.ins().isub(a, b),
        (Multiply | MultiplyAdd | MultiplyWide | MultiplyAddWide | MultiplyHigh, _) => {
            |out, a, b| out.ins().imul(a, b)
        }
        (And, _) => |out, a, b| out.ins().band(a, b),
        (Or, _) => |out, a, b| out.ins().bor(a, b),
        (Xor, _) => |out, a, b| out.ins().bxor(a, b),
        // Not every host has the minimum of 64-bit elements.
        (Minimum, true) => |out, a, b| extreme(out, IntCC::SignedLessThan, a, b),
        (Minimum, false) => |out, a, b| extreme(out, IntCC::UnsignedLessThan, a, b),
        (Maximum, true) => |out, a, b| extreme(out, IntCC::SignedGreaterThan, a, b),
        (Maximum, false) => |out, a, b| extreme(out, IntCC::UnsignedGreaterThan, a, b),
        _ => return None,
    })
}

fn extreme(out: &mut FuncCursor, prefers_first: IntCC, a: Value, b: Value) -> Value {
    match (out.func.dfg.value_type(a), prefers_first) {
        (I32X4, IntCC::SignedLessThan) => out.ins().smin(a, b),
        (I32X4, IntCC::UnsignedLessThan) => out.ins().umin(a, b),
        (I32X4, IntCC::SignedGreaterThan) => out.ins().smax(a, b),
        (I32X4, _) => out.ins().umax(a, b),
        _ => {
            let truth = out.ins().icmp(prefers_first, a, b);
            out.ins().bitselect(truth, a, b)
        }
    }
}

impl Translator<'_> {
    pub fn compute_rows(&mut self, compute: &Compute) {
        self.set_checkpoint();
        let first_new = self.graph.nodes.len();
        let node = compute.primitive.and_then(|primitive| self.vector_primitive(primitive, compute));
        if let Some(own) =
            node.filter(|&node| node >= first_new && self.request.facts.numbers.contains(compute.d))
        {
            self.graph.nodes[own].is_host_float = false;
        }
        let node = node.unwrap_or_else(|| self.apply_rule_to_rows(compute));
        let bound = self.bound_of(compute).filter(|&bound| bound <= GREATEST_TABLE_INDEX);
        self.graph.bounds.extend(bound.map(|bound| (node, bound)));
        self.set_node(compute.d, node, compute.kept);
    }

    /// The greatest result of an instruction that keeps only some bits of a 32-bit integer.
    fn bound_of(&self, &Compute { primitive, sources, .. }: &Compute) -> Option<u32> {
        let Primitive { operator, ty } = primitive.filter(|own| own.ty.bits == 32 && !own.ty.is_signed())?;
        match (operator, sources.map(|source| self.held(source))) {
            (Operator::And, [_, Held::Constant(mask), ..]) => Some(mask as u32),
            (Operator::ShiftRight, [_, Held::Constant(count @ ..32), ..]) => Some(u32::MAX >> count),
            (Operator::Extract, _) => Some(u32::MAX >> self.constant_field(ty, sources[1], sources[2])?.1),
            _ => None,
        }
    }

    fn apply_rule_to_rows(&mut self, compute: &Compute) -> NodeId {
        let fits = |&source: &Reg| match self.held(source) {
            Held::Constant(bits) => bits <= u32::MAX.into(),
            _ => self.body.types[source as usize].bits <= 32,
        };
        let is_narrow =
            compute.is_narrow() || (compute.kept <= u32::MAX.into() && compute.sources.iter().all(fits));
        let (kind, function) =
            if is_narrow { (Kind::Narrow, apply_narrow as *const ()) } else { (Kind::Wide, apply_wide as _) };
        let sources = self.rows_of(&compute.sources, kind);
        let (slot, results) = self.scratch_rows(1);
        let arguments = [&[self.pointer_to(compute), self.active(), results], &sources[..]].concat();
        self.call_back(function, &arguments);
        self.graph.leaf(kind, Place::Scratch(slot))
    }

    /// The low bits of a narrow node as an integer of a type, extended to all its 32.
    pub fn extend_within(&mut self, node: NodeId, ty: Type) -> NodeId {
        let (unused, is_signed) = (32 - i64::from(ty.bits), ty.is_signed());
        if unused <= 0 {
            return node;
        }
        self.graph.map(I32X4, [node], move |out, [a]| {
            let raised = out.ins().ishl_imm(a, unused);
            if is_signed { out.ins().sshr_imm(raised, unused) } else { out.ins().ushr_imm(raised, unused) }
        })
    }

    /// A register as an integer of a type, extended to the width of a kind.
    pub fn integer_node(&mut self, register: Reg, ty: Type, kind: Kind) -> NodeId {
        if ty.bits == 64 {
            return self.node_of(register, kind);
        }
        let node = self.node_of(register, Kind::Narrow);
        let node = self.extend_within(node, ty);
        if kind == Kind::Wide { self.graph.extend(node, ty.is_signed()) } else { node }
    }

    fn vector_primitive(
        &mut self,
        Primitive { operator, ty }: Primitive,
        compute: &Compute,
    ) -> Option<NodeId> {
        let ([a, b, c, _], bits) = (compute.sources, compute.kept.count_ones());
        let kind = if ty == Type::PRED { Kind::Truth } else { Kind::of_bits(ty.bits) };
        Some(match operator {
            Operator::Move => self.raw_node(a, Kind::of_bits(bits)),
            Operator::Select => {
                let [truth, a, b] =
                    [(c, Kind::Truth), (a, kind), (b, kind)].map(|(source, kind)| self.node_of(source, kind));
                self.graph.select(truth, a, b)
            }
            Operator::Compare(relation) => self.compare_nodes(relation, ty, a, b),
            Operator::Set(relation) => {
                let truth = self.compare_nodes(relation, ty, a, b);
                self.graph.map(I32X4, [truth], |_, [all]| all)
            }
            Operator::Convert(to, _) if to.is_integer() && ty.is_integer() => {
                let wanted = Kind::of_bits(bits);
                let node = self.integer_node(a, ty, if to.bits == 64 { wanted } else { Kind::Narrow });
                let node = self.extend_within(node, to);
                if self.graph.kind(node) == wanted || !to.is_signed() {
                    node
                } else {
                    self.graph.extend(node, true)
                }
            }
            Operator::Convert(to, round) => self.convert_nodes(compute, ty, to, round)?,
            _ if ty == Type::PRED => {
                let [a, b] = [a, b].map(|source| self.node_of(source, Kind::Truth));
                match binary(operator, false) {
                    Some(emit) => self.graph.test(I32X4, [a, b], move |out, [a, b]| emit(out, a, b)),
                    None => self.graph.test(I32X4, [a], |out, [a]| out.ins().bnot(a)),
                }
            }
            _ if ty.format().is_some() => self.float_nodes(operator, ty, [a, b, c])?,
            _ => self.integer_nodes(operator, ty, [a, b, c])?,
        })
    }

    fn compare_nodes(&mut self, relation: Relation, ty: Type, a: Reg, b: Reg) -> NodeId {
        if ty.format().is_some() {
            return self.compare_float_nodes(relation, ty, a, b);
        }
        let (kind, condition) = (Kind::of_bits(ty.bits), condition(relation, ty.is_signed()));
        let operands = [a, b].map(|source| self.integer_node(source, ty, kind));
        self.graph.test(kind.integers(), operands, move |out, [a, b]| out.ins().icmp(condition, a, b))
    }

    fn combine(&mut self, emit: Binary, a: NodeId, b: NodeId) -> NodeId {
        self.graph.map(self.graph.kind(a).integers(), [a, b], move |out, [a, b]| emit(out, a, b))
    }

    fn integer_nodes(&mut self, operator: Operator, ty: Type, [a, b, c]: [Reg; 3]) -> Option<NodeId> {
        use Operator::*;
        let is_doubled = matches!(operator, MultiplyWide | MultiplyAddWide | MultiplyHigh);
        let (kind, is_signed) = (Kind::of_bits(ty.bits << u8::from(is_doubled)), ty.is_signed());
        let (own, bits) = (kind.integers(), i64::from(ty.bits));
        if let Some(emit) = binary(operator, is_signed).filter(|_| !is_doubled || ty.bits < 64) {
            let nodes = [a, b].map(|source| self.integer_node(source, ty, kind));
            let result = self.combine(emit, nodes[0], nodes[1]);
            if ty.bits == 32 {
                self.note_sum(operator, result, [(a, nodes[0]), (b, nodes[1])]);
            }
            return Some(match operator {
                MultiplyAdd | MultiplyAddWide => {
                    let addend = self.node_of(c, kind);
                    self.combine(binary(Add, false)?, result, addend)
                }
                MultiplyHigh => {
                    self.graph.map(own, [result], move |out, [product]| out.ins().ushr_imm(product, bits))
                }
                _ => result,
            });
        }
        let is_possible = match operator {
            Negate | Absolute | Not => true,
            ShiftLeft | ShiftRight => self.held(b).is_uniform(),
            Funnel { .. } => self.held(c).is_uniform(),
            Extract => self.constant_field(ty, b, c).is_some(),
            Divide | Remainder => ty.bits <= 32 && has_modern_floats(),
            _ => false,
        };
        let value = is_possible.then(|| self.integer_node(a, ty, kind))?;
        Some(match operator {
            Negate => self.graph.map(own, [value], |out, [a]| out.ins().ineg(a)),
            Absolute => self.graph.map(own, [value], |out, [a]| out.ins().iabs(a)),
            Not => self.graph.map(own, [value], |out, [a]| out.ins().bnot(a)),
            ShiftLeft | ShiftRight => self.shift_node(operator == ShiftLeft, ty, value, b),
            Funnel { is_left } => {
                let (high, count) = (self.node_of(b, kind), self.get(c, I32));
                // The hosts take a count modulo 32, so the other half is shifted in two steps.
                let rest = self.out.ins().bnot(count);
                self.graph.map(own, [value, high], move |out, [low, high]| {
                    let (near, far) = if is_left {
                        (out.ins().ishl(high, count), out.ins().ushr_imm(low, 1))
                    } else {
                        (out.ins().ushr(low, count), out.ins().ishl_imm(high, 1))
                    };
                    let far = if is_left { out.ins().ushr(far, rest) } else { out.ins().ishl(far, rest) };
                    out.ins().bor(near, far)
                })
            }
            Extract => {
                let (above, below) = self.constant_field(ty, b, c)?;
                self.graph.map(own, [value], move |out, [a]| {
                    let raised = out.ins().ishl_imm(a, above);
                    if is_signed {
                        out.ins().sshr_imm(raised, below)
                    } else {
                        out.ins().ushr_imm(raised, below)
                    }
                })
            }
            _ => self.divide_nodes(operator == Divide, ty, value, b),
        })
    }

    /// Remembers a node that is another plus a scalar, in case it becomes an index.
    fn note_sum(&mut self, operator: Operator, sum: NodeId, [a, b]: [(Reg, NodeId); 2]) {
        let ((_, node), (scalar, _)) = match operator {
            Operator::Add | Operator::Subtract if self.held(b.0).is_uniform() => (a, b),
            Operator::Add if self.held(a.0).is_uniform() => (b, a),
            _ => return,
        };
        let (zero, scalar) = (self.constant(I32, 0), self.get(scalar, I32));
        let (root, earlier) = self.graph.sums.get(&node).copied().unwrap_or((node, zero));
        let addend = if operator == Operator::Add {
            self.out.ins().iadd(earlier, scalar)
        } else {
            self.out.ins().isub(earlier, scalar)
        };
        self.graph.sums.insert(sum, (root, addend));
    }

    /// PTX does not take the count modulo the width, as the hosts do.
    fn shift_node(&mut self, is_left: bool, ty: Type, value: NodeId, count: Reg) -> NodeId {
        let kind = self.graph.kind(value);
        let (own, is_small) =
            (kind.integers(), matches!(self.held(count), Held::Constant(count) if (count as u32) < ty.bits));
        let (count, width) = (self.get(count, I32), i64::from(own.lane_bits()));
        if ty.is_signed() && !is_left {
            let most = self.constant(I32, width as u64 - 1);
            let count = if is_small { count } else { self.out.ins().umin(count, most) };
            return self.graph.map(own, [value], move |out, [a]| out.ins().sshr(a, count));
        }
        let shifted = self.graph.map(own, [value], move |out, [a]| {
            if is_left { out.ins().ishl(a, count) } else { out.ins().ushr(a, count) }
        });
        if is_small {
            return shifted;
        }
        let is_within = self.out.ins().icmp_imm(IntCC::UnsignedLessThan, count, width);
        let kept = self.out.ins().bmask(own.lane_type(), is_within);
        let kept = self.graph.broadcast(kind, kept);
        self.graph.map(own, [shifted, kept], |out, [a, kept]| out.ins().band(a, kept))
    }

    /// The quotient of 32-bit integers is exact in double precision, once it is cut short.
    fn divide_nodes(&mut self, wants_quotient: bool, ty: Type, a: NodeId, divisor: Reg) -> NodeId {
        let b = self.integer_node(divisor, ty, Kind::Narrow);
        let operands = [a, b].map(|node| self.double_of(node, ty.is_signed()));
        let quotient = self.graph.map(F64X2, operands, |out, [a, b]| {
            let quotient = out.ins().fdiv(a, b);
            out.ins().trunc(quotient)
        });
        let quotient = self.low_bits(quotient);
        self.graph.map(I32X4, [a, b, quotient], move |out, [a, b, quotient]| {
            let product = out.ins().imul(quotient, b);
            let (result, zero) =
                (if wants_quotient { quotient } else { out.ins().isub(a, product) }, splat(out, I32X4, 0));
            let by_zero = out.ins().icmp(IntCC::Equal, b, zero);
            out.ins().bor(result, by_zero)
        })
    }

    /// The bits of 2^52 + 2^51. Near it, the low bits of a double are those of an integer.
    const BIAS: u64 = 0x4338 << 48;

    pub fn double_of(&mut self, narrow: NodeId, is_signed: bool) -> NodeId {
        let wide = self.graph.extend(narrow, is_signed);
        self.graph.map(I64X2, [wide], |out, [a]| {
            let bias = splat(out, I64X2, Self::BIAS);
            let biased = out.ins().iadd(a, bias);
            let [biased, bias] = [biased, bias].map(|bits| cast(out, bits, F64X2));
            out.ins().fsub(biased, bias)
        })
    }

    /// The low 32 bits of a double that is a whole number below 2^51.
    pub fn low_bits(&mut self, whole: NodeId) -> NodeId {
        let biased = self.graph.map(F64X2, [whole], |out, [a]| {
            let bias = splat(out, F64X2, Self::BIAS);
            out.ins().fadd(a, bias)
        });
        self.graph.convert(biased, Kind::Narrow)
    }
}
