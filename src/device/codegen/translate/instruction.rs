//! Walks the blocks, and decides for each instruction how this unit can do it.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;

use super::held::Held;
use super::translator::Translator;
use crate::codegen::analysis::group_accesses;
use crate::interpret::Interest;
use crate::ir::{Access, Compute, Guard, Instruction, Op, Reg, Sign, Special};
use crate::memory::AccessKind;
use crate::ptx::types::Space;

impl Translator<'_> {
    pub fn translate_blocks(&mut self) {
        self.defer(self.request.pc);
        while let Some((pc, edges)) = self.pending.pop_first() {
            self.pc = pc;
            self.join(edges);
            if self.body.instructions[pc].starts_block || pc == self.request.pc {
                let is_alone = self.request.is_cautious || self.request.interest != Interest::Nothing;
                let rest = if is_alone { 0..0 } else { self.body.block_from(pc) };
                self.groups = group_accesses(self.body, rest);
            }
            self.group_addresses.clear();
            while self.instruction() {
                self.findings.instructions += 1;
                let next = self.pc + 1;
                if self.body.instructions[next].starts_block
                    || self.pending.contains_key(&next)
                    || next >= self.request.end
                {
                    self.go_on(next);
                    break;
                }
                self.pc = next;
            }
        }
    }

    /// Like those that it calls, this returns whether the current block goes on to the next instruction.
    fn instruction(&mut self) -> bool {
        let instruction @ Instruction { guard, op, .. } = &self.body.instructions[self.pc];
        if self.graph.is_crowded() {
            self.commit(self.pc);
        }
        self.shorten_chains();
        if let Some(goes_on) = self.watched(instruction) {
            return goes_on;
        }
        let Some(guard) = *guard else { return self.operation(op, None) };
        match (self.held(guard.predicate), op) {
            (Held::Constant(bits), _) => (bits & 1 != 0) != guard.sense || self.operation(op, None),
            (held, _) if !held.is_uniform() => self.operation_for_some(op, guard),
            (_, Op::Compute(compute)) if self.compute_if(guard, compute) => true,
            (_, Op::Compute(compute)) if !self.are_uniform(op.sources().chain([compute.d])) => {
                self.compute_for_some(compute, guard)
            }
            (_, &Op::Jump { target, cost }) => {
                self.commit(self.pc);
                let passes = self.passes(guard);
                self.branch_if(passes, target as usize, cost);
                true
            }
            _ => {
                self.commit(self.pc);
                let fails = self.passes(Guard { sense: !guard.sense, ..guard });
                self.fork(fails, |this| this.go_on(this.pc + 1));
                self.operation(op, None)
            }
        }
    }

    pub fn are_uniform(&self, mut registers: impl Iterator<Item = Reg>) -> bool {
        registers.all(|register| self.held(register).is_uniform())
    }

    /// An instruction whose guard may differ between lanes.
    fn operation_for_some(&mut self, op: &Op, guard: Guard) -> bool {
        let is_once_for_all = match op {
            Op::Store { access, .. } => {
                self.are_uniform(op.sources()) && self.is_one_place(access, AccessKind::Store)
            }
            _ => matches!(op, Op::Fence(_)),
        };
        match op {
            &Op::Jump { target, cost } => return self.branch_some(guard, target as usize, cost),
            _ if self.lead(guard, op) => return true,
            _ if is_once_for_all => {}
            Op::Compute(compute) => return self.compute_for_some(compute, guard),
            Op::Read { .. } | Op::Load { .. } | Op::Store { .. } | Op::Atomic(_) => {
                return self.operation(op, Some(guard));
            }
            _ => {}
        }
        self.commit(self.pc);
        let passing = self.passing(guard);
        let none_passes = self.out.ins().icmp_imm(IntCC::Equal, passing, 0);
        self.fork(none_passes, |this| this.go_on(this.pc + 1));
        if !is_once_for_all {
            let active = self.active();
            let all_pass = self.out.ins().icmp(IntCC::Equal, passing, active);
            self.assume(all_pass);
        }
        self.operation(op, None)
    }

    fn compute_for_some(&mut self, compute: &Compute, guard: Guard) -> bool {
        self.under_guard(Some(guard), &[compute.d], |this| this.compute_any(compute))
    }

    fn compute_any(&mut self, compute: &Compute) -> bool {
        if self.are_uniform(compute.sources.into_iter()) {
            self.compute(compute);
        } else if !self.compute_from_shapes(compute) {
            self.compute_rows(compute);
        }
        true
    }

    /// Only those that read or write memory or a special register take a `guard`.
    fn operation(&mut self, op: &Op, guard: Option<Guard>) -> bool {
        let watched = op.access().filter(|_| self.request.interest != Interest::Nothing);
        let entry = watched.and_then(|access| self.screen(op, access, guard));
        let goes_on = self.bare_operation(op, guard);
        // An access may yet take an exit, and must not be in the log then.
        if let Some(entry) = entry.filter(|_| goes_on) {
            self.log(entry);
        }
        goes_on
    }

    fn bare_operation(&mut self, op: &Op, guard: Option<Guard>) -> bool {
        let is_scalar = guard.is_none() && self.are_uniform(op.sources());
        match op {
            Op::Compute(compute) => self.compute_any(compute),
            Op::Read { special: Special::Clock(_), .. } => self.leave_for_interpreter(),
            &Op::Read { d, special } => self.under_guard(guard, &[d], |this| this.read(d, special)),
            Op::Load { access, .. } | Op::Store { access, .. } if is_scalar && could_tear(access) => {
                self.leave_for_interpreter()
            }
            Op::Load { access, d } if is_scalar && self.is_one_place(access, AccessKind::Load) => {
                self.load(access, d)
            }
            Op::Store { access, values } if is_scalar && self.is_one_place(access, AccessKind::Store) => {
                self.store(access, values)
            }
            Op::Atomic(atomic) if self.is_single() => self.atomic(atomic),
            Op::Load { access, d } => self.under_guard(guard, d, |this| this.load_rows(access, d, guard)),
            Op::Store { access, values } => self.store_rows(access, values, guard),
            Op::Atomic(atomic) => {
                self.settle(self.pc);
                self.under_guard(guard, &[atomic.d], |this| this.update_rows(atomic, guard));
                // Nothing before it may be repeated now.
                self.settle(self.pc + 1);
                true
            }
            Op::Texture(texture) => self.texture(texture),
            Op::Fence(_) => {
                self.settle(self.pc);
                self.fence();
                true
            }
            Op::Collective(collective) => self.exchange(collective),
            Op::Matrix(step) => self.matrix(step),
            Op::Barrier(barrier) => self.barrier(barrier),
            Op::Return if !self.request.is_kernel => self.leave_function(),
            Op::Return | Op::Exit => self.finish_kernel(),
            Op::Trap(_) | Op::Sleep { .. } | Op::AsyncCopy(_) => self.leave_for_interpreter(),
            Op::Call(_) | Op::Switch { .. } | Op::Count(_) if !is_scalar && !self.has_shown(Sign::Varied) => {
                op.sources().for_each(|source| self.guess_uniform(source));
                self.operation(op, None)
            }
            _ if !is_scalar => self.leave_for_interpreter(),
            &Op::Reserve { bytes, alignment } => self.reserve(bytes, alignment),
            &Op::Restore { to } => self.restore(to),
            &Op::Jump { target, cost } => {
                self.findings.instructions += 1;
                self.branch(target as usize, cost);
                false
            }
            Op::Switch { index, targets } => {
                self.findings.instructions += 1;
                self.switch(*index, targets);
                false
            }
            Op::Call(call) => self.call(call),
            Op::Count(counter) => self.count(counter),
            Op::Builtin { builtin, d, arguments } => self.call_driver(*builtin, *d, arguments),
        }
    }
}

/// Arm moves a vector register as two halves, between which another block may come.
fn could_tear(access: &Access) -> bool {
    cfg!(target_arch = "aarch64") && access.size >= 16 && matches!(access.space, None | Some(Space::Global))
}
