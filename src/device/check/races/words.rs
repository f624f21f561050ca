//! Holds one access to one word against the earlier ones, and records it.

use super::clocks::Clocks;
use super::history::{Manner, Packing, Page, Record, Slot, WHOLE_WORD, Words};

/// An earlier access that a new one races with.
pub type Rival = (Record, Slot);

#[derive(Clone, Copy)]
pub struct Judge<'j> {
    pub clocks: &'j Clocks,
    pub packing: Packing,
    /// The lanes of a warp are threads like any others.
    pub are_lanes_apart: bool,
    /// Each block has shared memory of its own, so what others did there is void.
    pub is_shared: bool,
}

impl Judge<'_> {
    #[inline(always)]
    fn get(self, page: &Page, slot: Slot, word: u64, new: Record) -> Record {
        let old = page.get(slot, word);
        if self.is_shared && !self.packing.are_of_one_block(old, new) { Record::default() } else { old }
    }

    #[inline(always)]
    fn is_anothers(self, old: Record, new: Record) -> bool {
        let is_own = if self.are_lanes_apart {
            self.packing.are_of_one_thread(old, new)
        } else {
            self.packing.are_of_one_warp(old, new)
        };
        !old.is_empty() & !is_own
    }

    /// Whether an access is in the slot, and nothing orders it before the new one.
    #[inline(always)]
    fn is_concurrent(self, old: Record, new: Record) -> bool {
        let packing = self.packing;
        self.is_anothers(old, new) && {
            let earlier = packing.actor(old);
            !self.clocks.follows(packing.actor(new).thread, earlier.block, earlier.thread, earlier.time)
        }
    }

    /// Whether two concurrent accesses race. The first is a write, and the later of the two if both are.
    fn clash(self, write: Record, other: Record, other_writes: bool) -> bool {
        use Manner::*;
        // An atomic on a whole word may be meant for one of its bytes, so less than a word is safe from it.
        let is_whole = write.bytes() & other.bytes() == WHOLE_WORD;
        let is_other_value = !other_writes || write.bytes() != other.bytes() || write.tag() != other.tag();
        write.bytes() & other.bytes() != 0
            && match (write.manner(), other.manner()) {
                (Plain, Plain | Silent | Unanimous) => is_other_value,
                (Unanimous, Plain) => !self.packing.are_of_one_warp(write, other),
                (Plain | Volatile, Volatile) | (Volatile, Plain | Silent) => {
                    is_other_value && self.packing.are_of_one_warp(write, other)
                }
                (Plain, Count | Update) | (Count, Plain) => is_whole,
                (Count | Update, Plain | Silent | Unanimous) => is_whole && other_writes,
                (Count | Update | Lock, Count | Update | Lock) => {
                    write.tag() | other.tag() != 0 && !self.packing.are_of_one_block(write, other)
                }
                _ => false,
            }
    }

    /// Keeps the new access in one of a pair of slots. Of those that are concurrent, the ones that are
    /// furthest apart stay, since a later access is least likely to be ordered after both.
    #[inline(always)]
    fn remember(self, page: &Page, [main, second]: [Slot; 2], word: u64, new: Record) {
        let old = self.get(page, main, word, new);
        if !self.is_concurrent(old, new) {
            if old != new {
                page.set(main, word, new.after(old));
            }
            return;
        }
        let other = self.get(page, second, word, new);
        let is_nearer = self.packing.are_of_one_warp(old, other)
            || (self.packing.are_of_one_block(old, other) && !self.packing.are_of_one_block(old, new));
        if other != new && (is_nearer || !self.is_concurrent(other, new)) {
            page.set(second, word, new.after(other));
        }
    }

    /// The first of two slots whose access races with a new write.
    #[inline(always)]
    fn rival_in_pair(self, page: &Page, slots: [Slot; 2], word: u64, new: Record) -> Option<Rival> {
        if !page.has(slots[0]) {
            return None;
        }
        slots
            .into_iter()
            .map(|slot| (self.get(page, slot, word, new), slot))
            .find(|&(old, _)| self.is_concurrent(old, new) && self.clash(new, old, slots[0] != Slot::Read))
    }

    #[inline(always)]
    fn rival_of_read(self, page: &Page, word: u64, new: Record) -> Option<Rival> {
        let rival_in = |slot| {
            let old = self.get(page, slot, word, new);
            (self.is_concurrent(old, new) && self.clash(old, new, false)).then_some((old, slot))
        };
        let rival = rival_in(Slot::Write);
        if !page.has(Slot::Strong) {
            return rival;
        }
        rival.or_else(|| rival_in(Slot::Strong)).or_else(|| rival_in(Slot::OtherStrong))
    }

    #[inline(always)]
    fn rival_of_write(self, page: &Page, word: u64, new: Record) -> Option<Rival> {
        let old = self.get(page, Slot::Write, word, new);
        (self.is_concurrent(old, new) && self.clash(new, old, true))
            .then_some((old, Slot::Write))
            .or_else(|| self.rival_in_pair(page, [Slot::Read, Slot::OtherRead], word, new))
            .or_else(|| self.rival_in_pair(page, [Slot::Strong, Slot::OtherStrong], word, new))
    }

    #[inline(always)]
    pub fn read(self, page: &Page, word: u64, new: Record) -> Option<Rival> {
        let mut rival = self.rival_of_read(page, word, new);
        for part in page.parts() {
            rival = rival.or_else(|| self.rival_of_read(part, word, new));
        }
        self.remember(page.home(new.bytes()), [Slot::Read, Slot::OtherRead], word, new);
        rival
    }

    /// Records plain accesses to whole words of one page, if no other thread has come near. Most are so.
    #[inline(always)]
    pub fn record_if_alone(
        self,
        page: &Page,
        words: Words,
        writes: bool,
        new: impl Fn(u64) -> Record,
        digest: impl Fn(u64) -> u8,
    ) -> bool {
        let has_others = |slot| {
            page.records(slot, words.clone())
                .fold(false, |any, (word, old)| any | self.is_anothers(old, new(word)))
        };
        if page.has(Slot::Strong) || !page.parts().is_empty() || has_others(Slot::Write) {
            return false;
        }
        match (writes, has_others(Slot::Read)) {
            (false, false) => page.set_each(Slot::Read, words, new),
            (false, true) => {
                words.for_each(|word| self.remember(page, [Slot::Read, Slot::OtherRead], word, new(word)))
            }
            (true, false) if !has_others(Slot::OtherRead) => {
                page.set_each(Slot::Write, words, |word| new(word).of_word(0, 0, digest(word)))
            }
            (true, _) => return false,
        }
        true
    }

    /// For a write that is not strong.
    #[inline(always)]
    pub fn write(self, page: &Page, word: u64, mut new: Record) -> Option<Rival> {
        let home = page.home(new.bytes());
        let old = self.get(home, Slot::Write, word, new);
        // What an earlier block has left in shared memory is there by chance.
        if self.is_shared && old.is_empty() && new.manner() == Manner::Silent && !page.has(Slot::Strong) {
            new = new.with_manner(Manner::Plain);
        }
        if (old.bytes(), old.tag()) == (new.bytes(), new.tag()) && self.is_concurrent(old, new) {
            let is_with_others = self.packing.are_of_one_warp(old, new)
                && new.manner() == Manner::Plain
                && matches!(old.manner(), Manner::Plain | Manner::Unanimous);
            new = new.with_manner(if is_with_others { Manner::Unanimous } else { Manner::Silent });
        }
        let mut rival = self.rival_of_write(page, word, new);
        for part in page.parts() {
            rival = rival.or_else(|| self.rival_of_write(part, word, new));
        }
        home.set(Slot::Write, word, new);
        rival
    }

    pub fn write_strongly(self, page: &Page, word: u64, new: Record) -> Option<Rival> {
        let rival = page.with_parts().find_map(|page| self.rival_of_write(page, word, new));
        self.remember(page, [Slot::Strong, Slot::OtherStrong], word, new);
        rival
    }

    /// The manner of a strong write that the word has had, if any.
    #[inline(always)]
    pub fn strong_manner(self, page: &Page, word: u64, new: Record) -> Manner {
        self.get(page, Slot::Strong, word, new).manner()
    }
}
