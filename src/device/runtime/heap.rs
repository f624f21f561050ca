//! The driver's `malloc` and `free`. The books are kept outside the guest's reach, so no guest
//! can corrupt them.

use crate::memory::Gaps;

/// What CUDA guarantees, and the unit that the books count in.
const GRANULE: u64 = 16;
/// Freed blocks of fewer granules than this are kept for the next request of their size.
const CACHED_SIZES: usize = 256;
const MOST_CACHED: usize = 1 << 16;

/// An allocator of offsets. Its books take two bits for each granule, and an entry for each gap.
pub struct Heap {
    gaps: Gaps,
    /// The first and the last granule of each live block.
    firsts: Bits,
    lasts: Bits,
    cached: [Vec<u64>; CACHED_SIZES],
    /// The end of the highest block that there has ever been.
    pub high_water: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum BadFree {
    AlreadyFree,
    NeverAllocated,
}

#[derive(Default)]
struct Bits(Vec<u64>);

impl Bits {
    fn get(&self, index: u64) -> bool {
        self.0.get((index / 64) as usize).is_some_and(|word| word >> (index % 64) & 1 != 0)
    }

    fn flip(&mut self, index: u64) {
        let word = (index / 64) as usize;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] ^= 1 << (index % 64);
    }

    /// The first bit that is set from `index` on. There must be one.
    fn next(&self, mut index: u64) -> u64 {
        loop {
            match self.0[(index / 64) as usize] >> (index % 64) {
                0 => index = (index | 63) + 1,
                rest => return index + u64::from(rest.trailing_zeros()),
            }
        }
    }
}

impl Heap {
    pub fn new(size: u64) -> Heap {
        let ((firsts, lasts), cached) = (Default::default(), [const { Vec::new() }; CACHED_SIZES]);
        Heap { gaps: Gaps::new(0..size / GRANULE), firsts, lasts, cached, high_water: 0 }
    }

    pub fn allocate(&mut self, size: u64) -> Option<u64> {
        let count = size.max(1).div_ceil(GRANULE);
        let reused = self.cached.get_mut(count as usize).and_then(Vec::pop);
        let first = reused.or_else(|| self.gaps.take(count)).or_else(|| {
            self.empty_cache();
            self.gaps.take(count)
        })?;
        self.firsts.flip(first);
        self.lasts.flip(first + count - 1);
        self.high_water = self.high_water.max((first + count) * GRANULE);
        Some(first * GRANULE)
    }

    pub fn free(&mut self, offset: u64) -> Result<(), BadFree> {
        let (first, is_aligned) = (offset / GRANULE, offset.is_multiple_of(GRANULE));
        if !is_aligned || !self.firsts.get(first) {
            self.empty_cache();
            let was_a_block = is_aligned && offset < self.high_water && self.gaps.is_free(first);
            return Err(if was_a_block { BadFree::AlreadyFree } else { BadFree::NeverAllocated });
        }
        let last = self.lasts.next(first);
        self.firsts.flip(first);
        self.lasts.flip(last);
        match self.cached.get_mut((last + 1 - first) as usize).filter(|cache| cache.len() < MOST_CACHED) {
            Some(cache) => cache.push(first),
            None => self.gaps.give(first, last + 1 - first),
        }
        Ok(())
    }

    fn empty_cache(&mut self) {
        for (count, cache) in (0..).zip(&mut self.cached) {
            cache.drain(..).for_each(|first| self.gaps.give(first, count));
        }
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
                    prop_assert!(start % GRANULE == 0 && start + size <= 4096);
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
