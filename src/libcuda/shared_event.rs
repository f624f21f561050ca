//! What the processes that share an event have in common.
//!
//! The first word of a shared block counts the event's recordings. When one happens, its stream writes its
//! number to a word of its own, for which any process can wait.

use std::sync::{Arc, Mutex};

use crate::boundary::Bytes;
use crate::command::Command;
use crate::context::Context;
use crate::device::sync::lock;
use crate::memory::{self, Block};
use crate::queue::Ticket;
use crate::sharing::{Shared, export};
use crate::status::{Error, Status};
use crate::word::{WAIT_64, WRITE_64, WordOperation, WordOperations};

/// Recordings take turns with these words, since they may happen in any order.
const SLOTS: u64 = 511;

pub struct SharedEvent {
    pub block: Arc<Block>,
    /// The latest recording that this process knows of.
    known: Mutex<u64>,
}

impl SharedEvent {
    pub fn new(context: &Context) -> Status<SharedEvent> {
        let zeros = [0; 8 * (1 + SLOTS as usize)];
        let block = memory::allocate_hidden(context, zeros.len() as u64, "an event")?;
        block.allocation.whole().write(&zeros);
        // Later, work may be using it.
        let event = SharedEvent::over(block);
        export(&event.block, Shared::Event).map(|_| event)
    }

    pub fn over(block: Arc<Block>) -> SharedEvent {
        SharedEvent { block, known: Mutex::new(0) }
    }

    fn count(&self) -> Status<Bytes> {
        self.block.span(self.block.address, 8).map(Bytes::from).ok_or(Error::INVALID_HANDLE)
    }

    fn command(&self, kind: u32, number: u64) -> Status<Command> {
        let address = self.block.address + 8 * (1 + number % SLOTS);
        let operation = WordOperation { kind, address, value: number, ..WordOperation::default() };
        Ok(Command::Words(Arc::new(WordOperations::new(vec![operation])?)))
    }

    /// Tells the others of a recording, which happens with some work of ours.
    pub fn announce(&self, context: &Arc<Context>, work: Ticket) -> Status<Ticket> {
        let (mut known, count) = (lock(&self.known), self.count()?);
        *known = count.load().wrapping_add(1);
        count.store(*known);
        let ticket = self.command(WRITE_64, *known)?.submit(context, false, vec![work])?;
        // Another process may wait at any time, and we would not know.
        let _ = context.driver.queue.poll(vec![ticket]);
        Ok(ticket)
    }

    /// Work that ends with another process's recording, if there has been a new one.
    pub fn news(&self, context: &Arc<Context>) -> Status<Option<Ticket>> {
        let (mut known, latest) = (lock(&self.known), self.count()?.load());
        if std::mem::replace(&mut *known, latest) == latest {
            return Ok(None);
        }
        self.command(WAIT_64, latest)?.submit(context, false, Vec::new()).map(Some)
    }
}

impl Drop for SharedEvent {
    fn drop(&mut self) {
        // Its context may have freed it.
        let _ = self.block.free();
    }
}
