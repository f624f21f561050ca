//! A unit's beginning and end.

use std::sync::atomic::AtomicU32;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Function, InstBuilder, JumpTableData, UserFuncName, Value};
use foldhash::HashMap;

use super::held::{ACTIVE, Binding, Bindings, Held};
use super::translator::{FIXED, Findings, Lessons, Request, Start, TRUSTED, Translator, field, signature};
use super::values::host_type;
use super::vector::graph::Graph;
use crate::codegen::callbacks::calls::suspend;
use crate::codegen::context::{DIRECT_ARGUMENTS, MOST_ARGUMENTS, SUSPENDED};
use crate::codegen::executable::Executable;
use crate::codegen::pause::MOST_CALL_ROW_WORDS;
use crate::codegen::slots::Column;
use crate::codegen::unit::{Reason, Unit};
use crate::interpret::{CALL_COST, Interest};
use crate::ir::{Op, Reg, RowKind};
use crate::lanes::Shape;

/// After so many, the loops that still do not fit their headers are left through an exit.
const MOST_PASSES: usize = 12;
const ARGUMENTS: usize = 2 + DIRECT_ARGUMENTS;

/// `None` if the interpreter might as well go on.
pub fn translate(request: &Request) -> Option<Unit> {
    let (mut lessons, mut drafted) = (Lessons::default(), 0);
    let mut passes = 1..=MOST_PASSES;
    let (function, mut findings) = loop {
        let (function, findings, has_grown_regions) = draft(request, &mut lessons);
        drafted += function.dfg.num_insts();
        let is_last = passes.next() == Some(MOST_PASSES);
        if findings.is_too_large || (is_last && has_grown_regions) {
            return None;
        } else if is_last || !std::mem::take(&mut lessons.needs_another_pass) && !has_grown_regions {
            break (function, findings);
        }
    };
    // Going into a unit and out again takes about as long as interpreting an instruction for each input.
    let least = match request.start {
        Start::Frame(inputs, _) if request.has_history && !findings.has_loop && !findings.is_whole_kernel => {
            2 + inputs.len() / 4
        }
        Start::Frame(..) => 1,
        Start::Call => 0,
    };
    if findings.instructions < least {
        return None;
    }
    findings.outputs.sort_unstable();
    findings.outputs.dedup();
    Some(Unit {
        function: request.function,
        version: request.version,
        // A draft takes about an eighth of the time of compiling it.
        cost: (request.cost)(function.dfg.num_insts() + drafted / 8),
        column: Column::of(request.situation.is_single, request.situation.is_full),
        starts_kernel: request.starts_kernel(),
        code: Executable::of(function)?,
        exits: findings.exits,
        uses_rows: findings.uses_rows,
        outputs: findings.outputs,
        paused_words: findings.paused_words,
        surprises: AtomicU32::new(0),
    })
}

/// Also says whether the draft is wrong, because it has used a region that has grown since.
fn draft(request: &Request, lessons: &mut Lessons) -> (Function, Findings, bool) {
    let mut function = Function::with_name_signature(UserFuncName::default(), signature(ARGUMENTS, 2));
    let [first, start, epilogue] = [(); 3].map(|()| function.dfg.make_block());
    [first, start, epilogue].into_iter().for_each(|block| function.layout.append_block(block));
    let arguments = [(); ARGUMENTS].map(|()| function.dfg.append_block_param(first, I64));
    let leaving = [(); 3].map(|()| function.dfg.append_block_param(epilogue, I64));
    let [context, fuel, point, scalars, rows, paused] = arguments;
    let mut out = FuncCursor::new(&mut function).at_bottom(first);
    // A caller of several lanes changes these two fields for its own calls.
    let (lanes, rows, free_rows, first_fuel) = if request.is_callable() {
        let flags = if request.situation.is_single { FIXED } else { TRUSTED };
        let rows = out.ins().load(I64, TRUSTED, context, field!(free_rows));
        // The size is put in when it is known.
        (out.ins().load(I32, flags, context, field!(lanes)), rows, out.ins().iadd_imm(rows, 0), scalars)
    } else {
        let lanes = out.ins().load(I32, FIXED, context, field!(warp.entry_lanes));
        (lanes, rows, out.ins().load(I64, FIXED, context, field!(warp.call_rows)), fuel)
    };
    let mut translator = Translator {
        request,
        body: request.body,
        lessons,
        out: out.at_bottom(start),
        context,
        first_fuel,
        paused,
        lanes,
        rows,
        free_rows,
        pc: request.pc,
        fuel,
        bindings: Default::default(),
        graph: Graph::default(),
        checkpoint: None,
        pending: Default::default(),
        headers: HashMap::default(),
        groups: HashMap::default(),
        group_addresses: HashMap::default(),
        operands: None,
        matrix_sources: None,
        epilogue,
        resumptions: vec![start],
        findings: Findings::default(),
    };
    let active = translator.entry_lanes();
    translator.bind(ACTIVE, active);
    match request.start {
        Start::Call => translator.callable(&arguments[2..], leaving),
        Start::Frame(inputs, shapes) => translator.start_in_frame(inputs, shapes, scalars, leaving),
    }
    translator.out.goto_bottom(first);
    translator.go_to_resumption(fuel, point);
    let findings = translator.findings;
    (function, findings, std::mem::take(&mut lessons.has_grown_regions))
}

