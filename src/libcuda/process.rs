//! What the end of the process must know, and whether it has come.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::device::sync::lock;
use crate::status::Error;

static UNRETURNED_FAULTS: Mutex<Vec<Error>> = Mutex::new(Vec::new());
static IS_EXITING: AtomicBool = AtomicBool::new(false);

pub fn note_fault(error: Error) {
    lock(&UNRETURNED_FAULTS).push(error);
}

pub fn note_returned(error: Error) {
    lock(&UNRETURNED_FAULTS).retain(|&fault| fault != error);
}

/// The client's data has been destroyed by then, so no work may call it or touch its memory.
pub fn is_exiting() -> bool {
    IS_EXITING.load(Ordering::Relaxed)
}

pub fn set_exiting(is_so: bool) {
    IS_EXITING.store(is_so, Ordering::Relaxed);
}

pub fn has_unreturned_fault() -> bool {
    !lock(&UNRETURNED_FAULTS).is_empty()
}
