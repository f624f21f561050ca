//! Instructions. Every operand is a register; a constant is one that nothing writes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use super::counter::Counter;
use super::history::History;
use super::ordering::{Caching, Fence, Order, Scope};
use crate::lanes::{Mask, agreed, members};
use crate::memory::Region;
use crate::memory::layout::{REGION_BITS, space_of, window};
use crate::ptx::builtins::Builtin;
use crate::ptx::syntax::Signature;
use crate::ptx::types::{Space, Type};
use crate::semantics::exchange::{Exchange, Vote};
use crate::semantics::matrix::{MatrixOperation, Results, Sources};
use crate::semantics::{Operator, Primitive, Relation, Rule};
use crate::texture::{OPERANDS, Operation, RESULTS};

/// An index into a function's registers. A register's bits above its type are zero.
pub type Reg = u32;

/// The constant 0, which also stands for an operand that is not there.
pub const ZERO: Reg = 0;
/// Written in place of a result that nobody wants, and never read.
pub const DISCARD: Reg = 1;
pub const CARRY: Reg = 2;
/// The local address of the call's `.local` variables.
pub const FRAME: Reg = 3;
/// The stack pointer. It is every function's first parameter, and the others follow it.
pub const STACK: Reg = 4;

pub struct Instruction {
    pub guard: Option<Guard>,
    /// It starts a basic block. Diverged lanes meet, and generated code is entered, only at these.
    pub starts_block: bool,
    /// It starts a loop that may be waiting for another thread.
    pub polls: bool,
    pub history: History,
    pub op: Op,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Guard {
    pub predicate: Reg,
    /// The value that lets a lane execute the instruction.
    pub sense: bool,
}

pub enum Op {
    Compute(Compute),
    Read {
        d: Reg,
        special: Special,
    },
    Load {
        access: Access,
        d: Box<[Reg]>,
    },
    Store {
        access: Access,
        values: Box<[Reg]>,
    },
    Atomic(Box<Atomic>),
    Texture(Box<Texture>),
    Fence(Fence),
    /// Moves the stack pointer down by `bytes`, and on to a multiple of `alignment`.
    Reserve {
        bytes: Reg,
        alignment: u64,
    },
    /// `stackrestore`
    Restore {
        to: Reg,
    },
    /// A backward one costs `cost` of the warp's turn.
    Jump {
        target: u32,
        cost: u32,
    },
    Switch {
        index: Reg,
        targets: Box<[u32]>,
    },
    Call(Box<Call>),
    Return,
    Exit,
    Trap(&'static str),
    Sleep {
        nanoseconds: Reg,
    },
    Collective(Box<Collective>),
    Matrix(Box<MatrixStep>),
    Barrier(Barrier),
    AsyncCopy(AsyncCopy),
    Count(Counter),
    /// The body of one of the driver's functions.
    Builtin {
        builtin: Builtin,
        d: Reg,
        arguments: Box<[Reg]>,
    },
}

pub struct Compute {
    pub d: Reg,
    pub sources: [Reg; 4],
    pub rule: Rule,
    /// The bits of the rule's result that count.
    pub kept: u64,
    /// What the rule amounts to, if a code generator can know.
    pub primitive: Option<Primitive>,
}

impl Compute {
    /// Whether it reads and writes no more than 32 bits of any register.
    #[inline]
    pub fn is_narrow(&self) -> bool {
        self.kept <= u32::MAX.into()
            && self
                .primitive
                .is_some_and(|primitive| primitive.ty.bits <= 32 || primitive.operator == Operator::Move)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Special {
    /// `%tid`, along an axis.
    Thread(usize),
    Warp,
    Lane,
    LaneMask(Relation),
    /// Nanoseconds, shifted right by this much.
    Clock(u32),
    Launch(LaunchRegister),
}

/// An index into the special registers that are the same for a whole block, and never change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LaunchRegister(pub usize);

impl LaunchRegister {
    /// These three have three axes each.
    pub const BLOCK_SIZE: usize = 0;
    pub const BLOCK: usize = 3;
    pub const GRID_SIZE: usize = 6;
    pub const WORKER: usize = 9;
    pub const WORKERS: usize = 10;
    pub const GRID: usize = 11;
    pub const DYNAMIC_SHARED: usize = 12;
    pub const TOTAL_SHARED: usize = 13;
    /// `%envreg0` to `%envreg2`
    pub const ENVIRONMENT: usize = 14;
    pub const COUNT: usize = 17;
}

pub struct Access {
    /// `None` for a generic address.
    pub space: Option<Space>,
    pub base: Reg,
    pub offset: u64,
    /// The base has 32 bits, and the sum wraps at that width.
    pub is_narrow: bool,
    /// Of each element.
    pub ty: Type,
    /// Of all elements together, which is also the alignment.
    pub size: u64,
    pub order: Order,
    pub scope: Scope,
    pub caching: Caching,
    /// A bit for each byte that the program needs. A compiler may widen a load, and say so.
    pub used_bytes: u32,
    /// A bit for each region that the address has been seen in, or is likely to be.
    regions_seen: AtomicU8,
}

impl Access {
    pub fn new(space: Option<Space>, base: Reg, offset: u64, ty: Type, size: u64) -> Access {
        Access {
            space,
            base,
            offset,
            is_narrow: false,
            ty,
            size,
            order: Order::Plain,
            scope: Scope::Device,
            caching: Caching::Usual,
            used_bytes: u32::MAX.unbounded_shr(32 - size as u32),
            regions_seen: AtomicU8::new(0),
        }
    }

    /// Another access to the same bytes.
    pub fn again(&self) -> Access {
        Access { regions_seen: AtomicU8::new(0), ..*self }
    }

    /// The generic address, given the value of the base.
    #[inline]
    pub fn address(&self, base: u64) -> u64 {
        let sum = base.wrapping_add(self.offset);
        (if self.is_narrow { u64::from(sum as u32) } else { sum }).wrapping_add(self.space.map_or(0, window))
    }

    /// The same, unless the sum of a narrow base would wrap around.
    #[inline]
    pub fn unwrapped_address(&self, base: u64) -> u64 {
        base.wrapping_add(self.offset).wrapping_add(self.space.map_or(0, window))
    }

    #[inline]
    pub fn note_address(&self, address: u64) {
        let bit = 1 << (Region::containing(address).unwrap_or(Region::Device) as u8 - 1);
        if self.regions_seen.load(Ordering::Relaxed) & bit == 0 {
            self.regions_seen.fetch_or(bit, Ordering::Relaxed);
        }
    }

    fn likely_regions(&self) -> impl Iterator<Item = Region> + Clone {
        members(self.regions_seen.load(Ordering::Relaxed).into())
            .filter_map(|bit| Region::containing((bit as u64 + 1) << REGION_BITS))
    }

    /// The state spaces that it is expected to reach; global memory if nothing is known.
    pub fn likely_spaces(&self) -> Vec<Space> {
        let is_seen = |space| self.likely_regions().any(|region| space_of(region.base()) == space);
        let [is_local, is_shared] = [Space::Local, Space::Shared].map(is_seen);
        let is_global = is_seen(Space::Global) || is_seen(Space::Const) || !(is_local || is_shared);
        let seen = [(Space::Global, is_global), (Space::Local, is_local), (Space::Shared, is_shared)];
        self.space.map_or_else(
            || seen.into_iter().filter_map(|(space, is_seen)| is_seen.then_some(space)).collect(),
            |space| vec![space],
        )
    }

    /// The one region outside the block's own memory that it has been seen in, if there is just one.
    pub fn only_region(&self) -> Option<Region> {
        let mut regions =
            self.likely_regions().filter(|region| !matches!(region, Region::Local | Region::Shared));
        regions.next().filter(|_| regions.next().is_none())
    }
}

pub struct Atomic {
    pub access: Access,
    pub d: Reg,
    pub sources: [Reg; 2],
    pub operation: AtomicOperation,
    /// From `[old, sources..]` to the new value.
    pub in_global: Rule,
    pub in_shared: Rule,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AtomicOperation {
    Add,
    And,
    Or,
    Xor,
    Exchange,
    CompareAndSwap,
    /// One that only its rule describes.
    Other,
}

impl AtomicOperation {
    /// Whether it is one that threads wait for a lock with, when it changes nothing.
    pub fn can_lock(self) -> bool {
        matches!(self, AtomicOperation::Exchange | AtomicOperation::CompareAndSwap)
    }
}

/// Fetches from a texture, finds an address in a surface, or asks about either.
pub struct Texture {
    pub operation: Operation,
    /// In the order of `texture::Operands` and of `texture::Results`.
    pub sources: [Reg; OPERANDS],
    pub results: [Reg; RESULTS],
}

pub struct Call {
    pub callee: Callee,
    /// The stack pointer first.
    pub arguments: Box<[Reg]>,
    pub results: Box<[Reg]>,
}

pub enum Callee {
    Direct(usize),
    Indirect { address: Reg, prototype: Signature },
}

impl Callee {
    pub fn function(&self) -> Option<usize> {
        if let Callee::Direct(function) = self { Some(*function) } else { None }
    }
}

pub struct Collective {
    pub exchange: Exchange,
    /// The mask of a `.sync` instruction. Without one, whoever is there takes part.
    pub members: Option<Reg>,
    pub sources: [Reg; 3],
    /// A value and a predicate.
    pub results: [Reg; 2],
}

/// An operation of all 32 lanes, on the low 32 bits of its registers.
pub struct MatrixStep {
    pub operation: Arc<MatrixOperation>,
    pub sources: Box<[Reg]>,
    /// So many sources, the last ones, are not the operation's, and must be the same in all lanes.
    pub common: usize,
    pub results: Box<[Reg]>,
}

impl MatrixStep {
    /// False if the lanes differ where they must not.
    #[inline]
    pub fn apply(&self, sources: &Sources, results: &mut Results) -> bool {
        self.operation.apply(sources, results);
        sources[self.sources.len() - self.common..self.sources.len()]
            .iter()
            .all(|row| agreed(row, Mask::MAX).is_some())
    }
}

#[derive(Clone, Copy)]
pub struct Barrier {
    pub number: Reg,
    /// How many threads it waits for; 0 stands for the whole block.
    pub threads: Reg,
    /// False for `bar.arrive`.
    pub waits: bool,
    /// Every thread must come to this very instruction, as `bar` and `barrier.aligned` promise.
    pub is_aligned: bool,
    pub vote: Option<Vote>,
    pub predicate: Reg,
    pub d: Reg,
    /// The warp in which its lowest bit is set goes on before the others.
    pub leader: Reg,
}

/// What `cp.async` does besides its load and its store.
pub enum AsyncCopy {
    /// Keeps back the bytes that were just stored there.
    Withhold(Box<Access>),
    Commit,
    /// All copies of the thread arrive, whether or not they are in a group.
    Complete,
    Wait {
        groups_left: u64,
    },
}

impl Op {
    /// The registers that it writes.
    pub fn results(&self) -> &[Reg] {
        match self {
            Op::Compute(Compute { d, .. })
            | Op::Read { d, .. }
            | Op::Barrier(Barrier { d, .. })
            | Op::Builtin { d, .. } => std::slice::from_ref(d),
            Op::Load { d, .. } => d,
            Op::Texture(texture) => &texture.results,
            Op::Atomic(atomic) => std::slice::from_ref(&atomic.d),
            Op::Reserve { .. } | Op::Restore { .. } => &[STACK],
            Op::Call(call) => &call.results,
            Op::Collective(collective) => &collective.results,
            Op::Matrix(step) => &step.results,
            Op::Store { .. }
            | Op::Count(_)
            | Op::Fence(_)
            | Op::Jump { .. }
            | Op::Switch { .. }
            | Op::Return
            | Op::Exit
            | Op::Trap(_)
            | Op::Sleep { .. }
            | Op::AsyncCopy(_) => &[],
        }
    }

    /// The registers that it reads, but for a function's results at its return.
    pub fn sources(&self) -> impl Iterator<Item = Reg> {
        let (list, more): (&[Reg], [Reg; 3]) = match self {
            Op::Compute(compute) => (&compute.sources, [ZERO; 3]),
            Op::Texture(texture) => (&texture.sources, [ZERO; 3]),
            Op::Load { access, .. } => (&[], [access.base, ZERO, ZERO]),
            Op::AsyncCopy(AsyncCopy::Withhold(access)) => (&[], [access.base, ZERO, ZERO]),
            Op::Store { access, values } => (values, [access.base, ZERO, ZERO]),
            Op::Atomic(atomic) => (&atomic.sources, [atomic.access.base, ZERO, ZERO]),
            &Op::Reserve { bytes, .. } => (&[], [bytes, STACK, ZERO]),
            Op::Count(counter) => (&[], [counter.choice, ZERO, ZERO]),
            &Op::Restore { to } => (&[], [to, FRAME, ZERO]),
            &Op::Switch { index: only, .. } | &Op::Sleep { nanoseconds: only } => (&[], [only, ZERO, ZERO]),
            Op::Call(call) => match call.callee {
                Callee::Indirect { address, .. } => (&call.arguments, [address, ZERO, ZERO]),
                Callee::Direct(_) => (&call.arguments, [ZERO; 3]),
            },
            Op::Collective(collective) => {
                (&collective.sources, [collective.members.unwrap_or(ZERO), ZERO, ZERO])
            }
            Op::Barrier(barrier) => {
                (std::slice::from_ref(&barrier.leader), [barrier.number, barrier.threads, barrier.predicate])
            }
            Op::Matrix(step) => (&step.sources, [ZERO; 3]),
            Op::Builtin { arguments, .. } => (arguments, [ZERO; 3]),
            Op::Read { .. }
            | Op::Fence(_)
            | Op::Jump { .. }
            | Op::Return
            | Op::Exit
            | Op::Trap(_)
            | Op::AsyncCopy(AsyncCopy::Commit | AsyncCopy::Complete | AsyncCopy::Wait { .. }) => {
                (&[], [ZERO; 3])
            }
        };
        list.iter().copied().chain(more).filter(|&source| source != ZERO)
    }

    pub fn access(&self) -> Option<&Access> {
        match self {
            Op::Load { access, .. } | Op::Store { access, .. } => Some(access),
            Op::Atomic(atomic) => Some(&atomic.access),
            _ => None,
        }
    }

    /// Where it may jump to.
    pub fn targets(&self) -> &[u32] {
        match self {
            Op::Jump { target, .. } => std::slice::from_ref(target),
            Op::Switch { targets, .. } => targets,
            _ => &[],
        }
    }
}

impl Instruction {
    pub fn new(op: Op) -> Instruction {
        Instruction { guard: None, starts_block: false, polls: false, history: History::default(), op }
    }

    pub fn retarget(&mut self, change: impl Fn(u32) -> u32) {
        match &mut self.op {
            Op::Jump { target, .. } => *target = change(*target),
            Op::Switch { targets, .. } => targets.iter_mut().for_each(|target| *target = change(*target)),
            _ => {}
        }
    }

    /// Whether the next instruction may follow it.
    pub fn falls_through(&self) -> bool {
        self.guard.is_some()
            || !matches!(self.op, Op::Jump { .. } | Op::Switch { .. } | Op::Return | Op::Exit | Op::Trap(_))
    }
}
