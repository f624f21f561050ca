//! Threads that help with launches. They start when they are first needed, and end with the pool.

use std::sync::Mutex;

use crossbeam_channel::{Receiver, Sender};

use super::thread::spawn;
use crate::sync::lock;

type Job = Box<dyn FnOnce() + Send>;

pub struct Pool {
    jobs: (Sender<Job>, Receiver<Job>),
    started: Mutex<usize>,
}

impl Default for Pool {
    fn default() -> Self {
        Pool { jobs: crossbeam_channel::unbounded(), started: Mutex::new(0) }
    }
}

impl Pool {
    /// Has up to `helpers` threads call `job`, soon or late. If the system refuses threads, fewer do.
    pub fn offer(&self, helpers: usize, job: impl FnOnce() + Clone + Send + 'static) {
        let (mut started, (sender, receiver)) = (lock(&self.started), &self.jobs);
        while *started < helpers {
            let jobs = receiver.clone();
            if spawn("nvptx-worker", move || jobs.into_iter().for_each(|job| job())).is_err() {
                break;
            }
            *started += 1;
        }
        for _ in 0..helpers.min(*started) {
            // The pool holds a receiver, so this cannot fail.
            let _ = sender.send(Box::new(job.clone()));
        }
    }
}
