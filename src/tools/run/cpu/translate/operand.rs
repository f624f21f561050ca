//! From operands to slots and values.

use super::super::code::{Code, DISCARD, FRAME, Op, Service, Slot, Special};
use super::super::isa::{Relation, Type};
use super::super::syntax::{Operand, Parsed, Scalar, about};
use super::scope::{Binding, Register};
use super::{Translator, Value};
use crate::ptx::lexer::Token;
use crate::run::device::DYNAMIC_SHARED_BYTES;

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

/// The special registers of a block that is alone in its grid and has one warp.
fn special_register(name: &[u8]) -> Option<Special> {
    let numbered = |prefix: &[u8]| {
        name.strip_prefix(prefix).is_some_and(|rest| rest.first().is_some_and(u8::is_ascii_digit))
    };
    Some(match name {
        b"%tid.x" | b"%laneid" => Special::Lane,
        b"%ntid.x" => Special::LaneCount,
        b"%clock" | b"%clock64" | b"%globaltimer" | b"%globaltimer_lo" => Special::Clock(0),
        b"%clock_hi" | b"%globaltimer_hi" => Special::Clock(32),
        b"%total_smem_size" => Special::SharedSize,
        b"%dynamic_smem_size" => Special::Constant(DYNAMIC_SHARED_BYTES.into()),
        b"%tid.y" | b"%tid.z" | b"%ctaid.x" | b"%ctaid.y" | b"%ctaid.z" | b"%warpid" | b"%smid" => {
            Special::Constant(0)
        }
        b"%ntid.y" | b"%ntid.z" | b"%nctaid.x" | b"%nctaid.y" | b"%nctaid.z" => Special::Constant(1),
        b"%nwarpid" | b"%nsmid" | b"%gridid" => Special::Constant(1),
        _ if numbered(b"%envreg") || numbered(b"%pm") => Special::Constant(0),
        _ => {
            let relation = str::from_utf8(name.strip_prefix(b"%lanemask_")?).ok()?;
            Special::LaneMask(Relation::named(relation, Type::U32)?)
        }
    })
}

