//! The latest accesses to each word that a launch has touched.
//!
//! A record is one atomic word, so threads of the host need no lock. When two replace one at the same
//! moment, a race may go unseen.

use std::iter::StepBy;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use super::knowledge::Time;
use crate::check::sites::{SITE_BITS, Site, Whereabouts};
use crate::sync::lock;

pub const WORD_BYTES: u64 = 4;
/// The `bytes` of an access to all of a word.
pub const WHOLE_WORD: u8 = 0b1111;
pub const PAGE_WORDS: u64 = 256;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Manner {
    /// There was no access, or one that can race with none.
    #[default]
    None,
    Plain,
    /// A plain store of the value that was there, or one that may stand for an atomic store.
    Silent,
    /// A plain store that several lanes of a warp have made, with one value. Any of them may read it back.
    Unanimous,
    /// A volatile access to shared memory, which can race only within its warp.
    Volatile,
    /// An atomic addition, where an atomic load would not look like a plain one.
    Count,
    /// Another atomic operation that computes.
    Update,
    /// A store that is volatile or atomic, or comes right after a fence.
    Flag,
    /// An exchange or a compare-and-swap.
    Lock,
}

/// From the lowest bit: the word's bytes, the manner, a tag, the site, and then the `Actor`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Record(u64);

const MANNER_SHIFT: u32 = 4;
const TAG_SHIFT: u32 = 8;
pub const TAG_BITS: u32 = 6;
const SITE_SHIFT: u32 = TAG_SHIFT + TAG_BITS;
const ACTOR_SHIFT: u32 = SITE_SHIFT + SITE_BITS;

impl Record {
    #[inline]
    pub fn bytes(self) -> u8 {
        self.0 as u8 & WHOLE_WORD
    }

    #[inline]
    pub fn manner(self) -> Manner {
        use Manner::*;
        let all = [None, Plain, Silent, Unanimous, Volatile, Count, Update, Flag, Lock];
        all.get((self.0 >> MANNER_SHIFT) as usize & 15).copied().unwrap_or(None)
    }

    /// Of a plain store, a digest of its value. Of an atomic operation, whether its scope is the block.
    #[inline]
    pub fn tag(self) -> u8 {
        (self.0 >> TAG_SHIFT) as u8 % (1 << TAG_BITS)
    }

    #[inline]
    pub fn site(self) -> Site {
        (self.0 >> SITE_SHIFT) as Site % (1 << SITE_BITS)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn with_manner(self, manner: Manner) -> Record {
        Record(self.0 & !(15 << MANNER_SHIFT) | (manner as u64) << MANNER_SHIFT)
    }

    /// Adds to a record of a warp's first lane that has no bytes and no tag.
    #[inline]
    pub fn of_word(self, lane: usize, bytes: u8, tag: u8) -> Record {
        Record(self.0 + ((lane as u64) << ACTOR_SHIFT) + u64::from(bytes) + (u64::from(tag) << TAG_SHIFT))
    }

    /// Joins the accesses that a thread makes to a word, a byte at a time, with one instruction.
    #[inline]
    pub fn after(self, old: Record) -> Record {
        let differences = (self.0 ^ old.0) & !(u64::from(WHOLE_WORD) | ((1 << TAG_BITS) - 1) << TAG_SHIFT);
        if differences == 0 { Record(self.0 | u64::from(old.bytes())) } else { self }
    }
}

/// Who made an access, and when.
#[derive(Clone, Copy)]
pub struct Actor {
    pub block: u64,
    /// In its block.
    pub thread: usize,
    pub time: Time,
}

/// How the bits of an actor are shared out. A small grid leaves more of them for the time.
#[derive(Clone, Copy)]
pub struct Packing {
    thread_bits: u32,
    pub block_bits: u32,
}

impl Packing {
    pub fn of(launch: &Whereabouts) -> Packing {
        let blocks = launch.grid.iter().map(|&size| u64::from(size)).product();
        let warps = launch.block_threads().div_ceil(32);
        let bits = |count: u64| u64::BITS - (count - 1).leading_zeros();
        Packing { thread_bits: bits(u64::from(warps) * 32), block_bits: bits(blocks) }
    }

