//! What is asked for, and the state of translating it.

use std::collections::BTreeMap;
use std::sync::Arc;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, Inst, InstBuilder, MemFlags, Signature, StackSlot, Type, Value,
};
use foldhash::HashMap;

use super::held::{Binding, Bindings, Held};
use super::vector::graph::Graph;
use crate::codegen::analysis::{Facts, GroupMember, Regions};
use crate::codegen::executable::CONVENTION;
use crate::codegen::profile::Situation;
use crate::codegen::slots::Slots;
use crate::codegen::unit::Exit;
use crate::interpret::Interest;
use crate::ir::{Body, Reg, Sign};
use crate::lanes::Shape;
use crate::load::Program;
use crate::memory::Allocation;

#[derive(Clone, Copy)]
pub enum Start<'a> {
    /// From a frame of the interpreter: the live registers that matter, and their shapes.
    Frame(&'a [Reg], &'a [Shape]),
    /// From a call by other generated code, with arguments that are uniform. Its rows lie after its caller's.
    Call,
}

pub struct Request<'a> {
    pub function: usize,
    pub is_kernel: bool,
    /// The new unit's, among all of its module and among those for the same purpose.
    pub number: usize,
    pub version: u32,
    pub program: &'a Program,
    pub body: &'a Body,
    pub facts: &'a Facts,
    pub slots: &'a Slots,
    /// The program's `.global` variables and the address of the heap, neither of which ever moves.
    pub variables: Option<&'a Arc<Allocation>>,
    pub heap: Option<u64>,
    pub start: Start<'a>,
    /// The unit starts at `pc`, and leaves when it gets as far as `end`.
    pub pc: usize,
    pub end: usize,
    pub situation: Situation,
    pub interest: Interest,
    /// Whether the block that starts here is worth translating.
    pub is_included: &'a dyn Fn(usize) -> bool,
    /// Whether a function is known to lead to a barrier.
    pub waits_in: &'a dyn Fn(usize) -> bool,
    /// The interpreter has run the blocks, so a branch that it has not seen diverge probably never will.
    pub has_history: bool,
    /// Guess nothing from past addresses, since guesses have failed.
    pub is_cautious: bool,
    pub most_instructions: usize,
    /// The cost of compiling so many of Cranelift's instructions.
    pub cost: &'a dyn Fn(usize) -> i64,
}

impl Request<'_> {
    pub fn is_callable(&self) -> bool {
        matches!(self.start, Start::Call)
    }

    /// Whether nothing can have run in the frame before the unit.
    pub fn starts_kernel(&self) -> bool {
        self.is_kernel && self.pc == 0 && self.facts.loop_at(0).is_none()
    }
}

/// A way into a block. Its own block lacks the jump, which is made when all the ways are known.
pub struct Edge {
    pub block: Block,
    pub fuel: Value,
    pub bindings: Bindings,
}

/// How a register comes through a join.
#[derive(Clone, Copy, PartialEq)]
pub enum Passage {
    /// It is the same on every edge.
    Same(Held),
    /// These three are parameters of the block.
    Uniform(Type),
    Affine(Type, i64),
    Mask,
    Row,
}

/// Where edges meet. The fuel is the block's first parameter.
#[derive(Clone)]
pub struct Join {
    pub block: Block,
    pub passages: Vec<(Reg, Passage)>,
}

/// What earlier passes have found. It only grows.
#[derive(Default)]
pub struct Lessons {
    pub regions: Regions,
    /// For a loop's header, the registers that come back changed, and whether in another shape.
    pub carried: HashMap<usize, BTreeMap<Reg, bool>>,
    /// This pass has learnt of a register too late, and left its loop through an exit.
    pub needs_another_pass: bool,
    /// It has used a region that has grown since, and so is wrong.
    pub has_grown_regions: bool,
}

/// The state at an instruction since which nothing has happened that the interpreter could not repeat.
pub struct Checkpoint {
    pub pc: usize,
    pub fuel: Value,
    pub bindings: Bindings,
    /// The exit to there, once one is needed.
    pub exit: Option<Block>,
}

