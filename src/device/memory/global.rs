//! A device's global memory: the allocations that its kernels can reach.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::allocation::{Allocation, GRANULE};
use super::layout::{Region, SLOT_BYTES};
use super::openings::{Opening, Runs};
use super::span::Span;
use super::table::Table;
use crate::sync::lock;

pub struct Memory {
    table: Table,
    books: Mutex<Books>,
    is_unified: AtomicBool,
}

#[derive(Default)]
struct Books {
    mapped: BTreeMap<u64, Arc<Allocation>>,
    /// Of those that kernels reach only in part.
    runs: BTreeMap<u64, Runs>,
    /// How many threads are running kernels.
    users: usize,
    /// What was freed while a kernel ran, which may be in the middle of an access to it.
    retired: Vec<Arc<Allocation>>,
}

/// While this lives, no memory that a kernel could reach goes back to the host.
pub struct InUse<'m>(&'m Memory);

impl Memory {
    pub fn new() -> io::Result<Memory> {
        Ok(Memory { table: Table::new()?, books: Mutex::default(), is_unified: AtomicBool::new(false) })
    }

    /// Lets kernels reach all of the process's memory, as on a GPU that shares it with the host.
    ///
    /// # Safety
    ///
    /// A kernel is then as powerful as the process's own code, and must be trusted as that is.
    pub unsafe fn unify(&self) {
        self.is_unified.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub fn is_unified(&self) -> bool {
        self.is_unified.load(Ordering::Relaxed)
    }

    pub fn map(&self, allocation: &Arc<Allocation>) {
        self.map_first(allocation, allocation.size.max(1).next_multiple_of(GRANULE));
    }

    /// Maps only the first `length` bytes, or more of them than before.
    pub fn map_first(&self, allocation: &Arc<Allocation>, length: u64) {
        let mut books = lock(&self.books);
        let is_writable = Region::containing(allocation.address) != Some(Region::Const);
        books.mapped.insert(allocation.address, allocation.clone());
        let (whole, length) = allocation.slab().map_or((allocation, length), |slab| (slab, slab.size));
        // SAFETY: the books keep the allocation, and so its slab, until it is unmapped and nobody uses
        // the table. A slab leaves the table with the last of its allocations.
        unsafe { self.table.map(whole.address, length, whole.backing(), is_writable) };
    }

    /// Lets kernels reach only these parts of a mapped allocation, which must be in order.
    pub fn restrict(&self, address: u64, openings: &[Opening]) {
        let mut books = lock(&self.books);
        let Some(whole) = books.mapped.get(&address).filter(|whole| whole.slab().is_none()) else { return };
        let bounds = address..address + whole.size;
        let runs = Runs::of(openings, bounds.clone());
        for slot in bounds.step_by(SLOT_BYTES as usize) {
            let ends = [false, true].map(|writes| runs.around(slot, writes).map_or(0, |run| run.end));
            // SAFETY: the runs lie within the allocation.
            unsafe { self.table.limit(slot, ends) };
        }
        books.runs.insert(address, runs);
    }

    pub(super) fn has_gaps(&self, allocation: u64) -> bool {
        lock(&self.books).runs.contains_key(&allocation)
    }

    /// Like `Table::extent`, for an aligned access that lies behind a gap.
    #[cold]
    pub(super) fn extent_behind_gap(
        &self,
        address: u64,
        size: u64,
        writes: bool,
    ) -> Option<(u64, u64, usize)> {
        let books = lock(&self.books);
        let (first, runs) = books.runs.range(..=address).next_back()?;
        let run = runs.around(address, writes)?;
        let start = run.start.next_multiple_of(size);
        let host = books.mapped.get(first)?.backing().address() + (start - first) as usize;
        Some((start, run.end.saturating_sub(start), host))
    }

    pub fn unmap(&self, address: u64) -> Option<Arc<Allocation>> {
        let mut books = lock(&self.books);
        let allocation = books.mapped.remove(&address)?;
        books.runs.remove(&address);
        let whole = allocation.slab().unwrap_or(&allocation);
        if books.mapped.range(whole.address..=whole.address + whole.size).next().is_none() {
            self.table.unmap(whole.address, whole.size + 1);
        }
        if books.users > 0 {
            books.retired.push(allocation.clone());
        }
        Some(allocation)
    }

    /// The last allocation that starts at or before an address.
    pub fn at_or_before(&self, address: u64) -> Option<Arc<Allocation>> {
        lock(&self.books).mapped.range(..=address).next_back().map(|(_, allocation)| allocation.clone())
    }

    pub fn span(&self, address: u64, length: u64) -> Option<Span> {
        self.at_or_before(address)?.span(address, length)
    }

    pub fn start_using(&self) -> InUse<'_> {
        lock(&self.books).users += 1;
        InUse(self)
    }
}

impl InUse<'_> {
    #[inline]
    pub fn table(&self) -> &Table {
        &self.0.table
    }

    pub fn memory(&self) -> &Memory {
        self.0
    }
}

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        let mut books = lock(&self.0.books);
        books.users -= 1;
        if books.users == 0 {
            books.retired.clear();
        }
    }
}
