//! The vector operations that have yet to be computed.

use std::rc::Rc;

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I32X4, I64X2};
use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlags, Type, Value};
use foldhash::HashMap;

use crate::codegen::translate::held::NodeId;
use crate::codegen::unit::Row;
use crate::ir::Reg;

/// The graph is computed when it has grown by so many nodes, or has taken so many scratch rows.
const MOST_NODES: usize = 160;
const MOST_SCRATCH: usize = 56;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Narrow,
    Wide,
    /// Narrow, with all bits set or none.
    Truth,
}

/// Four lanes of a node: two vectors if it is wide, and else the same one twice.
pub type Chunk = [Value; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Home(Reg),
    Scratch(usize),
    /// An offset in the context, where a row of constants is.
    Table(i32),
    /// An address and an offset. Other threads may write there, so it is read only once.
    Memory(Value, i32),
}

/// Each lane loads so many bytes from the host's address plus the scale times its index. They have been checked.
#[derive(Clone, Copy)]
pub struct Gather {
    pub host: Value,
    pub offset: i32,
    pub quads: Quads,
    pub indexes: Place,
    pub is_signed: bool,
    pub scale: i64,
    pub bytes: u64,
}

/// Where the elements lie that each four neighbouring lanes load.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Quads {
    Anywhere,
    /// Side by side, where their indexes are so far apart.
    Adjacent(u32),
    Same,
}

/// What is known of a narrow row of indexes, which are counted from an origin.
#[derive(Clone, Copy)]
pub struct Survey {
    pub row: Place,
    pub is_signed: bool,
    pub origin: Value,
    pub least: Value,
    pub greatest: Value,
    /// The bits that are set in any.
    pub any_bits: Value,
}

/// How a narrow node's lanes become one scalar. The flags say whether they are signed.
#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    /// A truth as a mask.
    Bits,
    Least(bool),
    Greatest(bool),
    Or,
}

type Emit = dyn Fn(&mut FuncCursor, &[Chunk]) -> Chunk;

#[derive(Clone)]
pub enum Source {
    Leaf(Place),
    Gather(Gather),
    Operation(Vec<NodeId>, Rc<Emit>),
}

#[derive(Clone)]
pub struct Node {
    pub kind: Kind,
    /// It is a single-precision result whose NaNs still have the host's bits.
    pub is_host_float: bool,
    /// It is worth keeping in a row rather than computing twice.
    pub is_costly: bool,
    /// The longest chain of operations that leads to it.
    pub depth: usize,
    pub source: Source,
}

/// A node comes after its operands.
#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// What `home` and `convert` have made since the graph was last settled.
    homes: HashMap<Reg, NodeId>,
    conversions: HashMap<(NodeId, u8), NodeId>,
    /// The narrow nodes that are another one plus a scalar, and the surveys of indexes, for as long.
    pub sums: HashMap<NodeId, (NodeId, Value)>,
    pub surveys: HashMap<(NodeId, bool, Quads), Survey>,
    /// By its leader, the lowest load of each group that has had its check, for as long too.
    pub checked: HashMap<usize, Source>,
    /// The greatest value of narrow nodes that have only a few low bits.
    pub bounds: HashMap<NodeId, u32>,
    /// Of the nodes that were made since chains were last shortened.
    pub greatest_depth: usize,
    settled_nodes: usize,
    pub scratch_in_use: usize,
}

pub fn cast(out: &mut FuncCursor, value: Value, ty: Type) -> Value {
    match out.func.dfg.value_type(value) == ty {
        true => value,
        false => out.ins().bitcast(ty, MemFlags::new().with_endianness(Endianness::Little), value),
    }
}

/// A vector with these bits in each element.
pub fn splat(out: &mut FuncCursor, ty: Type, bits: u64) -> Value {
    let element = &bits.to_le_bytes()[..ty.lane_type().bytes() as usize];
    let constant = out.func.dfg.constants.insert(element.repeat(ty.lane_count() as usize).into());
    out.ins().vconst(ty, constant)
}

/// Four of the eight words of two vectors.
pub fn pick(out: &mut FuncCursor, [a, b]: Chunk, words: [u8; 4]) -> Value {
    let bytes: Vec<u8> = words.into_iter().flat_map(|word| 4 * word..4 * word + 4).collect();
    let (a, b, order) =
        (cast(out, a, I8X16), cast(out, b, I8X16), out.func.dfg.immediates.push(bytes.into()));
    out.ins().shuffle(a, b, order)
}

impl Kind {
    pub fn of_bits(bits: u32) -> Kind {
        if bits > 32 { Kind::Wide } else { Kind::Narrow }
    }

