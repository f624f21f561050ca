//! What is asked for, and the state of translating it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Block, BlockArg, Inst, InstBuilder, MemFlags, Signature, Type, Value};
use foldhash::HashMap;

use crate::codegen::analysis::{Facts, GroupMember, Verdict};
use crate::codegen::executable::CONVENTION;
use crate::codegen::slots::Slots;
use crate::codegen::unit::{Exit, Mode};
use crate::ir::{Body, Reg};
use crate::memory::Allocation;

#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// From a frame of the interpreter: the live registers that matter, and whether each varies.
    Frame(&'a [(Reg, bool)]),
    /// From a call by other generated code. The numbers identify the unit when it stops.
    Call { function: usize, version: usize },
}

pub struct Request<'a> {
    pub body: &'a Body,
    pub facts: &'a Facts,
    pub slots: &'a Slots,
    /// The program's `.global` variables and the address of the heap, neither of which ever moves.
    pub variables: Option<&'a Arc<Allocation>>,
    pub heap: Option<u64>,
    pub is_kernel: bool,
    pub start: Start<'a>,
    pub pc: usize,
    pub is_single: bool,
    /// `%tid.y` and `%tid.z` are the same in all lanes.
    pub is_flat: bool,
    /// Where other lanes of the warp are waiting, which lanes that agree must not run past.
    pub limit: usize,
    /// Whether the block that starts here is worth translating.
    pub is_included: &'a dyn Fn(usize) -> bool,
    pub may_run_alone: &'a dyn Fn(usize) -> bool,
    /// Guess nothing from past addresses, since guesses have failed.
    pub is_cautious: bool,
    pub most_instructions: usize,
}

/// What a register holds. A value that is narrower than its register stands for itself with zeros above.
#[derive(Clone, Copy, PartialEq)]
pub enum Held {
    Constant(u64),
    Value(Value),
    /// A single-precision result whose NaN, if it is one, still has the host's bits and not a GPU's.
    HostFloat(Value),
    /// These three differ between lanes, and so occur only in `Mode::Uniform`. This one is still in the frame.
    Varying,
    Lane,
    Mask(Value),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Binding {
    pub held: Held,
    /// The frame has another value.
    pub is_changed: bool,
}

/// The live registers at some place, in ascending order.
pub type Bindings = Vec<(Reg, Binding)>;

/// A way into a block. Its own block lacks the jump, which is made when all the ways are known.
pub struct Edge {
    pub block: Block,
    pub fuel: Value,
    pub bindings: Bindings,
}

/// Where edges meet. The fuel is the block's first parameter, and these registers are the others.
#[derive(Clone)]
pub struct Join {
    pub block: Block,
    pub bindings: Bindings,
    pub parameters: Vec<(Reg, Type)>,
}

/// A lap and an instruction. A new lap begins where a unit goes back to before its own start.
pub type Place = (usize, usize);

pub struct Translator<'a> {
    pub request: &'a Request<'a>,
    pub body: &'a Body,
    pub mode: Mode,
    pub out: FuncCursor<'a>,
    pub context: Value,
    /// In `Mode::Lanes`: the lane's number, and the address of its element of the frame's first register.
    pub lane: Option<(Value, Value)>,
    pub verdicts: HashMap<usize, Verdict>,
    /// The unit leaves when it gets this far.
    pub end: usize,

    pub lap: usize,
    pub pc: usize,
    pub fuel: Value,
    pub bindings: HashMap<Reg, Binding>,
    pub pending: BTreeMap<Place, Vec<Edge>>,
    pub headers: HashMap<Place, Join>,

    /// The block's accesses that share a check, and the host's address that each check has found.
    pub groups: HashMap<usize, GroupMember>,
    pub group_addresses: HashMap<usize, Value>,
    /// An exit to an earlier instruction of the block, with no effect on memory since.
    pub retry: Option<Block>,
    /// Where every exit ends. It takes the fuel, the exit's number and the count of saved registers.
    pub epilogue: Block,
    pub exits: Vec<Exit>,
    pub outputs: Vec<Reg>,
    pub findings: Findings,
}