    /// `None` if the actor does not fit. Its accesses are then not checked.
    #[inline]
    pub fn record(self, Actor { block, thread, time }: Actor, site: Site, manner: Manner) -> Option<Record> {
        let actor =
            (u128::from(time) << self.block_bits | u128::from(block)) << self.thread_bits | thread as u128;
        let whole = u64::try_from(actor).ok().filter(|actor| actor.leading_zeros() >= ACTOR_SHIFT)?;
        Some(Record(whole << ACTOR_SHIFT | u64::from(site) << SITE_SHIFT).with_manner(manner))
    }

    #[inline]
    pub fn actor(self, record: Record) -> Actor {
        let (actor, low) = (record.0 >> ACTOR_SHIFT, |bits: u32| (1u64 << bits) - 1);
        Actor {
            block: actor >> self.thread_bits & low(self.block_bits),
            thread: (actor & low(self.thread_bits)) as usize,
            time: (actor >> self.thread_bits >> self.block_bits) as Time,
        }
    }

    #[inline]
    pub fn are_of_one_thread(self, a: Record, b: Record) -> bool {
        self.thread_differences(a, b) == 0
    }

    #[inline]
    pub fn are_of_one_warp(self, a: Record, b: Record) -> bool {
        self.thread_differences(a, b) < 32
    }

    #[inline]
    pub fn are_of_one_block(self, a: Record, b: Record) -> bool {
        self.thread_differences(a, b) >> self.thread_bits == 0
    }

    #[inline]
    fn thread_differences(self, a: Record, b: Record) -> u64 {
        (a.0 ^ b.0) >> ACTOR_SHIFT & ((1 << (self.thread_bits + self.block_bits)) - 1)
    }
}

/// Each of the last two kinds has a second slot, for an access that is not ordered with the first.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Write,
    Read,
    OtherRead,
    Strong,
    OtherStrong,
}

impl Slot {
    pub const ALL: [Slot; 5] = [Slot::Write, Slot::Read, Slot::OtherRead, Slot::Strong, Slot::OtherStrong];
}

pub type Words = StepBy<Range<u64>>;

type Records = [AtomicU64; PAGE_WORDS as usize];

/// Each slot takes memory only when it is used, so an array that is only read has no writes.
#[derive(Default)]
pub struct Page {
    slots: [OnceLock<Box<Records>>; 5],
    /// For weak accesses to less than a word, by their first byte in it. Else neighbours would replace each other.
    parts: OnceLock<Box<[Page; WORD_BYTES as usize]>>,
}

impl Page {
    #[inline]
    pub fn parts(&self) -> &[Page] {
        self.parts.get().map_or(&[], |parts| &**parts)
    }

    pub fn with_parts(&self) -> impl Iterator<Item = &Page> {
        std::iter::once(self).chain(self.parts())
    }

    /// Where a weak access to these bytes of a word is kept.
    #[inline]
    pub fn home(&self, bytes: u8) -> &Page {
        match bytes {
            0 | WHOLE_WORD => self,
            _ => &self.parts.get_or_init(Box::default)[bytes.trailing_zeros() as usize],
        }
    }

    #[inline]
    pub fn has(&self, slot: Slot) -> bool {
        self.slots[slot as usize].get().is_some()
    }

    #[inline]
    pub fn get(&self, slot: Slot, word: u64) -> Record {
        let records = self.slots[slot as usize].get();
        Record(records.map_or(0, |records| records[(word % PAGE_WORDS) as usize].load(Relaxed)))
    }

    #[inline]
    pub fn set(&self, slot: Slot, word: u64, record: Record) {
        let records = self.slots[slot as usize].get_or_init(empty_records);
        records[(word % PAGE_WORDS) as usize].store(record.0, Relaxed);
    }

