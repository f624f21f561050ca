//! The state of lowering one function: its registers, constants and instructions so far.

use std::ops::Range;
use std::rc::Rc;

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
    pub registers_passed: usize,
    pub parameters_in_memory: bool,
    /// Pieces of results that live in the frame, with their offsets there.
    pub results_in_memory: Vec<(Reg, u64)>,
    constants: HashMap<u64, Reg>,
    /// Registers that each PTX instruction may use afresh.
    temporaries: Vec<Reg>,
    temporaries_in_use: usize,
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
            registers_passed: 0,
            parameters_in_memory,
            results_in_memory: Vec::new(),
            constants: [(0, ZERO)].into_iter().collect(),
            temporaries: Vec::new(),
            temporaries_in_use: 0,
            meanings: HashMap::default(),
        }
    }

    pub fn start_statement(&mut self) {
        (self.temporaries_in_use, self.guard) = (0, None);
        self.origin.offset = self.tokens.next.offset as u32;
    }

    pub fn emit(&mut self, op: Op) {
        // A guard on a temporary's value would make it seem to live from the function's start.
        let is_scratch = matches!(&op, Op::Compute(Compute { d, .. }) | Op::Read { d, .. } if self.temporaries.contains(d));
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

    pub fn temporary(&mut self) -> Parsed<Reg> {
        if self.temporaries_in_use == self.temporaries.len() {
            let register = self.new_registers(Type::B64, 1)?;
            self.temporaries.push(register);
        }
        self.temporaries_in_use += 1;
        Ok(self.temporaries[self.temporaries_in_use - 1])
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
