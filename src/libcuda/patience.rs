//! How long work may be held back, or wait behind a kernel that does not end.
//!
//! A long time shows missing waits more surely. But a host that spins on pinned memory loses all of
//! it in each round, so it shrinks while the host seems to be waiting for it to run out.

use std::time::{Duration, Instant};

const USUAL: Duration = Duration::from_millis(100);
/// A run on one thread repeats exactly as long as the patience never runs out.
const FOR_EXACT_RUNS: Duration = Duration::from_secs(1);
const LEAST: Duration = Duration::from_millis(1);
/// A host that submits more this soon after the old work has finished was waiting for it.
const PROMPT: Duration = Duration::from_millis(10);
/// It is whole again when it has not run out for so many times its length.
const RECOVERY: u32 = 50;

pub struct Patience {
    whole: Duration,
    length: Duration,
    last_ran_out: Instant,
    has_just_run_out: bool,
}

impl Patience {
    pub fn new(is_exact: bool) -> Patience {
        let whole = if is_exact { FOR_EXACT_RUNS } else { USUAL };
        Patience { whole, length: whole, last_ran_out: Instant::now(), has_just_run_out: false }
    }

    pub fn length(&self) -> Duration {
        self.length
    }

    pub fn ran_out(&mut self, now: Instant) {
        (self.last_ran_out, self.has_just_run_out) = (now, true);
    }

    /// For each submission. Says whether it has become shorter.
    pub fn adapt(&mut self, now: Instant, last_progress: Instant) -> bool {
        let before = self.length;
        if std::mem::take(&mut self.has_just_run_out) {
            let was_waiting = now < last_progress + PROMPT;
            self.length = if was_waiting { before / 2 } else { before * 2 }.clamp(LEAST, self.whole);
        } else if now > self.last_ran_out + before * RECOVERY {
            self.length = self.whole;
        }
        self.length < before
    }
}
