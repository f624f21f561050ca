//! Finds room for variables: one block for each kind of memory.

use std::sync::Arc;

use super::program::Placed;
use crate::limits::RESERVED_SHARED_BYTES;
use crate::memory::{Addresses, Allocation, Region};
use crate::ptx::error::{Error, Result};
use crate::ptx::syntax::{MOST_VARIABLE_BYTES, Parsed, Variable, about};
use crate::ptx::types::Space;
use crate::texture::Descriptor;

/// Dynamic shared memory is aligned for anything that a kernel may declare it as.
const DYNAMIC_ALIGNMENT: u64 = 1024;

/// Where a program's variables go.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub addresses: &'a Arc<Addresses>,
    /// Bytes left unused around each variable, so that a check can tell an overrun from its neighbour.
    pub red_zone: u64,
    /// Holds the managed variables already, with their values.
    pub managed: Option<&'a Arc<Allocation>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Block {
    Global,
    Managed,
    Const,
    Shared,
}

/// Compilers count on `ptxas` aligning anything of 16 bytes or more for a vector access.
pub fn natural_alignment(variable: &Variable) -> u64 {
    variable.alignment.max(if variable.size >= 16 { 16 } else { 1 })
}

fn size_of_variable(variable: &Variable) -> u64 {
    if variable.opaque.is_some() { Descriptor::BYTES } else { variable.size }
}

pub struct Layout<'a> {
    placement: Placement<'a>,
    sizes: [u64; 4],
    /// Their addresses are offsets in their blocks until `allocate`.
    variables: Vec<(Block, Placed)>,
}

impl<'a> Layout<'a> {
    pub fn new(placement: Placement<'a>) -> Self {
        Layout { placement, sizes: [0; 4], variables: Vec::new() }
    }

    /// Returns the variable's index.
    pub fn place(&mut self, variable: &Variable) -> Parsed<usize> {
        let (space, block) = match variable.space.filter(|_| variable.family.is_none()) {
            Some(space @ Space::Global) => {
                (space, if variable.is_managed { Block::Managed } else { Block::Global })
            }
            _ if variable.opaque.is_some() => {
                return Err(about(variable.name, "must be one .global variable"));
            }
            Some(space @ Space::Const) => (space, Block::Const),
            Some(Space::Shared) if variable.initializer.is_some() => {
                return Err(about(variable.name, "is in shared memory, which cannot be initialized"));
            }
            Some(space @ Space::Shared) => (space, Block::Shared),
            _ => return Err(about(variable.name, "must be one .global, .const or .shared variable")),
        };
        let used = &mut self.sizes[block as usize];
        let address = (*used + self.placement.red_zone).next_multiple_of(natural_alignment(variable));
        *used = address + size_of_variable(variable);
        if *used > MOST_VARIABLE_BYTES {
            let cause =
                format!("does not fit: the variables in {space} are limited to {MOST_VARIABLE_BYTES} bytes");
            return Err(about(variable.name, cause));
        }
        Ok(self.add(block, variable, space, address))
    }

    /// Cooperative groups keep large tiles here. It must come before all variables.
    pub fn reserve_shared(&mut self) {
        let (name, size) = (b"%reserved_smem"[..].into(), RESERVED_SHARED_BYTES);
        self.sizes[Block::Shared as usize] = size;
        self.variables.push((
            Block::Shared,
            Placed { name, space: Space::Shared, address: 0, size, element_size: 1, opaque: None },
        ));
    }

    /// For an `.extern .shared` array without a size. It must come after all that have one.
    pub fn place_dynamic(&mut self, variable: &Variable) -> usize {
        self.add(Block::Shared, variable, Space::Shared, self.dynamic_shared())
    }

    pub fn dynamic_shared(&self) -> u64 {
        (self.sizes[Block::Shared as usize] + self.placement.red_zone).next_multiple_of(DYNAMIC_ALIGNMENT)
    }

    fn add(&mut self, block: Block, variable: &Variable, space: Space, address: u64) -> usize {
        let element_size = variable.ty.bytes() * u64::from(variable.vector);
        let placed = Placed {
            name: variable.name.text.into(),
            space,
            address,
            size: size_of_variable(variable),
            element_size,
            opaque: variable.opaque,
        };
        self.variables.push((block, placed));
        self.variables.len() - 1
    }

    pub fn allocate(mut self) -> Result<(Vec<Placed>, Vec<Arc<Allocation>>)> {
        let Placement { addresses, red_zone, managed } = self.placement;
        let mut allocations = Vec::new();
        for block in [Block::Global, Block::Managed, Block::Const] {
            let size = self.sizes[block as usize] + red_zone;
            let mut members = self.variables.iter_mut().filter(|(own, _)| *own == block).peekable();
            let allocation = match block {
                _ if members.peek().is_none() => continue,
                Block::Managed => {
                    managed.cloned().map_or_else(|| Allocation::new(addresses, Region::Host, size), Ok)
                }
                Block::Const => Allocation::new(addresses, Region::Const, size),
                _ => Allocation::new(addresses, Region::Variables, size),
            };
            let allocation = allocation
                .map_err(|error| Error::io("could not allocate the program's variables", &error))?;
            members.for_each(|(_, placed)| placed.address += allocation.address);
            allocations.push(allocation);
        }
        Ok((self.variables.into_iter().map(|(_, placed)| placed).collect(), allocations))
    }
}
