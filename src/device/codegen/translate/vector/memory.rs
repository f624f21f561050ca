//! Accesses that differ between lanes. Elements that lie side by side are one check and a few vector moves.
//! The others are left to `callbacks::memory`.

use std::mem::offset_of;

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, StackSlotData, StackSlotKind, Value};

use super::graph::{Kind, Place, Source};
use crate::codegen::callbacks::memory::{Indexing, Operands, mover, updater};
use crate::codegen::translate::held::{Held, NodeId};
use crate::codegen::translate::memory::Span;
use crate::codegen::translate::translator::{Translator, field};
use crate::ir::{Access, Atomic, Guard, Order, Reg, ZERO};
use crate::lanes::Mask;
use crate::limits::WARP_SIZE;
use crate::memory::AccessKind;
use crate::ptx::types::Space;

/// A base register, and the values that go with an access, as `Operands` wants them.
struct Prepared {
    indexing: Indexing,
    base: Value,
    scale: i64,
    index: Option<Place>,
    values: Vec<Place>,
}

impl Translator<'_> {
    fn prepare(&mut self, access: &Access, values: &[Reg]) -> Prepared {
        let (register, kind) = (access.base, Kind::of_bits(access.ty.bits));
        let (indexing, base, scale, index): (_, _, _, Option<NodeId>) = match self.held(register) {
            held if held.is_uniform() => (Indexing::Lane, self.exact(held, I64), 0, None),
            Held::Affine { base, stride } if self.type_of(base) == I64 || access.is_narrow => {
                (Indexing::Lane, self.resize(base, I64, false), stride, None)
            }
            Held::Indexed { base, index, scale, is_signed } => {
                let narrow = if is_signed { Indexing::Signed } else { Indexing::Unsigned };
                (
                    if self.graph.kind(index) == Kind::Wide { Indexing::Wide } else { narrow },
                    base,
                    scale,
                    Some(index),
                )
            }
            _ if access.is_narrow => {
                (Indexing::Unsigned, self.word(0), 1, Some(self.node_of(register, Kind::Narrow)))
            }
            _ => (Indexing::Wide, self.word(0), 1, Some(self.node_of(register, Kind::Wide))),
        };
        let node = |&value| match value {
            ZERO => self.graph.leaf(kind, Place::Table(field!(tables.zeros))),
            _ => self.node_of(value, kind),
        };
        let nodes: Vec<_> = values.iter().map(node).chain(index).collect();
        let (mut values, _) = self.compute_now(&nodes, &[]);
        Prepared { indexing, base, scale, index: index.and_then(|_| values.pop()), values }
    }

    /// Calls a function of `callbacks::memory`, and leaves through `refused` if that fails.
    fn call_with(
        &mut self,
        function: *const (),
        what: Value,
        prepared: &Prepared,
        rest: &[Value],
        refused: Block,
    ) -> Value {
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, size_of::<Operands>() as u32, 3);
        let slot = *self.operands.get_or_insert_with(|| self.out.func.create_sized_stack_slot(data));
        let mut fields = vec![
            (offset_of!(Operands, indexing), self.word(prepared.indexing as usize)),
            (offset_of!(Operands, base), prepared.base),
            (offset_of!(Operands, scale), self.word(prepared.scale as usize)),
            (offset_of!(Operands, view), self.fixed(I64, field!(warp.view))),
        ];
        let rows = (offset_of!(Operands, values)..).step_by(8).zip(prepared.values.iter().copied());
        for (offset, place) in rows.chain(prepared.index.map(|index| (offset_of!(Operands, index), index))) {
            fields.push((offset, self.pointer_at(place)));
        }
        fields
            .into_iter()
            .for_each(|(offset, value)| _ = self.out.ins().stack_store(value, slot, offset as i32));
        let operands = self.out.ins().stack_addr(I64, slot, 0);
        let result = self.call_back(function, &[&[what, operands], rest].concat());
        self.require(result, refused);
        result
    }

    /// The first lane's base and the state space, if the lanes' elements lie side by side as they do in a row.
    pub fn contiguous(&self, access: &Access) -> Option<(Value, Space)> {
        let Held::Affine { base, stride } = self.held(access.base) else { return None };
        let is_like_a_row =
            access.size == access.ty.bytes() && access.size >= 4 && stride == access.size as i64;
        let fits = is_like_a_row && self.type_of(base) == if access.is_narrow { I32 } else { I64 };
        Some((base, self.only_space(access).filter(|_| fits)?))
    }

    fn check_row(
        &mut self,
        access: &Access,
        kind: AccessKind,
        (base, space): (Value, Space),
        otherwise: Block,
    ) -> Value {
        let stretch = self.stretch(
            access,
            base,
            0,
            Span::Constant((WARP_SIZE as i64 - 1) * access.size as i64),
            kind != AccessKind::Load,
        );
        self.check(stretch, space, otherwise)
    }

    fn accessing_lanes(&mut self, guard: Option<Guard>) -> Value {
        match guard {
            Some(guard) => self.passing(guard),
            None => self.active(),
        }
    }

    pub fn load_rows(&mut self, access: &Access, registers: &[Reg], guard: Option<Guard>) -> bool {
        if access.order != Order::Plain && guard.is_none() {
            self.settle(self.pc);
        }
        self.set_checkpoint();
        let direct = guard.is_none().then(|| self.load_directly(access)).flatten();
        let nodes = direct.map_or_else(|| self.load_nodes(access, registers.len(), guard), |node| vec![node]);
        if access.order != Order::Plain {
            self.compute_now(&nodes, &[]);
            self.order(access);
        }
        for (mut node, &register) in nodes.into_iter().zip(registers) {
            let kept = self.body.mask(register);
            if access.ty.is_signed() && kept > access.ty.mask() {
                node = self.extend_within(node, access.ty);
                if kept > u32::MAX.into() {
                    let base = self.word(0);
                    self.hold(register, Held::Indexed { base, index: node, scale: 1, is_signed: true });
                    continue;
                }
            }
            self.set_node(
                register,
                node,
                if kept >= access.ty.mask() && !access.ty.is_signed() { u64::MAX } else { kept },
            );
        }
        true
    }

    /// A load that needs no call. One check serves its whole group.
    fn load_directly(&mut self, access: &Access) -> Option<NodeId> {
        let member = self.group_member();
        let known = self.graph.checked.get(&member.leader).filter(|_| access.size == access.ty.bytes());
        let lowest = match (known.cloned(), self.contiguous(access)) {
            (Some(lowest), _) => lowest,
            (_, Some((base, space))) if self.is_full() => {
                let span = Span::Constant(member.span + (WARP_SIZE as i64 - 1) * access.size as i64);
                let (stretch, refused) =
                    (self.stretch(access, base, member.offset, span, false), self.retry_exit());
                Source::Leaf(Place::Memory(self.check(stretch, space, refused), 0))
            }
            (_, Some(_)) => return None,
            _ => self.gather(access)?,
        };
        if self.groups.contains_key(&self.pc) {
            self.graph.checked.insert(member.leader, lowest.clone());
        }
        let node = self.graph.load(Kind::of_bits(access.ty.bits), lowest, member.offset as i32);
        if access.size == 1 {
            self.graph.bounds.insert(node, u8::MAX.into());
        }
        Some(node)
    }

    fn load_nodes(&mut self, access: &Access, count: usize, guard: Option<Guard>) -> Vec<NodeId> {
        let (refused, kind) = (self.retry_exit(), Kind::of_bits(access.ty.bits));
        let gather = |this: &mut Self, lanes, prepared: &Prepared| {
            let (what, (slot, rows)) = (this.pointer_to(access), this.scratch_rows(count));
            (slot, this.call_with(mover(access, true), what, prepared, &[lanes, rows], refused))
        };
        let places = match self.contiguous(access) {
            // Lanes that take no part may load too, as long as their addresses are good.
            Some(row) => {
                let (lanes, prepared) = (self.accessing_lanes(guard), self.prepare(access, &[]));
                let (at_edge, found) = (self.cold_block(), self.new_block());
                let host = self.check_row(access, AccessKind::Load, row, at_edge);
                self.jump(found, &[host]);
                self.out.goto_bottom(at_edge);
                let (_, gathered) = gather(self, lanes, &prepared);
                self.jump(found, &[gathered]);
                self.out.goto_bottom(found);
                vec![Place::Memory(self.parameter(found, I64), 0)]
            }
            None => {
                let (lanes, prepared) = (self.accessing_lanes(guard), self.prepare(access, &[]));
                match gather(self, lanes, &prepared) {
                    (_, first) if count == 1 && access.size >= 4 => vec![Place::Memory(first, 0)],
                    (slot, _) => (slot..slot + count).map(Place::Scratch).collect(),
                }
            }
        };
        places.into_iter().map(|place| self.graph.leaf(kind, place)).collect()
    }

    pub fn store_rows(&mut self, access: &Access, values: &[Reg], guard: Option<Guard>) -> bool {
        self.settle(self.pc);
        let (refused, lanes) = (self.retry_exit(), self.accessing_lanes(guard));
        let (is_whole, kind) = (self.is_full() && guard.is_none(), Kind::of_bits(access.ty.bits));
        self.order(access);
        match self.contiguous(access) {
            Some(row) if is_whole => {
                let (host, node) =
                    (self.check_row(access, AccessKind::Store, row, refused), self.node_of(values[0], kind));
                self.evaluate(&[(node, Place::Memory(host, 0))], &[]);
            }
            row => {
                let (prepared, done) = (self.prepare(access, values), self.new_block());
                if let Some(row @ (_, space)) = row {
                    let (apart, mut node) = (self.new_block(), self.graph.leaf(kind, prepared.values[0]));
                    let place = Place::Memory(self.check_row(access, AccessKind::Store, row, apart), 0);
                    if space != Space::Shared {
                        let all = self.constant(I32, Mask::MAX.into());
                        let are_all = self.out.ins().icmp(IntCC::Equal, lanes, all);
                        self.require(are_all, apart);
                    } else {
                        // Only this thread runs the block, so the other lanes can store what is there.
                        let (truth, old) = (self.truth_node_of(lanes), self.graph.leaf(kind, place));
                        node = self.graph.select(truth, node, old);
                    }
                    self.evaluate(&[(node, place)], &[]);
                    self.jump(done, &[]);
                    self.out.goto_bottom(apart);
                }
                let what = self.pointer_to(access);
                self.call_with(mover(access, false), what, &prepared, &[lanes], refused);
                self.jump(done, &[]);
                self.out.goto_bottom(done);
            }
        }
        self.checkpoint = None;
        true
    }

    /// The graph must be settled.
    pub fn update_rows(&mut self, atomic: &Atomic, guard: Option<Guard>) -> bool {
        let (refused, lanes) = (self.retry_exit(), self.accessing_lanes(guard));
        let prepared = self.prepare(&atomic.access, &atomic.sources);
        let (what, (slot, olds)) = (self.pointer_to(atomic), self.scratch_rows(1));
        self.call_with(updater(&atomic.access), what, &prepared, &[lanes, olds], refused);
        let node = self.graph.leaf(Kind::of_bits(atomic.access.ty.bits), Place::Scratch(slot));
        self.set_node(atomic.d, node, self.body.mask(atomic.d));
        true
    }
}
