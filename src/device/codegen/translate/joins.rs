//! The places where edges meet, and where each register gets one shape for them all.

use std::collections::BTreeSet;
use std::ops::Range;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use foldhash::HashMap;

use super::held::{ACTIVE, Binding, Bindings, Held, find};
use super::translator::{Edge, Join, Passage, Translator};
use super::values::{host_type, integer_type};
use crate::codegen::unit::Reason;
use crate::ir::{Instruction, Op, Reg};
use crate::semantics::{Operator, Primitive};

/// The type that an instruction gives its results in, if that is a float.
fn float_result(op: &Op) -> Option<Type> {
    let ty = match op {
        Op::Compute(compute) => match compute.primitive? {
            Primitive { operator: Operator::Convert(to, _), .. } => to,
            Primitive { operator: Operator::Compare(_) | Operator::Set(_), .. } => return None,
            Primitive { ty, .. } => ty,
        },
        _ => op.access()?.ty,
    };
    Some(host_type(ty)).filter(|ty| ty.is_float())
}

impl Translator<'_> {
    fn bits_of(&self, register: Reg) -> u32 {
        if register >= ACTIVE { 32 } else { self.body.types[register as usize].bits }
    }

    /// Starts the block at `self.pc`, given all the ways into it but those from its own loop.
    pub fn join(&mut self, edges: Vec<Edge>) {
        let looping =
            self.request.facts.loop_at(self.pc).map(|range| range.start..range.end.min(self.request.end));
        self.checkpoint = None;
        if let ([only], None) = (&edges[..], &looping) {
            self.out.goto_bottom(only.block);
            (self.fuel, self.bindings) = (only.fuel, only.bindings.iter().copied().collect());
            return;
        }
        let (written, pauses) = looping.clone().map(|range| self.effects_of(range)).unwrap_or_default();
        let carried = self.lessons.carried.get(&self.pc).cloned().unwrap_or_default();
        let bound = edges.iter().flat_map(|edge| &edge.bindings).map(|&(register, _)| register);
        let registers: BTreeSet<_> = bound.chain(carried.keys().copied()).collect();
        let mut join = Join { block: self.new_block(), passages: Vec::new() };
        let (fuel, mut bindings) = (self.parameter(join.block, I64), Bindings::new());
        for register in registers {
            // A register that an edge lacks is dead there, or is a set of lanes that is empty.
            let incoming: Vec<_> = edges.iter().filter_map(|edge| find(&edge.bindings, register)).collect();
            let helds: Vec<_> = incoming.iter().map(|binding| binding.held).collect();
            let is_written = written.contains_key(&register);
            let is_same = helds.len() == edges.len()
                && helds.iter().all(|&held| held == helds[0])
                && !is_written
                && !carried.contains_key(&register)
                // The host's registers do not outlast a pause.
                && (!pauses || matches!(helds[0], Held::Constant(_) | Held::Row));
            let passage = match is_same {
                true => Passage::Same(helds[0]),
                false => self.passage(
                    register,
                    &helds,
                    carried.get(&register) == Some(&true),
                    written.get(&register).copied().flatten(),
                ),
            };
            let held = match passage {
                Passage::Same(held) => held,
                Passage::Uniform(ty) => Held::Value(self.parameter(join.block, ty)),
                Passage::Affine(ty, stride) => Held::Affine { base: self.parameter(join.block, ty), stride },
                Passage::Mask => Held::Mask(self.parameter(join.block, I32)),
                Passage::Row => Held::Row,
            };
            let is_changed = is_written
                || carried.contains_key(&register)
                || incoming
                    .iter()
                    .any(|binding| binding.is_changed || (held == Held::Row && binding.held != held));
            join.passages.push((register, passage));
            bindings.push((register, Binding { held, is_changed }));
        }
        edges.into_iter().for_each(|edge| self.connect(self.pc, edge, &join));
        self.out.goto_bottom(join.block);
        (self.fuel, self.bindings) = (fuel, bindings.into_iter().collect());
        if looping.is_some() {
            self.headers.insert(self.pc, join);
            let has_fuel = self.out.ins().icmp_imm(IntCC::SignedGreaterThanOrEqual, self.fuel, 0);
            let out_of_fuel = self.side_exit(Reason::End);
            self.require(has_fuel, out_of_fuel);
            if self.body.instructions[self.pc].polls {
                self.forget_loads();
            }
        }
    }

    /// The most exact passage that takes all of `helds`. Without rows, it may take only the first.
    fn passage(&self, register: Reg, helds: &[Held], varies: bool, float: Option<Type>) -> Passage {
        let bits = self.bits_of(register);
        let types = helds.iter().filter_map(|held| match *held {
            Held::Value(value) | Held::HostFloat(value) => Some(self.type_of(value)),
            _ => None,
        });
        let float = float.into_iter().chain(types).find(|ty| ty.is_float() && ty.bits() == bits);
        let exact = match helds.first() {
            Some(&Held::Affine { base, stride }) => Passage::Affine(self.type_of(base), stride),
            Some(Held::Mask(_)) => Passage::Mask,
            Some(Held::Row) => Passage::Row,
            _ => Passage::Uniform(float.unwrap_or(integer_type(bits))),
        };
        match bits {
            _ if !varies && helds.iter().all(|&held| self.takes(exact, register, held)) => exact,
            1 => Passage::Mask,
            _ if !self.is_single() => Passage::Row,
            _ => exact,
        }
    }

    fn takes(&self, passage: Passage, register: Reg, held: Held) -> bool {
        match (passage, held) {
            (Passage::Same(own), _) => own == held || own == Held::Row,
            (Passage::Uniform(_), _) => held.is_uniform(),
            (Passage::Affine(ty, own), Held::Affine { base, stride }) => {
                (ty, own) == (self.type_of(base), stride)
            }
            (Passage::Affine(..), _) => false,
            (Passage::Mask, _) => matches!(held, Held::Mask(_)) || self.bits_of(register) == 1,
            (Passage::Row, _) => true,
        }
    }

    /// The registers that some instructions write, each with its type if it is last written as a float,
    /// and whether the unit may pause among them.
    fn effects_of(&self, range: Range<usize>) -> (HashMap<Reg, Option<Type>>, bool) {
        let (mut written, mut pauses) = (HashMap::default(), false);
        for instruction @ Instruction { op, .. } in &self.body.instructions[range] {
            pauses |= matches!(op, Op::Barrier(_)) || self.may_wait_in(instruction);
            for &register in op.results() {
                let known = written.entry(register).or_default();
                *known = float_result(op).or(*known);
            }
        }
        (written, pauses)
    }

    /// The registers of an edge that a join cannot take.
    fn misfits<'b>(
        &'b self,
        join: &'b Join,
        bindings: &'b Bindings,
    ) -> impl Iterator<Item = (Reg, Held, Option<Passage>)> {
        let missing = join.passages.iter().filter(|&&(register, passage)| {
            register > ACTIVE && matches!(passage, Passage::Same(_)) && find(bindings, register).is_none()
        });
        let present = bindings.iter().filter_map(|&(register, Binding { held, .. })| {
            let passage = join.passage(register);
            passage
                .is_none_or(|passage| !self.takes(passage, register, held))
                .then_some((register, held, passage))
        });
        present.chain(missing.map(|&(register, passage)| (register, Held::Constant(0), Some(passage))))
    }

    fn to_copy(join: &Join, bindings: &Bindings) -> Vec<Reg> {
        let is_in_row =
            |register| matches!(join.passage(register), Some(Passage::Row | Passage::Same(Held::Row)));
        let elsewhere =
            bindings.iter().filter(|&&(register, binding)| binding.held != Held::Row && is_in_row(register));
        elsewhere.map(|&(register, _)| register).collect()
    }

    /// Whether an edge needs nothing but its arguments.
    pub fn fits(&self, join: &Join, bindings: &Bindings) -> bool {
        self.misfits(join, bindings).next().is_none() && Self::to_copy(join, bindings).is_empty()
    }

    /// Notes for the next pass what a way back brings that its header did not expect.
    pub fn learn_from(&mut self, header: usize, join: &Join, bindings: &Bindings) {
        let misfits: Vec<_> = self.misfits(join, bindings).collect();
        for (register, held, passage) in misfits {
            let varies = match passage {
                Some(Passage::Same(own)) => {
                    !self.takes(self.passage(register, &[own], false, None), register, held)
                }
                Some(_) => true,
                None => !held.is_uniform(),
            };
            let known = self.lessons.carried.entry(header).or_default();
            if known.get(&register).is_none_or(|&old| varies && !old) {
                known.insert(register, varies);
                self.lessons.needs_another_pass = true;
            }
        }
    }

    /// Ends an edge with its jump, or with an exit if its registers are not of the shapes expected.
    pub fn connect(&mut self, target: usize, Edge { block, fuel, bindings }: Edge, join: &Join) {
        self.out.goto_bottom(block);
        if self.misfits(join, &bindings).next().is_some() {
            return self.exit_with(target, Reason::End, fuel, &bindings);
        }
        self.bindings = bindings.iter().copied().collect();
        self.copy_to_rows(&Self::to_copy(join, &bindings));
        let arguments = self.arguments(join, fuel, &bindings);
        self.jump(join.block, &arguments);
    }

    pub fn arguments(&mut self, join: &Join, fuel: Value, bindings: &Bindings) -> Vec<Value> {
        let values = join.passages.iter().filter_map(|&(register, passage)| {
            let held = find(bindings, register).map_or(Held::Constant(0), |binding| binding.held);
            match (passage, held) {
                (Passage::Same(_) | Passage::Row, _) => None,
                (Passage::Mask, _) => Some(self.mask_from(held)),
                (_, Held::Affine { base, .. }) => Some(base),
                (Passage::Uniform(ty) | Passage::Affine(ty, _), _) => Some(self.exact(held, ty)),
            }
        });
        std::iter::once(fuel).chain(values).collect()
    }
}

impl Join {
    fn passage(&self, register: Reg) -> Option<Passage> {
        self.passages.binary_search_by_key(&register, |&(own, _)| own).ok().map(|at| self.passages[at].1)
    }
}
