//! Linked modules, with their variables in memory.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::calls::CallGraph;
use super::figures::Figures;
use super::source::Source;
use crate::memory::layout::{FUNCTION_SPACING, window};
use crate::memory::{Allocation, Region};
use crate::ptx::builtins::Builtin;
use crate::ptx::demangle::brief;
use crate::ptx::error::Error;
use crate::ptx::lexer::Token;
use crate::ptx::syntax::{Opaque, Parsed, Prototype, Signature, about};
use crate::ptx::types::{Space, Type};

pub struct Program {
    pub units: Vec<Unit>,
    pub functions: Vec<Function>,
    pub variables: Vec<Placed>,
    /// What the names that are not local to a module mean.
    pub globals: HashMap<Box<[u8]>, Symbol>,
    /// The memory that holds the variables.
    pub allocations: Vec<Arc<Allocation>>,
    /// Where dynamic shared memory starts, after every `.shared` variable.
    pub dynamic_shared: u64,
    /// What `cvta.const` adds. As on a GPU, an address in constant memory is a small offset, so that it
    /// fails as a generic one, and a generic one fails in its place.
    pub constants: u64,
    /// The GPU whose tensor cores to follow, such as 80. Without one, each module's target says.
    pub architecture: Option<u32>,
    pub calls: CallGraph,
    pub figures: Figures,
    /// About a function that is used and never defined, though no kernel needs it. NVIDIA's linker forgives
    /// that, and its compiler, given a whole program, does not.
    pub unresolved: Option<Error>,
}

/// A module, and what its names mean.
pub struct Unit {
    pub source: Arc<Source>,
    pub symbols: HashMap<Box<[u8]>, Symbol>,
    /// The variables that are declared inside functions, by the offset of their names in the text.
    pub statics: HashMap<usize, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symbol {
    Function(usize),
    Variable(usize),
    /// Declared, but neither defined nor needed.
    Undefined,
}

/// A `.global`, `.const` or `.shared` variable.
#[derive(Clone)]
pub struct Placed {
    pub name: Box<[u8]>,
    pub space: Space,
    /// In its own state space, but generic for a constant.
    pub address: u64,
    /// 0 for dynamic shared memory.
    pub size: u64,
    pub element_size: u64,
    /// Then it holds a `texture::Descriptor`.
    pub opaque: Option<Opaque>,
}

pub struct Function {
    pub name: Box<[u8]>,
    pub signature: Signature,
    pub kernel: Option<Kernel>,
    pub definition: Definition,
}

pub enum Definition {
    /// The whole definition, in a unit's text.
    Text {
        unit: usize,
        code: Range<usize>,
    },
    Driver(Builtin),
}

/// What a launch must agree with.
#[derive(Clone)]
pub struct Kernel {
    pub parameters: Vec<Parameter>,
    pub largest_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    pub required_cluster: Option<[u32; 3]>,
}

#[derive(Clone)]
pub struct Parameter {
    pub ty: Type,
    /// In the buffer that holds them all.
    pub offset: usize,
    pub size: usize,
    /// An array or a vector, as a structure by value is written.
    pub is_aggregate: bool,
    /// With `.ptr`: the state space that it points into, and the alignment there.
    pub pointee: Option<(Option<Space>, u64)>,
}

impl Kernel {
    pub fn of(prototype: &Prototype) -> Kernel {
        let mut end = 0usize;
        let parameters = prototype.parameters.iter().map(|variable| {
            let (offset, size) = (end.next_multiple_of(variable.alignment as usize), variable.size as usize);
            end = offset + size;
            let is_aggregate = !variable.dimensions.is_empty() || variable.vector > 1;
            Parameter { ty: variable.ty, offset, size, is_aggregate, pointee: variable.pointee }
        });
        let Prototype { largest_block, required_block, required_cluster, .. } = *prototype;
        Kernel { parameters: parameters.collect(), largest_block, required_block, required_cluster }
    }

