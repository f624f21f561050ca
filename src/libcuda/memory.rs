//! Every block of memory that the client can name, in all contexts, as unified addressing needs.
//!
//! A block is *claimed* from its allocation to its free in the order of the host's calls, and *mapped*
//! between the two in the order of the streams. These differ for the memory of pools and graphs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::boundary::{Address, caller, mapping_of};
use crate::context::{CONTEXTS, Context};
use crate::device::memory::{Allocation, Opening, Region, Runs, Span};
use crate::device::sync::lock;
use crate::handle::Handle;
use crate::pool::{Location, Pool, Sharing};
use crate::status::{Error, Status, require};

/// Registered memory keeps its alignment up to this, which is `malloc`'s. So its allocation starts at the
/// multiple before it.
const KEPT_ALIGNMENT: u64 = 16;
/// `CU_MEMHOSTALLOC_DEVICEMAP`
const DEVICE_MAP: u32 = 2;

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
    /// Addresses into which the client maps memory itself.
    Reserved,
}

pub struct Block {
    pub kind: Kind,
    /// As the client names it.
    pub address: u64,
    /// As a kernel names it. It differs only for registered memory.
    pub device_address: u64,
    pub size: u64,
    pub id: u64,
    pub context: Handle,
    pub ordinal: usize,
    pub pool: Option<Arc<Pool>>,
    pub allocation: Arc<Allocation>,
    pub state: Mutex<BlockState>,
}

#[derive(Default)]
pub struct BlockState {
    /// The devices that may reach it, beside those that its kind or its pool lets in.
    pub guests: BTreeSet<usize>,
    /// A graph may allocate it again, so a free keeps its address.
    pub is_in_graph: bool,
    /// `CU_POINTER_ATTRIBUTE_SYNC_MEMOPS`
    pub holds_up_host: bool,
    /// Of reserved addresses, what each device may reach, in order.
    pub openings: BTreeMap<usize, Vec<Opening>>,
    /// Of managed memory, the advice on ranges of its bytes, the latest last.
    pub advice: Vec<Advice>,
    /// The file that other processes map, once it has been exported.
    pub exported: Option<File>,
    /// It is another process's.
    pub is_imported: bool,
    is_claimed: bool,
    is_mapped: bool,
    /// It is mapped, and no context has reached it yet, so no check has seen the copies to it.
    is_unwatched: bool,
    /// The contexts whose kernels reach it now.
    reached_by: Vec<Handle>,
}

pub struct Advice {
    pub range: Range<u64>,
    /// A `CUmem_range_attribute`, and for `ACCESSED_BY` a device.
    pub subject: (u32, i32),
    pub value: i32,
}

struct Books {
    /// Registered memory is here under both its addresses.
    blocks: BTreeMap<u64, Arc<Block>>,
    /// The bytes of device memory, by ordinal.
    used: BTreeMap<usize, u64>,
}

static BOOKS: Mutex<Books> = Mutex::new(Books { blocks: BTreeMap::new(), used: BTreeMap::new() });

impl Block {
    pub fn new(kind: Kind, context: Handle, ordinal: usize, allocation: Arc<Allocation>) -> Block {
        let (address, size, id) = (allocation.address, allocation.size, Handle::unique().0);
        let state = Mutex::default();
        Block {
            kind,
            address,
            device_address: address,
            size,
            id,
            context,
            ordinal,
            pool: None,
            allocation,
            state,
        }
    }

    /// The distance from the block's start to one of its bytes, named by either address.
    pub fn offset_of(&self, address: u64) -> u64 {
        address.wrapping_sub(self.address).min(address.wrapping_sub(self.device_address))
    }

    pub fn span(&self, address: u64, length: u64) -> Option<Span> {
        let offset = self.offset_of(address);
        let span = self.allocation.span(self.device_address + offset, length)?;
        (offset + length <= self.size).then_some(span)
    }

    /// Whether a device may copy some of its bytes, which is in doubt only for reserved addresses.
    pub fn lets_in(&self, ordinal: usize, range: Range<u64>, needs_writable: bool) -> bool {
        self.kind != Kind::Reserved
            || lock(&self.state).openings.get(&ordinal).is_some_and(|openings| {
                Runs::of(openings, range.clone()).around(range.start, needs_writable) == Some(range)
            })
    }

    /// Whether it lies in the host's memory on a real machine.
    pub fn is_on_host(&self) -> bool {
        matches!(self.kind, Kind::Pinned { .. } | Kind::Registered { .. })
    }

    pub fn is_managed(&self) -> bool {
        !self.is_on_host() && Region::containing(self.device_address) == Some(Region::Host)
    }

    /// Whether the host's code can reach it.
    pub fn is_hosts_too(&self) -> bool {
        self.is_on_host() || self.is_managed()
    }

    pub fn is_claimed(&self) -> bool {
        lock(&self.state).is_claimed
    }

    pub fn is_mapped(&self) -> bool {
        lock(&self.state).is_mapped
    }

