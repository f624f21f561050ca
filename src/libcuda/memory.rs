//! Every block of memory that the client can name, in all contexts, as unified addressing needs.
//! All allocations pass through `add`, and all frees through `remove`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::boundary::{Address, mapping_of};
use crate::context::{CONTEXTS, Context};
use crate::device::memory::{Allocation, Region, Span};
use crate::device::sync::lock;
use crate::handle::Handle;
use crate::status::{Error, Status, require};

/// The widest access of a kernel. Registered memory keeps its alignment up to this.
const WIDEST_ACCESS: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Device,
    /// A module's variable.
    Variable,
    Managed,
    Pinned {
        flags: u32,
    },
    /// The client's own memory, which kernels reach at another address.
    Registered {
        flags: u32,
    },
}

#[derive(Clone)]
pub struct Block {
    pub kind: Kind,
    /// As the client names it.
    pub address: u64,
    /// As a kernel names it. It differs only for registered memory.
    pub device_address: u64,
    pub size: u64,
    pub id: u64,
    pub context: Arc<Context>,
    allocation: Arc<Allocation>,
}

struct Books {
    /// Registered memory is here under both its addresses.
    blocks: BTreeMap<u64, Block>,
    /// The bytes of `Kind::Device`, by ordinal.
    used: BTreeMap<usize, u64>,
}

static BOOKS: Mutex<Books> = Mutex::new(Books { blocks: BTreeMap::new(), used: BTreeMap::new() });

impl Block {
    fn new(kind: Kind, context: &Arc<Context>, allocation: Arc<Allocation>) -> Block {
        let (address, size, context) = (allocation.address, allocation.size, context.clone());
        Block { kind, address, device_address: address, size, id: Handle::unique().0, context, allocation }
    }

    /// The distance from the block's start to one of its bytes, named by either address.
    pub fn offset_of(&self, address: u64) -> u64 {
        address.wrapping_sub(self.address).min(address.wrapping_sub(self.device_address))
    }

    pub fn span(&self, address: u64, length: u64) -> Option<Span> {
        let offset = self.offset_of(address);
        self.allocation.span(self.device_address + offset, length).filter(|_| offset + length <= self.size)
    }

    /// Whether it lies in the host's memory on a real machine.
    pub fn is_on_host(&self) -> bool {
        matches!(self.kind, Kind::Pinned { .. } | Kind::Registered { .. })
    }

    pub fn is_managed(&self) -> bool {
        !self.is_on_host() && Region::containing(self.device_address) == Some(Region::Host)
    }

    /// Whether the kernels of every context can reach it.
    fn is_portable(&self) -> bool {
        !matches!(self.kind, Kind::Device | Kind::Variable)
    }

    /// The contexts in which we map it. A module's variables are mapped by loading it.
    fn contexts(&self) -> Vec<Arc<Context>> {
        match self.kind {
            Kind::Variable => Vec::new(),
            Kind::Device => vec![self.context.clone()],
            _ => CONTEXTS.all(),
        }
    }
}

impl Books {
    fn free_bytes(&self, context: &Context) -> u64 {
        context.driver.options.memory - self.used.get(&context.ordinal).unwrap_or(&0)
    }

    fn add(&mut self, block: Block) -> u64 {
        if block.kind == Kind::Device {
            *self.used.entry(block.context.ordinal).or_default() += block.size;
        }
        block.contexts().iter().for_each(|context| context.device.map(&block.allocation));
        self.blocks.extend([(block.address, block.clone()), (block.device_address, block.clone())]);
        block.address
    }

    fn remove(&mut self, address: u64) -> Option<()> {
        let block = self.blocks.remove(&address)?;
        self.blocks.remove(&block.device_address);
        if block.kind == Kind::Device {
            *self.used.entry(block.context.ordinal).or_default() -= block.size;
        }
        block.contexts().iter().for_each(|context| drop(context.device.free(block.allocation.address)));
        Some(())
    }
}

