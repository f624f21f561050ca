//! From operands to registers and values.

use super::builder::{Builder, Value};
use super::scope::{Binding, Register};
use super::special::{Predefined, predefined};
use crate::ir::instruction::{DISCARD, FRAME, Op, Reg, ZERO};
use crate::load::Symbol;
use crate::ptx::lexer::Token;
use crate::ptx::syntax::{Operand, Parsed, Scalar, about};
use crate::ptx::types::Type;

/// `%r1.b2` as `%r1` and `b2`.
pub fn split_suffix<'a>(name: Token<'a>) -> (Token<'a>, &'a str) {
    match memchr::memchr(b'.', name.text) {
        Some(dot) => (
            Token { text: &name.text[..dot], ..name },
            str::from_utf8(&name.text[dot + 1..]).unwrap_or_default(),
        ),
        None => (name, ""),
    }
}

fn element_index(suffix: &str) -> Option<usize> {
    ["x", "y", "z", "w", "r", "g", "b", "a"]
        .iter()
        .position(|&known| known == suffix)
        .map(|position| position % 4)
}

impl<'a> Builder<'a> {
    /// What a name means here. A family's member or a vector's element comes back as a register.
    pub fn binding(&mut self, name: Token) -> Parsed<Option<Binding>> {
        let (base, suffix) = split_suffix(name);
        let binding = match self.scopes.find(base.text) {
            Some((Binding::Family { pattern: family, are_parameters, .. }, member)) => {
                let first = match self.family_members.get(&(family.first, member)) {
                    Some(&first) => first,
                    None => self.new_registers(family.ty, family.vector.into())?,
                };
                self.family_members.insert((family.first, member), first);
                let size = family.ty.bytes();
                if are_parameters {
                    Binding::Parameter { first, size, element_size: size, is_formal: false }
                } else {
                    Binding::Register(Register { first, ..family })
                }
            }
            Some((binding, _)) => binding,
            None => return Ok(self.unit.symbols.get(name.text).copied().map(Binding::Symbol)),
        };
        if base.text.len() == name.text.len() {
            return Ok(Some(binding));
        }
        match (binding, element_index(suffix).map(|index| index as u32)) {
            (Binding::Register(whole), Some(index)) if whole.vector > 1 && index < whole.vector => {
                Ok(Some(Binding::Register(Register { vector: 1, first: whole.first + index, ..whole })))
            }
            _ => Err(about(name, "is not an element of a vector register")),
        }
    }

    fn named_register(&mut self, name: Token) -> Parsed<Register> {
        match self.binding(name)? {
            Some(Binding::Register(register)) => Ok(register),
            Some(_) => Err(about(name, "is not a register")),
            None => Err(about(name, "is not declared")),
        }
    }

    /// A register may be wider than the instruction's type, but never narrower.
    fn check_fit(&self, name: Token, register: Register, ty: Type, vector: u32) -> Parsed<()> {
        let fits = register.ty.bits >= ty.bits && (register.ty == Type::PRED) == (ty == Type::PRED);
        if fits && (register.vector == vector || (vector == 1 && register.is_b128())) {
            return Ok(());
        }
        Err(about(name, format!("has the wrong type for '{}'", self.instruction.text.escape_ascii())))
    }

    pub fn scalar_value(&mut self, scalar: Scalar, ty: Type) -> Parsed<Value> {
        let (name, offset) = match scalar {
            Scalar::Constant(constant) => {
                return constant
                    .bits(ty)
                    .map(Value::constant)
                    .ok_or_else(|| self.malformed("an integer constant here"));
            }
            Scalar::Not(name) if ty == Type::PRED => {
                let predicate = self.scalar_value(Scalar::Name(name, 0), ty)?;
                return self.calculate("not.pred", &[predicate]).map(Value::of);
            }
            Scalar::Not(name) => return Err(about(name, "is negated where no predicate is expected")),
            Scalar::Element(array, index, more) => return self.element_address(array, index, more),
            Scalar::Name(name, offset) => (name, offset),
        };
        let value = match self.binding(name)? {
            Some(Binding::Register(register)) => {
                self.check_fit(name, register, ty, 1)?;
                Value::of(register.first)
            }
            Some(Binding::Local { offset, .. }) => Value::of(FRAME).plus(offset),
            Some(Binding::Unsized { address, .. }) => Value::of(address),
            Some(Binding::Symbol(symbol)) => {
                match symbol {
                    Symbol::Function(index) => self.body.functions_named.push(index),
                    Symbol::Variable(index) => self.body.variables_named.push(index),
                    Symbol::Undefined => {}
                }
                Value::constant(self.program.address(symbol, name, false)?)
            }
            Some(Binding::Parameter { is_formal: true, .. }) => {
                // The function will be lowered again, and then this name is a `Local`.
                self.parameters_in_memory = true;
                Value::of(FRAME)
            }
            Some(_) => return Err(about(name, "has no value or address")),
            None => match split_suffix(name) {
                (_, "") => self.special(name, None)?,
                (base, suffix) => self.special(
                    base,
                    Some(element_index(suffix).ok_or_else(|| about(name, "is not declared"))?),
                )?,
            },
        };
        Ok(value.plus(offset))
    }

