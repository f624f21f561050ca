//! Spreads work over threads only when there is enough of it to pay for them, and only over
//! processors that the rest of a build can spare.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, thread};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::make::{Make, make};
use super::system;

/// The work is a few milliseconds of scanning memory, which does not pay for starting more.
const MOST_THREADS: usize = 8;

static IS_BRIEF: AtomicBool = AtomicBool::new(false);
static LASTING_POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();

/// Lets a large job keep its threads until the process exits, and move to one heap that never
/// shrinks. Both would harm a command that goes on to run programs.
pub fn expect_brief_run() {
    IS_BRIEF.store(true, Ordering::Relaxed);
}

/// Maps `items` in order. Where the system refuses threads, the work is done in turn.
pub fn map<T: Sync, U: Send>(
    items: &[T],
    worth_threads: bool,
    work: impl Fn(&T) -> U + Sync + Send,
) -> Vec<U> {
    let in_turn = || items.iter().map(&work).collect();
    let in_parallel = || items.par_iter().map(&work).collect();
    let in_pool = |pool: Option<&ThreadPool>| pool.map_or_else(in_turn, |pool| pool.install(in_parallel));
    if !worth_threads || items.len() < 2 {
        return in_turn();
    }
    let is_brief = IS_BRIEF.load(Ordering::Relaxed);
    if is_brief {
        system::expect_large_job();
    }
    match make() {
        Make::Withheld if requested_threads().is_none() => in_turn(),
        Make::Absent | Make::Withheld if is_brief => in_pool(lasting_pool()),
        _ if rayon::current_thread_index().is_some() => in_parallel(),
        Make::Absent | Make::Withheld => in_pool(new_pool(thread_limit()).as_ref()),
        // Tokens are held for this one step, since the next may be to wait for another job.
        Make::Jobserver(jobserver) => {
            let tokens: Vec<_> = (1..thread_limit()).map_while(|_| jobserver.try_token()).collect();
            in_pool(new_pool(tokens.len() + 1).as_ref())
        }
    }
}

/// Does `work`, while a thread that would only wait for it does `optional`, if there is such a thread.
pub fn with_spare_thread<T>(optional: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    let Some(Some(pool)) = LASTING_POOL.get() else { return work() };
    pool.in_place_scope(|scope| {
        scope.spawn(|_| optional());
        work()
    })
}

fn requested_threads() -> Option<usize> {
    env::var("RAYON_NUM_THREADS").ok()?.parse().ok().filter(|&count| count > 0)
}

fn processors() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| thread::available_parallelism().map_or(1, usize::from))
}

fn thread_limit() -> usize {
    requested_threads().unwrap_or_else(|| processors().min(MOST_THREADS))
}

/// `None` for one thread, or when the system refuses them.
fn new_pool(threads: usize) -> Option<ThreadPool> {
    (threads > 1).then(|| ThreadPoolBuilder::new().num_threads(threads).build().ok())?
}

fn lasting_pool() -> Option<&'static ThreadPool> {
    let build = || {
        let threads = Some(thread_limit()).filter(|&threads| threads > 1)?;
        // The caller is one of the workers, so it need not sleep while another thread starts.
        ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build().ok()
    };
    LASTING_POOL.get_or_init(build).as_ref()
}