    /// Counts it against its device and its pool.
    pub fn claim(&self) -> Status {
        let mut pool = self.pool.as_ref().map(|pool| (pool.most_bytes, lock(&pool.state)));
        if pool.as_ref().is_some_and(|(most, pool)| *most != 0 && self.size > most - pool.used) {
            return Err(Error::OUT_OF_MEMORY);
        }
        if self.kind == Kind::Device {
            charge(self.ordinal, self.size)?;
        }
        pool.iter_mut().for_each(|(_, pool)| pool.take(self.size));
        drop(pool);
        lock(&self.state).is_claimed = true;
        Ok(())
    }

    /// Undoes `claim`, or fails if that has been done. The client can no longer name the block.
    pub fn unclaim(&self) -> Status {
        require(std::mem::take(&mut lock(&self.state).is_claimed))?;
        if self.kind == Kind::Device {
            refund(self.ordinal, self.size);
        }
        self.pool.iter().for_each(|pool| lock(&pool.state).used -= self.size);
        self.forget_if_unused();
        Ok(())
    }

    pub fn forget_if_unused(&self) {
        let state = lock(&self.state);
        if !state.is_claimed && !state.is_in_graph {
            drop(state);
            let mut books = lock(&BOOKS);
            books.blocks.remove(&self.address);
            books.blocks.remove(&self.device_address);
        }
    }

    pub fn free(&self) -> Status {
        self.unclaim().map(|()| self.set_mapped(false))
    }

    pub fn set_mapped(&self, is_mapped: bool) {
        lock(&self.state).is_mapped = is_mapped;
        self.update_reach();
        let mut state = lock(&self.state);
        state.is_unwatched = is_mapped && self.kind == Kind::Device && state.reached_by.is_empty();
    }

    /// A module's variables are mapped by loading it.
    fn is_open_to(&self, context: &Context, state: &BlockState) -> bool {
        let is_guest = |guests: &BTreeSet<usize>| guests.contains(&context.ordinal);
        match (self.kind, &self.pool) {
            (Kind::Variable, _) => false,
            (Kind::Reserved, _) => state.openings.contains_key(&context.ordinal),
            (Kind::Device | Kind::Pinned { .. }, Some(pool)) => {
                pool.location == Location::Device(context.ordinal)
                    || is_guest(&state.guests)
                    || is_guest(&lock(&pool.state).guests)
            }
            (Kind::Device, None) => {
                context.handle == self.context || lock(&context.peers).contains(&self.context)
            }
            _ => true,
        }
    }

    /// `None` if kernels may use all of its allocation.
    fn openings(&self, context: &Context, state: &BlockState) -> Option<Vec<Opening>> {
        let (whole, own) = (self.allocation.address, self.device_address);
        match self.kind {
            Kind::Reserved => state.openings.get(&context.ordinal).cloned(),
            // A gap would make loads slow too, and reading the bytes before it harms nobody.
            Kind::Registered { .. } if whole < own => Some(vec![
                Opening { range: whole..own, is_writable: false },
                Opening { range: own..own + self.size, is_writable: true },
            ]),
            _ => None,
        }
    }

    /// Lets the kernels of just those contexts reach it that should.
    pub fn update_reach(&self) {
        let (mut state, mut reached_by) = (lock(&self.state), Vec::new());
        for context in CONTEXTS.all() {
            let should_reach = state.is_mapped && self.is_open_to(&context, &state);
            match (state.reached_by.contains(&context.handle), should_reach) {
                (false, true) => context.device.map(&self.allocation),
                (true, false) => drop(context.device.free(self.allocation.address)),
                _ => {}
            }
            if let Some(openings) = self.openings(&context, &state).filter(|_| should_reach) {
                context.device.services().memory.restrict(self.allocation.address, &openings);
            }
            reached_by.extend(should_reach.then_some(context.handle));
        }
        if !reached_by.is_empty() && std::mem::take(&mut state.is_unwatched) {
            self.allocation.whole().note_write(0, self.size, None);
        }
        state.reached_by = reached_by;
    }

    /// Lets the client name it.
    pub fn publish(self) -> Arc<Block> {
        let block = Arc::new(self);
        lock(&BOOKS).blocks.extend([(block.address, block.clone()), (block.device_address, block.clone())]);
        block
    }

    /// For memory that is there at once.
    pub fn add(self) -> Status<Arc<Block>> {
        self.claim()?;
        self.set_mapped(true);
        Ok(self.publish())
    }
}

fn capacity() -> u64 {
    crate::driver::driver().map_or(0, |driver| driver.options.memory)
}

pub fn free_bytes(ordinal: usize) -> u64 {
    capacity() - lock(&BOOKS).used.get(&ordinal).unwrap_or(&0)
}

pub fn charge(ordinal: usize, bytes: u64) -> Status {
    let mut books = lock(&BOOKS);
    let used = books.used.entry(ordinal).or_default();
    *used = used.checked_add(bytes).filter(|&sum| sum <= capacity()).ok_or(Error::OUT_OF_MEMORY)?;
    Ok(())
}

