//! A stream's own reads and writes of single words, as in `cuStreamWaitValue32`.

use std::time::Duration;

use crate::boundary::Bytes;
use crate::context::Context;
use crate::memory;
use crate::status::{Error, Status, require};

const POLL_INTERVAL: Duration = Duration::from_micros(50);

// `CUstreamBatchMemOpType`
pub const WAIT_32: u32 = 1;
pub const WRITE_32: u32 = 2;
pub const WAIT_64: u32 = 4;
pub const WRITE_64: u32 = 5;
const BARRIER: u32 = 6;

/// `CUstreamBatchMemOpParams`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct WordOperation {
    pub kind: u32,
    pub address: u64,
    pub value: u64,
    pub flags: u32,
    pub unused: [u64; 2],
}

pub struct WordOperations {
    pub list: Vec<WordOperation>,
    /// For each operation. A barrier has none, and needs nothing done.
    words: Vec<Option<Bytes>>,
}

impl WordOperation {
    fn word(&self) -> Status<Option<Bytes>> {
        let (size, last_flag) = match self.kind {
            WAIT_32 => (4, 3),
            WAIT_64 => (8, 3),
            WRITE_32 => (4, 1),
            WRITE_64 => (8, 1),
            BARRIER => return Ok(None),
            _ => return Err(Error::NOT_SUPPORTED),
        };
        require(self.flags <= last_flag && self.address.is_multiple_of(size))?;
        let block = memory::find(self.address).ok_or(Error::INVALID_VALUE)?;
        require(matches!(self.kind, WAIT_32 | WAIT_64) || block.is_writable(self.address, size))?;
        Ok(Some(block.span(self.address, size).ok_or(Error::INVALID_VALUE)?.into()))
    }

    /// The flags are `CUstreamWaitValue_flags`.
    fn is_satisfied_by(&self, word: u64) -> bool {
        let unused_bits = if self.kind == WAIT_32 { 32 } else { 0 };
        let (word, value) = (word << unused_bits, self.value << unused_bits);
        match self.flags {
            0 => word.wrapping_sub(value) as i64 >= 0,
            1 => word == value,
            2 => word & value != 0,
            _ => !(word | value) >> unused_bits != 0,
        }
    }
}

impl WordOperations {
    pub fn new(list: Vec<WordOperation>) -> Status<WordOperations> {
        Ok(WordOperations { words: list.iter().map(WordOperation::word).collect::<Status<_>>()?, list })
    }

    pub fn run(&self, context: &Context) {
        for (operation, word) in self.list.iter().zip(&self.words) {
            match word {
                Some(word) if matches!(operation.kind, WRITE_32 | WRITE_64) => word.store(operation.value),
                Some(word) => {
                    while !operation.is_satisfied_by(word.load()) && context.status().is_ok() {
                        std::thread::sleep(POLL_INTERVAL);
                    }
                }
                None => {}
            }
        }
    }
}