pub struct Translator<'a> {
    pub request: &'a Request<'a>,
    pub body: &'a Body,
    pub lessons: &'a mut Lessons,
    pub out: FuncCursor<'a>,
    pub context: Value,
    /// What the unit has when it goes on at a point of resumption, and where its words were kept meanwhile.
    pub first_fuel: Value,
    pub paused: Value,
    /// The lanes that it was entered with, its rows, and where those of its callees may start.
    pub lanes: Value,
    pub rows: Value,
    pub free_rows: Value,

    pub pc: usize,
    pub fuel: Value,
    pub bindings: BTreeMap<Reg, Binding>,
    pub graph: Graph,
    pub checkpoint: Option<Checkpoint>,
    pub pending: BTreeMap<usize, Vec<Edge>>,
    pub headers: HashMap<usize, Join>,

    /// The block's accesses that share a check, and the host's address that each check has found.
    pub groups: HashMap<usize, GroupMember>,
    pub group_addresses: HashMap<usize, Value>,
    /// Where the operands of an access are written for the function that makes it.
    pub operands: Option<StackSlot>,
    pub matrix_sources: Option<StackSlot>,
    /// Where every exit ends. It takes the fuel, the exit's number and its `Departure`.
    pub epilogue: Block,
    /// Where the unit starts, and where it goes on after each barrier and each call that may wait at one.
    pub resumptions: Vec<Block>,
    pub findings: Findings,
}

#[derive(Default)]
pub struct Findings {
    pub exits: Vec<Exit>,
    pub outputs: Vec<Reg>,
    pub uses_rows: bool,
    pub paused_words: usize,
    pub instructions: usize,
    pub has_loop: bool,
    pub is_whole_kernel: bool,
    pub is_too_large: bool,
}

pub const TRUSTED: MemFlags = MemFlags::trusted();
/// For what does not change while a unit runs, so that Cranelift may load it once, or not at all.
pub const FIXED: MemFlags = MemFlags::trusted().with_readonly().with_can_move();

/// The offset of a field of the `Context`.
macro_rules! field {
    ($($name:ident).+) => {
        std::mem::offset_of!(crate::codegen::context::Context, $($name).+) as i32
    };
}
pub(super) use field;

/// Everything that crosses a call is a 64-bit integer.
pub fn signature(parameters: usize, results: usize) -> Signature {
    let words = |count| vec![AbiParam::new(I64); count];
    Signature { params: words(parameters), returns: words(results), call_conv: CONVENTION }
}

pub fn block_arguments(values: &[Value]) -> Vec<BlockArg> {
    values.iter().copied().map(BlockArg::Value).collect()
}

impl Translator<'_> {
    pub fn is_single(&self) -> bool {
        self.request.situation.is_single
    }

    /// Whether the current instruction has shown a sign.
    pub fn has_shown(&self, sign: Sign) -> bool {
        self.body.instructions[self.pc].history.has(sign)
    }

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
        self.out.ins().jump(block, &block_arguments(arguments));
    }

    /// Goes to `otherwise` unless the condition is true, and else on in a new block.
    pub fn require(&mut self, condition: Value, otherwise: Block) {
        // Cranelift visits the second way first, and hoists nothing more from a loop once it has left it.
        let (next, fails) = (self.new_block(), self.out.ins().icmp_imm(IntCC::Equal, condition, 0));
        self.out.ins().brif(fails, otherwise, &[], next, &[]);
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

    /// If the condition is true, takes a way that `leave` ends. Otherwise goes on as if it had not been there.
    pub fn fork(&mut self, condition: Value, leave: impl FnOnce(&mut Self)) {
        let (away, on, bindings, fuel) =
            (self.new_block(), self.new_block(), self.bindings.clone(), self.fuel);
        self.out.ins().brif(condition, away, &[], on, &[]);
        self.out.goto_bottom(away);
        self.checkpoint = None;
        leave(self);
        self.out.goto_bottom(on);
        (self.bindings, self.fuel, self.checkpoint) = (bindings, fuel, None);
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

    /// The address of a part of the function, which lives as long as the unit.
    pub fn pointer_to<T>(&mut self, part: &T) -> Value {
        self.word(std::ptr::from_ref(part).expose_provenance())
    }

    pub fn fixed(&mut self, ty: Type, field: i32) -> Value {
        self.out.ins().load(ty, FIXED, self.context, field)
    }

    pub fn call_address(&mut self, code: Value, arguments: &[Value], results: usize) -> Inst {
        let signature = self.out.func.import_signature(signature(arguments.len(), results));
        self.out.ins().call_indirect(signature, code, arguments)
    }

    /// Calls one of the functions of `callbacks`.
    pub fn call_back(&mut self, function: *const (), arguments: &[Value]) -> Value {
        let code = self.word(function as usize);
        let widen =
            |&value| if self.type_of(value) == I64 { value } else { self.out.ins().uextend(I64, value) };
        let words: Vec<_> = arguments.iter().map(widen).collect();
        let call = self.call_address(code, &words, 1);
        self.out.func.dfg.first_result(call)
    }
}
