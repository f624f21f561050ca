//! A unit's beginning and end, and the choice of its mode.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, BlockArg, Function, InstBuilder, UserFuncName, Value};
use foldhash::HashMap;

use super::translator::{
    Binding, FIXED, Findings, Held, Request, Start, TRUSTED, Translator, field, signature,
};
use super::values::host_type;
use crate::codegen::analysis::{Independence, RegisterSet};
use crate::codegen::context::{DIRECT_ARGUMENTS, MOST_ARGUMENTS, SUSPENDED, suspend};
use crate::codegen::executable::Executable;
use crate::codegen::unit::{Exit, Mode, Reason, Unit};
use crate::interpret::CALL_COST;
use crate::ir::{Op, Reg};
use crate::lanes::Lanes;

/// How long a lane runs before the next has its turn, in instructions. Lanes usually work on
/// neighbouring elements, so what one has brought into the cache must still be there for the others.
const LANE_FUEL: i64 = 1024;

struct Draft {
    function: Function,
    exits: Vec<Exit>,
    outputs: Vec<Reg>,
    findings: Findings,
}

/// The unit, unless the interpreter might as well go on, and the instructions that were compiled.
pub fn translate(request: &Request) -> (Option<Unit>, usize) {
    let mut mode = if request.is_single { Mode::Single } else { Mode::Uniform };
    let inputs = if let Start::Frame(inputs) = request.start { inputs } else { &[] };
    let is_called = matches!(request.start, Start::Call { .. });
    let mut made = draft(request, mode);
    if !is_called && made.findings.meets_varying && !made.findings.needs_lockstep {
        mode = Mode::Lanes;
        made = draft(request, mode);
    }
    let Draft { function, exits, mut outputs, findings } = made;
    if findings.is_too_large || (findings.instructions == 0 && !is_called) {
        return (None, 0);
    }
    outputs.sort_unstable();
    outputs.dedup();
    let is_input = |register| inputs.iter().any(|&(input, _)| input == register);
    let masks = inputs.iter().filter(|&&(register, varies)| {
        varies && mode == Mode::Uniform && request.facts.atomic_guards.contains(register)
    });
    let unit = Executable::of(function).map(|code| Unit {
        mode,
        code,
        exits,
        has_calls: findings.has_call,
        masks: masks.map(|&(register, _)| register).collect(),
        outputs: outputs.into_iter().map(|register| (register, is_input(register))).collect(),
    });
    (unit, findings.instructions)
}

fn draft(request: &Request, mode: Mode) -> Draft {
    let words = if matches!(request.start, Start::Call { .. }) { 2 + DIRECT_ARGUMENTS } else { 4 };
    let mut function = Function::with_name_signature(UserFuncName::default(), signature(words, 2));
    let [first, epilogue] = [(); 2].map(|()| function.dfg.make_block());
    [first, epilogue].into_iter().for_each(|block| function.layout.append_block(block));
    let arguments: Vec<_> = (0..words).map(|_| function.dfg.append_block_param(first, I64)).collect();
    let leaving = [(); 3].map(|()| function.dfg.append_block_param(epilogue, I64));
    let (body, everything) = (request.body, request.body.instructions.len());
    // The loop that a unit starts in is what is busy. One around it gets its own unit when it is too.
    let loop_end = request
        .facts
        .loops_around(request.pc)
        .next()
        .filter(|_| request.pc > 0)
        .map_or(everything, |range| range.end);
    let mut translator = Translator {
        request,
        body,
        mode,
        out: FuncCursor::new(&mut function).at_bottom(first),
        context: arguments[0],
        lane: None,
        verdicts: HashMap::default(),
        end: if mode == Mode::Lanes { everything } else { loop_end.min(request.limit) },
        lap: 0,
        pc: request.pc,
        fuel: arguments[1],
        bindings: HashMap::default(),
        pending: Default::default(),
        headers: HashMap::default(),
        groups: HashMap::default(),
        group_addresses: HashMap::default(),
        retry: None,
        epilogue,
        exits: Vec::new(),
        outputs: Vec::new(),
        findings: Findings::default(),
    };
    match request.start {
        Start::Call { function, version } => {
            translator.callable(&arguments[2..], [function, version], leaving)
        }
        Start::Frame(inputs) if mode == Mode::Lanes => {
            translator.each_lane(inputs, arguments[2], arguments[3], leaving)
        }
        Start::Frame(inputs) => translator.once(inputs, arguments[2], leaving),
    }
    let Translator { exits, outputs, findings, .. } = translator;
    Draft { function, exits, outputs, findings }
}

