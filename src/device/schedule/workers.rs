//! The threads that work on one launch, and how it has ended.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};

use super::pool::spin_until;
use crate::runtime::Fault;
use crate::sync::{lock, wait_while};

#[derive(Default)]
pub struct Workers {
    working: AtomicUsize,
    has_failed: AtomicBool,
    outcome: Mutex<Outcome>,
    all_have_left: Condvar,
}

#[derive(Default)]
struct Outcome {
    fault: Option<Fault>,
    is_awaited: bool,
}

/// A thread's part in a launch. Dropping it, even in a panic, lets the launch end.
pub struct WorkerGuard<'w>(&'w Workers);

impl Workers {
    pub fn join(&self) -> WorkerGuard<'_> {
        self.working.fetch_add(1, Ordering::SeqCst);
        WorkerGuard(self)
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// Only the first fault counts; the other threads stop at the end of their turns.
    pub fn fail(&self, fault: Fault) {
        lock(&self.outcome).fault.get_or_insert(fault);
        self.has_failed.store(true, Ordering::Relaxed);
    }

    /// Waits for the blocks that other threads are running.
    pub fn outcome(&self) -> Result<(), Fault> {
        let is_over = || self.working.load(Ordering::SeqCst) == 0;
        spin_until(|| is_over().then_some(()));
        let mut outcome = wait_while(&self.all_have_left, lock(&self.outcome), |outcome| {
            outcome.is_awaited = !is_over();
            outcome.is_awaited
        });
        outcome.fault.take().map_or(Ok(()), Err)
    }
}

impl Drop for WorkerGuard<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.fail(Fault::of_panic());
        }
        if self.0.working.fetch_sub(1, Ordering::SeqCst) == 1 && lock(&self.0.outcome).is_awaited {
            self.0.all_have_left.notify_all();
        }
    }
}
