//! Runs long jobs side by side, within make's jobserver when there is one.

use std::cmp::Reverse;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_channel::select;
use jobserver::{Client, FromEnvErrorKind};
use rayon::ThreadPoolBuilder;

use super::process::MOST_AT_ONCE;

enum Make {
    Absent,
    Jobserver(Client),
    /// It names a jobserver but did not pass it on, so its other jobs may fill the machine.
    Withheld,
}

fn make() -> &'static Make {
    static MAKE: OnceLock<Make> = OnceLock::new();
    MAKE.get_or_init(|| {
        // SAFETY: this runs once, when the inputs have been closed again and no program is
        // running, so an open pipe with a number that make named is make's.
        match unsafe { Client::from_env_ext(true) }.client {
            Ok(client) => Make::Jobserver(client),
            Err(error) => match error.kind() {
                FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver => Make::Absent,
                _ => Make::Withheld,
            },
        }
    })
}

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
    if items.len() > 1 {
        let workers = match (make(), limit) {
            (_, Some(limit)) => limit,
            (Make::Withheld, None) => 1,
            _ => std::thread::available_parallelism().map_or(1, usize::from),
        };
        drain_with_helpers(workers.min(items.len()).min(MOST_AT_ONCE) - 1, &drain);
    }
    drain();
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// Does nothing when there are no helpers, or the system refuses threads.
fn drain_with_helpers(helpers: usize, drain: &(impl Fn() + Sync)) -> Option<()> {
    let pool = (helpers > 0).then(|| ThreadPoolBuilder::new().num_threads(helpers).build().ok())??;
    let (grant, tokens) = crossbeam_channel::unbounded();
    let broker = match make() {
        Make::Jobserver(client) => {
            Some(client.clone().into_helper_thread(move |token| drop(grant.send(token))).ok()?)
        }
        _ => None,
    };
    let (unfinished, finished) = crossbeam_channel::bounded::<()>(0);
    pool.in_place_scope(|scope| {
        for _ in 0..helpers {
            match &broker {
                None => scope.spawn(|_| drain()),
                Some(broker) => {
                    broker.request_token();
                    scope.spawn(|_| {
                        select! {
                            recv(tokens) -> token => if let Ok(Ok(_held)) = token { drain() },
                            recv(finished) -> _ => {}
                        }
                    });
                }
            }
        }
        // This thread works on the token that make started us with, so it never waits for one.
        drain();
        drop(unfinished);
    });
    Some(())
}
