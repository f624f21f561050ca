//! The state of lowering one function: its registers, constants and instructions so far.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::scope::Scopes;
use crate::ir::body::{Body, Origin, SourceLine};
use crate::ir::instruction::{Compute, Guard, Instruction, Op, Reg, STACK, ZERO};
use crate::limits::{MOST_FUNCTION_REGISTERS, MOST_INSTRUCTIONS};
use crate::load::{Program, Unit};
use crate::ptx::SyntaxError;
use crate::ptx::builtins::Builtin;
use crate::ptx::lexer::Token;
use crate::ptx::syntax::{Parsed, Signature, Tokens, about};
use crate::ptx::types::{Kind, Type};
use crate::semantics::matrix::MatrixOperation;
use crate::semantics::{Formula, Primitive, formula_of, specialized_rule};

/// A register plus a constant: what any source operand comes down to.
#[derive(Clone, Copy)]
pub struct Value {
    pub register: Reg,
    pub offset: u64,
}

impl Value {
    pub fn constant(offset: u64) -> Value {
        Value { register: ZERO, offset }
    }

    pub fn of(register: Reg) -> Value {
        Value { register, offset: 0 }
    }

    pub fn plus(self, more: u64) -> Value {
        Value { offset: self.offset.wrapping_add(more), ..self }
    }
}

/// What an instruction's name stands for, worked out once for each function that uses it.
pub struct Meaning {
    pub formula: Formula,
    pub primitive: Option<Primitive>,
    /// `cvt` extends its result to the width of the register.
    pub extends: bool,
}

impl Meaning {
    pub fn of(text: &str, selectors: &[&str]) -> Option<Meaning> {
        let mut formula = formula_of(text, selectors)?;
        let primitive = Primitive::of(text, formula.sources.len());
        if let Some(rule) = primitive.and_then(specialized_rule) {
            formula.rule = rule;
        }
        Some(Meaning { extends: text.starts_with("cvt") && formula.result.is_integer(), formula, primitive })
    }
}

