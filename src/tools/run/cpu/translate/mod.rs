//! Turns a function's text into a [`Routine`], when it is first called.

mod body;
mod collective;
mod compute;
mod control;
mod operand;
mod quick;
mod scope;
mod transfer;

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use super::code::{Builtin, Code, FIRST_PARAMETER, Op, Origin, Routine, Service, Slot, Tables, ZERO};
use super::limits::MOST_FUNCTION_SLOTS;
use super::memory::Memory;
use super::program::{Program, Source, Unit};
use super::syntax::{Parsed, Signature, Tokens, about};
use crate::demangle::describe;
use crate::error::{Error, Result};
use crate::ptx::SyntaxError;
use crate::ptx::lexer::Token;
use scope::Scopes;

/// The routine of a function, translated now if it has not been.
pub fn routine<'p>(program: &'p Program, function: usize, memory: &mut Memory) -> Result<&'p Routine> {
    let entry = &program.functions[function];
    if let Some(routine) = entry.routine.get() {
        return Ok(routine);
    }
    let (ops, slot_count, tables) = match &entry.source {
        Source::Driver(builtin) => wrapper(*builtin, &entry.signature),
        Source::Text { unit, code } => {
            let unit = &program.units[*unit];
            let in_function =
                |error| unit.module.error(&error).note(format!("in function {}", describe(entry.name)));
            translate(program, unit, code, memory).map_err(in_function)?
        }
    };
    let routine = Routine::new(ops, slot_count, Tables { function, ..tables }).ok_or_else(|| {
        Error::new(format!("internal error: unsound translation of {}", describe(entry.name)))
    })?;
    Ok(entry.routine.get_or_init(|| routine))
}

type Parts = (Vec<Op>, Slot, Tables);

/// The driver's functions are routines too, so that they show in traces and call stacks.
fn wrapper(builtin: Builtin, signature: &Signature) -> Parts {
    let result = FIRST_PARAMETER + signature.parameters.len() as Slot;
    let tables = Tables {
        services: vec![Service::Builtin(builtin)],
        results: result as usize..result as usize + signature.results.len(),
        frame_alignment: 1,
        ..Tables::default()
    };
    (vec![Op { d: result, ..Op::new(Code::Service) }, Op::new(Code::Return)], result + 1, tables)
}

fn translate<'a>(
    program: &Program<'a>,
    unit: &Unit<'a>,
    code: &Range<usize>,
    memory: &mut Memory,
) -> Parsed<Parts> {
    // Parameters stay in slots unless the address of one is taken, which shows only on the way.
    let mut parameters_in_memory = false;
    loop {
        let tokens = Tokens::new(unit.module.text, code.clone());
        let mut translator = Translator {
            program,
            unit,
            memory,
            instruction: tokens.next,
            origin: Origin { offset: code.start, ..Origin::default() },
            tokens,
            scopes: Scopes::default(),
            ops: Vec::new(),
            tables: Tables { frame_alignment: 8, ..Tables::default() },
            slot_count: FIRST_PARAMETER,
            family_members: HashMap::default(),
            temporaries: Vec::new(),
            temporaries_in_use: 0,
            formulas: HashMap::default(),
            latest_target: 0,
            slots_passed: 0,
            parameters_in_memory,
            epilogue: Vec::new(),
        };
        translator.function()?;
        if translator.parameters_in_memory == parameters_in_memory {
            return Ok((translator.ops, translator.slot_count, translator.tables));
        }
        parameters_in_memory = true;
    }
}

/// A slot plus a constant: what any source operand comes down to.
#[derive(Clone, Copy)]
struct Value {
    slot: Slot,
    offset: u64,
}

impl Value {
    fn constant(offset: u64) -> Value {
        Value { slot: ZERO, offset }
    }

    fn of(slot: Slot) -> Value {
        Value { slot, offset: 0 }
    }

    fn plus(self, more: u64) -> Value {
        Value { offset: self.offset.wrapping_add(more), ..self }
    }
}

/// `d = a CODE b`
fn op(code: Code, d: Slot, a: Slot, b: Value) -> Op {
    Op { d, a, b: b.slot, immediate: b.offset, ..Op::new(code) }
}

struct Translator<'t, 'a> {
    program: &'t Program<'a>,
    unit: &'t Unit<'a>,
    memory: &'t mut Memory,
    tokens: Tokens<'a>,
    /// The name of the instruction being translated.
    instruction: Token<'a>,
    origin: Origin,
    scopes: Scopes<'a>,
    ops: Vec<Op>,
    tables: Tables,
    slot_count: Slot,
    family_members: HashMap<(Slot, u64), Slot>,
    /// Slots that each instruction may use afresh.
    temporaries: Vec<Slot>,
    temporaries_in_use: usize,
    formulas: HashMap<&'a str, Rc<compute::Recipe>>,
    /// The last operation that a branch may go to. It must not be merged into the one before.
    latest_target: usize,
    slots_passed: usize,
    parameters_in_memory: bool,
    /// What must precede every return.
    epilogue: Vec<Op>,
}

impl Translator<'_, '_> {
    fn emit(&mut self, op: Op) {
        self.ops.push(op);
        self.tables.origins.push(self.origin);
    }

    fn copy(&mut self, to: Slot, from: Value) {
        self.emit(op(Code::Move, to, ZERO, from));
    }

    fn request(&mut self, service: Service, operands: Op) {
        self.emit(Op { code: Code::Service, target: self.tables.services.len() as u32, ..operands });
        self.tables.services.push(service);
    }

    fn new_slots(&mut self, count: u64) -> Parsed<Slot> {
        let first = self.slot_count;
        if u64::from(first) + count > MOST_FUNCTION_SLOTS {
            let cause =
                format!("the function has more than {MOST_FUNCTION_SLOTS} registers, which is the limit");
            return Err(SyntaxError::new(self.origin.offset, cause));
        }
        self.slot_count += count as Slot;
        Ok(first)
    }

    fn temporary(&mut self) -> Parsed<Slot> {
        if self.temporaries_in_use == self.temporaries.len() {
            let slot = self.new_slots(1)?;
            self.temporaries.push(slot);
        }
        self.temporaries_in_use += 1;
        Ok(self.temporaries[self.temporaries_in_use - 1])
    }

    /// `a CODE b`, in a temporary.
    fn calculate(&mut self, code: Code, a: Slot, b: Value) -> Parsed<Slot> {
        let d = self.temporary()?;
        self.emit(op(code, d, a, b));
        Ok(d)
    }

    /// A slot that holds the value.
    fn hold(&mut self, value: Value) -> Parsed<Slot> {
        if value.offset == 0 { Ok(value.slot) } else { self.calculate(Code::Move, ZERO, value) }
    }

    fn unsupported(&self) -> SyntaxError {
        about(self.instruction, "is not an instruction that the CPU device has")
    }

    fn malformed(&self, expected: &str) -> SyntaxError {
        about(self.instruction, format!("needs {expected}"))
    }
}
