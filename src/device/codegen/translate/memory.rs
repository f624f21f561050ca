//! Loads, stores and atomics, with the checks of `View::cell`.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8X16, I32, I64};
use cranelift_codegen::ir::{AtomicRmwOp, Block, BlockArg, InstBuilder, MemFlags, Type, Value};

use super::held::Held;
use super::translator::{FIXED, TRUSTED, Translator, field};
use super::values::{host_type, integer_type};
use crate::codegen::analysis::GroupMember;
use crate::interpret::Interest;
use crate::ir::{Access, Atomic, AtomicOperation, Order, Reg};
use crate::memory::layout::{SLOT_BITS, window};
use crate::memory::table::{Entry, SLOTS};
use crate::memory::{AccessKind, Region};
use crate::ptx::types::Space;

/// With a promise of alignment, Cranelift may fold a vector's load into the use of one element.
const UNALIGNED: MemFlags = MemFlags::new().with_notrap();

#[derive(Clone, Copy)]
pub enum Span {
    /// It is small.
    Constant(i64),
    /// It is below 2 to the power 53.
    Computed(Value),
}

/// Bytes to be checked: from `address`, `span` more, and then the `size` of the last access.
#[derive(Clone, Copy)]
pub struct Stretch {
    address: Value,
    is_generic: bool,
    span: Span,
    size: u64,
    needs_writable: bool,
    /// The allocation that global addresses are expected in, if that is one which never moves.
    home: Option<u64>,
    /// Its size, if that never changes either.
    home_size: Option<u64>,
}

