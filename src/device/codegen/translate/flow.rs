//! Edges between blocks, and the places where they meet.

use std::ops::Range;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{BlockArg, InstBuilder, JumpTableData, Type, Value};
use foldhash::HashMap;

use super::translator::{Binding, Bindings, Edge, Held, Join, Translator};
use super::values::{host_type, integer_type};
use crate::codegen::unit::{Mode, Reason};
use crate::ir::{Guard, Op, Reg};
use crate::semantics::{Operator, Primitive};

const MOST_LAPS: usize = 2;
/// How far a lane may overdraw its fuel in a loop that touches no memory, where a longer run
/// costs its neighbours nothing in the cache.
const OVERDRAFT: i64 = 1 << 15;

fn is_same_kind(a: Held, b: Held) -> bool {
    (a.is_uniform() && b.is_uniform()) || std::mem::discriminant(&a) == std::mem::discriminant(&b)
}

fn agree(a: &Bindings, b: &Bindings, test: impl Fn(Reg, Held, Held) -> bool) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && test(a.0, a.1.held, b.1.held))
}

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
    /// Ends the current block with a step to a later instruction.
    pub fn go_on(&mut self, target: usize) {
        if target >= self.end || self.findings.instructions > self.request.most_instructions {
            self.exit(target, Reason::End);
        } else if self.body.instructions[target].starts_block && !(self.request.is_included)(target) {
            if let Some(block) =
                self.out.current_block().filter(|&block| self.out.func.layout.first_inst(block).is_none())
            {
                self.out.func.layout.set_cold(block);
            }
            self.exit(target, Reason::NewBlock);
        } else {
            self.defer(self.lap, target);
        }
    }

    pub fn defer(&mut self, lap: usize, target: usize) {
        let edge = self.edge(target);
        self.pending.entry((lap, target)).or_default().extend(edge);
    }

    fn edge(&self, target: usize) -> Option<Edge> {
        Some(Edge { block: self.out.current_block()?, fuel: self.fuel, bindings: self.live_bindings(target) })
    }

    pub fn branch(&mut self, target: usize, cost: u32) {
        if target > self.pc {
            return self.go_on(target);
        }
        self.charge(cost);
        match self.headers.get(&(self.lap, target)).cloned().zip(self.edge(target)) {
            _ if self.must_wait_for_lanes(target) => self.exit(target, Reason::End),
            Some((header, edge)) => {
                self.findings.needs_lockstep = true;
                self.connect(target, edge, &header);
            }
            None if self.mode == Mode::Lanes
                && self.lap < MOST_LAPS
                && (self.request.is_included)(target) =>
            {
                self.defer(self.lap + 1, target);
            }
            None => self.exit(target, Reason::End),
        }
    }

    /// The usual end of a loop, as one branch of the host. False if this jump is anything else.
    pub fn repeat_if(&mut self, guard: Guard, target: usize, cost: u32) -> bool {
        let header = self
            .headers
            .get(&(self.lap, target))
            .filter(|_| target <= self.pc && !self.must_wait_for_lanes(target));
        let bindings = self.live_bindings(target);
        let Some(header) = header.filter(|header| header.admits(&bindings)).cloned() else { return false };
        self.charge(cost);
        let arguments: Vec<_> =
            self.arguments(&header, self.fuel, &bindings).into_iter().map(BlockArg::Value).collect();
        let (passes, next) = (self.passes(guard), self.new_block());
        self.out.ins().brif(passes, header.block, &arguments, next, &[]);
        self.out.goto_bottom(next);
        (self.findings.needs_lockstep, self.findings.instructions) = (true, self.findings.instructions + 1);
        true
    }

    fn charge(&mut self, cost: u32) {
        self.findings.has_loop = true;
        self.fuel = self.out.ins().iadd_imm(self.fuel, -i64::from(cost));
    }

    /// Whether all lanes must finish each iteration of the loop that ends here before any goes on.
    fn must_wait_for_lanes(&self, header: usize) -> bool {
        self.mode == Mode::Lanes && self.request.facts.needs_lockstep(header..self.pc + 1)
    }

    fn check_fuel(&mut self, own_loop: Range<usize>) {
        let least = if self.mode == Mode::Lanes && !self.has_accesses(own_loop) { -OVERDRAFT } else { 0 };
        let has_fuel = self.out.ins().icmp_imm(IntCC::SignedGreaterThanOrEqual, self.fuel, least);
        let out_of_fuel = self.side_exit(self.pc, Reason::End);
        self.require(has_fuel, out_of_fuel);
    }

    pub fn switch(&mut self, index: Reg, targets: &[u32]) {
        let (index, past_the_list) = (self.get(index, I32), self.side_exit(self.pc, Reason::Interpret));
        let (mut blocks, mut calls) = (HashMap::default(), Vec::new());
        for &target in targets {
            let block = *blocks.entry(target).or_insert_with(|| {
                let (block, fuel) = (self.new_block(), self.fuel);
                self.within(block, |this| this.branch(target as usize, 1));
                self.fuel = fuel;
                block
            });
            calls.push(self.out.func.dfg.block_call(block, &[]));
        }
        let otherwise = self.out.func.dfg.block_call(past_the_list, &[]);
        let table = self.out.func.create_jump_table(JumpTableData::new(otherwise, &calls));
        self.out.ins().br_table(index, table);
    }

    /// Starts the block at `self.pc`, given all the ways into it but those from its own loop.
    pub fn join(&mut self, edges: Vec<Edge>) {
        let looping = self.request.facts.loop_at(self.pc);
        if let ([only], None) = (&edges[..], &looping) {
            self.out.goto_bottom(only.block);
            (self.fuel, self.bindings) = (only.fuel, only.bindings.iter().copied().collect());
            return;
        }
        let written = looping.clone().map(|range| self.written_in(range)).unwrap_or_default();
        let mut join =
            Join { block: self.new_block(), bindings: edges[0].bindings.clone(), parameters: Vec::new() };
        let fuel = self.parameter(join.block, I64);
        let alike: Vec<_> = edges
            .iter()
            .filter(|edge| agree(&edge.bindings, &join.bindings, |_, a, b| is_same_kind(a, b)))
            .collect();
        for (index, (register, binding)) in join.bindings.iter_mut().enumerate() {
            let incoming = || alike.iter().map(|edge| edge.bindings[index].1);
            let differs =
                written.contains_key(register) || incoming().any(|other| other.held != binding.held);
            binding.is_changed = incoming().any(|other| other.is_changed);
            if !differs || matches!(binding.held, Held::Varying | Held::Lane) {
                continue;
            }
            let types = incoming().filter_map(|other| match other.held {
                Held::Value(value) | Held::HostFloat(value) => Some(self.type_of(value)),
                _ => None,
            });
            let bits = self.body.types[*register as usize].bits;
            let float = written
                .get(register)
                .copied()
                .flatten()
                .into_iter()
                .chain(types)
                .find(|ty| ty.is_float() && ty.bits() == bits);
            let is_mask = matches!(binding.held, Held::Mask(_));
            let ty = if is_mask { I32 } else { float.unwrap_or(integer_type(bits)) };
            let value = self.parameter(join.block, ty);
            let held = if is_mask { Held::Mask(value) } else { Held::Value(value) };
            *binding = Binding { held, is_changed: binding.is_changed || written.contains_key(register) };
            join.parameters.push((*register, ty));
        }
        edges.into_iter().for_each(|edge| self.connect(self.pc, edge, &join));
        self.out.goto_bottom(join.block);
        (self.fuel, self.bindings) = (fuel, join.bindings.iter().copied().collect());
        if let Some(own_loop) = looping {
            self.headers.insert((self.lap, self.pc), join);
            self.check_fuel(own_loop);
        }
    }

    /// The registers that some instructions write, each with its type if it is last written as a float.
    fn written_in(&self, range: Range<usize>) -> HashMap<Reg, Option<Type>> {
        let mut written = HashMap::default();
        for op in self.body.instructions[range].iter().map(|instruction| &instruction.op) {
            for &register in op.results() {
                let known = written.entry(register).or_default();
                *known = float_result(op).or(*known);
            }
        }
        written
    }

    /// Ends an edge with its jump, or with an exit if its registers are not of the kinds expected.
    fn connect(&mut self, target: usize, Edge { block, fuel, bindings }: Edge, join: &Join) {
        self.out.goto_bottom(block);
        if join.admits(&bindings) {
            let arguments = self.arguments(join, fuel, &bindings);
            self.jump(join.block, &arguments);
        } else {
            self.exit_with(target, Reason::End, fuel, &bindings);
        }
    }

    fn arguments(&mut self, join: &Join, fuel: Value, bindings: &Bindings) -> Vec<Value> {
        let values = bindings
            .iter()
            .filter_map(|&(register, binding)| Some(self.exact(binding.held, join.type_of(register)?)));
        std::iter::once(fuel).chain(values).collect()
    }
}

impl Join {
    /// `None` for a register that is the same on every edge.
    fn type_of(&self, register: Reg) -> Option<Type> {
        self.parameters.binary_search_by_key(&register, |(own, _)| *own).ok().map(|at| self.parameters[at].1)
    }

    fn admits(&self, bindings: &Bindings) -> bool {
        agree(bindings, &self.bindings, |register, a, b| {
            a == b || (self.type_of(register).is_some() && is_same_kind(a, b))
        })
    }
}
