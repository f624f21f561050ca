//! Events, in streams and in whole contexts.

use std::sync::Arc;

use crate::boundary::Out;
use crate::capture;
use crate::command::Command;
use crate::context::Context;
use crate::event::{EVENTS, Event, Recording};
use crate::graph::Operation;
use crate::handle::Handle;
use crate::queue::Ticket;
use crate::shared_event::SharedEvent;
use crate::status::{Error, Status, require};
use crate::stream::{Stream, make_context_wait};

// `CUevent_flags`
const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;
/// `CU_EVENT_RECORD_EXTERNAL` and `CU_EVENT_WAIT_EXTERNAL`: a capture makes a node of the call.
const EXTERNAL: u32 = 1;

pub fn create(out: Out<Handle>, flags: u32) -> Status {
    let context = Context::working()?;
    out.require().and(require(flags <= 7 && flags & (DISABLE_TIMING | INTERPROCESS) != INTERPROCESS))?;
    let shared = (flags & INTERPROCESS != 0).then(|| SharedEvent::new(&context)).transpose()?;
    out.set(EVENTS.add(Event::new(context, flags & DISABLE_TIMING == 0, shared)))
}

pub fn destroy(event: Handle) -> Status {
    EVENTS.remove(event).map(drop)
}

fn own_event(event: Handle, context: &Arc<Context>) -> Status<Arc<Event>> {
    context.status()?;
    Some(EVENTS.get(event)?).filter(|event| Arc::ptr_eq(&event.context, context)).ok_or(Error::INVALID_HANDLE)
}

pub fn record(event: Handle, stream: Handle) -> Status {
    record_with_flags(event, stream, 0)
}

pub fn record_with_flags(handle: Handle, stream: Handle, flags: u32) -> Status {
    let stream = Stream::named(stream)?;
    let event = own_event(handle, &stream.context)?;
    require(flags <= EXTERNAL)?;
    if flags == EXTERNAL {
        return stream.capture(|| Operation::RecordEvent(handle)).unwrap_or(Err(Error::ILLEGAL_STATE));
    }
    match capture::with(stream.id, |capture| capture.mark(stream.id)) {
        Some(mark) => event.record_in_capture(mark?),
        None if stream.is_clear() && event.shared.is_none() => event.record_now(),
        None => _ = event.record(|command| stream.submit(command, &[]))?,
    }
    Ok(())
}

pub fn wait_in_stream(stream: Handle, handle: Handle, flags: u32) -> Status {
    let (stream, event) = (Stream::named(stream)?, EVENTS.get(handle)?);
    stream.context.status().and(require(flags <= EXTERNAL))?;
    if flags == EXTERNAL {
        return stream.capture(|| Operation::WaitForEvent(handle)).unwrap_or(Err(Error::ILLEGAL_STATE));
    }
    match event.recording() {
        Recording::Never => Ok(()),
        Recording::Captured(_) if stream.is_legacy() => Err(Error::STREAM_CAPTURE_IMPLICIT),
        Recording::Captured(mark) => capture::wait_for(stream.id, stream.origin(), mark),
        Recording::Submitted(ticket, _) if stream.context.driver.queue.is_done(vec![ticket]) => Ok(()),
        Recording::Submitted(_, time) if stream.is_captured() && time.get().is_some() => Ok(()),
        Recording::Submitted(ticket, _) => {
            let reason = "it waits for work outside the capture";
            capture::forbid_in_stream(stream.id, Error::STREAM_CAPTURE_ISOLATION, reason)?;
            stream.submit(Command::Nothing, &[ticket]).map(drop)
        }
    }
}

pub fn record_in_context(context: Handle, event: Handle) -> Status {
    let context = Context::named(context)?;
    capture::forbid_synchronizing(context.handle)?;
    own_event(event, &context)?.record(|command| command.submit(&context, false, context.backlog())).map(drop)
}

pub fn wait_in_context(context: Handle, event: Handle) -> Status {
    let context = Context::named(context)?;
    capture::forbid_synchronizing(context.handle)?;
    make_context_wait(&context, EVENTS.get(event)?.ticket()?)
}

fn with_work(event: Handle, ask: fn(&Context, Vec<Ticket>) -> Status) -> Status {
    let event = EVENTS.get(event)?;
    ask(&event.context, vec![event.ticket()?])
}

pub fn query(event: Handle) -> Status {
    with_work(event, Context::poll)
}

pub fn synchronize(event: Handle) -> Status {
    with_work(event, Context::wait_for)
}

pub fn elapsed_time(milliseconds: Out<f32>, start: Handle, end: Handle) -> Status {
    let (start, end) = (EVENTS.get(start)?.time()?, EVENTS.get(end)?.time()?);
    milliseconds.set(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1000.0)
}
