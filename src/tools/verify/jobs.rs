//! Runs long jobs side by side, within make's jobserver when there is one.

use std::cmp::Reverse;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;

use crate::io::make::{Make, make};
use crate::io::process;

/// How long a helper waits before it asks make for a token again.
const TOKEN_RETRY: Duration = Duration::from_millis(20);

/// Maps `items` in order, with at most `limit` jobs at once (default: one for each processor).
/// The heaviest start first, so that no long job is left to run alone at the end.
pub fn map<T: Sync, U: Send + Sync>(
    items: &[T],
    limit: Option<usize>,
    weight: impl Fn(&T) -> usize,
    job: impl Fn(&T) -> U + Sync,
) -> Vec<U> {
    let mut order: Vec<_> = (0..items.len()).collect();
    order.sort_by_key(|&index| Reverse(weight(&items[index])));
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let drain = || {
        while let Some(&index) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
            results[index].get_or_init(|| job(&items[index]));
        }
    };
    let workers = match (make(), limit) {
        _ if items.len() < 2 => 1,
        (_, Some(limit)) => limit.min(process::most_at_once()),
        (Make::Withheld, None) => 1,
        _ => thread::available_parallelism().map_or(1, usize::from).min(process::most_at_once()),
    };
    drain_with_helpers(workers.min(items.len()).saturating_sub(1), &drain);
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// Starts as many of the helpers as the system allows.
fn drain_with_helpers(helpers: usize, drain: &(impl Fn() + Sync)) {
    let (unfinished, finished) = crossbeam_channel::bounded::<()>(0);
    let help = || {
        let Make::Jobserver(jobserver) = make() else { return drain() };
        loop {
            if let Some(_token) = jobserver.try_token() {
                return drain();
            }
            if finished.recv_timeout(TOKEN_RETRY) != Err(RecvTimeoutError::Timeout) {
                return;
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..helpers {
            if thread::Builder::new().spawn_scoped(scope, help).is_err() {
                break;
            }
        }
        // This thread works on the token that make started us with, so it never waits for one.
        drain();
        drop(unfinished);
    });
}
