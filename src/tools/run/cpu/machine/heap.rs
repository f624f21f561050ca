//! The driver's `malloc` and `free`. The books are kept outside the guest's reach, so no guest
//! can corrupt them.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

/// What CUDA guarantees.
const ALIGNMENT: u64 = 16;

/// A best-fit allocator of offsets.
pub struct Heap {
    live: HashMap<u64, u64>,
    gaps_by_start: BTreeMap<u64, u64>,
    gaps_by_size: BTreeSet<(u64, u64)>,
    /// The end of the highest block that there has ever been.
    pub high_water: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum BadFree {
    AlreadyFree,
    NeverAllocated,
}

impl Heap {
    pub fn new(size: u64) -> Heap {
        let mut heap = Heap {
            live: HashMap::default(),
            gaps_by_start: BTreeMap::new(),
            gaps_by_size: BTreeSet::new(),
            high_water: 0,
        };
        heap.add_gap(0, size - size % ALIGNMENT);
        heap
    }

    pub fn allocate(&mut self, size: u64) -> Option<u64> {
        let size = size.max(1).checked_next_multiple_of(ALIGNMENT)?;
        let &(room, start) = self.gaps_by_size.range((size, 0)..).next()?;
        self.remove_gap(start, room);
        self.add_gap(start + size, room - size);
        self.live.insert(start, size);
        self.high_water = self.high_water.max(start + size);
        Some(start)
    }

    pub fn free(&mut self, mut start: u64) -> Result<(), BadFree> {
        let gap_before = self.gaps_by_start.range(..=start).next_back().map(|(&at, &size)| (at, size));
        let Some(mut size) = self.live.remove(&start) else {
            let in_gap = gap_before.is_some_and(|(at, size)| start < at + size);
            let was_a_block = in_gap && start < self.high_water && start.is_multiple_of(ALIGNMENT);
            return Err(if was_a_block { BadFree::AlreadyFree } else { BadFree::NeverAllocated });
        };
        if let Some(&after) = self.gaps_by_start.get(&(start + size)) {
            self.remove_gap(start + size, after);
            size += after;
        }
        if let Some((at, before)) = gap_before.filter(|(at, size)| at + size == start) {
            self.remove_gap(at, before);
            (start, size) = (at, size + before);
        }
        self.add_gap(start, size);
        Ok(())
    }

    fn add_gap(&mut self, start: u64, size: u64) {
        if size != 0 {
            self.gaps_by_start.insert(start, size);
            self.gaps_by_size.insert((size, start));
        }
    }

    fn remove_gap(&mut self, start: u64, size: u64) {
        self.gaps_by_start.remove(&start);
        self.gaps_by_size.remove(&(size, start));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn tells_a_double_free_from_a_stray_one() {
        let mut heap = Heap::new(1024);
        let (first, second) = (heap.allocate(64).unwrap(), heap.allocate(64).unwrap());
        assert_eq!(heap.free(first), Ok(()));
        assert_eq!(heap.free(first), Err(BadFree::AlreadyFree));
        assert_eq!(heap.free(second + 16), Err(BadFree::NeverAllocated));
        assert_eq!(heap.free(512), Err(BadFree::NeverAllocated));
        assert_eq!(heap.allocate(u64::MAX), None);
    }

    proptest! {
        #[test]
        fn blocks_never_overlap_and_all_come_back(steps in prop::collection::vec((0..300u64, any::<bool>()), 0..200)) {
            let mut heap = Heap::new(4096);
            let mut blocks: Vec<(u64, u64)> = Vec::new();
            for (size, frees) in steps {
                if frees && !blocks.is_empty() {
                    let (start, _) = blocks.swap_remove(size as usize % blocks.len());
                    prop_assert_eq!(heap.free(start), Ok(()));
                } else if let Some(start) = heap.allocate(size) {
                    prop_assert!(start % ALIGNMENT == 0 && start + size <= 4096);
                    prop_assert!(blocks.iter().all(|&(at, length)| at != start && (at + length <= start || start + size <= at)));
                    blocks.push((start, size));
                }
            }
            for (start, _) in blocks {
                prop_assert_eq!(heap.free(start), Ok(()));
            }
            prop_assert_eq!(heap.allocate(4096), Some(0));
        }
    }
}
