//! An event marks a place in a stream, and the time at which the stream got there.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use crate::capture::{self, Mark};
use crate::command::Command;
use crate::context::Context;
use crate::device::sync::lock;
use crate::handle::Table;
use crate::queue::Ticket;
use crate::shared_event::SharedEvent;
use crate::status::{Error, Status};

pub static EVENTS: Table<Event> = Table::new();

pub struct Event {
    pub context: Arc<Context>,
    is_timed: bool,
    pub shared: Option<SharedEvent>,
    /// The latest recording. Whoever waits for an earlier one keeps its ticket.
    recording: Mutex<Recording>,
}

#[derive(Clone)]
pub enum Recording {
    Never,
    Submitted(Ticket, Arc<OnceLock<Instant>>),
    Captured(Mark),
}

impl Event {
    pub fn new(context: Arc<Context>, is_timed: bool, shared: Option<SharedEvent>) -> Event {
        Event { context, is_timed, shared, recording: Mutex::new(Recording::Never) }
    }

    /// `submit` places the command that notes the time.
    pub fn record(&self, submit: impl FnOnce(Command) -> Status<Ticket>) -> Status<Ticket> {
        let time = Arc::new(OnceLock::new());
        let ticket = submit(Command::Timestamp(time.clone()))?;
        let announced =
            self.shared.as_ref().map_or(Ok(ticket), |shared| shared.announce(&self.context, ticket))?;
        *lock(&self.recording) = Recording::Submitted(announced, time);
        Ok(ticket)
    }

    /// For a stream that has nothing to do first.
    pub fn record_now(&self) {
        *lock(&self.recording) = Recording::Submitted(Ticket::default(), Arc::new(Instant::now().into()));
    }

    pub fn record_in_capture(&self, mark: Mark) {
        *lock(&self.recording) = Recording::Captured(mark);
    }

    pub fn recording(&self) -> Recording {
        let mut recording = lock(&self.recording);
        if let Some(Ok(Some(ticket))) = self.shared.as_ref().map(|shared| shared.news(&self.context)) {
            *recording = Recording::Submitted(ticket, Arc::default());
        }
        recording.clone()
    }

    /// The work with which it happens. One that was never recorded has happened.
    pub fn ticket(&self) -> Status<Ticket> {
        match self.recording() {
            Recording::Never => Ok(Ticket::default()),
            Recording::Submitted(ticket, _) => Ok(ticket),
            Recording::Captured(mark) => Err(capture::refuse_event(&mark)),
        }
    }

    /// Asking for it is a poll.
    pub fn time(&self) -> Status<Instant> {
        self.context.status()?;
        match self.recording() {
            Recording::Submitted(ticket, time) if self.is_timed => {
                self.context.poll(vec![ticket]).and_then(|()| time.get().copied().ok_or(Error::NOT_READY))
            }
            Recording::Captured(mark) => Err(capture::refuse_event(&mark)),
            _ => Err(Error::INVALID_HANDLE),
        }
    }
}