#[derive(Clone, Copy, Default)]
pub struct Findings {
    pub instructions: usize,
    pub has_loop: bool,
    pub has_call: bool,
    /// It has left at something that differs between lanes.
    pub meets_varying: bool,
    /// It has done something that a `Lanes` unit would have to stop for.
    pub needs_lockstep: bool,
    pub is_too_large: bool,
}

pub const TRUSTED: MemFlags = MemFlags::trusted();
/// For what does not change while a unit runs, so that Cranelift may load it once, or not at all.
pub const FIXED: MemFlags = MemFlags::trusted().with_readonly().with_can_move();

/// The offset of a field of the `Context`.
macro_rules! field {
    ($name:ident) => {
        std::mem::offset_of!(crate::codegen::context::Context, $name) as i32
    };
}
pub(super) use field;

/// Everything that crosses a call is a 64-bit integer.
pub fn signature(parameters: usize, results: usize) -> Signature {
    let words = |count| vec![AbiParam::new(I64); count];
    Signature { params: words(parameters), returns: words(results), call_conv: CONVENTION }
}

impl Translator<'_> {
    pub fn new_block(&mut self) -> Block {
        let block = self.out.func.dfg.make_block();
        self.out.func.layout.append_block(block);
        block
    }

    pub fn cold_block(&mut self) -> Block {
        let block = self.new_block();
        self.out.func.layout.set_cold(block);
        block
    }

    pub fn parameter(&mut self, block: Block, ty: Type) -> Value {
        self.out.func.dfg.append_block_param(block, ty)
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.out.func.dfg.value_type(value)
    }

    pub fn jump(&mut self, block: Block, arguments: &[Value]) {
        self.out
            .ins()
            .jump(block, &arguments.iter().map(|&value| BlockArg::Value(value)).collect::<Vec<_>>());
    }

    /// Goes to `otherwise` unless the condition is true, and else on in a new block.
    pub fn require(&mut self, condition: Value, otherwise: Block) {
        let next = self.new_block();
        self.out.ins().brif(condition, next, &[], otherwise, &[]);
        self.out.goto_bottom(next);
    }

    /// Fills another block, and comes back.
    pub fn within<T>(&mut self, block: Block, fill: impl FnOnce(&mut Self) -> T) -> T {
        let here = self.out.position();
        self.out.goto_bottom(block);
        let result = fill(self);
        self.out.set_position(here);
        result
    }

    /// One of two values, of which only the chosen one is computed.
    pub fn choose(
        &mut self,
        is_rare: Value,
        rare: impl FnOnce(&mut Self) -> Value,
        usual: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (usual_block, rare_block, join) = (self.new_block(), self.cold_block(), self.new_block());
        self.out.ins().brif(is_rare, rare_block, &[], usual_block, &[]);
        self.out.goto_bottom(rare_block);
        let value = rare(self);
        self.jump(join, &[value]);
        self.out.goto_bottom(usual_block);
        let value = usual(self);
        self.jump(join, &[value]);
        self.out.goto_bottom(join);
        self.parameter(join, self.type_of(value))
    }

    pub fn word(&mut self, value: usize) -> Value {
        self.out.ins().iconst(I64, value as i64)
    }

    pub fn fixed(&mut self, ty: Type, field: i32) -> Value {
        self.out.ins().load(ty, FIXED, self.context, field)
    }

    pub fn call_address(&mut self, code: Value, arguments: &[Value], results: usize) -> Inst {
        let signature = self.out.func.import_signature(signature(arguments.len(), results));
        self.out.ins().call_indirect(signature, code, arguments)
    }

    /// Calls one of the functions of `context.rs`.
    pub fn call_back(&mut self, function: *const (), arguments: &[Value]) -> Value {
        let code = self.word(function as usize);
        let call = self.call_address(code, arguments, 1);
        self.out.func.dfg.first_result(call)
    }

    pub fn has_accesses(&self, range: Range<usize>) -> bool {
        self.body.instructions[range].iter().any(|instruction| instruction.op.access().is_some())
    }
}