pub struct Builder<'a> {
    pub program: &'a Program,
    pub unit: &'a Unit,
    pub tokens: Tokens<'a>,
    pub body: Body,
    pub scopes: Scopes<'a>,
    /// The name, the guard and the origin of the PTX instruction being lowered.
    pub instruction: Token<'a>,
    pub guard: Option<Guard>,
    pub origin: Origin,
    /// For each place that `.loc` has named, the line that it was inlined into.
    pub inlined: HashMap<(SourceLine, u64), SourceLine>,
    pub family_members: HashMap<(Reg, u64), Reg>,
    /// Registers that probably point into the stack.
    pub stack_pointers: HashSet<Reg>,
    pub frame_size: u64,
    pub frame_alignment: u64,
    pub red_zone: u64,
    /// What a pragma has said about the next load.
    pub used_bytes: Option<u32>,
    pub registers_passed: usize,
    pub parameters_in_memory: bool,
    /// Pieces of results that live in the frame, with their offsets there.
    pub results_in_memory: Vec<(Reg, u64)>,
    /// The last instruction that a branch may lead to.
    pub latest_label: usize,
    pub matrix_operations: HashMap<(&'a [u8], usize), Arc<MatrixOperation>>,
    /// The halves of `.b128` registers whose lower one the instruction writes, and whether that has a sign.
    pub extensions: Vec<(Reg, bool)>,
    constants: HashMap<u64, Reg>,
    /// Registers that each PTX instruction may use afresh, and whether this one does.
    temporaries: Vec<(Reg, bool)>,
    meanings: HashMap<(&'a str, usize), Rc<Meaning>>,
}

/// The type of a register that holds so many bytes of a parameter.
pub fn piece_type(size: u64) -> Type {
    Type::new(Kind::Bits, 8 * size.clamp(1, 8).next_power_of_two() as u32)
}

fn empty_body() -> Body {
    let types = vec![Type::B64, Type::B64, Type::B32, Type::B64, Type::B64];
    let is_constant = (0..=STACK).map(|register| register == ZERO).collect();
    Body { initial_values: vec![0; types.len()], types, is_constant, ..Body::default() }
}

fn add_register(body: &mut Body, ty: Type) -> Reg {
    body.types.push(ty);
    body.initial_values.push(0);
    body.is_constant.push(false);
    body.types.len() as Reg - 1
}

/// The driver's functions have bodies too, so that they show in traces and call stacks.
pub fn wrapper(builtin: Builtin, signature: &Signature) -> Body {
    let mut body = empty_body();
    let arguments =
        signature.parameters.iter().map(|shape| add_register(&mut body, piece_type(shape.size))).collect();
    let d = add_register(&mut body, piece_type(signature.results.first().map_or(8, |shape| shape.size)));
    (body.parameters, body.results) = (STACK..d, d..d + signature.results.len() as Reg);
    body.instructions = [Op::Builtin { builtin, d, arguments }, Op::Return].map(Instruction::new).into();
    body.origins = vec![Origin::default(); 2];
    body
}

impl<'a> Builder<'a> {
    pub fn new(
        program: &'a Program,
        unit: &'a Unit,
        code: Range<usize>,
        red_zone: u64,
        parameters_in_memory: bool,
    ) -> Self {
        /// Hardly any instruction takes less text.
        const SHORT_INSTRUCTION: usize = 16;
        let (tokens, mut body) = (Tokens::new(&unit.source.text, code.clone()), empty_body());
        body.instructions.reserve((code.len() / SHORT_INSTRUCTION).min(1 << 16));
        Builder {
            program,
            unit,
            instruction: tokens.next,
            tokens,
            body,
            scopes: Scopes::default(),
            guard: None,
            origin: Origin { offset: code.start as u32, ..Origin::default() },
            inlined: HashMap::default(),
            family_members: HashMap::default(),
            stack_pointers: HashSet::default(),
            frame_size: 0,
            frame_alignment: 8,
            red_zone,
            used_bytes: None,
            registers_passed: 0,
            parameters_in_memory,
            results_in_memory: Vec::new(),
            constants: [(0, ZERO)].into_iter().collect(),
            temporaries: Vec::new(),
            latest_label: 0,
            matrix_operations: HashMap::default(),
            extensions: Vec::new(),
            meanings: HashMap::default(),
        }
    }

    pub fn start_statement(&mut self) {
        self.temporaries.iter_mut().for_each(|(_, is_in_use)| *is_in_use = false);
        self.guard = None;
        self.origin.offset = self.tokens.next.offset as u32;
    }

    pub fn emit(&mut self, op: Op) {
        // A guard on a temporary's value would make it seem to live from the function's start.
        let is_scratch = matches!(&op, Op::Compute(Compute { d, .. }) | Op::Read { d, .. } if self.temporaries.contains(&(*d, true)));
        self.body
            .instructions
            .push(Instruction { guard: self.guard.filter(|_| !is_scratch), ..Instruction::new(op) });
        self.body.origins.push(self.origin);
    }

    pub fn check_size(&self) -> Parsed<()> {
        if self.body.instructions.len().max(self.registers_passed) > MOST_INSTRUCTIONS {
            return Err(self.too_large(MOST_INSTRUCTIONS as u64, "operations"));
        }
        Ok(())
    }

    fn too_large(&self, limit: u64, things: &str) -> SyntaxError {
        let cause = format!("the function has more than {limit} {things}, which is the limit");
        SyntaxError::new(self.origin.offset as usize, cause)
    }

    /// Consecutive registers; returns the first.
    pub fn new_registers(&mut self, ty: Type, count: u64) -> Parsed<Reg> {
        let first = self.body.types.len() as Reg;
        if u64::from(first) + count > MOST_FUNCTION_REGISTERS {
            return Err(self.too_large(MOST_FUNCTION_REGISTERS, "registers"));
        }
        (0..count).for_each(|_| _ = add_register(&mut self.body, ty));
        Ok(first)
    }

    /// A constant of its own, whose value may still be changed.
    pub fn new_constant(&mut self, value: u64) -> Parsed<Reg> {
        let register = self.new_registers(Type::B64, 1)?;
        self.body.initial_values[register as usize] = value;
        self.body.is_constant[register as usize] = true;
        Ok(register)
    }

    fn temporary_of(&mut self, ty: Type) -> Parsed<Reg> {
        let is_free = |(register, is_in_use): &&mut (Reg, bool)| {
            !is_in_use && self.body.types[*register as usize] == ty
        };
        if let Some((register, is_in_use)) = self.temporaries.iter_mut().find(is_free) {
            *is_in_use = true;
            return Ok(*register);
        }
        self.new_registers(ty, 1).inspect(|&register| self.temporaries.push((register, true)))
    }

    pub fn temporary(&mut self) -> Parsed<Reg> {
        self.temporary_of(Type::B64)
    }

    /// A temporary of 32 bits.
    pub fn word(&mut self) -> Parsed<Reg> {
        self.temporary_of(Type::B32)
    }

    pub fn words(&mut self, count: usize) -> Parsed<Vec<Reg>> {
        (0..count).map(|_| self.word()).collect()
    }

    /// A temporary predicate.
    pub fn flag(&mut self) -> Parsed<Reg> {
        self.temporary_of(Type::PRED)
    }

    /// Lets the lanes that fail the current guard jump over what `lower` emits, which may have guards of its own.
    pub fn branching_on_guard(&mut self, lower: impl FnOnce(&mut Self) -> Parsed<()>) -> Parsed<()> {
        let Some(guard) = self.guard else { return lower(self) };
        let jump = self.body.instructions.len();
        self.guard = Some(Guard { sense: !guard.sense, ..guard });
        self.emit(Op::Jump { target: 0, cost: 0 });
        self.guard = None;
        lower(self)?;
        self.latest_label = self.body.instructions.len();
        self.body.instructions[jump].op = Op::Jump { target: self.latest_label as u32, cost: 0 };
        self.guard = Some(guard);
        Ok(())
    }

    /// A register that holds the value.
    pub fn hold(&mut self, value: Value) -> Parsed<Reg> {
        match value {
            Value { register, offset: 0 } => Ok(register),
            Value { register: ZERO, offset } => {
                let register =
                    self.constants.get(&offset).copied().map_or_else(|| self.new_constant(offset), Ok)?;
                self.constants.insert(offset, register);
                Ok(register)
            }
            Value { register, offset } => {
                self.calculate("add.u64", &[Value::of(register), Value::constant(offset)])
            }
        }
    }

    pub fn meaning(&mut self, text: &'a str, operands: usize) -> Parsed<Rc<Meaning>> {
        if let Some(meaning) = self.meanings.get(&(text, operands)) {
            return Ok(meaning.clone());
        }
        let meaning = Meaning::of(text, &[""; 5][..operands.min(5)]).ok_or_else(|| self.unsupported())?;
        Ok(self.meanings.entry((text, operands)).or_insert(Rc::new(meaning)).clone())
    }

    pub fn apply(&mut self, meaning: &Meaning, d: Reg, sources: [Reg; 4]) {
        let Meaning { formula, primitive, extends } = meaning;
        let kept = self.body.mask(d) & if *extends { u64::MAX } else { formula.result.mask() };
        if formula.result.bits == 64
            && sources.iter().any(|source| *source != ZERO && self.stack_pointers.contains(source))
        {
            self.stack_pointers.insert(d);
        }
        self.emit(Op::Compute(Compute {
            d,
            sources,
            rule: formula.rule.clone(),
            kept,
            primitive: *primitive,
        }));
    }

    /// Lowers a PTX instruction of our own making.
    pub fn assign(&mut self, d: Reg, text: &'a str, values: &[Value]) -> Parsed<()> {
        let (meaning, mut sources) = (self.meaning(text, 1 + values.len())?, [ZERO; 4]);
        for (source, &value) in sources.iter_mut().zip(values) {
            *source = self.hold(value)?;
        }
        self.apply(&meaning, d, sources);
        Ok(())
    }

    /// The same, into a temporary.
    pub fn calculate(&mut self, text: &'a str, values: &[Value]) -> Parsed<Reg> {
        let d = self.temporary()?;
        self.assign(d, text, values).map(|()| d)
    }

    pub fn calculate_word(&mut self, text: &'a str, values: &[Value]) -> Parsed<Value> {
        let d = self.word()?;
        self.assign(d, text, values).map(|()| Value::of(d))
    }

    pub fn copy(&mut self, d: Reg, value: Value) -> Parsed<()> {
        match value {
            Value { register: ZERO, .. } | Value { offset: 0, .. } => self.assign(d, "mov.b64", &[value]),
            Value { register, offset } => {
                self.assign(d, "add.u64", &[Value::of(register), Value::constant(offset)])
            }
        }
    }

    pub fn unsupported(&self) -> SyntaxError {
        about(self.instruction, "is not an instruction that the CPU device has")
    }

    pub fn malformed(&self, expected: &str) -> SyntaxError {
        about(self.instruction, format!("needs {expected}"))
    }
}