    pub fn parameter_bytes(&self) -> usize {
        self.parameters.last().map_or(0, |last| last.offset + last.size)
    }
}

impl Unit {
    pub fn symbol(&self, name: Token) -> Parsed<Symbol> {
        self.symbols.get(name.text).copied().ok_or_else(|| about(name, "is not declared"))
    }
}

impl Program {
    /// The address as `mov` gives it or, if `generic`, as `cvta` does.
    pub fn address(&self, symbol: Symbol, name: Token, generic: bool) -> Parsed<u64> {
        match symbol {
            Symbol::Function(index) => Ok(Region::Code.base() + index as u64 * FUNCTION_SPACING),
            Symbol::Variable(index) => {
                let Placed { space, address, .. } = self.variables[index];
                let own = if space == Space::Const { address - self.constants } else { address };
                Ok(own + if generic { self.window(space) } else { 0 })
            }
            Symbol::Undefined => Err(about(name, "is declared, but no module defines it")),
        }
    }

    /// The memory that holds the managed variables.
    pub fn managed(&self) -> Option<&Arc<Allocation>> {
        self.allocations.iter().find(|block| Region::containing(block.address) == Some(Region::Host))
    }

    /// What `cvta` adds to an address in a state space.
    pub fn window(&self, space: Space) -> u64 {
        if space == Space::Const { self.constants } else { window(space) }
    }

    /// What the host means by a name. The driver finds those without linkage too.
    pub fn find(&self, name: &[u8]) -> Option<Symbol> {
        let local =
            || self.units.iter().filter_map(|unit| unit.symbols.get(name)).find(|&&s| s != Symbol::Undefined);
        self.globals.get(name).or_else(local).copied()
    }

    /// The registers of a kernel, if NVIDIA's compiler is there to say.
    pub(crate) fn compiled_registers(&self, kernel: usize) -> Option<u32> {
        let text = |unit: usize| &*self.units[unit].source.text;
        Some(self.figures.ask(0..self.units.len(), text, &self.functions[kernel].name)?.registers)
    }

    /// Likewise, the frame of a function, unless it cannot matter.
    pub(crate) fn compiled_frame_bytes(&self, function: usize) -> Option<u64> {
        let Function { name, definition: Definition::Text { unit, .. }, .. } = &self.functions[function]
        else {
            return None;
        };
        let ask = || self.figures.ask(*unit..unit + 1, |unit| &*self.units[unit].source.text, name);
        Some((!self.figures.compilation().has_ample_stack).then(ask)??.frame_bytes)
    }

    /// The generic addresses of a `.shared` variable.
    pub(crate) fn shared_variable(&self, name: &[u8]) -> Option<Range<u64>> {
        let Symbol::Variable(index) = self.find(name)? else { return None };
        let Placed { space, address, size, .. } = self.variables[index];
        (space == Space::Shared).then(|| window(space) + address..window(space) + address + size)
    }

    /// Where GCC's OpenACC code hands registers from one worker to the others.
    pub(crate) fn broadcast_buffer(&self) -> Option<Range<u64>> {
        self.shared_variable(b"__oacc_bcast")
    }

    /// The function whose address a variable starts with.
    pub(crate) fn first_function_in(&self, variable: usize) -> Option<&Function> {
        let (address, mut bytes) = (self.variables[variable].address, [0; 8]);
        self.allocations.iter().find_map(|allocation| allocation.span(address, 8))?.read(&mut bytes);
        self.functions
            .get((u64::from_le_bytes(bytes).checked_sub(Region::Code.base())? / FUNCTION_SPACING) as usize)
    }

    /// The function that an indirect call reaches, or what is wrong with the call.
    #[inline]
    pub fn callable_at(&self, address: u64, prototype: &Signature) -> Result<usize, String> {
        let offset = address.wrapping_sub(Region::Code.base());
        let index = usize::try_from(offset / FUNCTION_SPACING).unwrap_or(usize::MAX);
        match self.functions.get(index).filter(|_| offset.is_multiple_of(FUNCTION_SPACING)) {
            Some(function) if function.kernel.is_none() && function.signature.can_be_called_as(prototype) => {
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
        Some(function) if function.kernel.is_some() => format!("the kernel {}", brief(&function.name)),
        Some(function) => {
            format!("as {prototype}, but {} is {}", brief(&function.name), function.signature)
        }
    };
    format!("bad indirect call to address {address:#x}, {why}")
}
