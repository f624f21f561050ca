//! The host memory behind device memory.

use std::alloc::{self, Layout};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::racy;

/// Smaller blocks come from the allocator, since a process may have only so many mappings.
const SMALLEST_MAPPING: usize = 64 << 10;
/// The widest access, and so the alignment and the granule of every block.
const GRANULE: usize = 32;

/// A large block is filled by mapping one tile of the pattern again and again. Its size is a power of
/// two within these, so that neither the tile nor the number of mappings is large.
const SMALLEST_TILE: usize = 512 << 10;
const LARGEST_TILE: usize = 8 << 20;
const USUAL_TILES: usize = 256;

/// From this size on, a block may get huge pages. In those, arrays of a round size would alias in the
/// processor's caches, so each starts some multiple of `STAGGER` into its mapping.
const HUGE: usize = 4 << 20;
const STAGGER: usize = 64 << 10;

const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;
const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

/// Bytes that stay where they are. Threads share them as a GPU's do, so they are reached
/// only through raw pointers and atomics, never through references.
pub struct Backing {
    start: NonNull<u8>,
    length: usize,
    owner: Owner,
}

enum Owner {
    Allocator(Layout),
    /// It starts so many bytes before the block.
    Mapping(usize),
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
    /// Takes the host's memory only as it is touched, unless it is small.
    pub fn zeroed(size: u64) -> io::Result<Backing> {
        let length = granules(size)?;
        if length >= SMALLEST_MAPPING {
            static COUNT: AtomicUsize = AtomicUsize::new(0);
            let lead =
                if length < HUGE { 0 } else { STAGGER * (COUNT.fetch_add(1, Ordering::Relaxed) % 15 + 1) };
            return Backing::mapped(0, lead, length, 0);
        }
        let layout = Layout::from_size_align(length, GRANULE).map_err(io::Error::other)?;
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(Backing { start, length, owner: Owner::Allocator(layout) })
    }

    /// At this very address of the host, if nothing else is there.
    pub fn at(address: u64, size: u64) -> io::Result<Backing> {
        let backing = Backing::mapped(address as usize, 0, granules(size)?, libc::MAP_FIXED_NOREPLACE)?;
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
        Backing { start, length, owner: Owner::Client }
    }

    fn mapped(address: usize, lead: usize, length: usize, flags: i32) -> io::Result<Backing> {
        let whole = length.checked_add(lead).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: without `MAP_FIXED`, a new mapping replaces nothing.
        let start = unsafe { libc::mmap(address as _, whole, READ_WRITE, flags | ANONYMOUS, -1, 0) };
        let start = NonNull::new(start.cast::<u8>().wrapping_add(lead)).filter(|_| start != libc::MAP_FAILED);
        Ok(Backing {
            start: start.ok_or_else(io::Error::last_os_error)?,
            length,
            owner: Owner::Mapping(lead),
        })
    }

    pub(super) fn is_mapping(&self) -> bool {
        matches!(self.owner, Owner::Mapping(_))
    }

    pub(super) fn copy_to_mapping(&self) -> io::Result<Backing> {
        let copy = Backing::mapped(0, 0, self.length, 0)?;
        // SAFETY: both blocks have that many bytes.
        unsafe { racy::copy(copy.start.as_ptr(), self.start.as_ptr(), self.length) };
        Ok(copy)
    }

    /// Forgets the bytes of a large block that is about to be written all over. It then gets huge pages,
    /// which are quicker to fill and to find.
    pub fn discard(&self) {
        if self.length >= HUGE && matches!(self.owner, Owner::Mapping(_)) {
            let start = self.start.as_ptr().cast();
            // SAFETY: this replaces the pages of our own mapping at once, so they never stop being valid.
            unsafe {
                libc::mmap(start, self.length, READ_WRITE, ANONYMOUS | libc::MAP_FIXED, -1, 0);
                libc::madvise(start, self.length, libc::MADV_HUGEPAGE);
            }
        }
    }

    /// Gives a new block this value in every byte. A large one still takes memory only as it is written.
    pub fn filled(self, byte: u8) -> io::Result<Backing> {
        if byte == 0 {
            return Ok(self);
        }
        if self.length <= 2 * SMALLEST_TILE || !matches!(self.owner, Owner::Mapping(_)) {
            self.fill(0..self.length, byte);
            return Ok(self);
        }
        let size = (self.length / USUAL_TILES).next_power_of_two().clamp(SMALLEST_TILE, LARGEST_TILE);
        let tile = tile(byte, size)?;
        for offset in (0..self.length).step_by(size) {
            let (start, length) = (self.address() + offset, size.min(self.length - offset));
            let flags = libc::MAP_PRIVATE | libc::MAP_NORESERVE | libc::MAP_FIXED;
            // SAFETY: this replaces only pages of our own mapping, which nobody else knows of yet.
            let mapped = unsafe { libc::mmap(start as _, length, READ_WRITE, flags, tile.as_raw_fd(), 0) };
            if mapped == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(self)
    }

    pub fn fill(&self, range: Range<usize>, byte: u8) {
        assert!(range.start <= range.end && range.end <= self.length);
        // SAFETY: the range lies within the block.
        unsafe { racy::fill(self.start.as_ptr().add(range.start), byte, range.len()) }
    }

    pub fn address(&self) -> usize {
        self.start.as_ptr().expose_provenance()
    }

    /// At least the size that was asked for. Unless it is borrowed, a multiple of the widest access.
    pub fn length(&self) -> usize {
        self.length
    }
}

/// A file in memory, with `size` bytes of one value.
fn tile(byte: u8, size: usize) -> io::Result<File> {
    const PIECE: usize = 16 << 10;
    // SAFETY: the name is a C string, and the new descriptor has no other owner.
    let mut file = unsafe {
        match libc::memfd_create(c"nvptx-fill".as_ptr(), libc::MFD_CLOEXEC) {
            ..0 => return Err(io::Error::last_os_error()),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
    (0..size / PIECE).try_for_each(|_| file.write_all(&[byte; PIECE]))?;
    Ok(file)
}

impl Drop for Backing {
    fn drop(&mut self) {
        // SAFETY: the block is given back to whoever gave it, once, with the size that it has.
        unsafe {
            match self.owner {
                Owner::Allocator(layout) => alloc::dealloc(self.start.as_ptr(), layout),
                Owner::Mapping(lead) => {
                    _ = libc::munmap(self.start.as_ptr().sub(lead).cast(), lead + self.length)
                }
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