    pub fn integers(self) -> Type {
        if self == Kind::Wide { I64X2 } else { I32X4 }
    }

    pub fn floats(self) -> Type {
        if self == Kind::Wide { F64X2 } else { F32X4 }
    }
}

impl Graph {
    pub fn is_crowded(&self) -> bool {
        self.nodes.len() - self.settled_nodes > MOST_NODES || self.scratch_in_use > MOST_SCRATCH
    }

    pub fn is_settled(&self) -> bool {
        self.nodes.len() == self.settled_nodes
    }

    /// Rows may change from now on.
    pub fn mark_settled(&mut self) {
        self.homes.clear();
        self.conversions.clear();
        self.sums.clear();
        self.surveys.clear();
        self.checked.clear();
        self.greatest_depth = 0;
        self.settled_nodes = self.nodes.len();
    }

    pub fn kind(&self, node: NodeId) -> Kind {
        self.nodes[node].kind
    }

    pub fn place(&self, node: NodeId) -> Option<Place> {
        if let Source::Leaf(place) = self.nodes[node].source { Some(place) } else { None }
    }

    /// Where the index of a settled `Held::Indexed` is.
    pub fn row_of(&self, node: NodeId) -> Row {
        match self.place(node) {
            Some(Place::Home(register)) => Row::Home(register),
            Some(Place::Scratch(slot)) => Row::Scratch(slot),
            _ => unreachable!("settling leaves each index in a row"),
        }
    }

    pub fn operands(&self, node: NodeId) -> &[NodeId] {
        if let Source::Operation(operands, _) = &self.nodes[node].source { operands } else { &[] }
    }

    /// All that some nodes depend on, and themselves, in order.
    pub fn closure(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let (mut seen, mut pending) = (std::collections::BTreeSet::new(), Vec::from_iter(roots));
        while let Some(node) = pending.pop() {
            if seen.insert(node) {
                pending.extend(self.operands(node));
            }
        }
        seen.into_iter().collect()
    }

    fn add(&mut self, kind: Kind, is_costly: bool, source: Source) -> NodeId {
        let depth = match &source {
            Source::Operation(operands, _) => operands.iter().map(|&node| self.nodes[node].depth + 1).max(),
            _ => None,
        };
        self.greatest_depth = self.greatest_depth.max(depth.unwrap_or(0));
        self.nodes.push(Node { kind, is_host_float: false, is_costly, depth: depth.unwrap_or(0), source });
        self.nodes.len() - 1
    }

    pub fn leaf(&mut self, kind: Kind, place: Place) -> NodeId {
        self.add(kind, matches!(place, Place::Memory(..)), Source::Leaf(place))
    }

    /// Loads what lies so many bytes above a row in memory, or above what a gather loads.
    pub fn load(&mut self, kind: Kind, mut lowest: Source, above: i32) -> NodeId {
        if let Source::Leaf(Place::Memory(_, offset)) | Source::Gather(Gather { offset, .. }) = &mut lowest {
            *offset += above;
        }
        self.add(kind, true, lowest)
    }

    pub fn home(&mut self, register: Reg, kind: Kind) -> NodeId {
        let node =
            self.homes.get(&register).copied().unwrap_or_else(|| self.leaf(kind, Place::Home(register)));
        *self.homes.entry(register).or_insert(node)
    }

    pub fn operation<const N: usize>(
        &mut self,
        kind: Kind,
        operands: [NodeId; N],
        emit: impl Fn(&mut FuncCursor, [Chunk; N]) -> Chunk + 'static,
    ) -> NodeId {
        let is_costly = operands.iter().any(|&node| {
            self.nodes[node].is_costly || matches!(self.place(node), Some(Place::Home(_) | Place::Scratch(_)))
        });
        let emit = move |out: &mut FuncCursor, chunks: &[Chunk]| {
            emit(out, std::array::from_fn(|index| chunks[index]))
        };
        self.add(kind, is_costly, Source::Operation(operands.into(), Rc::new(emit)))
    }

    /// An operation on each vector of operands that are all as wide as `ty` says, and so is its result.
    pub fn map<const N: usize>(
        &mut self,
        ty: Type,
        operands: [NodeId; N],
        emit: impl Fn(&mut FuncCursor, [Value; N]) -> Value + 'static,
    ) -> NodeId {
        let kind = Kind::of_bits(ty.lane_bits());
        self.operation(kind, operands, move |out, chunks| {
            let mut half = |index: usize| {
                let vectors = chunks.map(|chunk| cast(out, chunk[index], ty));
                emit(out, vectors)
            };
            let low = half(0);
            [low, if kind == Kind::Wide { half(1) } else { low }]
        })
    }

