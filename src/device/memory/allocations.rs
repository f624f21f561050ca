//! A device's global memory: what is allocated, and the host's access to it.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, OnceLock};

use super::addresses::Addresses;
use super::backing::Backing;
use super::layout::Region;
use super::shadow::Shadow;
use super::table::Table;
use crate::sync::lock;

/// A GPU allocates in units at least this large, so a program that reads a little too far runs there.
const GRANULE: u64 = 256;
/// How often `Allocation::shared_with_host` tries another address when the host is using one.
const ATTEMPTS: usize = 16;

/// A range of device addresses with memory behind it. Several devices may map one.
pub struct Allocation {
    pub address: u64,
    pub size: u64,
    backing: Backing,
    addresses: Arc<Addresses>,
    shadow: OnceLock<Option<Shadow>>,
}

impl Allocation {
    pub fn new(addresses: &Arc<Addresses>, region: Region, size: u64) -> io::Result<Arc<Allocation>> {
        let backing = Backing::zeroed(size.checked_next_multiple_of(GRANULE).unwrap_or(size))?;

        Allocation::over(addresses, region, size, backing)
    }

    pub fn over(
        addresses: &Arc<Addresses>,
        region: Region,
        size: u64,
        backing: Backing,
    ) -> io::Result<Arc<Allocation>> {
        let size = size.min(backing.length() as u64);
        let address = addresses.reserve(region, size).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(Allocation::at(address, size, backing, addresses))
    }

    fn at(address: u64, size: u64, backing: Backing, addresses: &Arc<Addresses>) -> Arc<Allocation> {
        Arc::new(Allocation { address, size, backing, addresses: addresses.clone(), shadow: OnceLock::new() })
    }

    /// From now on, a byte is unset until it is written. Without room for that, all count as set.
    pub(crate) fn track_writes(&self) {
        self.shadow.get_or_init(|| Shadow::new(self.size).ok());
    }

    #[inline]
    pub(crate) fn shadow(&self) -> Option<&Shadow> {
        self.shadow.get()?.as_ref()
    }

    /// Memory that the host reaches at the same address as a kernel does.
    pub fn shared_with_host(addresses: &Arc<Addresses>, size: u64) -> io::Result<Arc<Allocation>> {
        for _ in 0..ATTEMPTS {
            let address = addresses.reserve(Region::Host, size).ok_or(io::ErrorKind::OutOfMemory)?;
            match Backing::at(address, size.next_multiple_of(GRANULE)) {
                Ok(backing) => return Ok(Allocation::at(address, size, backing, addresses)),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => {
                    addresses.release(address, size);
                    return Err(error);
                }
            }
        }
        Err(io::ErrorKind::OutOfMemory.into())
    }

    /// The `length` bytes at a device address, if they all lie within this allocation.
    pub fn span(self: &Arc<Self>, address: u64, length: u64) -> Option<Span> {
        let fits = address.checked_sub(self.address)?.checked_add(length)? <= self.size;
        fits.then(|| Span { allocation: self.clone(), address, length: length as usize })
    }

    pub fn whole(self: &Arc<Self>) -> Span {
        Span { allocation: self.clone(), address: self.address, length: self.size as usize }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.addresses.release(self.address, self.size);
    }
}

/// Device bytes that the host may copy to and from. They stay valid even if they are freed meanwhile.
#[derive(Clone)]
pub struct Span {
    allocation: Arc<Allocation>,
    pub address: u64,
    pub length: usize,
}

impl Span {
    /// Valid for `length` bytes while the span lives.
    pub fn pointer(&self) -> *mut u8 {
        let offset = (self.address - self.allocation.address) as usize;
        std::ptr::with_exposed_provenance_mut(self.allocation.backing.address() + offset)
    }

    fn shadow(&self, offset: u64) -> Option<(&Shadow, u64)> {
        Some((self.allocation.shadow()?, self.address - self.allocation.address + offset))
    }

    /// Whoever writes through `pointer` says so, for the check of unset memory. Bytes that were
    /// copied from an offset in another span are as set as they are there.
    pub fn note_write(&self, offset: u64, length: u64, source: Option<(&Span, u64)>) {
        let Some((shadow, offset)) = self.shadow(offset) else { return };
        match source.and_then(|(span, offset)| span.shadow(offset)) {
            Some((source, source_offset)) => shadow.copy(offset, source, source_offset, length),
            None => shadow.fill(offset, length, true),
        }
    }

    /// Copies as much as both sides have.
    pub fn write(&self, bytes: &[u8]) {
        self.note_write(0, bytes.len().min(self.length) as u64, None);
        // SAFETY: both sides have that many bytes, and `copy_from` allows them to overlap.
        unsafe { self.pointer().copy_from(bytes.as_ptr(), bytes.len().min(self.length)) }
    }

    /// Copies as much as both sides have.
    pub fn read(&self, bytes: &mut [u8]) {
        // SAFETY: as for `write`.
        unsafe { self.pointer().copy_to(bytes.as_mut_ptr(), bytes.len().min(self.length)) }
    }

    /// Lets `fill` write the bytes of an allocation that nobody else knows of yet.
    pub(crate) fn initialize<T>(&self, fill: impl FnOnce(&mut [u8]) -> T) -> T {
        // SAFETY: the bytes are valid, and no kernel has been given their address.
        fill(unsafe { std::slice::from_raw_parts_mut(self.pointer(), self.length) })
    }
}

pub struct Memory {
    table: Table,
    books: Mutex<Books>,
}

#[derive(Default)]
struct Books {
    mapped: BTreeMap<u64, Arc<Allocation>>,
    /// How many threads are running kernels.
    users: usize,
    /// What was freed while a kernel ran, which may be in the middle of an access to it.
    retired: Vec<Arc<Allocation>>,
}

/// While this lives, no memory that a kernel could reach goes back to the host.
pub struct InUse<'m>(&'m Memory);

impl Memory {
    pub fn new() -> io::Result<Memory> {
        Ok(Memory { table: Table::new()?, books: Mutex::default() })
    }

    pub fn map(&self, allocation: &Arc<Allocation>) {
        self.map_first(allocation, allocation.size.max(1).next_multiple_of(GRANULE));
    }

    /// Maps only the first `length` bytes, or more of them than before.
    pub fn map_first(&self, allocation: &Arc<Allocation>, length: u64) {
        let mut books = lock(&self.books);
        let is_writable = Region::containing(allocation.address) != Some(Region::Const);
        books.mapped.insert(allocation.address, allocation.clone());
        // SAFETY: the books keep the allocation until it is unmapped and nobody uses the table.
        unsafe { self.table.map(allocation.address, length, &allocation.backing, is_writable) };
    }

    pub fn unmap(&self, address: u64) -> Option<Arc<Allocation>> {
        let mut books = lock(&self.books);
        let allocation = books.mapped.remove(&address)?;
        self.table.unmap(address, allocation.size + 1);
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
