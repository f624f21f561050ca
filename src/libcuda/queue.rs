//! Work that a thread of ours does in order, while the client goes on.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::device::schedule::spawn;
use crate::device::sync::{lock, wait_while};

/// A thread ends when it has had no work for this long, so that idle streams cost nothing.
const LONGEST_IDLE: Duration = Duration::from_secs(1);

/// It must not panic.
pub type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    has_work: Condvar,
    has_advanced: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    submitted: u64,
    completed: u64,
    has_thread: bool,
    is_closed: bool,
}

/// The moment at which a queue has done some number of jobs.
#[derive(Clone)]
pub struct Milestone(Arc<Queue>, u64);

impl Milestone {
    pub fn is_reached(&self) -> bool {
        lock(&self.0.state).completed >= self.1
    }

    pub fn wait(&self) {
        drop(wait_while(&self.0.has_advanced, lock(&self.0.state), |state| state.completed < self.1));
    }
}

impl Queue {
    /// Fails if the system refuses a thread.
    pub fn submit(self: &Arc<Self>, job: Job) -> io::Result<Milestone> {
        let mut state = lock(&self.state);
        if !state.has_thread {
            let queue = self.clone();
            spawn("nvptx-stream", move || queue.work())?;
            state.has_thread = true;
        }
        state.jobs.push_back(job);
        state.submitted += 1;
        let end = Milestone(self.clone(), state.submitted);
        drop(state);
        self.has_work.notify_one();
        Ok(end)
    }

    /// The end of all that has been submitted, or `None` if that is done.
    pub fn backlog(self: &Arc<Self>) -> Option<Milestone> {
        let state = lock(&self.state);
        (state.completed < state.submitted).then(|| Milestone(self.clone(), state.submitted))
    }

    /// Says that no more work is expected. What has been submitted is still done.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.has_work.notify_one();
    }

    fn work(&self) {
        while let Some(job) = self.next_job() {
            job();
            lock(&self.state).completed += 1;
            self.has_advanced.notify_all();
        }
    }

    fn next_job(&self) -> Option<Job> {
        let is_idle = |state: &mut State| state.jobs.is_empty() && !state.is_closed;
        let waited = self.has_work.wait_timeout_while(lock(&self.state), LONGEST_IDLE, is_idle);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
        let job = state.jobs.pop_front();
        state.has_thread = job.is_some();
        job
    }
}