    /// The records of some words of this page, or none if the slot has not been used.
    #[inline]
    pub fn records(&self, slot: Slot, words: Words) -> impl Iterator<Item = (u64, Record)> {
        let records = self.slots[slot as usize].get();
        words
            .map_while(move |word| Some((word, Record(records?[(word % PAGE_WORDS) as usize].load(Relaxed)))))
    }

    #[inline]
    pub fn set_each(&self, slot: Slot, words: Words, record_of: impl Fn(u64) -> Record) {
        let records = self.slots[slot as usize].get_or_init(empty_records);
        words.for_each(|word| records[(word % PAGE_WORDS) as usize].store(record_of(word).0, Relaxed));
    }

    fn clear(&mut self) {
        // Most pages have only the first two slots, and are checked faster for it.
        self.slots[Slot::OtherRead as usize..].fill_with(OnceLock::new);
        self.parts.take();
        for records in self.slots.iter_mut().filter_map(OnceLock::get_mut) {
            records.iter_mut().for_each(|record| *record.get_mut() = 0);
        }
    }
}

#[cold]
fn empty_records() -> Box<Records> {
    Box::new([const { AtomicU64::new(0) }; PAGE_WORDS as usize])
}

#[derive(Default)]
struct Shard {
    pages: HashMap<u64, Arc<Page>>,
    /// Those of the last launch. Fresh memory from the system would cost more than the check.
    spare: Vec<Arc<Page>>,
}

#[derive(Default)]
pub struct History([Mutex<Shard>; 16]);

impl History {
    fn shard(&self, number: u64) -> &Mutex<Shard> {
        &self.0[(number ^ number >> 4 ^ number >> 14) as usize % self.0.len()]
    }

    fn page(&self, number: u64) -> Arc<Page> {
        let Shard { pages, spare } = &mut *lock(self.shard(number));
        let fresh = || {
            let mut page = spare.pop().unwrap_or_default();
            Arc::get_mut(&mut page).map(Page::clear).map_or_else(Arc::default, |()| page)
        };
        pages.entry(number).or_insert_with(fresh).clone()
    }

    /// With their numbers, the lowest first.
    pub fn pages(&self) -> Vec<(u64, Arc<Page>)> {
        let mut all = Vec::new();
        self.0
            .iter()
            .for_each(|shard| all.extend(lock(shard).pages.iter().map(|(&at, page)| (at, page.clone()))));
        all.sort_unstable_by_key(|&(number, _)| number);
        all
    }

    /// For memory that has a new owner.
    pub fn forget(&self, words: Range<u64>) {
        for number in words.start / PAGE_WORDS..words.end.div_ceil(PAGE_WORDS) {
            let Some(page) = lock(self.shard(number)).pages.get(&number).cloned() else { continue };
            let within = words.start.max(number * PAGE_WORDS)..words.end.min((number + 1) * PAGE_WORDS);
            for page in page.with_parts() {
                for slot in Slot::ALL.into_iter().filter(|&slot| page.has(slot)) {
                    within.clone().for_each(|word| page.set(slot, word, Record::default()));
                }
            }
        }
    }

    /// For the next launch.
    pub fn clear(&self) {
        for shard in &self.0 {
            let shard = &mut *lock(shard);
            shard.spare.extend(std::mem::take(&mut shard.pages).into_values());
        }
    }
}

const CACHED_PAGES: usize = 64;

/// The pages that one block has lately used.
pub struct PageCache([Option<(u64, Arc<Page>)>; CACHED_PAGES]);

impl Default for PageCache {
    fn default() -> Self {
        PageCache([const { None }; CACHED_PAGES])
    }
}

impl PageCache {
    #[inline]
    pub fn page(&mut self, history: &History, word: u64) -> &Page {
        let number = word / PAGE_WORDS;
        let cached = &mut self.0[(number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % CACHED_PAGES];
        cached.take_if(|(own, _)| *own != number);
        &cached.get_or_insert_with(|| (number, history.page(number))).1
    }
}
