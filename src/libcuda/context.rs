//! A context is a `Device` of its own, with the order of its streams and the fault that has ended it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, OnceLock};

use crate::boundary::open_to_kernels;
use crate::device::Device;
use crate::device::runtime::Cause;
use crate::device::sync::lock;
use crate::driver::Driver;
use crate::fault::error_of;
use crate::handle::{Handle, Table};
use crate::message::{explain, say};
use crate::output::HeldOutput;
use crate::process;
use crate::ptx::error;
use crate::queue::Ticket;
use crate::status::{Error, Status};

pub static CONTEXTS: Table<Context> = Table::new();

// `CUlimit`
pub const STACK_SIZE: u32 = 0;
pub const PRINTF_FIFO_SIZE: u32 = 1;
pub const MALLOC_HEAP_SIZE: u32 = 2;
pub const DEV_RUNTIME_SYNC_DEPTH: u32 = 3;

pub struct Context {
    pub handle: Handle,
    pub ordinal: usize,
    pub driver: &'static Driver,
    pub device: Device,
    pub output: Arc<HeldOutput>,
    pub preferences: Mutex<Preferences>,
    pub order: Mutex<Order>,
    /// Each thread's default stream.
    pub thread_streams: Mutex<BTreeMap<Handle, Handle>>,
    /// The contexts whose memory our kernels may reach.
    pub peers: Mutex<BTreeSet<Handle>>,
    /// How often `cuCtxAttach` has been called, less `cuCtxDetach`.
    pub attachments: Mutex<u32>,
    error: OnceLock<Error>,
}

/// The work that orders a context's streams without the client saying so.
#[derive(Default)]
pub struct Order {
    /// The last in the legacy default stream, which all blocking streams follow.
    pub legacy: Ticket,
    /// All streams follow this.
    pub barrier: Ticket,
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
        device.iter().filter(|_| driver.options.is_unified).for_each(open_to_kernels);
        let limits = [1024, crate::output::MOST_HELD_BYTES as u64, 0, 2, 2048, 64, 0];
        Ok(Context {
            handle,
            ordinal,
            driver,
            device: device.map_err(|reason| explain(Error::OUT_OF_MEMORY, reason))?,
            output,
            preferences: Mutex::new(Preferences { flags, cache: 0, shared_banks: 1, limits }),
            order: Mutex::default(),
            thread_streams: Mutex::default(),
            peers: Mutex::default(),
            attachments: Mutex::default(),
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
        self.fail_with(error_of(cause), message);
    }

    pub fn fail_with(&self, error: Error, message: error::Error) {
        self.error.get_or_init(|| {
            self.output.deliver();
            say(message);
            process::note_fault(error);
            error
        });
        self.device.cancel();
    }

    pub fn stack_limit(&self) -> u64 {
        lock(&self.preferences).limits[STACK_SIZE as usize]
    }

    /// All that has been submitted, and is not done.
    pub fn backlog(&self) -> Vec<Ticket> {
        self.driver.queue.unfinished(Ticket::default(), |origin| origin.context == self.handle)
    }

    pub fn wait_for(&self, work: Vec<Ticket>) -> Status {
        self.driver.queue.wait(work);
        self.output.deliver();
        self.status()
    }

    /// Returns a fault that has ended the work, and shows what finished kernels have printed.
    pub fn poll(&self, work: Vec<Ticket>) -> Status {
        match self.driver.queue.poll(work) {
            true => self.wait_for(Vec::new()),
            false => self.status().and(Err(Error::NOT_READY)),
        }
    }

    pub fn synchronize(&self) -> Status {
        self.wait_for(self.backlog())
    }
}

// None has a destructor, since clients call us from `atexit`, after a thread's destructors have run.
thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(Handle::NULL) };
    static THREAD: Handle = Handle::unique();
    static BELOW: ManuallyDrop<RefCell<Vec<Handle>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// Tells this thread from all others.
pub fn this_thread() -> Handle {
    THREAD.with(|thread| *thread)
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