impl Translator<'_> {
    fn bind(&mut self, register: Reg, held: Held) {
        self.bindings.insert(register, Binding { held, is_changed: false });
    }

    fn go_to_resumption(&mut self, fuel: Value, point: Value) {
        if let [start] = self.resumptions[..] {
            return self.jump(start, &[]);
        } else if self.request.is_callable() {
            let is_resumed = self.out.ins().icmp_imm(IntCC::Equal, fuel, SUSPENDED);
            self.require(is_resumed, self.resumptions[0]);
        }
        let calls: Vec<_> =
            self.resumptions.iter().map(|&block| self.out.func.dfg.block_call(block, &[])).collect();
        let otherwise = self.out.func.dfg.block_call(self.resumptions[0], &[]);
        let table = self.out.func.create_jump_table(JumpTableData::new(otherwise, &calls));
        let point = self.out.ins().ireduce(I32, point);
        self.out.ins().br_table(point, table);
    }

    fn start_in_frame(
        &mut self,
        inputs: &[Reg],
        shapes: &[Shape],
        scalars: Value,
        [fuel, exit, _]: [Value; 3],
    ) {
        // A probe writes the frame.
        let flags = if self.request.interest == Interest::Nothing { FIXED } else { TRUSTED };
        for (&register, &shape) in inputs.iter().zip(shapes) {
            let declared = self.body.types[register as usize];
            // Both hosts are little-endian, so a narrow value is at the start of its word.
            let mut scalar = |ty| self.out.ins().load(ty, flags, scalars, 8 * register as i32);
            let held = match shape {
                Shape::Uniform => Held::Value(scalar(host_type(declared))),
                Shape::Affine(stride) => Held::Affine {
                    base: scalar(if RowKind::of(declared) == RowKind::Wide { I64 } else { I32 }),
                    stride: stride.into(),
                },
                Shape::Varying => self.in_row(register),
            };
            self.bind(register, held);
        }
        self.translate_blocks();
        self.out.goto_bottom(self.epilogue);
        self.out.ins().return_(&[fuel, exit]);
    }

    fn callable(&mut self, direct: &[Value], [fuel, exit, departure]: [Value; 3]) {
        let body = self.body;
        self.findings.is_too_large |= body.parameters.len().max(body.results.len()) > MOST_ARGUMENTS;
        for register in self.request.facts.liveness.before(body, 0).iter() {
            self.bind(register, Held::Constant(0));
        }
        for (index, register) in body.parameters.clone().enumerate().take(MOST_ARGUMENTS) {
            let passed = field!(passed) + 8 * index as i32;
            let value = direct
                .get(index)
                .copied()
                .unwrap_or_else(|| self.out.ins().load(I64, TRUSTED, self.context, passed));
            self.set(register, value, body.mask(register));
        }
        if body.instructions.iter().any(|instruction| matches!(instruction.op, Op::Call(_))) {
            self.fuel = self.out.ins().iadd_imm(self.fuel, -i64::from(CALL_COST));
            let otherwise = self.side_exit(Reason::End);
            let (depth, limit) =
                (self.out.ins().get_stack_pointer(I64), self.fixed(I64, field!(host_stack_limit)));
            let has_room = self.out.ins().icmp(IntCC::UnsignedGreaterThan, depth, limit);
            self.require(has_room, otherwise);
            let has_fuel = self.out.ins().icmp_imm(IntCC::SignedGreaterThanOrEqual, self.fuel, 0);
            self.require(has_fuel, otherwise);
        }
        // The prologue is finished last, when it is known whether the unit has rows.
        let (prologue, start_fuel, bindings) = (self.out.position(), self.fuel, self.live_bindings(0));
        let first_block = self.new_block();
        self.out.goto_bottom(first_block);
        self.translate_blocks();
        self.out.set_position(prologue);
        if self.findings.uses_rows {
            self.require_room(start_fuel, &bindings);
        }
        self.jump(first_block, &[]);
        self.out.func.layout.set_cold(self.epilogue);
        self.out.goto_bottom(self.epilogue);
        self.out.ins().store(TRUSTED, fuel, self.context, field!(fuel));
        let number = self.word(self.request.number);
        // A unit without rows must still hand their place to its callees when it goes on, unless it is for one lane.
        let rows = if self.is_single() { self.context } else { self.rows };
        let nothing = self.call_back(suspend as _, &[self.context, number, exit, departure, rows]);
        let suspended = self.out.ins().iconst(I64, SUSPENDED);
        self.out.ins().return_(&[suspended, nothing]);
    }

    /// Takes room for a callable unit's rows, or leaves at its start.
    fn require_room(&mut self, fuel: Value, bindings: &Bindings) {
        let bytes = (4 * self.body.rows.words).next_multiple_of(64);
        self.findings.is_too_large |= bytes > 8 * MOST_CALL_ROW_WORDS;
        let sum = self.out.func.dfg.value_def(self.free_rows).unwrap_inst();
        self.out.func.dfg.replace(sum).iadd_imm(self.rows, bytes as i64);
        let (end, otherwise) = (self.fixed(I64, field!(warp.call_rows_end)), self.cold_block());
        self.within(otherwise, |this| this.exit_with(0, Reason::NoRoom, fuel, bindings));
        let has_room = self.out.ins().icmp(IntCC::UnsignedLessThanOrEqual, self.free_rows, end);
        self.require(has_room, otherwise);
    }
}
