//! The decoded form of a function: compact operations on numbered slots.

use std::cell::OnceCell;
use std::ops::Range;

use super::isa::{Rule, Type};
use super::machine::Lockstep;
use super::memory::Reach;
use super::native::Native;
use super::syntax::Signature;

/// An index into a call's 64-bit registers.
pub type Slot = u32;

/// Always zero, so that a constant is this slot plus an immediate.
pub const ZERO: Slot = 0;
/// The local address of the call's `.local` variables.
pub const FRAME: Slot = 1;
pub const CARRY: Slot = 2;
/// Where [`Code::Compute`] finds its fourth source.
pub const FOURTH: Slot = 3;
/// Written by the sink, `_`.
pub const DISCARD: Slot = 4;
/// The parameters come first, then the results, then everything else.
pub const FIRST_PARAMETER: Slot = 5;

/// One operation. Below, `a` and `c` are those slots' values, and `B` is slot `b` plus `immediate`.
#[derive(Clone, Copy)]
pub struct Op {
    pub code: Code,
    /// A memory access's [`Reach`], a float comparison's outcomes, or 1 to negate an integer one.
    pub detail: u8,
    /// A conditional branch is taken when its condition equals this.
    pub sense: bool,
    pub d: Slot,
    pub a: Slot,
    pub b: Slot,
    pub c: Slot,
    /// Where a branch goes, or an index into one of the routine's tables.
    pub target: u32,
    pub immediate: u64,
}

impl Op {
    pub fn new(code: Code) -> Op {
        Op { code, detail: 0, sense: true, d: DISCARD, a: ZERO, b: ZERO, c: ZERO, target: 0, immediate: 0 }
    }
}

/// The common instructions have codes of their own. The others go through [`Code::Compute`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// `d = B`
    Move,
    // d = a OP B
    Add,
    Subtract,
    Multiply,
    MultiplyWideS32,
    MultiplyWideU32,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRightU32,
    ShiftRightU64,
    ShiftRightS32,
    ShiftRightS64,
    AddF32,
    SubtractF32,
    MultiplyF32,
    DivideF32,
    AddF64,
    SubtractF64,
    MultiplyF64,
    DivideF64,
    CompareF32,
    CompareF64,
    Equal16,
    Equal32,
    Equal64,
    LessU32,
    LessU64,
    LessS32,
    LessS64,
    GreaterU32,
    GreaterU64,
    GreaterS32,
    GreaterS64,
    // The same comparisons, and then a conditional branch on d.
    BranchEqual16,
    BranchEqual32,
    BranchEqual64,
    BranchLessU32,
    BranchLessU64,
    BranchLessS32,
    BranchLessS64,
    BranchGreaterU32,
    BranchGreaterU64,
    BranchGreaterS32,
    BranchGreaterS64,
    /// `d = a * B + c`
    MultiplyAdd,
    MultiplyAddF32,
    MultiplyAddF64,
    /// `d = c ? a : B`
    Select,
    // d = a, sign-extended from so many bits
    Extend8,
    Extend16,
    Extend32,
    /// `d = rules[target](a, B, c, FOURTH)`
    Compute,
    // d = the value at address B
    LoadU8,
    LoadS8,
    LoadU16,
    LoadS16,
    LoadU32,
    LoadS32,
    Load64,
    // the value at address B = a
    Store8,
    Store16,
    Store32,
    Store64,
    /// Faults unless B is a multiple of `target`, a vector's size. `sense` is true for a load.
    CheckAlignment,
    Jump,
    /// A conditional branch on a.
    Branch,
    /// Calls `calls[target]`; an indirect call's address is B.
    Call,
    Return,
    /// Hands `services[target]` to the warp.
    Service,
}

impl Code {
    /// The operation that also branches on this comparison's result.
    pub fn with_branch(self) -> Option<Code> {
        Some(match self {
            Code::Equal16 => Code::BranchEqual16,
            Code::Equal32 => Code::BranchEqual32,
            Code::Equal64 => Code::BranchEqual64,
            Code::LessU32 => Code::BranchLessU32,
            Code::LessU64 => Code::BranchLessU64,
            Code::LessS32 => Code::BranchLessS32,
            Code::LessS64 => Code::BranchLessS64,
            Code::GreaterU32 => Code::BranchGreaterU32,
            Code::GreaterU64 => Code::BranchGreaterU64,
            Code::GreaterS32 => Code::BranchGreaterS32,
            Code::GreaterS64 => Code::BranchGreaterS64,
            _ => return None,
        })
    }