    /// Like `map`, for a comparison.
    pub fn test<const N: usize>(
        &mut self,
        ty: Type,
        operands: [NodeId; N],
        emit: impl Fn(&mut FuncCursor, [Value; N]) -> Value + 'static,
    ) -> NodeId {
        let mut node = self.map(ty, operands, emit);
        if ty.lane_bits() == 64 {
            let wide = node;
            node = self.low_words(wide);
            self.conversions.insert((node, Graph::WIDE_TRUTH), wide);
        }
        self.nodes[node].kind = Kind::Truth;
        node
    }

    /// In `conversions`, beside the kinds.
    const WIDE_TRUTH: u8 = 3;
    const EXACT: u8 = 4;

    pub fn constant(&mut self, kind: Kind, bits: u64) -> NodeId {
        self.operation(kind, [], move |out, []| [splat(out, kind.integers(), bits); 2])
    }

    /// The same scalar in every lane.
    pub fn broadcast(&mut self, kind: Kind, value: Value) -> NodeId {
        self.operation(kind, [], move |out, []| {
            let ty = if out.func.dfg.value_type(value).is_float() { kind.floats() } else { kind.integers() };
            [out.ins().splat(ty, value); 2]
        })
    }

    fn low_words(&mut self, wide: NodeId) -> NodeId {
        self.operation(Kind::Narrow, [wide], |out, [chunk]| [pick(out, chunk, [0, 2, 4, 6]); 2])
    }

    pub fn extend(&mut self, narrow: NodeId, is_signed: bool) -> NodeId {
        self.operation(Kind::Wide, [narrow], move |out, [[words, _]]| {
            let words = cast(out, words, I32X4);
            match is_signed {
                true => [out.ins().swiden_low(words), out.ins().swiden_high(words)],
                false => [out.ins().uwiden_low(words), out.ins().uwiden_high(words)],
            }
        })
    }

    /// A node with the bits that a GPU gives a NaN.
    pub fn exact(&mut self, node: NodeId) -> NodeId {
        if !self.nodes[node].is_host_float {
            return node;
        }
        self.remember(node, Graph::EXACT, |this| {
            this.map(F32X4, [node], |out, [a]| {
                let is_nan = out.ins().fcmp(cranelift_codegen::ir::condcodes::FloatCC::Unordered, a, a);
                // That is the greatest integer, and this is quicker than a selection.
                let (least, a) = (splat(out, I32X4, i32::MIN as u64), cast(out, a, I32X4));
                let floor = out.ins().bxor(is_nan, least);
                out.ins().smax(a, floor)
            })
        })
    }

    fn remember(&mut self, node: NodeId, purpose: u8, make: impl FnOnce(&mut Graph) -> NodeId) -> NodeId {
        let made = self.conversions.get(&(node, purpose)).copied().unwrap_or_else(|| make(self));
        *self.conversions.entry((node, purpose)).or_insert(made)
    }

    /// The exact bits as another kind: cut short, with zeros above, or the lowest as a truth.
    pub fn convert(&mut self, node: NodeId, to: Kind) -> NodeId {
        let node = self.exact(node);
        let from = self.kind(node);
        if from == to {
            return node;
        }
        self.remember(node, to as u8, |this| match (from, to) {
            (Kind::Wide, Kind::Narrow) => this.low_words(node),
            (Kind::Truth, Kind::Narrow) => this.map(I32X4, [node], |out, [a]| out.ins().ushr_imm(a, 31)),
            (_, Kind::Wide) => {
                let narrow = this.convert(node, Kind::Narrow);
                this.extend(narrow, false)
            }
            _ => {
                let narrow = this.convert(node, Kind::Narrow);
                this.test(I32X4, [narrow], |out, [a]| {
                    let top = out.ins().ishl_imm(a, 31);
                    out.ins().sshr_imm(top, 31)
                })
            }
        })
    }

    /// `yes` in the lanes where `truth` holds, and `no` in the others. Both must be of one kind.
    pub fn select(&mut self, truth: NodeId, yes: NodeId, no: NodeId) -> NodeId {
        let kind = self.kind(yes);
        let truth = match kind {
            Kind::Wide => self.remember(truth, Graph::WIDE_TRUTH, |this| {
                this.operation(Kind::Wide, [truth], |out, [chunk]| {
                    [pick(out, chunk, [0, 4, 1, 5]), pick(out, chunk, [2, 6, 3, 7])]
                })
            }),
            _ => truth,
        };
        let node = self.map(kind.integers(), [truth, yes, no], |out, [truth, yes, no]| {
            out.ins().bitselect(truth, yes, no)
        });
        self.nodes[node].kind = kind;
        node
    }
}
