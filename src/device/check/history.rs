//! The latest accesses to each word that a launch has touched: one write and two reads.

use std::ops::Range;

use foldhash::HashMap;

use super::clocks::Time;
use super::sites::Site;

pub const WORD_BYTES: u64 = 4;
/// The `bytes` of an access to all of a word.
pub const WHOLE_WORD: u8 = 0b1111;
const PAGE_WORDS: usize = 256;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Manner {
    /// There was no access, or one that can race with none.
    #[default]
    None,
    Plain,
    /// A plain store of the value that was there.
    Silent,
    /// An atomic addition, where an atomic load would not look like a plain one.
    Count,
    /// Another atomic operation that computes.
    Update,
    /// A store that is volatile or atomic, or comes after a fence.
    Flag,
    /// An exchange or a compare-and-swap.
    Lock,
}

impl Manner {
    /// Whether a write of this manner orders what came before it.
    pub fn releases(self) -> bool {
        matches!(self, Manner::Count | Manner::Update | Manner::Flag | Manner::Lock)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Record {
    pub block: u32,
    pub time: Time,
    pub site: Site,
    /// In its block.
    pub thread: u16,
    /// A bit for each byte of the word.
    pub bytes: u8,
    pub manner: Manner,
}

#[derive(Clone, Copy)]
pub enum Slot {
    Write,
    Read,
    /// A read that is not ordered with the other.
    OtherRead,
}

/// Each slot takes memory only when it is used, so an array that is only read has no writes.
#[derive(Default)]
pub struct Page([Option<Box<[Record; PAGE_WORDS]>>; 3]);

impl Page {
    #[inline]
    pub fn get(&self, slot: Slot, word: u64) -> Record {
        self.0[slot as usize]
            .as_ref()
            .map_or(Record::default(), |records| records[word as usize % PAGE_WORDS])
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, word: u64, record: Record) {
        let records = self.0[slot as usize].get_or_insert_with(empty_records);
        records[word as usize % PAGE_WORDS] = record;
    }
}

#[cold]
fn empty_records() -> Box<[Record; PAGE_WORDS]> {
    Box::new([Record::default(); PAGE_WORDS])
}

#[derive(Default)]
pub struct History {
    pages: Vec<Page>,
    indexes: HashMap<u64, usize>,
    /// The number and the index of the page that was asked for last.
    latest: Option<(u64, usize)>,
}

impl History {
    #[inline]
    pub fn page(&mut self, word: u64) -> &mut Page {
        let number = word / PAGE_WORDS as u64;
        let index = match self.latest {
            Some((latest, index)) if latest == number => index,
            _ => self.find(number),
        };
        &mut self.pages[index]
    }

    fn find(&mut self, number: u64) -> usize {
        let index = *self.indexes.entry(number).or_insert_with(|| {
            self.pages.push(Page::default());
            self.pages.len() - 1
        });
        self.latest = Some((number, index));
        index
    }

    /// For memory that has a new owner.
    pub fn forget(&mut self, words: Range<u64>) {
        const PAGE: u64 = PAGE_WORDS as u64;
        for number in words.start / PAGE..words.end.div_ceil(PAGE) {
            let Some(&index) = self.indexes.get(&number) else { continue };
            let within = words.start.saturating_sub(number * PAGE) as usize
                ..(words.end - number * PAGE).min(PAGE) as usize;
            self.pages[index]
                .0
                .iter_mut()
                .flatten()
                .for_each(|records| records[within.clone()].fill(Record::default()));
        }
    }
}