impl Translator<'_> {
    fn bind(&mut self, register: Reg, held: Held) {
        self.bindings.insert(register, Binding { held, is_changed: false });
    }

    /// Both hosts are little-endian, so a narrow value is at the start of its word.
    fn scalar(&mut self, scalars: Value, register: Reg) -> Held {
        Held::Value(self.out.ins().load(
            host_type(self.body.types[register as usize]),
            FIXED,
            scalars,
            8 * register as i32,
        ))
    }

    fn once(&mut self, inputs: &[(Reg, bool)], scalars: Value, [fuel, exit, _]: [Value; 3]) {
        for &(register, varies) in inputs {
            let held = if !varies {
                self.scalar(scalars, register)
            } else if self.request.facts.atomic_guards.contains(register) {
                Held::Mask(self.out.ins().load(I32, FIXED, scalars, 8 * register as i32))
            } else {
                Held::Varying
            };
            self.bind(register, held);
        }
        self.translate_blocks();
        self.out.goto_bottom(self.epilogue);
        self.out.ins().return_(&[fuel, exit]);
    }

    fn callable(&mut self, direct: &[Value], identity: [usize; 2], [fuel, exit, count]: [Value; 3]) {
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
            let otherwise = self.side_exit(0, Reason::End);
            let (depth, limit) =
                (self.out.ins().get_stack_pointer(I64), self.fixed(I64, field!(host_stack_limit)));
            let has_room = self.out.ins().icmp(IntCC::UnsignedGreaterThan, depth, limit);
            self.require(has_room, otherwise);
            let has_fuel = self.out.ins().icmp_imm(IntCC::SignedGreaterThanOrEqual, self.fuel, 0);
            self.require(has_fuel, otherwise);
        }
        self.translate_blocks();
        self.out.func.layout.set_cold(self.epilogue);
        self.out.goto_bottom(self.epilogue);
        self.out.ins().store(TRUSTED, fuel, self.context, field!(fuel));
        let [function, version] = identity.map(|number| self.word(number));
        let nothing = self.call_back(suspend as _, &[self.context, function, version, exit, count]);
        let suspended = self.out.ins().iconst(I64, SUSPENDED);
        self.out.ins().return_(&[suspended, nothing]);
    }

    fn each_lane(
        &mut self,
        inputs: &[(Reg, bool)],
        scalars: Value,
        vectors: Value,
        [fuel, exit, _]: [Value; 3],
    ) {
        let Request { body, is_flat, is_included, may_run_alone, .. } = *self.request;
        let may_call = &|callee, has_own_argument| has_own_argument && may_run_alone(callee);
        let varying =
            RegisterSet::of(body, inputs.iter().filter(|(_, varies)| *varies).map(|&(register, _)| register));
        self.verdicts = Independence { body, is_flat, is_included, may_call }
            .verdicts(self.request.pc, varying)
            .unwrap_or_default();
        let written = RegisterSet::of(
            body,
            self.verdicts.keys().flat_map(|&pc| body.instructions[pc].op.results()).copied(),
        );

        let (next_lane, finished) = (self.new_block(), self.new_block());
        let (all, rest) = (self.fixed(I32, field!(lanes)), self.parameter(next_lane, I32));
        self.jump(next_lane, &[all]);
        self.out.goto_bottom(next_lane);
        let lane = self.out.ins().ctz(rest);
        let lane = self.out.ins().uextend(I64, lane);
        let elements = self.element(vectors, lane, 8);
        self.lane = Some((lane, elements));
        for &(register, varies) in inputs {
            // An exit overwrites the elements of what has changed, so those are read now.
            let (ty, flags) = (
                host_type(body.types[register as usize]),
                if written.contains(register) { TRUSTED } else { FIXED },
            );
            let offset = (register as usize * size_of::<Lanes>()) as i32;
            let held = if varies {
                Held::Value(self.out.ins().load(ty, flags, elements, offset))
            } else {
                self.scalar(scalars, register)
            };
            self.bind(register, held);
        }
        self.fuel = self.out.ins().iconst(I64, LANE_FUEL);
        self.translate_blocks();

        self.out.goto_bottom(self.epilogue);
        let own_exit = self.element(self.context, lane, 4);
        self.out.ins().istore32(TRUSTED, exit, own_exit, field!(exits));
        if self.findings.has_loop || self.findings.has_call {
            self.charge_lane(fuel, finished);
        }
        let below = self.out.ins().iadd_imm(rest, -1);
        let rest = self.out.ins().band(rest, below);
        self.out.ins().brif(rest, next_lane, &[BlockArg::Value(rest)], finished, &[]);
        self.out.goto_bottom(finished);
        let (fuel, nothing) = (self.out.ins().load(I64, TRUSTED, self.context, field!(fuel)), self.word(0));
        self.out.ins().return_(&[fuel, nothing]);
    }

    /// Takes what a lane has used from the warp's fuel. A lane that has stopped in a call is the last.
    fn charge_lane(&mut self, left: Value, finished: Block) {
        if self.findings.has_call {
            let has_returned = self.out.ins().icmp_imm(IntCC::NotEqual, left, SUSPENDED);
            self.require(has_returned, finished);
        }
        let (total, change) = (
            self.out.ins().load(I64, TRUSTED, self.context, field!(fuel)),
            self.out.ins().iadd_imm(left, -LANE_FUEL),
        );
        let total = self.out.ins().iadd(total, change);
        self.out.ins().store(TRUSTED, total, self.context, field!(fuel));
    }
}
