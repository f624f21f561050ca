//! An event marks a place in a stream, and the time at which the stream got there.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use crate::context::Context;
use crate::device::sync::lock;
use crate::handle::Table;
use crate::queue::Milestone;
use crate::status::{Error, Status};
use crate::stream::Stream;

pub static EVENTS: Table<Event> = Table::new();

pub struct Event {
    pub context: Arc<Context>,
    is_timed: bool,
    /// The latest recording. Whoever waits for an earlier one keeps its milestone.
    recording: Mutex<Option<Recording>>,
}

struct Recording {
    /// `None` if the stream had nothing to do first.
    milestone: Option<Milestone>,
    time: Arc<OnceLock<Instant>>,
}

impl Event {
    pub fn new(context: Arc<Context>, is_timed: bool) -> Event {
        Event { context, is_timed, recording: Mutex::new(None) }
    }

    pub fn record(&self, stream: &Stream) -> Status {
        if !Arc::ptr_eq(&stream.context, &self.context) {
            return Err(Error::INVALID_HANDLE);
        }
        self.context.status()?;
        let time = Arc::new(OnceLock::new());
        let stamp = {
            let time = time.clone();
            move |_: &Context| _ = time.set(Instant::now())
        };
        let milestone = if stream.is_clear() {
            stamp(&self.context);
            None
        } else {
            Some(stream.submit(stamp)?)
        };
        *lock(&self.recording) = Some(Recording { milestone, time });
        Ok(())
    }

    /// `None` if it has happened, or was never recorded.
    pub fn pending(&self) -> Option<Milestone> {
        lock(&self.recording).as_ref()?.milestone.clone().filter(|milestone| !milestone.is_reached())
    }

    pub fn time(&self) -> Status<Instant> {
        self.context.status()?;
        match &*lock(&self.recording) {
            Some(Recording { time, .. }) if self.is_timed => time.get().copied().ok_or(Error::NOT_READY),
            _ => Err(Error::INVALID_HANDLE),
        }
    }
}
