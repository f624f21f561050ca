//! Declarations of variables, registers and parameters.

use std::ops::Range;

use super::DEEPEST_NESTING;
use super::{Parsed, Tokens, about};
use crate::lexer::{Kind, Token};
use crate::types::{Space, Type};

pub const MOST_VARIABLE_BYTES: u64 = 4 << 30;
const GREATEST_ALIGNMENT: u64 = 1 << 30;

/// The types whose contents only the driver knows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Opaque {
    Texture,
    Sampler,
    Surface,
}

impl Opaque {
    pub fn named(word: &[u8]) -> Option<Opaque> {
        match word {
            b"texref" => Some(Opaque::Texture),
            b"samplerref" => Some(Opaque::Sampler),
            b"surfref" => Some(Opaque::Surface),
            _ => None,
        }
    }
}

impl std::fmt::Display for Opaque {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(["texture", "sampler", "surface"][*self as usize])
    }
}

#[derive(Clone)]
pub struct Variable<'a> {
    pub name: Token<'a>,
    /// `None` for a register.
    pub space: Option<Space>,
    pub ty: Type,
    /// 1 for a scalar.
    pub vector: u32,
    pub alignment: u64,
    /// Empty for what is no array.
    pub dimensions: Vec<u64>,
    /// 0 for an array whose size is not given.
    pub size: u64,
    /// The 8 of `%r<8>`.
    pub family: Option<u64>,
    pub initializer: Option<Range<usize>>,
    /// For a kernel's parameter marked `.ptr`: the state space that it points into, and the alignment there.
    pub pointee: Option<(Option<Space>, u64)>,
    /// The host can reach it too.
    pub is_managed: bool,
    /// It stands here as a vector of two halves.
    pub is_b128: bool,
    /// Then `ty` and `size` are those of its handle.
    pub opaque: Option<Opaque>,
}

impl<'a> Tokens<'a> {
    /// A declaration of one or more names, with its `;`.
    pub fn variables(&mut self) -> Parsed<Vec<Variable<'a>>> {
        let template = self.attributes()?;
        let variables = self.list(|tokens| tokens.declarator(template.clone()))?;
        self.expect(b';')?;
        Ok(variables)
    }

    pub(super) fn parameter(&mut self) -> Parsed<Variable<'a>> {
        let template = self.attributes()?;
        let parameter = self.declarator(template)?;
        let plain = parameter.family.is_none() && parameter.initializer.is_none();
        if !plain || !matches!(parameter.space, None | Some(Space::Param)) {
            return Err(about(parameter.name, "cannot be a parameter"));
        }
        Ok(parameter)
    }

    /// What comes before the first name.
    fn attributes(&mut self) -> Parsed<Variable<'a>> {
        let (mut space, mut ty, mut vector, mut alignment) = (None, None, 1, 1);
        // After `.ptr`, the state space and alignment are those of what is pointed to.
        let mut pointee: Option<(Option<Space>, u64)> = None;
        let (mut is_managed, mut opaque) = (false, None);
        let mut is_b128 = false;
        while self.next.kind == Kind::Directive {
            let token = self.take();
            match &token.text[1..] {
                b"visible" | b"extern" | b"weak" | b"common" => {}
                b"reg" if space.is_none() => space = Some(None),
                b"v2" => vector = 2,
                b"v4" => vector = 4,
                b"v8" => vector = 8,
                // No instruction computes with it, so it is the same as its two halves.
                b"b128" if ty.is_none() => (ty, vector, is_b128) = (Some(Type::B64), 2 * vector, true),
                b"ptr" => pointee = Some((None, 4)),
                b"attribute" => {
                    is_managed |= self.after_next().text == b".managed";
                    self.skip_attribute()?;
                }
                b"align" => {
                    let number = self.next;
                    let value = self.literal()?;
                    if !value.is_power_of_two() || value > GREATEST_ALIGNMENT {
                        return Err(about(
                            number,
                            format!("is not a power of two up to {GREATEST_ALIGNMENT}"),
                        ));
                    }
                    *pointee.as_mut().map_or(&mut alignment, |(_, alignment)| alignment) = value;
                }
                word if ty.is_none() && Opaque::named(word).is_some() => {
                    (ty, opaque) = (Some(Type::B64), Opaque::named(word));
                }
                word => match (Space::named(word), Type::named(word)) {
                    (named @ Some(_), _) if pointee.is_some() => {
                        pointee = pointee.map(|(_, alignment)| (named, alignment))
                    }
                    (Some(named), _) if space.is_none() => space = Some(Some(named)),
                    (_, Some(named)) if ty.is_none() => ty = Some(named),
                    _ => return Err(about(token, "is not something that the CPU device can declare here")),
                },
            }
        }
        let space = space.ok_or_else(|| self.next.unexpected("a state space"))?;
        let ty = ty.ok_or_else(|| self.next.unexpected("a type"))?;
        let size = ty.bytes() * u64::from(vector);
        Ok(Variable {
            name: self.next,
            space,
            ty,
            vector,
            alignment: alignment.max(size),
            dimensions: Vec::new(),
            size,
            family: None,
            initializer: None,
            pointee,
            is_managed,
            is_b128,
            opaque,
        })
    }

    /// The `(...)` of `.attribute`.
    pub(super) fn skip_attribute(&mut self) -> Parsed<()> {
        self.expect(b'(')?;
        self.skip_to(b")");
        self.expect(b')')
    }

    fn declarator(&mut self, mut variable: Variable<'a>) -> Parsed<Variable<'a>> {
        let name = self.name()?;
        variable.name = name;
        if self.eat(b'<') {
            variable.family = Some(self.literal()?);
            self.expect(b'>')?;
        }
        while self.eat(b'[') {
            if variable.dimensions.len() == DEEPEST_NESTING {
                return Err(about(
                    name,
                    format!("has more than {DEEPEST_NESTING} dimensions, which is the limit"),
                ));
            }
            variable.dimensions.push(if self.next.is(b']') { 0 } else { self.integer()? });
            self.expect(b']')?;
        }
        if self.eat(b'=') {
            let start = self.next.offset;
            if let Some(length @ 0) = variable.dimensions.first_mut() {
                *length = self.clone().count_elements();
            }
            self.skip_to(b",;");
            variable.initializer = Some(start..self.next.offset);
        }
        let size = variable.dimensions.iter().rev().try_fold(variable.size, |size, &length| {
            size.checked_mul(length).filter(|&size| size <= MOST_VARIABLE_BYTES)
        });
        variable.size = size
            .ok_or_else(|| about(name, format!("is larger than the limit of {MOST_VARIABLE_BYTES} bytes")))?;
        Ok(variable)
    }

    fn count_elements(mut self) -> u64 {
        let mut count = 0;
        let mut more = self.eat(b'{') && !self.next.is(b'}');
        while more {
            self.skip_to(b",}");
            count += 1;
            more = self.eat(b',');
        }
        count
    }
}
