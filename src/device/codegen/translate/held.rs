//! What a register holds at some place in generated code.

use cranelift_codegen::ir::Value;

use crate::ir::Reg;

/// An index into the graph of vector operations.
pub type NodeId = usize;

/// A value that is narrower than its register stands for itself with zeros above. What lanes hold that
/// are not running does not matter.
#[derive(Clone, Copy, PartialEq)]
pub enum Held {
    Constant(u64),
    Value(Value),
    /// A single-precision result whose NaN, if it is one, still has the host's bits and not a GPU's.
    HostFloat(Value),
    /// The base plus the lane's number times the stride, wrapping at the width of the base.
    Affine {
        base: Value,
        stride: i64,
    },
    /// Each lane has its bit of this value.
    Mask(Value),
    /// It is in the register's row.
    Row,
    /// It has yet to be computed.
    Node(NodeId),
    /// The base plus the scale times a node, which is extended to 64 bits if it is narrow. Most addresses
    /// that are not affine look so, and need never be computed as a row.
    Indexed {
        base: Value,
        index: NodeId,
        scale: i64,
        is_signed: bool,
    },
}

impl Held {
    pub fn is_uniform(self) -> bool {
        matches!(self, Held::Constant(_) | Held::Value(_) | Held::HostFloat(_))
    }

    /// The part of it that is kept in one of the host's registers.
    pub fn scalar(&mut self) -> Option<&mut Value> {
        match self {
            Held::Value(value)
            | Held::HostFloat(value)
            | Held::Mask(value)
            | Held::Affine { base: value, .. }
            | Held::Indexed { base: value, .. } => Some(value),
            Held::Constant(_) | Held::Row | Held::Node(_) => None,
        }
    }

    pub fn node(self) -> Option<NodeId> {
        if let Held::Node(node) | Held::Indexed { index: node, .. } = self { Some(node) } else { None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Binding {
    pub held: Held,
    /// The frame has another value.
    pub is_changed: bool,
}

/// The live registers at some place, in ascending order.
pub type Bindings = Vec<(Reg, Binding)>;

/// The sets of lanes are bound like registers, with numbers above any real one. This has the running lanes.
pub const ACTIVE: Reg = 1 << 30;

/// The register with the lanes that wait at an instruction. It is bound only where some may.
pub fn parked_at(place: usize) -> Reg {
    ACTIVE + 1 + place as Reg
}

pub fn place_of(register: Reg) -> Option<usize> {
    register.checked_sub(ACTIVE + 1).map(|place| place as usize)
}

pub fn find(bindings: &Bindings, register: Reg) -> Option<Binding> {
    bindings.binary_search_by_key(&register, |&(own, _)| own).ok().map(|at| bindings[at].1)
}
