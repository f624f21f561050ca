//! A range of device addresses with memory behind it.

use std::io;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::backing::Backing;
use super::gaps::Gaps;
use super::layout::{Region, SLOT_BYTES};
use super::ranges::Ranges;
use super::shadow::Shadow;
use crate::sync::lock;

/// A GPU allocates in units at least this large, so a program that reads a little too far runs there.
pub(super) const GRANULE: u64 = 256;
/// How often memory that is shared with the host tries another address when the host is using one.
const ATTEMPTS: usize = 16;
/// Memory that is shared with the host takes one of the process's mappings, of which Linux allows
/// 65,530. Beyond so many allocations, small ones share a slab.
const MOST_SEPARATE: usize = 8192;
const SLAB_BYTES: u64 = 4 * SLOT_BYTES - GRANULE;
const LARGEST_IN_SLAB: u64 = SLOT_BYTES / 4;

/// Several devices may map one.
pub struct Allocation {
    pub address: u64,
    pub size: u64,
    backing: Backing,
    /// It takes the place of a backing that had no pages of its own.
    moved: OnceLock<Backing>,
    owner: Owner,
    shadow: OnceLock<Option<Shadow>>,
    /// Its pages are the pattern's own, and the host has never replaced all its bytes.
    has_pattern: AtomicBool,
}

/// Who gets the addresses back.
enum Owner {
    Addresses(Arc<Addresses>),
    Slab(Arc<Slab>),
}

struct Slab {
    whole: Arc<Allocation>,
    gaps: Mutex<Gaps>,
}

/// The devices of a process share one of these, so that no two have the same address.
#[derive(Default)]
pub struct Addresses {
    ranges: Ranges,
    /// Those that are in use, the newest last.
    slabs: Mutex<Vec<Weak<Slab>>>,
}

fn granules(size: u64) -> u64 {
    size.max(1).checked_next_multiple_of(GRANULE).unwrap_or(size)
}

impl Allocation {
    /// Zeroed, as variables are.
    pub fn new(addresses: &Arc<Addresses>, region: Region, size: u64) -> io::Result<Arc<Allocation>> {
        Allocation::filled(addresses, region, size, 0)
    }

    /// With `fill` in every byte. In `Region::Host`, the host reaches it at the same address as a kernel.
    pub fn filled(addresses: &Arc<Addresses>, region: Region, size: u64, fill: u8) -> io::Result<Arc<Self>> {
        match region {
            Region::Host if size <= LARGEST_IN_SLAB && addresses.ranges.in_use(region) >= MOST_SEPARATE => {
                Allocation::in_slab(addresses, size, fill)
            }
            Region::Host => Allocation::separate(addresses, size, fill),
            _ => {
                let allocation = Allocation::over(
                    addresses,
                    region,
                    size,
                    Backing::zeroed(granules(size))?.filled(fill)?,
                )?;
                allocation.has_pattern.store(fill != 0, Ordering::Relaxed);
                Ok(allocation)
            }
        }
    }

    pub fn over(
        addresses: &Arc<Addresses>,
        region: Region,
        size: u64,
        backing: Backing,
    ) -> io::Result<Arc<Allocation>> {
        let size = size.min(backing.length() as u64);
        let address = addresses.ranges.reserve(region, size).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(Allocation::at(address, size, backing, Owner::Addresses(addresses.clone())))
    }

    fn at(address: u64, size: u64, backing: Backing, owner: Owner) -> Arc<Allocation> {
        Arc::new(Allocation {
            address,
            size,
            backing,
            moved: OnceLock::new(),
            owner,
            shadow: OnceLock::new(),
            has_pattern: AtomicBool::new(false),
        })
    }

    fn separate(addresses: &Arc<Addresses>, size: u64, fill: u8) -> io::Result<Arc<Allocation>> {
        for _ in 0..ATTEMPTS {
            let address = addresses.ranges.reserve(Region::Host, size).ok_or(io::ErrorKind::OutOfMemory)?;
            match Backing::at(address, granules(size)).and_then(|backing| backing.filled(fill)) {
                Ok(backing) => {
                    return Ok(Allocation::at(address, size, backing, Owner::Addresses(addresses.clone())));
                }
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => {
                    addresses.ranges.release(address, size);
                    return Err(error);
                }
            }
        }
        Err(io::ErrorKind::OutOfMemory.into())
    }

    fn in_slab(addresses: &Arc<Addresses>, size: u64, fill: u8) -> io::Result<Arc<Allocation>> {
        let mut slabs = lock(&addresses.slabs);
        slabs.retain(|slab| slab.strong_count() > 0);
        let take = |slab: Arc<Slab>| Some((lock(&slab.gaps).take(granules(size + 1))?, slab.clone()));
        let (address, slab) = match slabs.iter().rev().filter_map(Weak::upgrade).find_map(take) {
            Some(found) => found,
            None => {
                let whole = Allocation::separate(addresses, SLAB_BYTES, 0)?;
                let gaps = Mutex::new(Gaps::new(whole.address..whole.address + SLAB_BYTES));
                let slab = Arc::new(Slab { whole, gaps });
                slabs.push(Arc::downgrade(&slab));
                take(slab).ok_or(io::ErrorKind::OutOfMemory)?
            }
        };
        let start = NonNull::new(std::ptr::with_exposed_provenance_mut(address as usize));
        // SAFETY: the host's addresses in a slab are the device's, and the allocation keeps the slab.
        let backing =
            unsafe { Backing::borrowed(start.ok_or(io::ErrorKind::OutOfMemory)?, granules(size) as usize) };
        backing.fill(0..backing.length(), fill);
        Ok(Allocation::at(address, size, backing, Owner::Slab(slab)))
    }

    pub(super) fn backing(&self) -> &Backing {
        self.moved.get().unwrap_or(&self.backing)
    }

    /// Makes sure that its bytes start on a page and share none, so that a file can be mapped in their
    /// place. Nothing may be using it, and each device that has it must map it again.
    pub fn give_own_pages(&self) -> io::Result<()> {
        self.has_pattern.store(false, Ordering::Relaxed);
        if self.backing().is_mapping() {
            return Ok(());
        } else if Region::containing(self.address) == Some(Region::Host) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let pages = self.backing.copy_to_mapping()?;
        self.moved.get_or_init(|| pages);
        Ok(())
    }

    /// The host is about to write all of it from elsewhere.
    pub(super) fn prepare_to_overwrite(&self) {
        if self.has_pattern.swap(false, Ordering::Relaxed) {
            self.backing.discard();
        }
    }

    /// The larger allocation that this one is a part of, and that the table knows in its place.
    pub(super) fn slab(&self) -> Option<&Arc<Allocation>> {
        if let Owner::Slab(slab) = &self.owner { Some(&slab.whole) } else { None }
    }

    /// From now on, a byte is unset until it is written. Without room for that, all count as set.
    pub(crate) fn track_writes(&self) {
        self.shadow.get_or_init(|| Shadow::new(self.size).ok());
    }

    #[inline]
    pub(crate) fn shadow(&self) -> Option<&Shadow> {
        self.shadow.get()?.as_ref()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        match &self.owner {
            Owner::Addresses(addresses) => addresses.ranges.release(self.address, self.size),
            Owner::Slab(slab) => lock(&slab.gaps).give(self.address, granules(self.size + 1)),
        }
    }
}
