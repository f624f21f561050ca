//! Passes on each mistake once, and counts how often it happens again.

use std::collections::hash_map;
use std::fmt::{self, Debug};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::races::Streams;
use super::report::{Kind, Report};
use super::selection::Checks;
use super::suppressions::Suppressions;
use crate::interpret::Position;
use crate::ptx::error::Error;
use crate::sync::lock;

/// A JSON object with a `title` and a `count`. The first with a title has the whole report, and the
/// later ones add to its count.
pub type Entry = Value;

/// Where mistakes go.
pub trait Reporter: Send + Sync {
    /// A report for the user, the first time that it happens: the launch may never end.
    fn show(&self, report: &Error);

    fn log(&self, entry: Entry);
}

/// The choice of checks and their findings, which the devices of a process share.
pub struct Inspector {
    pub checks: Checks,
    /// Allocations remember the host's calls, which mean something if the host is the user's program.
    pub(super) traces_host: bool,
    pub streams: Streams,
    pub(super) is_offloading: AtomicBool,
    suppressions: Suppressions,
    reporter: Box<dyn Reporter>,
    titles: Mutex<HashSet<String>>,
}

impl Inspector {
    pub fn new(checks: Checks, suppressions: Suppressions, reporter: impl Reporter + 'static) -> Inspector {
        let ((streams, is_offloading, titles), reporter) = (Default::default(), Box::new(reporter));
        Inspector { checks, traces_host: false, streams, is_offloading, suppressions, reporter, titles }
    }

    /// Whether GCC's offloaded code has been loaded, so that the driver's client is libgomp.
    pub fn is_offloading(&self) -> bool {
        self.is_offloading.load(Ordering::Relaxed)
    }

    pub fn tracing_host(self) -> Inspector {
        Inspector { traces_host: true, ..self }
    }

    /// Returns the report's title, unless it is suppressed.
    pub(super) fn submit(&self, report: &Report) -> Option<String> {
        if self.suppressions.cover(report) {
            return None;
        }
        let title = report.title();
        if !lock(&self.titles).insert(title.clone()) {
            self.repeat(&title, 1);
            return Some(title);
        }
        if !report.is_fault {
            self.reporter.show(&report.into());
        }
        self.reporter.log(report.json());
        Some(title)
    }

    fn repeat(&self, title: &str, times: u64) {
        self.reporter.log(json!({"title": title, "count": times}));
    }
}

impl Debug for Inspector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Inspector({})", self.checks)
    }
}

/// So many calls tell where a library's function, such as `memcpy`, was called from.
const TELLING_CALLS: usize = 3;

/// The kind, the innermost calls, and a number for the other party.
type Occasion = (Kind, [(usize, usize); TELLING_CALLS], u64);

/// Counts one check's findings in one block, so that a mistake in a hot loop costs little.
pub struct Tally {
    inspector: Arc<Inspector>,
    /// The title and the repetitions, or `None` for what turned out to be no mistake.
    seen: HashMap<Occasion, Option<(String, u64)>>,
}

impl Tally {
    pub fn new(inspector: &Arc<Inspector>) -> Self {
        Tally { inspector: inspector.clone(), seen: HashMap::default() }
    }

    /// `describe` is called only the first time.
    pub fn note(&mut self, kind: Kind, at: Position, other: u64, describe: impl FnOnce() -> Option<Report>) {
        let mut calls = at.warp.calls(at.frame, at.pc);
        self.count((kind, std::array::from_fn(|_| calls.next().unwrap_or_default()), other), describe);
    }

    /// The same, for a place that the check has a number for.
    pub fn note_at(&mut self, kind: Kind, site: u32, describe: impl FnOnce() -> Option<Report>) {
        self.count((kind, Default::default(), site.into()), describe);
    }

    fn count(&mut self, occasion: Occasion, describe: impl FnOnce() -> Option<Report>) {
        match self.seen.entry(occasion) {
            hash_map::Entry::Occupied(mut seen) => {
                seen.get_mut().iter_mut().for_each(|(_, times)| *times += 1)
            }
            hash_map::Entry::Vacant(new) => {
                _ = new.insert(describe().and_then(|report| Some((self.inspector.submit(&report)?, 0))))
            }
        }
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        for (title, times) in self.seen.values().flatten().filter(|(_, times)| *times > 0) {
            self.inspector.repeat(title, *times);
        }
    }
}