pub fn free_bytes(context: &Context) -> u64 {
    lock(&BOOKS).free_bytes(context)
}

/// Device, managed or pinned memory.
pub fn allocate(context: &Arc<Context>, kind: Kind, size: u64) -> Status<u64> {
    let mapping = mapping_of(size);
    let mut books = lock(&BOOKS);
    let allocation = match kind {
        Kind::Device if size > books.free_bytes(context) => return Err(Error::OUT_OF_MEMORY),
        Kind::Device => Allocation::new(&context.driver.addresses, Region::Device, size),
        _ => Allocation::shared_with_host(&context.driver.addresses, size),
    };
    let address = books.add(Block::new(kind, context, allocation.map_err(|_| Error::OUT_OF_MEMORY)?));
    mapping.inspect(|(size, name)| context.device.describe(address, *size, name));
    Ok(address)
}

/// Whether the process may write all of a range, which a kernel must not be the one to find out.
fn is_writable(start: u64, end: u64) -> Status<bool> {
    let maps = std::fs::read("/proc/self/maps").map_err(|_| Error::OPERATING_SYSTEM)?;
    let writable = |line: &str| {
        let (first, rest) = line.split_once('-')?;
        let (last, _) = rest.split_once(' ').filter(|(_, permissions)| permissions.starts_with("rw"))?;
        Some(u64::from_str_radix(first, 16).ok()?..u64::from_str_radix(last, 16).ok()?)
    };
    let maps = String::from_utf8_lossy(&maps);
    let mappings = maps.lines().filter_map(writable);
    Ok(mappings
        .fold(start, |reached, mapping| if mapping.contains(&reached) { mapping.end } else { reached })
        >= end)
}

pub fn register(context: &Arc<Context>, start: Address, size: u64, flags: u32) -> Status {
    let (address, end) = (start.value(), start.plus(size)?.value());
    require(size > 0 && is_writable(address, end)?)?;
    let mut books = lock(&BOOKS);
    if books.blocks.range(..end).next_back().is_some_and(|(other, block)| other + block.size > address) {
        return Err(Error::HOST_MEMORY_ALREADY_REGISTERED);
    }
    let (backing, lead) = start.lend(size, WIDEST_ACCESS)?;
    let allocation = Allocation::over(&context.driver.addresses, Region::Host, lead + size, backing);
    let whole =
        Block::new(Kind::Registered { flags }, context, allocation.map_err(|_| Error::OUT_OF_MEMORY)?);
    books.add(Block { address, device_address: whole.address + lead, size, ..whole });
    Ok(())
}

pub fn add_variable(context: &Arc<Context>, allocation: &Arc<Allocation>, address: u64, size: u64) {
    let whole = Block::new(Kind::Variable, context, allocation.clone());
    lock(&BOOKS).add(Block { address, device_address: address, size, ..whole });
}

/// The block that holds a byte.
pub fn find(address: u64) -> Option<Block> {
    let books = lock(&BOOKS);
    let (start, block) = books.blocks.range(..=address).next_back()?;
    (address - start < block.size).then(|| block.clone())
}

/// Fails if no block starts there.
pub fn free(address: u64) -> Status {
    lock(&BOOKS).remove(address).ok_or(Error::INVALID_VALUE)
}

/// Lets a new context, which must be in `CONTEXTS` already, reach the memory that all share.
pub fn share_with(context: &Context) {
    let books = lock(&BOOKS);
    books
        .blocks
        .values()
        .filter(|block| block.is_portable())
        .for_each(|block| context.device.map(&block.allocation));
}

pub fn free_all_of(context: &Arc<Context>) {
    let mut books = lock(&BOOKS);
    let own = books.blocks.values().filter(|block| Arc::ptr_eq(&block.context, context));
    for address in own.map(|block| block.address).collect::<Vec<_>>() {
        books.remove(address);
    }
}
