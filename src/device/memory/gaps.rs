//! The free parts of a range, handed out by best fit.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub struct Gaps {
    by_start: BTreeMap<u64, u64>,
    by_size: BTreeSet<(u64, u64)>,
    /// The gap at the end, kept apart because most requests are cut from it.
    tail: Range<u64>,
}

impl Gaps {
    pub fn new(all: Range<u64>) -> Gaps {
        Gaps { by_start: BTreeMap::new(), by_size: BTreeSet::new(), tail: all }
    }

    pub fn take(&mut self, size: u64) -> Option<u64> {
        if let Some(&(room, start)) = self.by_size.range((size, 0)..).next() {
            self.remove(start, room);
            self.add(start + size, room - size);
            return Some(start);
        }
        let start = self.tail.start;
        self.tail.start = start.checked_add(size).filter(|&end| end <= self.tail.end)?;
        Some(start)
    }

    /// Takes back what `take` gave.
    pub fn give(&mut self, mut start: u64, mut size: u64) {
        if let Some(&after) = self.by_start.get(&(start + size)) {
            self.remove(start + size, after);
            size += after;
        }
        if let Some((&at, &before)) = self.by_start.range(..start).next_back()
            && at + before == start
        {
            self.remove(at, before);
            (start, size) = (at, size + before);
        }
        if start + size == self.tail.start { self.tail.start = start } else { self.add(start, size) }
    }

    pub fn is_free(&self, at: u64) -> bool {
        self.tail.contains(&at)
            || self.by_start.range(..=at).next_back().is_some_and(|(start, size)| at < start + size)
    }

    fn add(&mut self, start: u64, size: u64) {
        if size != 0 {
            self.by_start.insert(start, size);
            self.by_size.insert((size, start));
        }
    }

    fn remove(&mut self, start: u64, size: u64) {
        self.by_start.remove(&start);
        self.by_size.remove(&(size, start));
    }
}
