//! Streams, and the rules by which the default stream takes turns with the others.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::context::Context;
use crate::device::runtime::Fault;
use crate::handle::{Handle, Table};
use crate::message::explain;
use crate::ptx::error;
use crate::queue::{Milestone, Queue};
use crate::status::{Error, Status};

pub static STREAMS: Table<Stream> = Table::new();

/// `CU_STREAM_NON_BLOCKING`
pub const NON_BLOCKING: u32 = 1;
const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);

thread_local! {
    /// Whether the call in progress came through a `_ptsz` or `_ptds` name, for which a null stream is
    /// the thread's own.
    pub static DEFAULT_IS_PER_THREAD: Cell<bool> = const { Cell::new(false) };
    /// Tells this thread's default streams from those of others.
    static THREAD: Handle = Handle::unique();
}

#[derive(Clone)]
pub struct Stream {
    pub context: Arc<Context>,
    pub flags: u32,
    pub id: u64,
    queue: Arc<Queue>,
    /// The thread whose default stream it is.
    thread: Option<Handle>,
}

impl Stream {
    pub fn new(context: Arc<Context>, flags: u32) -> Stream {
        let queue = context.new_queue(flags & NON_BLOCKING == 0);
        Stream { context, flags, id: Handle::unique().0, queue, thread: None }
    }

    pub fn named(handle: Handle) -> Status<Stream> {
        match handle {
            Handle::NULL if DEFAULT_IS_PER_THREAD.get() => Stream::named(PER_THREAD),
            Handle::NULL | LEGACY => Context::current().map(|context| {
                let (id, queue) = (context.handle.0, context.default_queue.clone());
                Stream { context, flags: 0, id, queue, thread: None }
            }),
            PER_THREAD => Context::current().map(Stream::of_this_thread),
            handle => STREAMS.get(handle).map(Arc::unwrap_or_clone),
        }
    }

    fn of_this_thread(context: Arc<Context>) -> Stream {
        let thread = Some(THREAD.with(|thread| *thread));
        let is_own = |stream: &Arc<Stream>| stream.thread == thread && Arc::ptr_eq(&stream.context, &context);
        let own = STREAMS.all().into_iter().find(is_own);
        Arc::unwrap_or_clone(own.unwrap_or_else(|| {
            STREAMS.insert(Handle::unique(), Stream { thread, ..Stream::new(context, 0) })
        }))
    }

    pub fn close(&self) {
        self.queue.close();
    }

    /// What new work must wait for in other streams.
    fn predecessors(&self) -> Vec<Milestone> {
        if Arc::ptr_eq(&self.queue, &self.context.default_queue) {
            self.context.backlogs(true)
        } else if self.flags & NON_BLOCKING == 0 {
            self.context.default_queue.backlog().into_iter().collect()
        } else {
            Vec::new()
        }
    }

    /// All that new work must wait for.
    fn backlog(&self) -> Vec<Milestone> {
        self.predecessors().into_iter().chain(self.queue.backlog()).collect()
    }

    /// Whether new work would start at once.
    pub fn is_clear(&self) -> bool {
        self.backlog().is_empty()
    }

    /// Waits until the calling thread may do the stream's next work itself.
    pub fn wait_until_clear(&self) -> Status {
        self.context.wait_for(self.backlog())
    }

    /// What a client waits for or asks about. Only the legacy stream answers for other streams too.
    pub fn unfinished(&self) -> Vec<Milestone> {
        match Arc::ptr_eq(&self.queue, &self.context.default_queue) {
            true => self.backlog(),
            false => self.queue.backlog().into_iter().collect(),
        }
    }

    /// Has `work` done in its turn, unless the context has had a fault by then.
    pub fn submit(&self, work: impl FnOnce(&Context) + Send + 'static) -> Status<Milestone> {
        self.submit_even_after_fault(|context| context.status().map_or((), |()| work(context)))
    }

    pub fn submit_even_after_fault(&self, work: impl FnOnce(&Context) + Send + 'static) -> Status<Milestone> {
        self.context.status()?;
        let (context, predecessors) = (self.context.clone(), self.predecessors());
        let job = move || {
            predecessors.iter().for_each(Milestone::wait);
            if catch_unwind(AssertUnwindSafe(|| work(&context))).is_err() {
                let fault = Fault::of_panic();
                context.fail(&fault.cause, (&fault).into());
            }
        };
        self.queue.submit(Box::new(job)).map_err(|cause| {
            explain(Error::OPERATING_SYSTEM, error::Error::io("cannot start a thread for a stream", &cause))
        })
    }
}
