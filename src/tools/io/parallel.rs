//! Spreads work over threads only when there is enough of it to pay for them.

use std::sync::OnceLock;
use std::thread;

use rayon::prelude::*;
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use super::system;

/// Maps `items` in order. `RAYON_NUM_THREADS` sets the number of threads.
pub fn map<T: Sync, U: Send>(
    items: &[T],
    worth_threads: bool,
    work: impl Fn(&T) -> U + Sync + Send,
) -> Vec<U> {
    match (worth_threads && items.len() > 1).then(pool).flatten() {
        Some(pool) => pool.install(|| items.par_iter().map(work).collect()),
        None => items.iter().map(work).collect(),
    }
}

/// `None` when there is one processor, or the system refuses threads; the work is then done in turn.
fn pool() -> Option<&'static ThreadPool> {
    static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
    let spawn = |worker: ThreadBuilder| {
        thread::Builder::new().spawn(|| worker.run()).map(|thread| system::run_elsewhere(&thread))
    };
    // The caller is one of the workers, so it need not sleep while another thread starts.
    POOL.get_or_init(|| {
        system::expect_large_job();
        ThreadPoolBuilder::new().use_current_thread().spawn_handler(spawn).build().ok()
    })
    .as_ref()
    .filter(|pool| pool.current_num_threads() > 1)
}
