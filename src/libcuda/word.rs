//! A stream's own reads and writes of single words, as in `cuStreamWaitValue32`.

use std::time::Duration;

use crate::boundary::Bytes;
use crate::context::Context;
use crate::memory;
use crate::ptx::error;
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
        Ok(Some(block.span(self.address, size).ok_or(Error::INVALID_VALUE)?.into()))
    }

    fn is_write(&self) -> bool {
        matches!(self.kind, WRITE_32 | WRITE_64)
    }

    /// A word never lies across two mappings, so its first byte tells.
    fn is_open_to(&self, ordinal: usize) -> bool {
        let block = memory::find(self.address).filter(|_| self.kind != BARRIER);
        block.is_none_or(|block| block.lets_in(ordinal, self.address..self.address + 1, self.is_write()))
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

    /// Why a device may not make them, if so.
    pub fn refusal(&self, ordinal: usize) -> Option<String> {
        let operation @ WordOperation { address, .. } =
            self.list.iter().find(|own| !own.is_open_to(ordinal))?;
        let verb = if operation.is_write() { "write" } else { "read" };
        Some(format!("cuMemSetAccess has not let device {ordinal} {verb} the word at {address:#x}"))
    }

    pub fn run(&self, context: &Context) {
        if let Some(cause) = self.refusal(context.ordinal) {
            return context.fail_with(Error::ILLEGAL_ADDRESS, error::Error::new(cause));
        }
        for (operation, word) in self.list.iter().zip(&self.words) {
            match word {
                Some(word) if operation.is_write() => word.store(operation.value),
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
