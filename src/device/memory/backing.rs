//! The host memory behind device memory.

use std::alloc::{self, Layout};
use std::io;
use std::ptr::NonNull;

/// Smaller blocks come from the allocator, since a process may have only so many mappings.
const SMALLEST_MAPPING: usize = 64 << 10;
/// The widest access, and so the alignment and the granule of every block.
const GRANULE: usize = 32;

/// Zeroed bytes that stay where they are. Threads share them as a GPU's do, so they are reached
/// only through raw pointers and atomics, never through references.
pub struct Backing {
    start: NonNull<u8>,
    length: usize,
    owner: Owner,
}

enum Owner {
    Allocator(Layout),
    Mapping,
    Client,
}

// SAFETY: the bytes belong to no thread, and this type gives out nothing but their address.
unsafe impl Send for Backing {}
// SAFETY: as above.
unsafe impl Sync for Backing {}

fn granules(size: u64) -> io::Result<usize> {
    let length = usize::try_from(size.max(1)).ok().and_then(|size| size.checked_next_multiple_of(GRANULE));
    length.ok_or_else(|| io::ErrorKind::OutOfMemory.into())
}

impl Backing {
    /// Takes the host's memory only as it is touched, unless it is small. It asks for no huge pages:
    /// in those, arrays of a round size alias in the processor, which slowed a stencil fourfold.
    pub fn zeroed(size: u64) -> io::Result<Backing> {
        let length = granules(size)?;
        if length >= SMALLEST_MAPPING {
            return Backing::mapped(0, length, 0);
        }
        let layout = Layout::from_size_align(length, GRANULE).map_err(io::Error::other)?;
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(Backing { start, length, owner: Owner::Allocator(layout) })
    }

    /// At this very address of the host, if nothing else is there.
    pub fn at(address: u64, size: u64) -> io::Result<Backing> {
        let backing = Backing::mapped(address as usize, granules(size)?, libc::MAP_FIXED_NOREPLACE)?;
        // Old kernels take the address for a hint.
        if backing.address() as u64 == address {
            Ok(backing)
        } else {
            Err(io::ErrorKind::AlreadyExists.into())
        }
    }

    /// # Safety
    ///
    /// The whole pages around the `length` bytes at `start` must be valid for reads and writes until
    /// this is dropped.
    pub unsafe fn borrowed(start: NonNull<u8>, length: usize) -> Backing {
        Backing { start, length: length.next_multiple_of(GRANULE), owner: Owner::Client }
    }

    fn mapped(address: usize, length: usize, flags: i32) -> io::Result<Backing> {
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: without `MAP_FIXED`, a new mapping replaces nothing.
        let start =
            unsafe { libc::mmap(address as _, length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        Ok(Backing { start: start.ok_or_else(io::Error::last_os_error)?, length, owner: Owner::Mapping })
    }

    pub fn address(&self) -> usize {
        self.start.as_ptr().expose_provenance()
    }

    /// At least the size that was asked for, and a multiple of the widest access.
    pub fn length(&self) -> usize {
        self.length
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        // SAFETY: the block is given back to whoever gave it, once, with the size that it has.
        unsafe {
            match self.owner {
                Owner::Allocator(layout) => alloc::dealloc(self.start.as_ptr(), layout),
                Owner::Mapping => _ = libc::munmap(self.start.as_ptr().cast(), self.length),
                Owner::Client => {}
            }
        }
    }
}

/// Whether the process has memory of its own at an address.
pub fn is_mapped_in_host(address: u64) -> bool {
    // SAFETY: `sysconf` has no preconditions. `mincore` only looks at the page tables, and writes
    // one byte for the one page.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as u64;
        libc::mincore((address & !(page - 1)) as _, 1, &mut 0) == 0
    }
}
