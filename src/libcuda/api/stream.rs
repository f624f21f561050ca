//! Streams, their callbacks, and events.

use crate::boundary::{HostFunction, Out, StreamCallback};
use crate::context::Context;
use crate::event::{EVENTS, Event};
use crate::handle::Handle;
use crate::queue::Milestone;
use crate::status::{Error, Status, code, require};
use crate::stream::{NON_BLOCKING, STREAMS, Stream};

const EVENT_DISABLE_TIMING: u32 = 2;

pub fn create(out: Out<Handle>, flags: u32) -> Status {
    let context = Context::working()?;
    out.require().and(require(flags <= NON_BLOCKING))?;
    out.set(STREAMS.add(Stream::new(context, flags)))
}

/// Its work is still done.
pub fn destroy(stream: Handle) -> Status {
    STREAMS.remove(stream).map(|stream| stream.close())
}

/// Returns a fault that has ended the work, and shows what finished kernels have printed.
fn poll(context: &Context, is_done: bool) -> Status {
    if is_done { context.wait_for([]) } else { context.status().and(Err(Error::NOT_READY)) }
}

pub fn query(stream: Handle) -> Status {
    let stream = Stream::named(stream)?;
    poll(&stream.context, stream.unfinished().is_empty())
}

pub fn synchronize(stream: Handle) -> Status {
    let stream = Stream::named(stream)?;
    stream.context.wait_for(stream.unfinished())
}

pub fn flags(stream: Handle, flags: Out<u32>) -> Status {
    flags.set(Stream::named(stream)?.flags)
}

pub fn id(stream: Handle, id: Out<u64>) -> Status {
    id.set(Stream::named(stream)?.id)
}

/// All streams have priority 0, and none is being captured, which is 0 too.
pub fn zero(stream: Handle, out: Out<i32>) -> Status {
    Stream::named(stream).and_then(|_| out.set(0))
}

pub fn context(stream: Handle, context: Out<Handle>) -> Status {
    context.set(Stream::named(stream)?.context.handle)
}

pub fn contexts(stream: Handle, ordinary: Out<Handle>, green: Out<Handle>) -> Status {
    green.offer(Handle::NULL);
    context(stream, ordinary)
}

pub fn device(stream: Handle, device: Out<i32>) -> Status {
    device.set(Stream::named(stream)?.context.ordinal as i32)
}

pub fn add_callback(stream: Handle, callback: Option<StreamCallback>, data: u64, flags: u32) -> Status {
    let callback = callback.filter(|_| flags == 0).ok_or(Error::INVALID_VALUE)?;
    let call = move |context: &Context| callback.call(stream, code(context.wait_for([])), data);
    Stream::named(stream)?.submit_even_after_fault(call).map(drop)
}

pub fn launch_host_function(stream: Handle, function: Option<HostFunction>, data: u64) -> Status {
    let function = function.ok_or(Error::INVALID_VALUE)?;
    let call = move |context: &Context| {
        context.output.deliver();
        function.call(data);
    };
    Stream::named(stream)?.submit(call).map(drop)
}

pub fn wait_for_event(stream: Handle, event: Handle, flags: u32) -> Status {
    let (stream, event) = (Stream::named(stream)?, EVENTS.get(event)?);
    require(flags == 0)?;
    match event.pending() {
        Some(milestone) => stream.submit(move |_| Milestone::wait(&milestone)).map(drop),
        None => stream.context.status(),
    }
}

pub fn create_event(out: Out<Handle>, flags: u32) -> Status {
    let context = Context::working()?;
    out.require().and(require(flags <= 7))?;
    out.set(EVENTS.add(Event::new(context, flags & EVENT_DISABLE_TIMING == 0)))
}

pub fn destroy_event(event: Handle) -> Status {
    EVENTS.remove(event).map(drop)
}

pub fn record_event(event: Handle, stream: Handle) -> Status {
    EVENTS.get(event)?.record(&Stream::named(stream)?)
}

pub fn query_event(event: Handle) -> Status {
    let event = EVENTS.get(event)?;
    poll(&event.context, event.pending().is_none())
}

pub fn synchronize_event(event: Handle) -> Status {
    let event = EVENTS.get(event)?;
    event.context.wait_for(event.pending())
}

pub fn elapsed_time(milliseconds: Out<f32>, start: Handle, end: Handle) -> Status {
    let (start, end) = (EVENTS.get(start)?.time()?, EVENTS.get(end)?.time()?);
    milliseconds.set(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1000.0)
}
