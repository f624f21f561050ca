//! Streams, and the rules by which the default stream takes turns with the others.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use crate::capture;
use crate::command::Command;
use crate::context::{Context, Order, this_thread};
use crate::device::sync::lock;
use crate::graph::{Action, AttributeValue, Operation};
use crate::handle::{Handle, Table};
use crate::queue::{Origin, Ticket};
use crate::status::{Error, Status};

pub static STREAMS: Table<Stream> = Table::new();

/// `CU_STREAM_NON_BLOCKING`
pub const NON_BLOCKING: u32 = 1;
const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);
/// With more unfinished work than this, the host is held up, as when a GPU's queue is full.
const LONGEST_QUEUE: usize = 1 << 16;

/// The hints that the client has given, by the stream's id and the `CUstreamAttrID`.
pub static ATTRIBUTES: Mutex<BTreeMap<u64, BTreeMap<u32, AttributeValue>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// Whether the call in progress came through a `_ptsz` or `_ptds` name, for which a null stream is
    /// the thread's own.
    pub static DEFAULT_IS_PER_THREAD: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone)]
pub struct Stream {
    pub context: Arc<Context>,
    pub flags: u32,
    pub id: u64,
    /// Its last work. `None` for the legacy stream, whose context keeps that.
    last: Option<Arc<Mutex<Ticket>>>,
}

impl Stream {
    pub fn new(context: Arc<Context>, flags: u32) -> Stream {
        context.driver.has_streams.store(true, Ordering::Relaxed);
        Stream { context, flags, id: Handle::unique().0, last: Some(Arc::default()) }
    }

    pub fn legacy(context: Arc<Context>) -> Stream {
        Stream { id: context.handle.0, context, flags: 0, last: None }
    }

    /// For a question about the stream itself.
    pub fn find(handle: Handle) -> Status<Stream> {
        match handle {
            Handle::NULL if DEFAULT_IS_PER_THREAD.get() => Stream::find(PER_THREAD),
            Handle::NULL | LEGACY => Context::current().map(Stream::legacy),
            PER_THREAD => {
                let context = Context::current()?;
                let new = || STREAMS.add(Stream::new(context.clone(), 0));
                Stream::find(*lock(&context.thread_streams).entry(this_thread()).or_insert_with(new))
            }
            handle => STREAMS.get(handle).map(Arc::unwrap_or_clone),
        }
    }

    /// For giving it work, or waiting for that.
    pub fn named(handle: Handle) -> Status<Stream> {
        let stream = Stream::find(handle)?;
        if stream.is_legacy() {
            capture::forbid_legacy_stream(stream.context.handle)?;
        }
        Ok(stream)
    }

    /// For what cannot go into a graph. `action` says what that is.
    pub fn uncaptured(handle: Handle, action: &str) -> Status<Stream> {
        let stream = Stream::named(handle)?;
        capture::forbid_in_stream(stream.id, Error::STREAM_CAPTURE_UNSUPPORTED, action).map(|()| stream)
    }

    /// Its work is still done.
    pub fn close(&self) {
        capture::abandon(self.id);
        lock(&ATTRIBUTES).remove(&self.id);
    }

    pub fn is_legacy(&self) -> bool {
        self.last.is_none()
    }

    pub fn is_captured(&self) -> bool {
        capture::with(self.id, |_| ()).is_some()
    }

    pub fn origin(&self) -> Origin {
        Origin { context: self.context.handle, is_blocking: self.flags & NON_BLOCKING == 0 }
    }

    /// Whether the context has a stream whose later work would not wait for this one's.
    pub fn has_rival(&self) -> bool {
        STREAMS.all().iter().any(|other| {
            let is_ordered = other.id == self.id || (self.is_legacy() && other.origin().is_blocking);
            other.context.handle == self.context.handle && !is_ordered
        }) || !self.origin().is_blocking
    }

    fn predecessors(&self, order: &Order) -> Vec<Ticket> {
        let Some(last) = &self.last else {
            let is_own = |origin: Origin| origin.is_blocking && origin.context == self.context.handle;
            let mut blocking = self.context.driver.queue.unfinished(order.legacy, is_own);
            blocking.push(order.barrier);
            return blocking;
        };
        let legacy = if self.origin().is_blocking { order.legacy } else { Ticket::default() };
        vec![order.barrier, legacy, *lock(last)]
    }

    /// All that new work must wait for.
    pub fn backlog(&self) -> Vec<Ticket> {
        self.predecessors(&lock(&self.context.order))
    }

    /// Whether new work could start at once.
    pub fn is_clear(&self) -> bool {
        self.context.driver.queue.is_done(self.backlog())
    }

    /// Waits until the calling thread may do the stream's next work itself.
    pub fn wait_until_clear(&self) -> Status {
        self.context.wait_for(self.backlog())
    }

    /// What a client waits for or asks about. Only the legacy stream answers for other streams too.
    pub fn unfinished(&self) -> Vec<Ticket> {
        self.last.as_ref().map_or_else(|| self.backlog(), |last| vec![*lock(last)])
    }

    /// Makes whatever `submit` submits the stream's next work. It is given what that must wait for, and
    /// returns the piece that ends it, which must be of this stream's origin.
    pub fn extend(&self, submit: impl FnOnce(Vec<Ticket>) -> Status<Ticket>) -> Status<Ticket> {
        if self.context.driver.queue.length() > LONGEST_QUEUE {
            self.context.driver.queue.wait(self.unfinished());
        }
        self.context.status()?;
        let mut order = lock(&self.context.order);
        let ticket = submit(self.predecessors(&order))?;
        match &self.last {
            Some(last) => *lock(last) = ticket,
            None => order.legacy = ticket,
        }
        Ok(ticket)
    }

    /// Has a command run in its turn, and also after some `others`.
    pub fn submit(&self, command: Command, others: &[Ticket]) -> Status<Ticket> {
        self.extend(|mut dependencies| {
            dependencies.extend(others);
            command.submit(&self.context, self.origin().is_blocking, dependencies)
        })
    }

    /// Adds a node to the stream's graph. `None` unless it is being captured.
    pub fn capture(&self, operation: impl FnOnce() -> Operation) -> Option<Status> {
        let action = || Action { operation: operation(), context: Some(self.context.clone()) };
        capture::with(self.id, |capture| capture.add(self.id, action()))
    }

    /// Submits or captures a command.
    pub fn enqueue(&self, command: Command) -> Status {
        self.context.status()?;
        self.capture(|| Operation::Command(command.clone())).unwrap_or_else(|| {
            command.announce(&self.context);
            self.submit(command, &[]).map(drop)
        })
    }
}

/// Has all later work of a context, in whatever stream, wait for some other work.
pub fn make_context_wait(context: &Arc<Context>, other: Ticket) -> Status {
    let mut order = lock(&context.order);
    order.barrier = Command::Nothing.submit(context, false, vec![order.barrier, other])?;
    Ok(())
}
