//! What kernels print. As on a GPU, it appears when the host next waits for the device, so that it
//! has a fixed place among the host's own output. Unlike there, none of it is dropped when there is
//! much, and a kernel that hangs still shows how far it has come.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::boundary::write_to_stdout;
use crate::device::runtime::Output;
use crate::device::sync::lock;
use crate::message::say;
use crate::ptx::error::Result;

pub const MOST_HELD_BYTES: usize = 1 << 20;
const LONGEST_HOLD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct HeldOutput {
    /// The text, and when the first of it was printed.
    held: Mutex<Option<(Vec<u8>, Instant)>>,
    has_printed: AtomicBool,
}

impl HeldOutput {
    pub fn has_printed(&self) -> bool {
        self.has_printed.load(Ordering::Relaxed)
    }

    pub fn deliver(&self) {
        self.deliver_if(|_, _| true);
    }

    fn deliver_if(&self, is_due: impl FnOnce(&[u8], Instant) -> bool) {
        let mut held = lock(&self.held);
        if let Some((text, _)) = held.take_if(|(text, since)| is_due(text, *since)) {
            write_to_stdout(&text);
        }
    }
}

impl Output for HeldOutput {
    fn print(&self, text: &[u8]) -> Result<()> {
        self.has_printed.store(true, Ordering::Relaxed);
        lock(&self.held).get_or_insert_with(|| (Vec::new(), Instant::now())).0.extend(text);
        self.deliver_if(|text, _| text.len() > MOST_HELD_BYTES);
        Ok(())
    }

    fn flush(&self) -> Result<()> {
        self.deliver_if(|_, since| since.elapsed() > LONGEST_HOLD);
        Ok(())
    }

    fn trace(&self, line: &str) -> Result<()> {
        say(line);
        Ok(())
    }
}
