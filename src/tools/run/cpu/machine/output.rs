//! What the program prints, on its way to standard output.

use std::io::Write;
use std::time::{Duration, Instant};

use super::fault::Fault;
use crate::error::Error;

/// newlib prints a character at a time, so text is gathered; but not for long, so that a slow or
/// killed program still shows what it has printed.
const MOST_PENDING: usize = 32 << 10;
const LONGEST_DELAY: Duration = Duration::from_millis(10);

pub struct Output<'o> {
    sink: &'o mut dyn Write,
    pub pending: Vec<u8>,
    last_flush: Instant,
}

impl<'o> Output<'o> {
    pub fn new(sink: &'o mut dyn Write) -> Self {
        Output { sink, pending: Vec::new(), last_flush: Instant::now() }
    }

    pub fn flush_if_due(&mut self) -> Result<(), Fault> {
        let is_due = !self.pending.is_empty()
            && (self.pending.len() > MOST_PENDING || self.last_flush.elapsed() > LONGEST_DELAY);
        if is_due { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<(), Fault> {
        let written = self.sink.write_all(&self.pending).and_then(|()| self.sink.flush());
        self.pending.clear();
        self.last_flush = Instant::now();
        written.map_err(|error| Fault::Host(Error::io("standard output", &error)))
    }
}
