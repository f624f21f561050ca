//! The host's copy of a mapping or of a variable, and which of the two has the newer bytes.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

/// Reads the host's memory, which the program may have given back. False if it has.
pub fn read_host(address: u64, bytes: &mut [u8]) -> bool {
    static MEMORY: LazyLock<Option<File>> = LazyLock::new(|| File::open("/proc/self/mem").ok());
    MEMORY.as_ref().is_some_and(|memory| memory.read_exact_at(bytes, address).is_ok())
}

/// Whether any of some bytes of the host's is not zero.
pub fn host_has_data(range: Range<u64>) -> bool {
    let mut buffer = [0; 4096];
    range.clone().step_by(buffer.len()).any(|start| {
        let piece = &mut buffer[..(range.end - start).min(4096) as usize];
        read_host(start, piece) && piece.iter().any(|&byte| byte != 0)
    })
}

/// What last happened to a byte on the device.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// Nothing, or it has been given a value that is not the host's, as a translated pointer is.
    Apart,
    Sent,
    Written,
    /// A kernel has read what a kernel wrote.
    Consumed,
    Returned,
}

pub struct Mirror {
    pub host: u64,
    /// One for each byte with the stale check, and else none.
    states: Box<[AtomicU8]>,
}

impl Mirror {
    pub fn new(host: u64, tracked_bytes: u64, state: State) -> Mirror {
        Mirror { host, states: (0..tracked_bytes).map(|_| AtomicU8::new(state as u8)).collect() }
    }

    /// `None` beyond the end.
    #[inline]
    pub fn state(&self, offset: u64) -> Option<State> {
        use State::*;
        let state = self.states.get(offset as usize)?.load(Relaxed);
        [Apart, Sent, Written, Consumed, Returned].get(usize::from(state)).copied()
    }

    #[inline]
    pub fn set(&self, offsets: Range<u64>, state: State) {
        let states = self.states.iter().take(offsets.end as usize).skip(offsets.start as usize);
        states.for_each(|byte| byte.store(state as u8, Relaxed));
    }

    pub fn states(&self) -> impl Iterator<Item = State> {
        (0..).map_while(|offset| self.state(offset))
    }
}