impl<'a> Translator<'_, 'a> {
    /// What a name means here. A family's member or a vector's element comes back as a register.
    pub(super) fn binding(&mut self, name: Token) -> Parsed<Option<Binding>> {
        let (base, suffix) = split_suffix(name);
        let binding = match self.scopes.find(base.text) {
            Some((Binding::Family { pattern: family, are_parameters, .. }, member)) => {
                let slot = match self.family_members.get(&(family.slot, member)) {
                    Some(&slot) => slot,
                    None => self.new_slots(family.vector.into())?,
                };
                self.family_members.insert((family.slot, member), slot);
                if are_parameters {
                    Binding::Parameter { slot, size: family.ty.bytes(), is_formal: false }
                } else {
                    Binding::Register(Register { slot, ..family })
                }
            }
            Some((binding, _)) => binding,
            None => return Ok(self.unit.symbols.get(name.text).copied().map(Binding::Symbol)),
        };
        if base.text.len() == name.text.len() {
            return Ok(Some(binding));
        }
        let element = ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|&known| known == suffix);
        match (binding, element.map(|position| position as u32 % 4)) {
            (Binding::Register(whole), Some(index)) if whole.vector > 1 && index < whole.vector => {
                Ok(Some(Binding::Register(Register { vector: 1, slot: whole.slot + index, ..whole })))
            }
            _ => Err(about(name, "is not an element of a vector register")),
        }
    }

    pub(super) fn register(&mut self, name: Token) -> Parsed<Register> {
        match self.binding(name)? {
            Some(Binding::Register(register)) => Ok(register),
            Some(_) => Err(about(name, "is not a register")),
            None => Err(about(name, "is not declared")),
        }
    }

    /// A register may be wider than the instruction's type, but never narrower.
    fn check_fit(&self, name: Token, register: Register, ty: Type, vector: u32) -> Parsed<()> {
        let fits = register.ty.bits >= ty.bits && (register.ty == Type::PRED) == (ty == Type::PRED);
        if fits && register.vector == vector {
            return Ok(());
        }
        Err(about(name, format!("has the wrong type for '{}'", self.instruction.text.escape_ascii())))
    }

    pub(super) fn scalar_value(&mut self, scalar: Scalar, ty: Type) -> Parsed<Value> {
        let (name, offset) = match scalar {
            Scalar::Constant(constant) => {
                return constant
                    .bits(ty)
                    .map(Value::constant)
                    .ok_or_else(|| self.malformed("an integer constant here"));
            }
            Scalar::Not(name) if ty == Type::PRED => {
                let predicate = self.scalar_slot(Scalar::Name(name, 0), ty)?;
                return self.calculate(Code::Xor, predicate, Value::constant(1)).map(Value::of);
            }
            Scalar::Not(name) => return Err(about(name, "is negated where no predicate is expected")),
            Scalar::Name(name, offset) => (name, offset),
        };
        let value = match self.binding(name)? {
            Some(Binding::Register(register)) => {
                self.check_fit(name, register, ty, 1)?;
                Value::of(register.slot)
            }
            Some(Binding::Local(offset)) => Value::of(FRAME).plus(offset),
            Some(Binding::Symbol(symbol)) => Value::constant(symbol.address(name, false)?),
            Some(Binding::Parameter { is_formal: true, .. }) => {
                // The function will be translated again, and then this name is a `Local`.
                self.parameters_in_memory = true;
                Value::of(FRAME)
            }
            Some(_) => return Err(about(name, "has no value or address")),
            None => match special_register(name.text).ok_or_else(|| about(name, "is not declared"))? {
                Special::Constant(constant) => Value::constant(constant),
                special => {
                    let d = self.temporary()?;
                    self.request(Service::Read(special), Op { d, ..Op::new(Code::Service) });
                    Value::of(d)
                }
            },
        };
        Ok(value.plus(offset))
    }

    pub(super) fn scalar_slot(&mut self, scalar: Scalar, ty: Type) -> Parsed<Slot> {
        let value = self.scalar_value(scalar, ty)?;
        self.hold(value)
    }

    pub(super) fn scalar(&self, operand: &Operand<'a>) -> Parsed<Scalar<'a>> {
        match operand {
            Operand::Scalar(scalar) => Ok(*scalar),
            _ => Err(self.malformed("a register or a constant here")),
        }
    }

    pub(super) fn value(&mut self, operand: &Operand<'a>, ty: Type) -> Parsed<Value> {
        self.scalar_value(self.scalar(operand)?, ty)
    }

    pub(super) fn slot(&mut self, operand: &Operand<'a>, ty: Type) -> Parsed<Slot> {
        self.scalar_slot(self.scalar(operand)?, ty)
    }

    pub(super) fn scalar_destination(&mut self, scalar: Scalar, ty: Type) -> Parsed<Register> {
        let Scalar::Name(name, 0) = scalar else { return Err(self.malformed("a register to write to")) };
        if name.text == b"_" {
            return Ok(Register { ty, vector: 1, slot: DISCARD });
        }
        let register = self.register(name)?;
        self.check_fit(name, register, ty, 1)?;
        Ok(register)
    }

    pub(super) fn destination(&mut self, operand: &Operand<'a>, ty: Type) -> Parsed<Slot> {
        Ok(self.scalar_destination(self.scalar(operand)?, ty)?.slot)
    }

    /// `d`, or `d|p` with a predicate.
    pub(super) fn destination_pair(
        &mut self,
        operand: &Operand<'a>,
        ty: Type,
    ) -> Parsed<(Slot, Option<Slot>)> {
        match *operand {
            Operand::Pair(d, p) => {
                Ok((self.scalar_destination(d, ty)?.slot, Some(self.scalar_destination(p, Type::PRED)?.slot)))
            }
            _ => Ok((self.destination(operand, ty)?, None)),
        }
    }

    /// The `length` elements of `{a, b}` or of a vector register, or a lone scalar.
    pub(super) fn destinations(
        &mut self,
        operand: &Operand<'a>,
        ty: Type,
        length: u32,
    ) -> Parsed<Vec<Register>> {
        match *operand {
            Operand::Vector(ref elements) if elements.len() == length as usize => {
                elements.iter().map(|&element| self.scalar_destination(element, ty)).collect()
            }
            Operand::Scalar(scalar) if length == 1 => Ok(vec![self.scalar_destination(scalar, ty)?]),
            Operand::Scalar(Scalar::Name(name, 0)) => {
                let whole = self.register(name)?;
                self.check_fit(name, whole, ty, length)?;
                Ok((whole.slot..whole.slot + length)
                    .map(|slot| Register { slot, vector: 1, ..whole })
                    .collect())
            }
            _ => Err(self.malformed(&format!("an operand of {length} elements"))),
        }
    }

    pub(super) fn values(&mut self, operand: &Operand<'a>, ty: Type, length: u32) -> Parsed<Vec<Value>> {
        match *operand {
            Operand::Vector(ref elements) if elements.len() == length as usize => {
                elements.iter().map(|&element| self.scalar_value(element, ty)).collect()
            }
            Operand::Scalar(scalar) if length == 1 => Ok(vec![self.scalar_value(scalar, ty)?]),
            _ => Ok(self
                .destinations(operand, ty, length)?
                .iter()
                .map(|element| Value::of(element.slot))
                .collect()),
        }
    }
}
