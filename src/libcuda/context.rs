//! A context is a `Device` of its own, with its streams' queues and the fault that has ended it.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use crate::device::Device;
use crate::device::runtime::Cause;
use crate::device::sync::lock;
use crate::driver::Driver;
use crate::fault::error_of;
use crate::handle::{Handle, Table};
use crate::message::{explain, say};
use crate::output::HeldOutput;
use crate::ptx::error;
use crate::queue::{Milestone, Queue};
use crate::status::{Error, Status};

pub static CONTEXTS: Table<Context> = Table::new();

// `CUlimit`
pub const STACK_SIZE: u32 = 0;
pub const MALLOC_HEAP_SIZE: u32 = 2;

pub struct Context {
    pub handle: Handle,
    pub ordinal: usize,
    pub driver: &'static Driver,
    pub device: Device,
    pub output: Arc<HeldOutput>,
    pub preferences: Mutex<Preferences>,
    /// That of the legacy default stream.
    pub default_queue: Arc<Queue>,
    /// The others, each with whether it takes turns with that one. A destroyed stream's is here until
    /// it has run dry.
    queues: Mutex<Vec<(Weak<Queue>, bool)>>,
    error: OnceLock<Error>,
}

/// What a client may set and read back. Only the stack's limit changes anything here.
pub struct Preferences {
    pub flags: u32,
    pub cache: u32,
    pub shared_banks: u32,
    /// By `CUlimit`. The device keeps that of the heap.
    pub limits: [u64; 7],
}

impl Context {
    pub fn new(driver: &'static Driver, handle: Handle, ordinal: usize, flags: u32) -> Status<Context> {
        let output = Arc::new(HeldOutput::default());
        let device = Device::new(driver.settings.clone(), driver.addresses.clone(), output.clone());
        let limits = [1024, crate::output::MOST_HELD_BYTES as u64, 0, 2, 2048, 64, 0];
        Ok(Context {
            handle,
            ordinal,
            driver,
            device: device.map_err(|reason| explain(Error::OUT_OF_MEMORY, reason))?,
            output,
            preferences: Mutex::new(Preferences { flags, cache: 0, shared_banks: 1, limits }),
            default_queue: Arc::default(),
            queues: Mutex::default(),
            error: OnceLock::new(),
        })
    }

    /// This thread's context, even if it has had a fault.
    pub fn current() -> Status<Arc<Context>> {
        match CURRENT.get() {
            Handle::NULL => Err(Error::INVALID_CONTEXT),
            handle => CONTEXTS.get(handle).map_err(|_| Error::CONTEXT_IS_DESTROYED),
        }
    }

    /// This thread's context, if it can still work.
    pub fn working() -> Status<Arc<Context>> {
        Context::current().and_then(|context| context.status().map(|()| context))
    }

    /// A null handle means the current one.
    pub fn named(handle: Handle) -> Status<Arc<Context>> {
        match handle {
            Handle::NULL => Context::current(),
            handle => CONTEXTS.get(handle).map_err(|_| Error::INVALID_CONTEXT),
        }
    }

    pub fn status(&self) -> Status {
        self.error.get().map_or(Ok(()), |error| Err(*error))
    }

    /// As on a GPU, the first fault ends all of the context's work, and every later call returns it.
    /// The message comes first, since the client may exit as soon as it sees the error.
    pub fn fail(&self, cause: &Cause, message: error::Error) {
        self.error.get_or_init(|| {
            self.output.deliver();
            say(message);
            error_of(cause)
        });
        self.device.cancel();
    }

    pub fn stack_limit(&self) -> u64 {
        lock(&self.preferences).limits[STACK_SIZE as usize]
    }

    pub fn new_queue(&self, is_blocking: bool) -> Arc<Queue> {
        let (queue, mut queues) = (Arc::default(), lock(&self.queues));
        queues.retain(|(queue, _)| queue.strong_count() > 0);
        queues.push((Arc::downgrade(&queue), is_blocking));
        queue
    }

    /// The ends of the work in the queues but the default one: in all, or only in the blocking ones.
    pub fn backlogs(&self, only_blocking: bool) -> Vec<Milestone> {
        let queues = lock(&self.queues);
        let chosen = queues.iter().filter(|(_, is_blocking)| *is_blocking || !only_blocking);
        chosen.filter_map(|(queue, _)| queue.upgrade()?.backlog()).collect()
    }

    pub fn wait_for(&self, milestones: impl IntoIterator<Item = Milestone>) -> Status {
        milestones.into_iter().for_each(|milestone| milestone.wait());
        self.output.deliver();
        self.status()
    }

    pub fn synchronize(&self) -> Status {
        self.wait_for(self.backlogs(false).into_iter().chain(self.default_queue.backlog()))
    }
}

// Neither has a destructor, since clients call us from `atexit`, after a thread's destructors have run.
thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(Handle::NULL) };
    static BELOW: ManuallyDrop<RefCell<Vec<Handle>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// The top of this thread's stack of contexts.
pub fn current_handle() -> Handle {
    CURRENT.get()
}

pub fn push(handle: Handle) {
    let previous = CURRENT.replace(handle);
    if previous != Handle::NULL {
        BELOW.with(|below| below.borrow_mut().push(previous));
    }
}

pub fn pop() -> Handle {
    BELOW.with(|below| {
        let mut below = below.borrow_mut();
        let next = below.pop().unwrap_or(Handle::NULL);
        below.shrink_to_fit();
        CURRENT.replace(next)
    })
}
