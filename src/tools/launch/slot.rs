//! Checks an argument against the parameter or the variable that it fills, and lays it out.

use super::argument::{Argument, Buffer, Contents, Field, scalar};
use super::{element, number};
use crate::ptx::syntax::Variable;
use crate::ptx::types::{Kind, Space, Type};
use crate::run::image::{is_aggregate, type_name};

const POINTER_BYTES: usize = 8;

pub struct Slot<'a> {
    pub declared: &'a Variable<'a>,
    /// Its type in C++, which says more than PTX's.
    pub source_type: Option<&'a str>,
}

pub enum Filling {
    /// With the offset of each pointer, which is known only once its buffer is on the device.
    Bytes(Vec<u8>, Vec<(usize, Buffer)>),
    /// An array or a structure, whose bytes are those of this input.
    Contents(Buffer),
    /// A pointer to this many bytes of shared memory.
    Local(u64),
}

impl Slot<'_> {
    pub fn fill(&self, argument: Argument) -> Result<Filling, String> {
        let is_local = matches!(self.declared.pointee, Some((Some(Space::Shared), _)));
        let is_aggregate = is_aggregate(self.declared);
        match argument {
            Argument::Local(size) if is_local => Ok(Filling::Local(size)),
            Argument::Local(_) => Err(self.takes("no local memory; --shared gives that to a CUDA kernel")),
            _ if is_local => Err(self.takes("local:TYPE:COUNT")),
            Argument::Single(Field::Buffer(
                buffer @ Buffer { contents: Contents::File(_), destination: None, .. },
            )) if is_aggregate => Ok(Filling::Contents(buffer)),
            Argument::Number(_) | Argument::Single(Field::Buffer(_)) if is_aggregate => {
                Err(self.takes("TYPE:NUMBER,..., struct:FIELD,... or in:TYPE:FILE"))
            }
            Argument::Number(text) => {
                let ty = self.type_for(text);
                self.fill(Argument::Single(Field::Number(ty, scalar(text, ty)?)))
            }
            Argument::Single(field) => {
                if !is_aggregate {
                    self.check_scalar(&field)?;
                }
                self.lay_out(vec![field])
            }
            Argument::Fields(fields) => {
                for field in fields.iter().filter(|_| is_aggregate) {
                    if let Field::Number(ty, _) = field {
                        self.check_element(Some(*ty))?;
                    }
                }
                self.lay_out(fields)
            }
        }
    }

    /// A variable may be set in part, as an array often is.
    pub fn check_size(&self, size: usize) -> Result<(), String> {
        let (own, is_parameter) = (self.declared.size as usize, self.declared.space == Some(Space::Param));
        match size == own || size < own && !is_parameter && is_aggregate(self.declared) {
            true => Ok(()),
            false => Err(self.takes(&format!("{own} bytes, not {size}"))),
        }
    }

    /// `given` is the type of a buffer's numbers. The fields of a structure have types that we cannot see.
    pub fn check_element(&self, given: Option<Type>) -> Result<(), String> {
        match (given, self.source_type.and_then(element::of)) {
            (Some(given), Some(wanted)) if !element::agrees(given, wanted) => {
                Err(self.takes(&format!("{wanted}, not {given}; raw passes any bytes")))
            }
            _ => Ok(()),
        }
    }

    fn takes(&self, what: &str) -> String {
        format!("{} takes {what}", self.source_type.map_or_else(|| type_name(self.declared), String::from))
    }

    /// Newer compilers declare floats as untyped bits.
    fn declared_type(&self) -> Type {
        match (self.source_type, self.declared.ty) {
            (Some("float"), Type::B32) => Type::F32,
            (Some("double"), Type::B64) => Type::F64,
            (Some(_), Type { kind: Kind::Bits, bits }) => Type::new(Kind::Unsigned, bits),
            (_, ty) => ty,
        }
    }

    fn type_for(&self, text: &[u8]) -> Type {
        match self.declared_type() {
            Type::B32 if !number::is_integer(text) => Type::F32,
            Type::B64 if !number::is_integer(text) && self.declared.pointee.is_none() => Type::F64,
            ty if ty.format().is_some() => ty,
            // Compilers declare signed integers as unsigned.
            ty => Type::new(Kind::Bits, ty.bits),
        }
    }

    /// `None` if nothing says.
    fn is_pointer(&self) -> Option<bool> {
        match self.source_type {
            _ if self.declared.pointee.is_some() => Some(true),
            _ if self.declared.size != POINTER_BYTES as u64 || self.declared_type().format().is_some() => {
                Some(false)
            }
            Some(name) if name.ends_with(['*', '&']) => Some(true),
            _ => None,
        }
    }

    fn check_scalar(&self, field: &Field) -> Result<(), String> {
        let own = self.declared_type();
        match (field, self.is_pointer()) {
            (Field::Buffer(_), Some(false)) => Err(self.takes("a number, not a buffer")),
            (Field::Number(_, 1..), Some(true)) => Err(self.takes("a buffer, or 0 for a null pointer")),
            // A 16-bit float travels as an integer.
            (&Field::Number(ty, _), _)
                if own.kind != Kind::Bits
                    && ty.format() != own.format()
                    && (own.bits, own.format()) != (16, None) =>
            {
                Err(self.takes(&format!("no {ty}")))
            }
            _ => Ok(()),
        }
    }

    /// As C does: each field at a multiple of its size, and the whole padded for the widest.
    fn lay_out(&self, fields: Vec<Field>) -> Result<Filling, String> {
        let (mut bytes, mut pointers, mut widest) = (Vec::new(), Vec::new(), 1);
        for field in fields {
            let (size, bits) = match field {
                Field::Number(ty, bits) => (ty.bytes() as usize, bits),
                Field::Buffer(_) => (POINTER_BYTES, 0),
            };
            bytes.resize(bytes.len().next_multiple_of(size), 0);
            if let Field::Buffer(buffer) = field {
                pointers.push((bytes.len(), buffer));
            }
            bytes.extend(&bits.to_le_bytes()[..size]);
            widest = size.max(widest);
        }
        bytes.resize(bytes.len().next_multiple_of(widest), 0);
        self.check_size(bytes.len()).map(|()| Filling::Bytes(bytes, pointers))
    }
}
