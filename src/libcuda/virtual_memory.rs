//! Addresses and memory that the client allocates apart, and maps together itself.
//!
//! A reservation is one allocation of the device, and the memory is a file that is mapped over part
//! of it.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::boundary::map_pages;
use crate::device::memory::Opening;
use crate::device::sync::lock;
use crate::handle::Handle;
use crate::memory::{self, Block, Kind};
use crate::status::{Error, Status, require};

pub const GRANULARITY: u64 = 2 << 20;
/// `CU_MEM_ACCESS_FLAGS_PROT_READWRITE`
pub const READ_WRITE: u32 = 3;

/// A `CUmemGenericAllocationHandle`.
pub struct Physical {
    pub handle: Handle,
    pub file: File,
    pub size: u64,
    pub ordinal: usize,
    /// `CUmemAllocationHandleType`
    pub handle_types: u32,
}

impl Drop for Physical {
    fn drop(&mut self) {
        memory::refund(self.ordinal, self.size);
    }
}

#[derive(Clone)]
pub struct Mapping {
    pub range: Range<u64>,
    pub memory: Arc<Physical>,
    /// The `CUmemAccess_flags` of each device that has any.
    pub access: BTreeMap<usize, u32>,
}

/// By their starts.
type Mappings = BTreeMap<u64, Mapping>;

static MAPPINGS: Mutex<Mappings> = Mutex::new(BTreeMap::new());

/// The reservation that holds a range.
fn reservation(start: u64, size: u64) -> Status<Arc<Block>> {
    let fits =
        |block: &Arc<Block>| block.kind == Kind::Reserved && size <= block.size - block.offset_of(start);
    require(size > 0 && (start | size).is_multiple_of(GRANULARITY))?;
    memory::find(start).filter(fits).ok_or(Error::INVALID_VALUE)
}

fn overlaps(mappings: &Mappings, range: Range<u64>) -> bool {
    mappings.range(..range.end).next_back().is_some_and(|(_, mapping)| mapping.range.end > range.start)
}

/// Whether a range is whole mappings, without a gap.
fn is_tiled(mappings: &Mappings, range: Range<u64>) -> bool {
    let mut parts = mappings.range(range.clone()).map(|(_, mapping)| &mapping.range);
    parts.try_fold(range.start, |reached, part| (part.start == reached).then_some(part.end))
        == Some(range.end)
}

fn update_access(block: &Block, mappings: &Mappings) {
    let mut openings = BTreeMap::<_, Vec<_>>::new();
    for (_, mapping) in mappings.range(block.address..block.address + block.size) {
        for (&ordinal, &flags) in &mapping.access {
            let opening = Opening { range: mapping.range.clone(), is_writable: flags == READ_WRITE };
            openings.entry(ordinal).or_default().push(opening);
        }
    }
    lock(&block.state).openings = openings;
    block.update_reach();
}

fn replace_pages(block: &Block, start: u64, size: u64, file: Option<&File>) -> Status {
    let span = block.allocation.span(start, size).ok_or(Error::INVALID_VALUE)?;
    map_pages(&span, file).map_err(|_| Error::OUT_OF_MEMORY)
}

pub fn map(start: u64, size: u64, memory: Arc<Physical>) -> Status {
    let (block, mut mappings) = (reservation(start, size)?, lock(&MAPPINGS));
    require(size <= memory.size && !overlaps(&mappings, start..start + size))?;
    replace_pages(&block, start, size, Some(&memory.file))?;
    mappings.insert(start, Mapping { range: start..start + size, memory, access: BTreeMap::new() });
    Ok(())
}

pub fn unmap(start: u64, size: u64) -> Status {
    let (block, mut mappings) = (reservation(start, size)?, lock(&MAPPINGS));
    require(is_tiled(&mappings, start..start + size))?;
    replace_pages(&block, start, size, None)?;
    mappings.retain(|own, _| !(start..start + size).contains(own));
    update_access(&block, &mappings);
    Ok(())
}

pub fn set_access(start: u64, size: u64, rights: &[(usize, u32)]) -> Status {
    let (block, mut mappings) = (reservation(start, size)?, lock(&MAPPINGS));
    require(is_tiled(&mappings, start..start + size))?;
    for (_, mapping) in mappings.range_mut(start..start + size) {
        mapping.access.extend(rights.iter().copied());
        mapping.access.retain(|_, flags| *flags != 0);
    }
    update_access(&block, &mappings);
    // The memory may be written through another mapping, which the check of unset memory would miss.
    block.allocation.span(start, size).inspect(|span| span.note_write(0, size, None));
    Ok(())
}

pub fn mapping_at(address: u64) -> Option<Mapping> {
    let mappings = lock(&MAPPINGS);
    let (_, mapping) = mappings.range(..=address).next_back()?;
    mapping.range.contains(&address).then(|| mapping.clone())
}

/// Gives a whole reservation back, once nothing is mapped in it.
pub fn free(start: u64, size: u64) -> Status {
    let block = memory::find(start).ok_or(Error::INVALID_VALUE)?;
    require((block.kind, block.address, block.size) == (Kind::Reserved, start, size))?;
    require(!overlaps(&lock(&MAPPINGS), start..start + size))?;
    block.free()
}
