//! The order of warps and blocks, which PTX leaves open. A seed varies it, and the same seed repeats it.

/// The state of a SplitMix64 generator. Without a seed it stays 0, and changes no order.
#[derive(Clone, Copy, Default)]
pub struct Order(u64);

impl Order {
    /// `launch` counts the device's launches.
    pub fn new(seed: u64, launch: u64) -> Order {
        Order(seed).of_block(launch)
    }

    pub fn is_seeded(self) -> bool {
        self.0 != 0
    }

    /// An order of its own, so that it does not matter which thread runs the block, or when.
    pub fn of_block(mut self, index: u64) -> Order {
        if self.is_seeded() { Order(Order(self.next() ^ index).next() | 1) } else { self }
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        if self.is_seeded() {
            (1..items.len()).for_each(|last| items.swap(last, (self.next() % (last as u64 + 1)) as usize));
        }
    }

    /// The `position`th block to start, of `count`. Blocks change places only with those that are resident
    /// at the same time, since scans count on an earlier block being there to wait for.
    pub fn block_at(self, position: u64, count: u64, resident: usize) -> u64 {
        if !self.is_seeded() {
            return position;
        }
        let start = position - position % resident as u64;
        let length = (count - start).min(resident as u64);
        let choice = self.of_block(!start).next();
        let within = (position - start + (choice >> 1)) % length;
        start + if choice & 1 == 0 { within } else { length - 1 - within }
    }
}
