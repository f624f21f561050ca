//! An image, linked as the driver would link it, with its variables in memory.

mod link;
mod outline;
mod usage;

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashMap;

use super::code::{Builtin, Routine};
use super::memory::{Memory, Region, Space};
use super::syntax::{Parsed, Signature, Variable, about};
use crate::demangle::describe;
use crate::object::Module;
use crate::ptx::lexer::Token;
pub use link::load;

/// Between the addresses of functions, so that a pointer that is slightly off calls nothing.
const FUNCTION_SPACING: u64 = 256;

pub struct Program<'a> {
    pub units: Vec<Unit<'a>>,
    pub functions: Vec<Function<'a>>,
    pub kernel: Option<usize>,
}

/// A module, and what its names mean.
pub struct Unit<'a> {
    pub module: &'a Module<'a>,
    pub symbols: HashMap<&'a [u8], Symbol>,
}

#[derive(Clone, Copy)]
pub enum Symbol {
    Function(usize),
    /// Its address is in its own state space.
    Variable(Space, u64),
    /// Declared, but neither defined nor needed.
    Undefined,
}

pub struct Function<'a> {
    pub name: &'a [u8],
    pub signature: Signature,
    pub is_kernel: bool,
    pub source: Source,
    /// Translated on the first call.
    pub routine: OnceCell<Routine>,
}

pub enum Source {
    /// The whole definition, in a unit's text.
    Text {
        unit: usize,
        code: Range<usize>,
    },
    Driver(Builtin),
}

impl Symbol {
    /// The address as `mov` gives it or, if `generic`, as `cvta` does.
    pub fn address(self, name: Token, generic: bool) -> Parsed<u64> {
        match self {
            Symbol::Function(index) => Ok(Region::Code.base() + index as u64 * FUNCTION_SPACING),
            Symbol::Variable(space, address) => Ok(address + if generic { space.window() } else { 0 }),
            Symbol::Undefined => Err(about(name, "is declared, but no module defines it")),
        }
    }
}

impl Unit<'_> {
    pub fn symbol(&self, name: Token) -> Parsed<Symbol> {
        self.symbols.get(name.text).copied().ok_or_else(|| about(name, "is not declared"))
    }
}

/// Finds room for a `.global`, `.const` or `.shared` variable.
pub fn place(variable: &Variable, memory: &mut Memory) -> Parsed<(Space, u64)> {
    let space = variable.space.filter(|space| space.region() != Region::Local && variable.family.is_none());
    let space =
        space.ok_or_else(|| about(variable.name, "must be one .global, .const or .shared variable"))?;
    if space == Space::Shared && variable.initializer.is_some() {
        return Err(about(variable.name, "is in shared memory, which cannot be initialized"));
    }
    let address = memory.place(space, variable.size, variable.alignment).ok_or_else(|| {
        let limit = super::limits::MOST_VARIABLE_BYTES;
        about(
            variable.name,
            format!("does not fit: the variables in {} are limited to {limit} bytes", space.region()),
        )
    })?;
    Ok((space, address))
}

impl Program<'_> {
    /// The function that an indirect call reaches, or what is wrong with the call.
    #[inline]
    pub fn callable_at(&self, address: u64, prototype: &Signature) -> Result<usize, String> {
        let offset = address.wrapping_sub(Region::Code.base());
        let index = usize::try_from(offset / FUNCTION_SPACING).unwrap_or(usize::MAX);
        match self.functions.get(index).filter(|_| offset.is_multiple_of(FUNCTION_SPACING)) {
            Some(function) if !function.is_kernel && function.signature.can_be_called_as(prototype) => {
                Ok(index)
            }
            found => Err(bad_call(address, found, prototype)),
        }
    }
}

#[cold]
fn bad_call(address: u64, found: Option<&Function>, prototype: &Signature) -> String {
    let why = match found {
        None => "which is not a function's".to_string(),
        Some(function) if function.is_kernel => format!("the kernel {}", describe(function.name)),
        Some(function) => {
            format!("as {prototype}, but {} is {}", describe(function.name), function.signature)
        }
    };
    format!("bad indirect call to address {address:#x}, {why}")
}
