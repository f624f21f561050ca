//! Threads that help with launches. They start when they are first needed, and end with the pool.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use super::thread::spawn;
use crate::sync::lock;

/// Going to sleep and being woken takes about this long, so a thread first waits as long awake.
const SPIN: Duration = Duration::from_micros(100);

type Job = Box<dyn FnOnce() + Send>;

pub struct Pool {
    jobs: (Sender<Job>, Receiver<Job>),
    started: Mutex<usize>,
    /// Only one thread waits awake, so that a short launch costs no more on a large machine.
    is_one_awake: Arc<AtomicBool>,
}

impl Default for Pool {
    fn default() -> Self {
        Pool { jobs: crossbeam_channel::unbounded(), started: Mutex::new(0), is_one_awake: Arc::default() }
    }
}

/// Asks for a short while, and lets any other thread have the processor meanwhile.
pub fn spin_until<T>(mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    ask().or_else(|| {
        let start = Instant::now();
        let mut answers = std::iter::repeat_with(|| {
            std::thread::yield_now();
            ask()
        });
        answers.find(|answer| answer.is_some() || start.elapsed() > SPIN)?
    })
}

fn next_job(jobs: &Receiver<Job>, is_one_awake: &AtomicBool) -> Option<Job> {
    let mut job = None;
    if !is_one_awake.swap(true, Ordering::Relaxed) {
        job = spin_until(|| jobs.try_recv().ok());
        is_one_awake.store(false, Ordering::Relaxed);
    }
    job.or_else(|| jobs.recv().ok())
}

impl Pool {
    /// Has the `number`th helper of a launch call `job`, soon or late. If the system refuses threads, none may.
    pub fn offer(&self, number: usize, job: impl FnOnce() + Send + 'static) {
        let (mut started, (sender, receiver)) = (lock(&self.started), &self.jobs);
        if *started < number {
            let (jobs, is_one_awake) = (receiver.clone(), self.is_one_awake.clone());
            let serve = move || std::iter::from_fn(|| next_job(&jobs, &is_one_awake)).for_each(|job| job());
            if spawn("nvptx-worker", serve).is_err() {
                return;
            }
            *started += 1;
        }
        // The pool holds a receiver, so this cannot fail.
        let _ = sender.send(Box::new(job));
    }
}
