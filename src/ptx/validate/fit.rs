//! Whether an operand is what its instruction wants. The rules are those of `ptxas`, as measured.

use super::checker::Checker;
use super::operand::{Operand, Shape};
use super::scope::{Role, Symbol, Variable};
use super::special::special;
use super::table::{Form, Value, Wanted};
use super::value::{Class, Type};
use crate::SyntaxError;
use crate::lexer::Token;
use crate::syntax::{Constant, Parsed, Scalar, about};
use crate::types::Space;

pub const UNDECLARED: &str = "is not declared";

/// What a name stands for in an operand.
#[derive(Clone, Copy)]
pub enum Meaning {
    Register {
        ty: Type,
        elements: usize,
    },
    Special {
        ty: Type,
        elements: usize,
        was_narrower: bool,
    },
    Variable(Variable),
    Function,
    /// `_`
    Sink,
    /// Perhaps a special register that is newer than our table.
    Unknown,
}

impl<'a> Checker<'a, '_> {
    pub fn meaning(&mut self, name: Token<'a>) -> Parsed<Meaning> {
        match self.scopes.find(name.text) {
            _ if name.text == b"_" => Ok(Meaning::Sink),
            Some(&Symbol::Variable(Variable { space: None, ty, elements, .. })) => {
                Ok(Meaning::Register { ty, elements })
            }
            Some(&Symbol::Variable(variable)) => {
                if variable.space == Some(Space::Shared) && self.scopes.is_at_module_level(name.text) {
                    self.function.shared_named.push((name.text, variable.size));
                }
                Ok(Meaning::Variable(variable))
            }
            Some(Symbol::Function(_)) => {
                self.summary.addressed.push(name);
                Ok(Meaning::Function)
            }
            Some(_) => Err(about(name, "is a label, which has no value")),
            None => self.element_or_special(name),
        }
    }

    fn element_or_special(&self, name: Token) -> Parsed<Meaning> {
        let mut parts = name.text.splitn(2, |&byte| byte == b'.');
        let (base, suffix) = (parts.next().unwrap_or_default().trim_ascii(), parts.next());
        let is_element = suffix.is_some_and(|suffix| suffix.len() == 1 && b"xyzwrgba".contains(&suffix[0]));
        match (self.scopes.find(base), special(base)) {
            (Some(&Symbol::Variable(Variable { space: None, ty, elements: 2.., .. })), _) if is_element => {
                Ok(Meaning::Register { ty, elements: 1 })
            }
            (None, Some(found)) if suffix.is_none() || (is_element && found.is_vector) => {
                self.require(found.gate, name)?;
                let elements = if found.is_vector && !is_element { 4 } else { 1 };
                Ok(Meaning::Special { ty: found.ty, elements, was_narrower: found.was_narrower })
            }
            (Some(_), _) | (_, Some(_)) => Err(about(name, "is not an element of a vector register")),
            // Compilers number their registers, and special ones have long names.
            _ if self.dialect.is_recent() && base.len() > 8 && base[0] == b'%' => Ok(Meaning::Unknown),
            _ => Err(about(name, UNDECLARED)),
        }
    }

    /// For a name whose use is not checked.
    pub fn mention(&mut self, name: Token<'a>) -> Parsed<()> {
        self.meaning(name).map(drop)
    }

    pub fn fit(
        &mut self,
        mnemonic: Token,
        form: &Form,
        wanted: Wanted,
        operand: Operand<'_, 'a>,
    ) -> Parsed<()> {
        let refusal = |what: &dyn std::fmt::Display| {
            let (mnemonic, found) = (mnemonic.text.escape_ascii(), operand.first.text.escape_ascii());
            SyntaxError::new(operand.first.offset, format!("'{mnemonic}' needs {what} in place of '{found}'"))
        };
        match (wanted, operand.shape, operand.scalars) {
            (Wanted::Value(value), ..) if self.fits_value(value, operand)? => match operand.scalars {
                // `cvta` takes a variable of its own state space.
                &[scalar @ Scalar::Name(name, 0)] if value.may_be_symbol && !form.spaces.is_empty() => {
                    match self.meaning(name)? {
                        Meaning::Variable(_) => self.address(mnemonic, &form.spaces, scalar),
                        _ => Ok(()),
                    }
                }
                _ => Ok(()),
            },
            (Wanted::Any, _, scalars) => scalars.iter().try_for_each(|scalar| match *scalar {
                Scalar::Name(name, _) | Scalar::Not(name) | Scalar::Element(name, ..) => self.mention(name),
                Scalar::Constant(_) => Ok(()),
            }),
            (Wanted::Value(Value { ty, elements, is_destination, .. }), ..) => {
                let what = match (elements, is_destination) {
                    (1, true) => format!("a register for {ty}"),
                    (1, false) => ty.to_string(),
                    _ => format!("a vector of {elements}, each {ty},"),
                };
                Err(refusal(&what))
            }
            (Wanted::Address, Shape::Address, &[scalar])
            | (Wanted::Address, Shape::Scalar, &[scalar @ Scalar::Element(..)]) => {
                self.address(mnemonic, &form.spaces, scalar)
            }
            // `ptxas` takes this for `red`.
            (Wanted::Address, Shape::Scalar, [Scalar::Name(Token { text: b"_", .. }, 0)])
                if mnemonic.text.starts_with(b"red") =>
            {
                Ok(())
            }
            (Wanted::Address, ..) => Err(refusal(&"an address in brackets")),
            (Wanted::Immediate, Shape::Scalar, [Scalar::Constant(number)]) if number.integer().is_some() => {
                Ok(())
            }
            (Wanted::Immediate, ..) => Err(refusal(&"an integer constant")),
            (Wanted::OneOf(choices), Shape::Scalar, [Scalar::Constant(number)])
                if choices.split('|').any(|choice| choice.parse().ok() == number.integer()) =>
            {
                Ok(())
            }
            (Wanted::OneOf(choices), ..) => Err(refusal(&choices.replace('|', " or "))),
            (Wanted::Label, Shape::Scalar, &[Scalar::Name(label, 0)]) => {
                self.scopes.want_label(label);
                Ok(())
            }
            (Wanted::Label, ..) => Err(refusal(&"a label")),
        }
    }

    fn fits_value(&mut self, value: Value, operand: Operand<'_, 'a>) -> Parsed<bool> {
        let count = operand.scalars.len();
        let element = match (operand.shape, operand.scalars) {
            (Shape::Scalar, &[scalar]) => return self.fits_scalar(value, scalar),
            (Shape::Pair, &[first, Scalar::Name(Token { text: b"_", .. }, 0)]) if value.is_destination => {
                return self.fits_scalar(value, first);
            }
            (Shape::Pair, &[first, second]) if value.may_have_predicate => {
                let value = Value { may_be_sink: true, ..value };
                return Ok(self.fits_scalar(value, first)?
                    && self.fits_scalar(Value { ty: Type::PREDICATE, ..value }, second)?);
            }
            (Shape::Vector, _) if value.may_be_braced && count == value.elements => value.ty,
            (Shape::Vector, _) if value.may_be_split && matches!(count, 2 | 4) => {
                Type { bits: value.ty.bits / count as u32, ..value.ty }
            }
            _ => return Ok(false),
        };
        // A vector's elements may mix their types, and integers pass for floats there.
        let (ty, mut are_floats) = (Type { class: Class::Bits, ..element }, true);
        for &scalar in operand.scalars {
            let meaning = if let Scalar::Name(name, 0) = scalar { Some(self.meaning(name)?) } else { None };
            are_floats &=
                matches!(meaning, Some(Meaning::Register { ty: Type { class: Class::Float, .. }, .. }));
            let fits = match (scalar, meaning) {
                (Scalar::Constant(_), _) => !value.is_destination,
                (_, Some(Meaning::Sink | Meaning::Special { .. })) => true,
                _ => self.fits_scalar(
                    Value { ty, elements: 1, may_be_split: false, may_be_symbol: true, ..value },
                    scalar,
                )?,
            };
            if !fits {
                return Ok(false);
            }
        }
        Ok(!(are_floats && element.class == Class::Integer))
    }

    fn fits_scalar(&mut self, value: Value, scalar: Scalar<'a>) -> Parsed<bool> {
        let Value { ty: wanted, is_destination, may_be_wider, may_be_symbol, .. } = value;
        let is_scalar_source = !is_destination && value.elements == 1;
        let (name, offset) = match scalar {
            Scalar::Constant(constant) => return Ok(is_scalar_source && takes_constant(wanted, constant)),
            Scalar::Not(name) if wanted == Type::PREDICATE && !is_destination => (name, 0),
            Scalar::Not(_) => return Ok(false),
            Scalar::Name(name, offset) => (name, offset),
            Scalar::Element(name, index, _) => {
                self.mention(name)?;
                return index
                    .map_or(Ok(()), |index| self.mention(index))
                    .map(|()| may_be_symbol && wanted.is_integral());
            }
        };
        let fits = |ty: Type, elements: usize| match elements {
            1 => value.elements == 1 && wanted.takes(ty, may_be_wider),
            _ if value.may_be_split => elements as u32 * ty.bits == wanted.bits,
            _ => elements == value.elements && Type { class: Class::Bits, ..wanted }.takes(ty, may_be_wider),
        };
        Ok(match self.meaning(name)? {
            // Of a sum, `ptxas` does not check the width.
            Meaning::Register { ty, .. } if offset != 0 => {
                is_scalar_source && wanted.takes(Type { bits: wanted.bits, ..ty }, false)
            }
            _ if offset != 0 => is_scalar_source && wanted.is_integral(),
            Meaning::Register { ty, elements } => fits(ty, elements),
            Meaning::Sink => value.may_be_sink,
            _ if is_destination => false,
            Meaning::Function => true,
            Meaning::Special { ty, elements, was_narrower } => {
                let is_part = was_narrower && elements == value.elements && wanted.bits < ty.bits;
                may_be_symbol && wanted.class != Class::Float && (fits(ty, elements) || is_part)
            }
            Meaning::Variable(_) => may_be_symbol && wanted.is_integral(),
            Meaning::Unknown => may_be_symbol,
        })
    }

    fn address(&mut self, mnemonic: Token, spaces: &[Space], scalar: Scalar<'a>) -> Parsed<()> {
        let refusal = |name, why: String| {
            about(name, format!("{why}, so '{}' cannot reach it", mnemonic.text.escape_ascii()))
        };
        let name = match scalar {
            Scalar::Name(name, _) | Scalar::Not(name) | Scalar::Element(name, None, _) => name,
            Scalar::Element(name, Some(index), _) => self.mention(index).map(|()| name)?,
            Scalar::Constant(_) if spaces == [Space::Local] => return Ok(()),
            Scalar::Constant(_) => {
                return Err(about(mnemonic, "has a constant address, which only local memory allows"));
            }
        };
        match self.meaning(name)? {
            Meaning::Register { ty, elements: 1 } | Meaning::Special { ty, elements: 1, .. }
                if ty.is_integral() =>
            {
                Ok(())
            }
            Meaning::Variable(Variable { space: Some(own), role, .. }) => match (spaces, role) {
                ([Space::Param], Role::Parameter) if mnemonic.text.starts_with(b"st") => {
                    Err(refusal(name, "is an input parameter".into()))
                }
                ([Space::Param], Role::Result) if mnemonic.text.starts_with(b"ld") => {
                    Err(refusal(name, "is the function's result".into()))
                }
                ([], _) if !matches!(own, Space::Const | Space::Param) => Ok(()),
                _ if !spaces.contains(&own) => {
                    Err(refusal(name, format!("is {}{own}", if own == Space::Param { "" } else { "in " })))
                }
                _ => Ok(()),
            },
            Meaning::Unknown => Ok(()),
            _ => Err(about(name, "is not an address")),
        }
    }
}

fn takes_constant(ty: Type, constant: Constant) -> bool {
    match (ty.class, constant) {
        (Class::Predicate | Class::Bits | Class::Integer, Constant::Signed(_) | Constant::Unsigned(_)) => {
            true
        }
        (Class::Float, Constant::Single(_) | Constant::Double(_)) => ty.bits >= 32,
        (Class::Bits, Constant::Single(_)) => ty.bits == 32,
        (Class::Bits, Constant::Double(_)) => ty.bits == 64,
        _ => false,
    }
}
