//! Loads, stores and atomics, with the checks of `View::cell`.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AtomicRmwOp, Block, BlockArg, InstBuilder, Value};

use super::translator::{FIXED, Held, TRUSTED, Translator, field};
use super::values::{host_type, integer_type};
use crate::analysis::POLL_COST;
use crate::codegen::analysis::{GroupMember, Verdict};
use crate::codegen::unit::Mode;
use crate::ir::{Access, Atomic, AtomicOperation, Order, Reg};
use crate::memory::layout::{SLOT_BITS, window};
use crate::memory::table::{Entry, SLOTS};
use crate::memory::{AccessKind, Region};
use crate::ptx::types::Space;

/// Bytes to be checked: from `address`, `span` more, and then the `size` of the last access.
#[derive(Clone, Copy)]
struct Stretch {
    address: Value,
    is_generic: bool,
    span: i64,
    size: u64,
    needs_writable: bool,
    /// The allocation that global addresses are expected in, if that is one which never moves.
    home: Option<u64>,
}

impl Translator<'_> {
    pub fn element(&mut self, array: Value, index: Value, size: usize) -> Value {
        let offset = self.out.ins().imul_imm(index, size as i64);
        self.out.ins().iadd(array, offset)
    }

    /// The host's address of the running lane's stack.
    pub fn stack(&mut self) -> Value {
        let Some((lane, _)) = self.lane else { return self.fixed(I64, field!(stack)) };
        let (first, stride) = (self.fixed(I64, field!(stacks)), self.fixed(I64, field!(stack_stride)));
        let offset = self.out.ins().imul(lane, stride);
        self.out.ins().iadd(first, offset)
    }

    /// The state spaces to try, in order. In any other, the interpreter takes over.
    pub fn spaces(&self, access: &Access, kind: AccessKind) -> Vec<Space> {
        let mut spaces = access.likely_spaces();
        if self.request.is_cautious
            && access.space.is_none()
            && (self.mode != Mode::Uniform || spaces != [Space::Local])
        {
            spaces = vec![Space::Global, Space::Local, Space::Shared];
        }
        if self.verdicts.get(&self.pc) == Some(&Verdict::RunsIfLocal) {
            spaces.retain(|&space| space == Space::Local);
        }
        spaces.retain(|&space| {
            space != Space::Local || (self.mode != Mode::Uniform && kind != AccessKind::Atomic)
        });
        spaces
    }

    /// The host's address of an access, as a value and an offset. `None` if this unit cannot make it.
    fn locate(&mut self, access: &Access, kind: AccessKind, spaces: &[Space]) -> Option<(Value, i32)> {
        let (&last, others) = spaces.split_last()?;
        let alone = GroupMember { leader: self.pc, offset: 0, span: 0, has_store: kind != AccessKind::Load };
        // Another thread may have widened the guess since the groups were formed.
        let member = self.groups.get(&self.pc).copied().filter(|_| others.is_empty()).unwrap_or(alone);
        if let Some(&lowest) = self.group_addresses.get(&member.leader) {
            return Some((lowest, member.offset as i32));
        }
        if let Some(host) = self.locate_variable(access) {
            return Some((host, 0));
        }
        let base = self.get(access.base, if access.is_narrow { I32 } else { I64 });
        let displacement =
            self.constant(self.type_of(base), access.offset.wrapping_sub(member.offset as u64));
        let address = self.out.ins().iadd(base, displacement);
        let stretch = Stretch {
            address: self.resize(address, I64, false),
            is_generic: access.space.is_none(),
            span: member.span,
            size: access.size,
            needs_writable: member.has_store || access.space == Some(Space::Global),
            home: match access.only_region().filter(|_| !self.request.is_cautious) {
                Some(Region::Heap) => self.request.heap,
                Some(Region::Variables) => self.request.variables.map(|variables| variables.address),
                _ => None,
            },
        };
        let refused = self.retry_exit();
        if others.is_empty() {
            let lowest = self.check(stretch, last, refused);
            self.group_addresses.insert(member.leader, lowest);
            return Some((lowest, member.offset as i32));
        }
        let found = self.new_block();
        for &space in spaces {
            let otherwise = if space == last { refused } else { self.new_block() };
            let host = self.check(stretch, space, otherwise);
            self.jump(found, &[host]);
            self.out.goto_bottom(if space == last { found } else { otherwise });
        }
        Some((self.parameter(found, I64), 0))
    }

    /// An access at a constant address among the program's variables needs no check when it runs.
    fn locate_variable(&mut self, access: &Access) -> Option<Value> {
        let (Held::Constant(base), None | Some(Space::Global)) = (self.held(access.base), access.space)
        else {
            return None;
        };
        let address = Some(access.address(base)).filter(|address| address.is_multiple_of(access.size))?;
        Some(self.word(self.request.variables?.span(address, access.size)?.pointer().expose_provenance()))
    }

    fn check(&mut self, stretch: Stretch, space: Space, otherwise: Block) -> Value {
        let logarithm = i64::from(stretch.size.ilog2());
        let (start, size) = match space {
            Space::Global | Space::Const => return self.check_global(stretch, otherwise),
            Space::Shared => (self.fixed(I64, field!(shared)), self.fixed(I64, field!(shared_size))),
            Space::Local | Space::Param => (self.stack(), self.fixed(I64, field!(stack_size))),
        };
        let offset = self
            .out
            .ins()
            .iadd_imm(stretch.address, if stretch.is_generic { -(window(space) as i64) } else { 0 });
        let mut room = size;
        if stretch.span > 0 {
            let (rest, nothing) = (self.out.ins().iadd_imm(size, -stretch.span), self.word(0));
            room = self.out.ins().smax(rest, nothing);
        }
        let (position, end) =
            (self.out.ins().rotr_imm(offset, logarithm), self.out.ins().ushr_imm(room, logarithm));
        let fits = self.out.ins().icmp(IntCC::UnsignedLessThan, position, end);
        self.require(fits, otherwise);
        self.out.ins().iadd(start, offset)
    }

    /// The lowest address picks the table's entry, and the highest is held against its end. With an
    /// entry that is known beforehand, the access need not wait for the table.
    fn check_global(
        &mut self,
        Stretch { address, span, size, needs_writable, home, .. }: Stretch,
        otherwise: Block,
    ) -> Value {
        let (logarithm, entry_bits) = (size.ilog2(), size_of::<Entry>().ilog2());
        let offset = match home {
            Some(home) => self.constant(I64, home >> SLOT_BITS << entry_bits),
            None => {
                let shifted = self.out.ins().rotr_imm(address, i64::from(SLOT_BITS - entry_bits));
                self.out.ins().band_imm(shifted, (SLOTS as i64 - 1) << entry_bits)
            }
        };
        let table = self.fixed(I64, field!(table));
        let entry = self.out.ins().iadd(table, offset);
        let highest = self.out.ins().iadd_imm(address, span);
        let position = self.out.ins().rotr_imm(highest, i64::from(logarithm));
        let ends = if needs_writable { offset_of!(Entry, writable) } else { offset_of!(Entry, readable) };
        let end = self.out.ins().load(I64, TRUSTED, entry, ends as i32 + 8 * logarithm as i32);
        let fits = self.out.ins().icmp(IntCC::UnsignedLessThan, position, end);
        self.require(fits, otherwise);
        if home.is_some() {
            // Signed, so that an address which wraps around within the stretch fails too.
            let start = self.out.ins().load(I64, FIXED, entry, offset_of!(Entry, start) as i32);
            let is_inside = self.out.ins().icmp(IntCC::SignedGreaterThanOrEqual, address, start);
            self.require(is_inside, otherwise);
        }
        let flags = if home.is_some() { FIXED } else { TRUSTED };
        let displacement = self.out.ins().load(I64, flags, entry, offset_of!(Entry, displacement) as i32);
        self.out.ins().iadd(address, displacement)
    }

    /// On x86, every load acquires and every store releases.
    fn order(&mut self, access: &Access) {
        if access.order == Order::Ordered && !cfg!(target_arch = "x86_64") {
            self.out.ins().fence();
        }
    }

    fn refuse_access(&mut self) -> bool {
        if self.mode == Mode::Uniform { self.leave_for_lanes() } else { self.leave_for_interpreter() }
    }

    pub fn load(&mut self, access: &Access, registers: &[Reg]) -> bool {
        let spaces = self.spaces(access, AccessKind::Load);
        let Some((host, start)) = self.locate(access, AccessKind::Load, &spaces) else {
            return self.refuse_access();
        };
        for (offset, &register) in (start..).step_by(access.ty.bytes() as usize).zip(registers) {
            let declared = self.body.types[register as usize];
            let ty = if declared.bits == access.ty.bits
                && access.ty.format().is_none()
                && !access.ty.is_signed()
            {
                declared
            } else {
                access.ty
            };
            let value = self.out.ins().load(host_type(ty), TRUSTED, host, offset);
            self.set_extended(register, value, access.ty, declared.mask());
        }
        self.order(access);
        self.findings.needs_lockstep |= access.order != Order::Plain;
        true
    }

    pub fn store(&mut self, access: &Access, registers: &[Reg]) -> bool {
        let spaces = self.spaces(access, AccessKind::Store);
        let Some((host, start)) = self.locate(access, AccessKind::Store, &spaces) else {
            return self.refuse_access();
        };
        self.order(access);
        for (offset, &register) in (start..).step_by(access.ty.bytes() as usize).zip(registers) {
            let ty = match self.held(register) {
                Held::Value(value) | Held::HostFloat(value)
                    if self.type_of(value).bits() == access.ty.bits =>
                {
                    self.type_of(value)
                }
                _ => integer_type(access.ty.bits),
            };
            let value = self.get(register, ty);
            self.out.ins().store(TRUSTED, value, host, offset);
        }
        (self.retry, self.findings.needs_lockstep) = (None, true);
        true
    }

    pub fn atomic(&mut self, atomic: &Atomic) -> bool {
        let Atomic { access, d, sources, operation, .. } = atomic;
        let mut spaces = self.spaces(access, AccessKind::Atomic);
        if *operation == AtomicOperation::Other {
            // Its rule depends on the state space.
            spaces.truncate(1);
        }
        let Some((host, _)) = self.locate(access, AccessKind::Atomic, &spaces) else {
            return self.leave_for_interpreter();
        };
        let ty = integer_type(access.ty.bits);
        let [b, c] = sources.map(|source| self.get(source, ty));
        let old = if spaces == [Space::Shared] {
            // Only this thread of the host runs the block.
            let old = self.out.ins().load(ty, TRUSTED, host, 0);
            let new = self.updated(atomic, true, [old, b, c]);
            self.out.ins().store(TRUSTED, new, host, 0);
            old
        } else {
            self.update_atomically(atomic, host, b, c)
        };
        if operation.can_poll() {
            let new = self.updated(atomic, false, [old, b, c]);
            let is_futile = self.out.ins().icmp(IntCC::Equal, old, new);
            let poorer = self.out.ins().iadd_imm(self.fuel, -i64::from(POLL_COST));
            self.fuel = self.out.ins().select(is_futile, poorer, self.fuel);
        }
        self.set(*d, old, self.body.mask(*d));
        self.retry = None;
        true
    }

    fn updated(&mut self, atomic: &Atomic, is_shared: bool, [old, b, c]: [Value; 3]) -> Value {
        match atomic.operation {
            AtomicOperation::Add => self.out.ins().iadd(old, b),
            AtomicOperation::And => self.out.ins().band(old, b),
            AtomicOperation::Or => self.out.ins().bor(old, b),
            AtomicOperation::Xor => self.out.ins().bxor(old, b),
            AtomicOperation::Exchange => b,
            AtomicOperation::CompareAndSwap => {
                let is_expected = self.out.ins().icmp(IntCC::Equal, old, b);
                self.out.ins().select(is_expected, c, old)
            }
            AtomicOperation::Other => {
                let words = [old, b, c, c].map(|value| self.resize(value, I64, false));
                let new =
                    self.apply_rule(if is_shared { &atomic.in_shared } else { &atomic.in_global }, words);
                self.resize(new, self.type_of(old), false)
            }
        }
    }

    fn update_atomically(&mut self, atomic: &Atomic, host: Value, b: Value, c: Value) -> Value {
        let ty = self.type_of(b);
        let operation = match atomic.operation {
            AtomicOperation::Add => AtomicRmwOp::Add,
            AtomicOperation::And => AtomicRmwOp::And,
            AtomicOperation::Or => AtomicRmwOp::Or,
            AtomicOperation::Xor => AtomicRmwOp::Xor,
            AtomicOperation::Exchange => AtomicRmwOp::Xchg,
            AtomicOperation::CompareAndSwap => return self.out.ins().atomic_cas(TRUSTED, host, b, c),
            AtomicOperation::Other => {
                let (attempt, done, first) =
                    (self.new_block(), self.new_block(), self.out.ins().load(ty, TRUSTED, host, 0));
                self.jump(attempt, &[first]);
                self.out.goto_bottom(attempt);
                let old = self.parameter(attempt, ty);
                let new = self.updated(atomic, false, [old, b, c]);
                let seen = self.out.ins().atomic_cas(TRUSTED, host, old, new);
                let has_worked = self.out.ins().icmp(IntCC::Equal, seen, old);
                self.out.ins().brif(has_worked, done, &[], attempt, &[BlockArg::Value(seen)]);
                self.out.goto_bottom(done);
                return old;
            }
        };
        self.out.ins().atomic_rmw(ty, TRUSTED, operation, host, b)
    }
}
