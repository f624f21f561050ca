//! Registers as nodes, and nodes as registers.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::graph::{Fold, Kind, Place, splat};
use crate::codegen::translate::held::{Held, NodeId};
use crate::codegen::translate::translator::{TRUSTED, Translator, field};
use crate::ir::{DISCARD, Guard, Reg, ZERO};
use crate::semantics::Relation;

impl Translator<'_> {
    /// A register in its own kind, and perhaps with the host's NaNs.
    pub fn raw_node(&mut self, register: Reg, wanted: Kind) -> NodeId {
        self.node_from(register, self.held(register), wanted)
    }

    /// `wanted` is the kind that a uniform value gets.
    fn node_from(&mut self, register: Reg, held: Held, wanted: Kind) -> NodeId {
        match held {
            Held::Node(node) => node,
            Held::Row => self.graph.home(register, Kind::of_bits(self.body.types[register as usize].bits)),
            Held::Mask(bits) => self.truth_node_of(bits),
            Held::Constant(bits) if wanted == Kind::Truth => {
                self.graph.constant(wanted, (bits & 1).wrapping_neg())
            }
            Held::Constant(bits) => self.graph.constant(wanted, bits),
            Held::Value(_) | Held::HostFloat(_) => {
                let value = match (held, wanted) {
                    (_, Kind::Truth) => self.mask_from(held),
                    (Held::Value(value), _) if self.type_of(value) == wanted.floats().lane_type() => value,
                    _ => self.exact(held, wanted.integers().lane_type()),
                };
                self.graph.broadcast(wanted, value)
            }
            Held::Affine { base, stride } => {
                let kind = if wanted == Kind::Wide {
                    Kind::of_bits(self.type_of(base).bits())
                } else {
                    Kind::Narrow
                };
                let table =
                    if kind == Kind::Wide { field!(tables.wide_numbers) } else { field!(tables.numbers) };
                let (numbers, base) = (
                    self.graph.leaf(kind, Place::Table(table)),
                    self.resize(base, kind.integers().lane_type(), false),
                );
                self.scaled(numbers, stride, base)
            }
            Held::Indexed { base, index, scale, is_signed } if wanted == Kind::Wide => {
                let extended = if self.graph.kind(index) == wanted {
                    index
                } else {
                    self.graph.extend(index, is_signed)
                };
                self.scaled(extended, scale, base)
            }
            Held::Indexed { base, index, scale, .. } => {
                let (base, index) = (self.resize(base, I32, false), self.graph.convert(index, Kind::Narrow));
                self.scaled(index, scale, base)
            }
        }
    }

    /// `base + node * scale`
    fn scaled(&mut self, node: NodeId, scale: i64, base: Value) -> NodeId {
        let kind = self.graph.kind(node);
        let (base, ty) = (self.graph.broadcast(kind, base), kind.integers());
        self.graph.map(ty, [node, base], move |out, [node, base]| {
            let product = match scale.unsigned_abs() {
                1 => node,
                size if size.is_power_of_two() && size.ilog2() < ty.lane_bits() => {
                    out.ins().ishl_imm(node, i64::from(size.ilog2()))
                }
                size => {
                    let factor = splat(out, ty, size);
                    out.ins().imul(node, factor)
                }
            };
            if scale < 0 { out.ins().isub(base, product) } else { out.ins().iadd(base, product) }
        })
    }

    /// The exact bits of a register.
    pub fn node_of(&mut self, register: Reg, kind: Kind) -> NodeId {
        let node = self.raw_node(register, kind);
        self.graph.convert(node, kind)
    }

    pub fn narrow_node(&mut self, register: Reg) -> NodeId {
        self.set_checkpoint();
        self.node_of(register, Kind::Narrow)
    }

    pub fn truth_node_of(&mut self, mask: Value) -> NodeId {
        let (mask, bits) = (
            self.graph.broadcast(Kind::Narrow, mask),
            self.graph.leaf(Kind::Narrow, Place::Table(field!(tables.bits))),
        );
        self.graph.test(I32X4, [mask, bits], |out, [mask, bits]| {
            let own = out.ins().band(mask, bits);
            out.ins().icmp(IntCC::Equal, own, bits)
        })
    }

    /// `%lanemask_lt` and its kin.
    pub fn lane_mask_node(&mut self, Relation(outcomes): Relation) -> NodeId {
        self.set_checkpoint();
        let bits = self.graph.leaf(Kind::Narrow, Place::Table(field!(tables.bits)));
        self.graph.map(I32X4, [bits], move |out, [own]| {
            let (all, none) = (splat(out, I32X4, u64::MAX), splat(out, I32X4, 0));
            let below = out.ins().iadd(own, all);
            let up_to = out.ins().bor(below, own);
            let parts =
                [(Relation::LESS, below), (Relation::EQUAL, own), (Relation::GREATER, out.ins().bnot(up_to))];
            parts
                .into_iter()
                .filter(|(outcome, _)| outcomes & outcome != 0)
                .fold(none, |mask, (_, part)| out.ins().bor(mask, part))
        })
    }

    /// Writes the bits of `kept`, which are the low ones.
    pub fn set_node(&mut self, register: Reg, mut node: NodeId, kept: u64) {
        match (self.graph.kind(node), kept.count_ones()) {
            (Kind::Truth, _) | (Kind::Narrow, 32..) | (Kind::Wide, 64) => {}
            (_, 1) => node = self.graph.convert(node, Kind::Truth),
            (_, 32) => node = self.graph.convert(node, Kind::Narrow),
            _ => {
                let operands =
                    [self.graph.convert(node, Kind::Narrow), self.graph.constant(Kind::Narrow, kept)];
                node = self.graph.map(I32X4, operands, |out, [a, kept]| out.ins().band(a, kept));
            }
        }
        self.hold(register, Held::Node(node));
    }

    /// The lanes in which a predicate is true, and perhaps some that are not running.
    pub fn mask_of(&mut self, predicate: Reg) -> Value {
        match self.held(predicate) {
            held if held.is_uniform() || matches!(held, Held::Mask(_)) => self.mask_from(held),
            held => {
                self.set_checkpoint();
                let truth = self.node_of(predicate, Kind::Truth);
                let mask = self.compute_now(&[], &[(truth, Fold::Bits)]).1[0];
                if held == Held::Node(truth) {
                    self.hold(predicate, Held::Mask(mask));
                }
                mask
            }
        }
    }

    /// The addresses of rows that hold some registers.
    pub fn rows_of(&mut self, registers: &[Reg], kind: Kind) -> Vec<Value> {
        self.set_checkpoint();
        let node = |&register| match register {
            ZERO => self.graph.leaf(kind, Place::Table(field!(tables.zeros))),
            _ => self.node_of(register, kind),
        };
        let nodes: Vec<_> = registers.iter().map(node).collect();
        let (places, _) = self.compute_now(&nodes, &[]);
        places.into_iter().map(|place| self.pointer_at(place)).collect()
    }

    /// One lane's value of a register.
    pub fn lane_of(&mut self, register: Reg, lane: Value, kind: Kind) -> Value {
        self.set_checkpoint();
        let node = self.node_of(register, kind);
        self.lane_of_node(node, lane)
    }

    pub fn lane_of_node(&mut self, node: NodeId, lane: Value) -> Value {
        let (place, ty) = (self.compute_now(&[node], &[]).0[0], self.graph.kind(node).integers().lane_type());
        let (row, lane) = (self.pointer_at(place), self.resize(lane, I64, false));
        let element = self.element(row, lane, ty.bytes() as usize);
        self.out.ins().load(ty, TRUSTED, element, 0)
    }

    /// Guesses that the running lanes agree on a register after all, as they do after a reduction.
    pub fn guess_uniform(&mut self, register: Reg) {
        if self.held(register).is_uniform() {
            return;
        }
        let (kind, lane) = (Kind::of_bits(self.body.types[register as usize].bits), self.first_lane());
        let value = self.lane_of(register, lane, kind);
        let operands = [self.node_of(register, kind), self.graph.broadcast(kind, value)];
        let ty = if kind == Kind::Wide { I64X2 } else { I32X4 };
        let agrees = self.graph.test(ty, operands, |out, [a, b]| out.ins().icmp(IntCC::Equal, a, b));
        let (agreeing, sharing) =
            (self.compute_now(&[], &[(agrees, Fold::Bits)]).1[0], self.lanes_sharing(register));
        let dissenting = self.out.ins().band_not(sharing, agreeing);
        let is_right = self.out.ins().icmp_imm(IntCC::Equal, dissenting, 0);
        self.guess(is_right);
        self.set(register, value, self.body.mask(register));
    }

    /// Lets `work` write some registers for all lanes, and then gives their old values back to those that fail a guard.
    pub fn under_guard(
        &mut self,
        guard: Option<Guard>,
        registers: &[Reg],
        work: impl FnOnce(&mut Self) -> bool,
    ) -> bool {
        let Some(Guard { predicate, sense }) = guard else { return work(self) };
        self.set_checkpoint();
        let olds: Vec<_> = registers
            .iter()
            .filter(|&&register| register != DISCARD)
            .map(|&register| (register, self.held(register)))
            .collect();
        let predicate = (predicate, self.held(predicate));
        if !work(self) {
            return false;
        }
        let live = self.request.facts.liveness.before(self.body, self.pc + 1);
        for (register, old) in olds.into_iter().filter(|&(register, _)| live.contains(register)) {
            let bits = self.body.types[register as usize].bits;
            let kind = if bits == 1 { Kind::Truth } else { Kind::of_bits(bits) };
            let [truth, old] =
                [(predicate, Kind::Truth), ((register, old), kind)].map(|((register, held), kind)| {
                    let node = self.node_from(register, held, kind);
                    self.graph.convert(node, kind)
                });
            let new = self.node_of(register, kind);
            let chosen =
                if sense { self.graph.select(truth, new, old) } else { self.graph.select(truth, old, new) };
            self.hold(register, Held::Node(chosen));
        }
        true
    }
}