    fn special(&mut self, name: Token, element: Option<usize>) -> Parsed<Value> {
        match predefined(name.text, element).ok_or_else(|| about(name, "is not declared"))? {
            Predefined::Constant(constant) => Ok(Value::constant(constant)),
            Predefined::Special(special) => {
                let d = self.temporary()?;
                self.emit(Op::Read { d, special });
                Ok(Value::of(d))
            }
        }
    }

    /// `array[index + more]`, in the array's own state space.
    fn element_address(&mut self, array: Token, index: Option<Token>, more: u64) -> Parsed<Value> {
        let element_size = match self.binding(array)? {
            Some(Binding::Symbol(Symbol::Variable(variable))) => {
                self.program.variables[variable].element_size
            }
            Some(
                Binding::Local { element_size, .. }
                | Binding::Unsized { element_size, .. }
                | Binding::Parameter { element_size, .. },
            ) => element_size,
            _ => return Err(about(array, "is not an array")),
        };
        let start = self.scalar_value(Scalar::Name(array, more.wrapping_mul(element_size)), Type::B64)?;
        let Some(index) = index else { return Ok(start) };
        let register = self.named_register(index)?;
        let text = if register.ty.bits == 64 { "mad.lo.u64" } else { "mad.wide.s32" };
        self.calculate(text, &[Value::of(register.first), Value::constant(element_size), start])
            .map(Value::of)
    }

    pub fn scalar_register(&mut self, scalar: Scalar, ty: Type) -> Parsed<Reg> {
        let value = self.scalar_value(scalar, ty)?;
        self.hold(value)
    }

    pub fn scalar(&self, operand: &Operand<'a>) -> Parsed<Scalar<'a>> {
        match operand {
            Operand::Scalar(scalar) => Ok(*scalar),
            _ => Err(self.malformed("a register or a constant here")),
        }
    }

    pub fn value(&mut self, operand: &Operand<'a>, ty: Type) -> Parsed<Value> {
        self.scalar_value(self.scalar(operand)?, ty)
    }

    pub fn register(&mut self, operand: &Operand<'a>, ty: Type) -> Parsed<Reg> {
        self.scalar_register(self.scalar(operand)?, ty)
    }

    pub fn scalar_destination(&mut self, scalar: Scalar, ty: Type) -> Parsed<Reg> {
        let Scalar::Name(name, 0) = scalar else { return Err(self.malformed("a register to write to")) };
        if name.text == b"_" {
            return Ok(DISCARD);
        }
        let register = self.named_register(name)?;
        self.extensions.extend(register.is_b128().then_some((register.first, ty.is_signed())));
        self.check_fit(name, register, ty, 1).map(|()| register.first)
    }

    /// Fills the upper halves of the `.b128` registers that a narrower result has gone to.
    pub fn extend_results(&mut self) -> Parsed<()> {
        while let Some((low, is_signed)) = self.extensions.pop() {
            self.assign(
                low + 1,
                "shr.s64",
                &[Value::of(if is_signed { low } else { ZERO }), Value::constant(63)],
            )?;
        }
        Ok(())
    }

    pub fn destination(&mut self, operand: &Operand<'a>, ty: Type) -> Parsed<Reg> {
        self.scalar_destination(self.scalar(operand)?, ty)
    }

    /// `d`, or `d|p` with a predicate.
    pub fn destination_pair(&mut self, operand: &Operand<'a>, ty: Type) -> Parsed<(Reg, Option<Reg>)> {
        match *operand {
            Operand::Pair(d, p) => {
                Ok((self.scalar_destination(d, ty)?, Some(self.scalar_destination(p, Type::PRED)?)))
            }
            _ => Ok((self.destination(operand, ty)?, None)),
        }
    }

    /// The `length` elements of `{a, b}` or of a vector register, or a lone scalar.
    pub fn destinations(&mut self, operand: &Operand<'a>, ty: Type, length: u32) -> Parsed<Vec<Reg>> {
        match *operand {
            Operand::Vector(ref elements) if elements.len() == length as usize => {
                elements.iter().map(|&element| self.scalar_destination(element, ty)).collect()
            }
            Operand::Scalar(scalar) if length == 1 => Ok(vec![self.scalar_destination(scalar, ty)?]),
            Operand::Scalar(Scalar::Name(name, 0)) => {
                let whole = self.named_register(name)?;
                self.check_fit(name, whole, ty, length)?;
                Ok((whole.first..whole.first + length).collect())
            }
            _ => Err(self.malformed(&format!("an operand of {length} elements"))),
        }
    }

    pub fn values(&mut self, operand: &Operand<'a>, ty: Type, length: u32) -> Parsed<Vec<Value>> {
        match *operand {
            Operand::Vector(ref elements) if elements.len() == length as usize => {
                elements.iter().map(|&element| self.scalar_value(element, ty)).collect()
            }
            Operand::Scalar(scalar) if length == 1 => Ok(vec![self.scalar_value(scalar, ty)?]),
            Operand::Scalar(Scalar::Name(name, 0)) if length == 4 && self.binding(name)?.is_none() => {
                (0..4).map(|element| self.special(name, Some(element))).collect()
            }
            _ => Ok(self.destinations(operand, ty, length)?.into_iter().map(Value::of).collect()),
        }
    }
}