    pub fn is_conditional_branch(self) -> bool {
        let fused = Code::BranchEqual16 as u8..=Code::BranchGreaterS64 as u8;
        self == Code::Branch || fused.contains(&(self as u8))
    }

    pub fn is_branch(self) -> bool {
        self == Code::Jump || self.is_conditional_branch()
    }

    pub fn is_store(self) -> bool {
        matches!(self, Code::Store8 | Code::Store16 | Code::Store32 | Code::Store64)
    }
}

pub struct CallSite {
    pub callee: Callee,
    pub arguments: Box<[Slot]>,
    pub results: Box<[Slot]>,
}

pub enum Callee {
    Direct(usize),
    Indirect(Signature),
}

/// The operations that need more than one lane's slots and memory, or are too rare to be quick.
pub enum Service {
    /// `d` = the value at address B, which becomes `rule(d, a, c)`.
    Atomic {
        size: u64,
        reach: Reach,
        rule: Rule,
    },
    /// `d` = a special register.
    Read(Special),
    /// `d` = the local address of a new block of B bytes.
    Alloca {
        alignment: u64,
    },
    StackSave,
    StackRestore,
    Sleep,
    Exit,
    Trap(&'static str),
    Builtin(Builtin),
    Collective(Collective),
}

/// The functions that the driver provides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Builtin {
    Vprintf,
    Malloc,
    Free,
    AssertFail,
}

/// The special registers.
#[derive(Clone, Copy)]
pub enum Special {
    Constant(u64),
    Lane,
    LaneCount,
    /// The lanes whose number stands in this relation to ours.
    LaneMask(super::isa::Relation),
    /// The clock, shifted right by so many bits.
    Clock(u32),
    SharedSize,
}

/// An operation that lanes carry out together.
pub struct Collective {
    pub exchange: Exchange,
    /// The slot that holds the mask of the lanes to wait for. Without one, the lanes that are
    /// running together take part.
    pub members: Option<Slot>,
    pub sources: [Slot; 3],
    pub results: [Slot; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exchange {
    ActiveMask,
    WarpBarrier,
    /// Sources: the barrier's number, the thread count (or 0 for all), the predicate to reduce.
    Barrier {
        waits: bool,
        reduce: Option<Vote>,
    },
    Shuffle(Shuffle),
    Vote(Vote),
    Match {
        all: bool,
        ty: Type,
    },
    Reduce(Reduction, Type),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// Where an operation came from.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    /// Of the instruction, in its module's text.
    pub offset: usize,
    /// The latest `.loc`: file number and line. Line 0 is none.
    pub file: u32,
    pub line: u32,
}

/// What a routine's operations refer to, and what a call of it needs.
#[derive(Default)]
pub struct Tables {
    pub function: usize,
    pub rules: Vec<Rule>,
    pub calls: Vec<CallSite>,
    pub services: Vec<Service>,
    /// One for each operation.
    pub origins: Vec<Origin>,
    pub results: Range<usize>,
    pub frame_size: u64,
    pub frame_alignment: u64,
}

/// A translated function. The unchecked accesses of the interpreter and of machine code rest on
/// what [`Routine::new`] checks, so none of that can change afterwards.
pub struct Routine {
    ops: Box<[Op]>,
    slot_count: usize,
    tables: Tables,
    native: Native,
    /// Worked out only if several lanes run this routine.
    pub lockstep: OnceCell<Lockstep>,
}

impl Routine {
    /// `None` unless every slot and branch target exists and control cannot run off the end.
    pub fn new(ops: Vec<Op>, slot_count: Slot, tables: Tables) -> Option<Routine> {
        let is_sound = |op: &Op| {
            [op.d, op.a, op.b, op.c].iter().all(|&slot| slot < slot_count)
                && (!op.code.is_branch() || (op.target as usize) < ops.len())
        };
        let sound =
            slot_count >= FIRST_PARAMETER && ops.last()?.code == Code::Return && ops.iter().all(is_sound);
        sound.then(|| Routine {
            ops: ops.into(),
            slot_count: slot_count as usize,
            tables,
            native: Native::default(),
            lockstep: OnceCell::new(),
        })
    }

    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    pub fn tables(&self) -> &Tables {
        &self.tables
    }

    pub fn native(&self) -> &Native {
        &self.native
    }

    pub fn slot_count(&self) -> usize {
        self.slot_count
    }

    /// What the operation at `pc` asks of the warp, if anything.
    pub fn service_at(&self, pc: usize) -> Option<&Service> {
        let op = &self.ops[pc];
        (op.code == Code::Service).then(|| &self.tables.services[op.target as usize])
    }
}