pub fn refund(ordinal: usize, bytes: u64) {
    *lock(&BOOKS).used.entry(ordinal).or_default() -= bytes;
}

/// Device, managed or pinned memory, which is neither claimed nor mapped yet.
fn new_block(context: &Context, ordinal: usize, kind: Kind, size: u64) -> Status<Block> {
    let region = match kind {
        Kind::Device if size > capacity() => return Err(Error::OUT_OF_MEMORY),
        Kind::Device if !context.driver.options.is_unified => Region::Device,
        _ => Region::Host,
    };
    // libgomp never clears the record through which a kernel asks for reverse offloading.
    let is_libgomps_record = kind == Kind::Pinned { flags: DEVICE_MAP }
        && caller().is_some_and(|path| path.contains("libgomp-plugin-nvptx"));
    let fill = if is_libgomps_record { 0 } else { context.driver.settings.fill };
    let allocation = Allocation::filled(&context.driver.addresses, region, size, fill);
    Ok(Block::new(kind, context.handle, ordinal, allocation.map_err(|_| Error::OUT_OF_MEMORY)?))
}

pub fn allocate(context: &Context, kind: Kind, size: u64) -> Status<u64> {
    let mapping = mapping_of(size);
    let address = new_block(context, context.ordinal, kind, size)?.add()?.address;
    if let Some((size, host, name)) = mapping {
        context.device.describe(address, size, &name);
        context.device.mirrors(address, host);
    }
    Ok(address)
}

/// Device memory for an object of the driver's, which the checks call by this name.
pub fn allocate_hidden(context: &Context, size: u64, name: &str) -> Status<Arc<Block>> {
    let block = new_block(context, context.ordinal, Kind::Device, size)?.add()?;
    context.device.describe(block.address, size, name);
    Ok(block)
}

/// It is neither claimed, mapped nor published yet.
pub fn block_from(pool: &Arc<Pool>, context: &Context, size: u64) -> Status<Block> {
    require(pool.sharing != Sharing::Imported)?;
    let (kind, ordinal) = match pool.location {
        _ if pool.is_managed => (Kind::Managed, context.ordinal),
        Location::Device(ordinal) => (Kind::Device, ordinal),
        Location::Host => (Kind::Pinned { flags: 0 }, context.ordinal),
    };
    Ok(Block { pool: Some(pool.clone()), ..new_block(context, ordinal, kind, size)? })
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

pub fn register(context: &Context, start: Address, size: u64, flags: u32) -> Status {
    /// Makes the check for an overlap and the registration one step.
    static REGISTERING: Mutex<()> = Mutex::new(());
    let (address, end) = (start.value(), start.plus(size)?.value());
    require(size > 0 && is_writable(address, end)?)?;
    let _alone = lock(&REGISTERING);
    if lock(&BOOKS).blocks.range(..end).next_back().is_some_and(|(other, block)| other + block.size > address)
    {
        return Err(Error::HOST_MEMORY_ALREADY_REGISTERED);
    }
    let (backing, lead) = start.lend(size, KEPT_ALIGNMENT)?;
    let allocation = Allocation::over(&context.driver.addresses, Region::Host, lead + size, backing);
    let allocation = allocation.map_err(|_| Error::OUT_OF_MEMORY)?;
    let whole = Block::new(Kind::Registered { flags }, context.handle, context.ordinal, allocation);
    Block { address, device_address: whole.address + lead, size, ..whole }.add().map(drop)
}

pub fn add_variable(context: &Context, allocation: &Arc<Allocation>, address: u64, size: u64) {
    let whole = Block::new(Kind::Variable, context.handle, context.ordinal, allocation.clone());
    // Only device memory and pools can run out.
    let _ = Block { address, device_address: address, size, ..whole }.add();
}

/// The block that holds a byte.
pub fn find(address: u64) -> Option<Arc<Block>> {
    let books = lock(&BOOKS);
    let (start, block) = books.blocks.range(..=address).next_back()?;
    (address - start < block.size).then(|| block.clone())
}

/// Fails if no block starts there.
pub fn free(address: u64) -> Status {
    find(address).filter(|block| block.address == address).ok_or(Error::INVALID_VALUE)?.free()
}

pub fn all() -> Vec<Arc<Block>> {
    lock(&BOOKS).blocks.values().cloned().collect()
}

/// After a context has come or gone, or rights have changed.
pub fn update_reach() {
    all().iter().for_each(|block| block.update_reach());
}

/// The memory of pools belongs to a device, and outlives its contexts. A managed variable may be shared.
pub fn free_all_of(context: Handle) {
    all()
        .iter()
        .filter(|block| block.context == context && block.pool.is_none())
        .filter(|block| block.kind != Kind::Variable || !block.is_managed())
        .for_each(|block| _ = block.free());
    update_reach();
}
