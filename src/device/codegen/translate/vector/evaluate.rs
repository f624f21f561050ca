//! The loop that computes a part of the graph.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, MemFlags, Value};
use foldhash::HashMap;

use super::graph::{Chunk, Fold, Gather, Kind, Place, Quads, Source, cast, pick, splat};
use crate::codegen::context::SCRATCH_ROWS;
use crate::codegen::translate::held::NodeId;
use crate::codegen::translate::translator::{Translator, block_arguments, field};
use crate::codegen::translate::values::integer_type;
use crate::lanes::{Lanes, NarrowLanes};

const VECTOR_BYTES: i32 = 16;
/// Neither flag promises alignment, which the device's memory need not have.
const ORDERED: MemFlags = MemFlags::new().with_notrap();
/// Cranelift puts such a load where it is used, which saves registers. Its address changes with each
/// iteration, so it stays in its own.
const MOVABLE: MemFlags = ORDERED.with_readonly().with_can_move();

/// How many chunks an iteration computes. More hide the loop's own instructions, and take longer to compile.
fn unrolling(nodes: usize) -> i32 {
    match nodes {
        ..=2 => 4,
        3..=14 => 2,
        _ => 1,
    }
}

impl Translator<'_> {
    /// A value and an offset.
    pub fn address_of(&mut self, place: Place) -> (Value, i32) {
        match place {
            Place::Home(register) => {
                self.findings.uses_rows = true;
                (self.rows, 4 * self.body.rows.homes[register as usize].word() as i32)
            }
            Place::Scratch(slot) => (self.context, field!(scratch) + (slot * size_of::<Lanes>()) as i32),
            Place::Table(offset) => (self.context, offset),
            Place::Memory(address, offset) => (address, offset),
        }
    }

    pub fn pointer_at(&mut self, place: Place) -> Value {
        let (base, offset) = self.address_of(place);
        self.out.ins().iadd_imm(base, i64::from(offset))
    }

    /// Sets aside rows until the graph is next settled. Gives the first one's number and address.
    pub fn scratch_rows(&mut self, count: usize) -> (usize, Value) {
        let slot = self.new_scratch(count);
        (slot, self.pointer_at(Place::Scratch(slot)))
    }

    pub fn new_scratch(&mut self, count: usize) -> usize {
        self.graph.scratch_in_use += count;
        self.findings.is_too_large |= self.graph.scratch_in_use > SCRATCH_ROWS;
        self.graph.scratch_in_use - count
    }

    /// Writes some nodes to places, and folds others to scalars, which it returns. All read the old rows.
    pub fn evaluate(&mut self, stores: &[(NodeId, Place)], folds: &[(NodeId, Fold)]) -> Vec<Value> {
        let nodes = self
            .graph
            .closure(stores.iter().map(|&(node, _)| node).chain(folds.iter().map(|&(node, _)| node)));
        if nodes.is_empty() {
            return Vec::new();
        }
        let size = |&node: &NodeId| match self.graph.nodes[node].source {
            Source::Gather(Gather { quads: Quads::Anywhere, .. }) => 8,
            _ => 1,
        };
        let count = unrolling(nodes.iter().map(size).sum::<usize>() + folds.len());
        let (body, done, start) = (self.new_block(), self.new_block(), self.word(0));
        let firsts: Vec<_> = folds.iter().map(|&(_, fold)| self.start_fold(fold)).collect();
        self.jump(body, &[&[start][..], &firsts].concat());
        self.out.goto_bottom(body);
        // In a narrow row.
        let offset = self.parameter(body, I64);
        let mut totals: Vec<_> =
            firsts.iter().map(|&first| self.parameter(body, self.type_of(first))).collect();
        let flags =
            |place| if stores.iter().any(|&(_, written)| written == place) { ORDERED } else { MOVABLE };
        for chunk in 0..count {
            let mut chunks = HashMap::<NodeId, Chunk>::default();
            for &node in &nodes {
                let values = match self.graph.nodes[node].source.clone() {
                    Source::Leaf(place) => {
                        let kind = self.graph.kind(node);
                        let address = self.chunk_address(place, kind, offset, chunk);
                        self.load_chunk(kind, flags(place), address)
                    }
                    Source::Gather(gather) => {
                        let indexes = self.chunk_address(gather.indexes, Kind::Narrow, offset, chunk);
                        self.gather_chunk(gather, indexes, flags(gather.indexes))
                    }
                    Source::Operation(operands, emit) => emit(
                        &mut self.out,
                        &operands.iter().map(|operand| chunks[operand]).collect::<Vec<_>>(),
                    ),
                };
                chunks.insert(node, values);
            }
            for (total, (node, fold)) in totals.iter_mut().zip(folds) {
                *total = self.fold(*fold, *total, chunks[node][0]);
            }
            for &(node, place) in stores {
                let ((address, at), [low, high]) =
                    (self.chunk_address(place, self.graph.kind(node), offset, chunk), chunks[&node]);
                self.out.ins().store(ORDERED, low, address, at);
                if self.graph.kind(node) == Kind::Wide {
                    self.out.ins().store(ORDERED, high, address, at + VECTOR_BYTES);
                }
            }
        }
        let next = self.out.ins().iadd_imm(offset, i64::from(count * VECTOR_BYTES));
        let has_more =
            self.out.ins().icmp_imm(IntCC::UnsignedLessThan, next, size_of::<NarrowLanes>() as i64);
        let again = block_arguments(&[&[next][..], &totals].concat());
        self.out.ins().brif(has_more, body, &again, done, &block_arguments(&totals));
        self.out.goto_bottom(done);
        let totals: Vec<_> =
            totals.into_iter().map(|total| self.parameter(done, self.type_of(total))).collect();
        totals.into_iter().zip(folds).map(|(total, &(_, fold))| self.finish_fold(fold, total)).collect()
    }

    fn load_chunk(&mut self, kind: Kind, flags: MemFlags, (address, at): (Value, i32)) -> Chunk {
        let mut load = |more| self.out.ins().load(kind.integers(), flags, address, at + more);
        let low = load(0);
        [low, if kind == Kind::Wide { load(VECTOR_BYTES) } else { low }]
    }

    fn gather_chunk(&mut self, gather: Gather, (row, at): (Value, i32), flags: MemFlags) -> Chunk {
        let (Gather { offset, bytes, .. }, kind) = (gather, Kind::of_bits(8 * gather.bytes as u32));
        let address = |this: &mut Self, lane: i32| {
            let index = match gather.is_signed {
                true => this.out.ins().sload32(flags, row, at + 4 * lane),
                false => this.out.ins().uload32(flags, row, at + 4 * lane),
            };
            this.element(gather.host, index, gather.scale as usize)
        };
        let element = |this: &mut Self, lane| {
            let address = address(this, lane);
            let element = this.out.ins().load(integer_type(8 * bytes as u32), MOVABLE, address, offset);
            this.resize(element, kind.integers().lane_type(), false)
        };
        let elements = match gather.quads {
            Quads::Anywhere => [0, 1, 2, 3].map(|lane| element(self, lane)),
            Quads::Same => {
                let element = element(self, 0);
                return [self.out.ins().splat(kind.integers(), element); 2];
            }
            Quads::Adjacent(_) => {
                let address = address(self, 0);
                return self.load_chunk(kind, MOVABLE, (address, offset));
            }
        };
        let mut vector = |ty, elements: &[Value]| {
            let first = self.out.ins().scalar_to_vector(ty, elements[0]);
            (1..)
                .zip(&elements[1..])
                .fold(first, |vector, (lane, &element)| self.out.ins().insertlane(vector, element, lane))
        };
        match gather.bytes {
            8 => [vector(I64X2, &elements[..2]), vector(I64X2, &elements[2..])],
            _ => [vector(I32X4, &elements); 2],
        }
    }

    fn start_fold(&mut self, fold: Fold) -> Value {
        let neutral = match fold {
            Fold::Bits => return self.constant(I32, 0),
            Fold::Least(is_signed) => u32::MAX >> u8::from(is_signed),
            Fold::Greatest(is_signed) => u32::from(is_signed) << 31,
            Fold::Or => 0,
        };
        splat(&mut self.out, I32X4, neutral.into())
    }

    fn fold(&mut self, fold: Fold, total: Value, words: Value) -> Value {
        let words = cast(&mut self.out, words, I32X4);
        match fold {
            Fold::Bits => {
                let bits = self.out.ins().vhigh_bits(I32, words);
                let more = self.out.ins().bor(total, bits);
                self.out.ins().rotr_imm(more, 4)
            }
            Fold::Least(true) => self.out.ins().smin(total, words),
            Fold::Least(false) => self.out.ins().umin(total, words),
            Fold::Greatest(true) => self.out.ins().smax(total, words),
            Fold::Greatest(false) => self.out.ins().umax(total, words),
            Fold::Or => self.out.ins().bor(total, words),
        }
    }

    fn finish_fold(&mut self, fold: Fold, mut total: Value) -> Value {
        if fold == Fold::Bits {
            return total;
        }
        for order in [[2, 3, 0, 1], [1, 0, 3, 2]] {
            let swapped = pick(&mut self.out, [total; 2], order);
            total = self.fold(fold, total, swapped);
        }
        self.out.ins().extractlane(total, 0)
    }

    fn chunk_address(&mut self, place: Place, kind: Kind, offset: Value, chunk: i32) -> (Value, i32) {
        let ((base, start), is_wide) = (self.address_of(place), kind == Kind::Wide);
        let offset = if is_wide { self.out.ins().ishl_imm(offset, 1) } else { offset };
        (self.out.ins().iadd(base, offset), start + ((chunk * VECTOR_BYTES) << u8::from(is_wide)))
    }
}