impl Translator<'_> {
    pub fn element(&mut self, array: Value, index: Value, size: usize) -> Value {
        let offset = self.out.ins().imul_imm(index, size as i64);
        self.out.ins().iadd(array, offset)
    }

    /// The state spaces to try, in order. In any other, the interpreter takes over.
    fn spaces(&self, access: &Access, kind: AccessKind) -> Vec<Space> {
        let mut spaces = access.likely_spaces();
        if self.request.is_cautious && access.space.is_none() {
            spaces = vec![Space::Global, Space::Local, Space::Shared];
        }
        spaces.retain(|&space| space != Space::Local || (self.is_single() && kind != AccessKind::Atomic));
        spaces
    }

    /// Whether a uniform address is expected to be one place. In local memory, it is another in each lane.
    pub fn is_one_place(&self, access: &Access, kind: AccessKind) -> bool {
        self.is_single()
            || (!access.likely_spaces().contains(&Space::Local) && !self.spaces(access, kind).is_empty())
    }

    /// The bytes from `below` an access on, given the value of its base.
    pub fn stretch(
        &mut self,
        access: &Access,
        base: Value,
        below: i64,
        span: Span,
        is_written: bool,
    ) -> Stretch {
        let displacement = self.constant(self.type_of(base), access.offset.wrapping_sub(below as u64));
        let address = self.out.ins().iadd(base, displacement);
        let address = self.resize(address, I64, false);
        // Only a gather has no span beforehand, and so has not been screened.
        if self.request.interest != Interest::Nothing && matches!(span, Span::Computed(_)) {
            let (lowest, span) =
                (self.out.ins().iadd_imm(address, access.space.map_or(0, window) as i64), self.span(span));
            let highest = self.out.ins().iadd(lowest, span);
            // A sum that wraps around fails the device's own check.
            let end = self.out.ins().iadd_imm(highest, access.size as i64);
            self.require_known_extent(lowest, end);
        }
        let region = access.only_region().filter(|_| !self.request.is_cautious);
        let variables = self.request.variables.filter(|_| region == Some(Region::Variables));
        Stretch {
            address,
            is_generic: access.space.is_none(),
            span,
            size: access.size,
            needs_writable: is_written,
            home: variables
                .map(|all| all.address)
                .or(self.request.heap.filter(|_| region == Some(Region::Heap))),
            home_size: variables.map(|all| all.size),
        }
    }

    /// The current access's place in its group, which may have no other member.
    pub fn group_member(&self) -> GroupMember {
        let alone = GroupMember { leader: self.pc, offset: 0, span: 0, has_store: false };
        self.groups.get(&self.pc).copied().unwrap_or(alone)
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
        if self.request.interest == Interest::Nothing
            && let Some(host) = self.locate_variable(access)
        {
            return Some((host, 0));
        }
        let base = self.get(access.base, if access.is_narrow { I32 } else { I64 });
        let stretch =
            self.stretch(access, base, member.offset, Span::Constant(member.span), member.has_store);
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

    fn span(&mut self, span: Span) -> Value {
        match span {
            Span::Constant(bytes) => self.constant(I64, bytes as u64),
            Span::Computed(bytes) => bytes,
        }
    }

    pub fn check(&mut self, stretch: Stretch, space: Space, otherwise: Block) -> Value {
        let logarithm = i64::from(stretch.size.ilog2());
        let (start, size) = match space {
            Space::Global | Space::Const => return self.check_global(stretch, otherwise),
            Space::Shared => (self.fixed(I64, field!(shared)), self.fixed(I64, field!(shared_size))),
            Space::Local | Space::Param => {
                (self.fixed(I64, field!(warp.stack)), self.fixed(I64, field!(stack_size)))
            }
        };
        let window = if stretch.is_generic { window(space) } else { 0 };
        let offset = self.out.ins().iadd_imm(stretch.address, -(window as i64));
        let mut room = size;
        if !matches!(stretch.span, Span::Constant(0)) {
            let span = self.span(stretch.span);
            let (rest, nothing) = (self.out.ins().isub(size, span), self.word(0));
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
        Stretch { address, span, size, needs_writable, home, home_size, .. }: Stretch,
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
        let flags = if home.is_some() { FIXED } else { TRUSTED };
        let start = |this: &mut Self| this.out.ins().load(I64, flags, entry, offset_of!(Entry, start) as i32);
        if let (Some(bytes), Span::Constant(span)) = (home_size, span) {
            let start = start(self);
            let offset = self.out.ins().isub(address, start);
            let (position, count) = (
                self.out.ins().rotr_imm(offset, i64::from(logarithm)),
                bytes.saturating_sub(span as u64) / size,
            );
            let fits = self.out.ins().icmp_imm(IntCC::UnsignedLessThan, position, count as i64);
            self.require(fits, otherwise);
        } else {
            let length = self.span(span);
            let highest = self.out.ins().iadd(address, length);
            let position = self.out.ins().rotr_imm(highest, i64::from(logarithm));
            let ends = if needs_writable { offset_of!(Entry, writable) } else { offset_of!(Entry, readable) };
            let end = self.out.ins().load(I64, TRUSTED, entry, ends as i32 + 8 * logarithm as i32);
            let fits = self.out.ins().icmp(IntCC::UnsignedLessThan, position, end);
            self.require(fits, otherwise);
            if home.is_some() || matches!(span, Span::Computed(_)) {
                // Signed, so that an address which wraps around within the stretch fails too.
                let start = start(self);
                let is_inside = self.out.ins().icmp(IntCC::SignedGreaterThanOrEqual, address, start);
                self.require(is_inside, otherwise);
            }
        }
        let displacement = self.out.ins().load(I64, flags, entry, offset_of!(Entry, displacement) as i32);
        self.out.ins().iadd(address, displacement)
    }

    /// Cranelift takes a load's value from an earlier access to the same address, whatever its settings, although
    /// another thread may have written there. Only a store, a call or an atomic operation between them stops it.
    pub fn forget_loads(&mut self) {
        self.opaque_word();
    }

    pub fn opaque_word(&mut self) -> Value {
        let address = self.out.ins().iadd_imm(self.context, i64::from(field!(opaque)));
        self.out.ins().atomic_load(I64, TRUSTED, address)
    }

    /// On x86, a locked instruction orders ordinary memory as `mfence` does, in a third of the time.
    pub fn fence(&mut self) {
        if cfg!(target_arch = "x86_64") {
            let (address, zero) =
                (self.out.ins().iadd_imm(self.context, i64::from(field!(opaque))), self.word(0));
            self.out.ins().atomic_rmw(I64, TRUSTED, AtomicRmwOp::Add, address, zero);
        } else {
            self.out.ins().fence();
        }
    }

    /// On x86, every load acquires and every store releases.
    pub fn order(&mut self, access: &Access) {
        if (access.order.acquires() || access.order.releases()) && !cfg!(target_arch = "x86_64") {
            self.out.ins().fence();
        }
    }

    /// The pieces that a vector is moved in. Each is moved whole, as `Cell::load_whole` does it.
    fn piece_type(access: &Access) -> Type {
        if access.size >= 16 {
            host_type(access.ty).by(16 / access.ty.bytes() as u32).unwrap_or(I8X16)
        } else {
            integer_type(8 * access.size as u32)
        }
    }

    pub fn load(&mut self, access: &Access, registers: &[Reg]) -> bool {
        if access.order != Order::Plain {
            self.settle(self.pc);
            self.forget_loads();
        }
        let spaces = self.spaces(access, AccessKind::Load);
        let Some((host, start)) = self.locate(access, AccessKind::Load, &spaces) else {
            return self.leave_for_interpreter();
        };
        let (piece, mut whole) = (Self::piece_type(access), None);
        for (offset, &register) in (0..).step_by(access.ty.bytes() as usize).zip(registers) {
            let declared = self.body.types[register as usize];
            let is_as_declared =
                declared.bits == access.ty.bits && access.ty.format().is_none() && !access.ty.is_signed();
            let value = if registers.len() == 1 {
                self.out.ins().load(
                    host_type(if is_as_declared { declared } else { access.ty }),
                    TRUSTED,
                    host,
                    start,
                )
            } else {
                let known = whole.filter(|_| offset % 16 != 0);
                let whole = *whole.insert(
                    known.unwrap_or_else(|| self.out.ins().load(piece, UNALIGNED, host, start + offset)),
                );
                if piece.is_vector() {
                    self.out.ins().extractlane(whole, (offset as u64 % 16 / access.ty.bytes()) as u8)
                } else {
                    let lowered = self.out.ins().ushr_imm(whole, 8 * i64::from(offset));
                    self.reinterpret(lowered, host_type(access.ty))
                }
            };
            self.set_extended(register, value, access.ty, declared.mask());
        }
        self.order(access);
        true
    }

    pub fn store(&mut self, access: &Access, registers: &[Reg]) -> bool {
        if !self.graph.is_settled() {
            self.settle(self.pc);
        }
        let spaces = self.spaces(access, AccessKind::Store);
        let Some((host, start)) = self.locate(access, AccessKind::Store, &spaces) else {
            return self.leave_for_interpreter();
        };
        self.order(access);
        let pieces = registers.chunks(16 / access.ty.bytes() as usize);
        for (offset, elements) in (start..).step_by(16).zip(pieces) {
            let value = self.piece(access, elements);
            self.out.ins().store(UNALIGNED, value, host, offset);
        }
        self.checkpoint = None;
        true
    }

    fn piece(&mut self, access: &Access, elements: &[Reg]) -> Value {
        let ty = Self::piece_type(access);
        if let [only] = *elements {
            return match self.held(only) {
                Held::Value(value) | Held::HostFloat(value)
                    if self.type_of(value).bits() == access.ty.bits =>
                {
                    self.get(only, self.type_of(value))
                }
                _ => self.get(only, ty),
            };
        }
        let mut whole = None;
        for (index, &register) in (0..).zip(elements) {
            let element = self.get(register, host_type(access.ty));
            whole = Some(match whole {
                None if ty.is_vector() => self.out.ins().scalar_to_vector(ty, element),
                None => self.reinterpret(element, ty),
                Some(whole) if ty.is_vector() => self.out.ins().insertlane(whole, element, index),
                Some(whole) => {
                    let element = self.reinterpret(element, ty);
                    let raised =
                        self.out.ins().ishl_imm(element, i64::from(index) * i64::from(access.ty.bits));
                    self.out.ins().bor(whole, raised)
                }
            });
        }
        whole.unwrap_or_else(|| self.constant(I64, 0))
    }

    pub fn atomic(&mut self, atomic: &Atomic) -> bool {
        let Atomic { access, d, sources, operation, .. } = atomic;
        if !self.graph.is_settled() {
            self.settle(self.pc);
        }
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
        self.set(*d, old, self.body.mask(*d));
        self.checkpoint = None;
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
