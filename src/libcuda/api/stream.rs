//! Streams, their attributes and their callbacks.

use std::ops::RangeInclusive;

use crate::boundary::{HostFunction, In, Out, StreamCallback};
use crate::command::Command;
use crate::context::Context;
use crate::device::sync::lock;
use crate::graph::AttributeValue;
use crate::handle::Handle;
use crate::status::{Error, Status, require};
use crate::stream::{ATTRIBUTES, NON_BLOCKING, STREAMS, Stream};

/// The greatest first. A priority is only a hint, so it changes nothing here.
const PRIORITIES: RangeInclusive<i32> = -5..=0;
/// `CU_LAUNCH_ATTRIBUTE_PRIORITY`
pub const PRIORITY: u32 = 8;
/// The `CUlaunchAttributeID`s that a stream has.
const STREAM_ATTRIBUTES: [u32; 6] = [1, 3, PRIORITY, 9, 10, 16];

pub fn priorities(least: Out<i32>, greatest: Out<i32>) -> Status {
    Context::current()?;
    least.offer(*PRIORITIES.end());
    greatest.offer(*PRIORITIES.start());
    Ok(())
}

pub fn create(out: Out<Handle>, flags: u32) -> Status {
    create_with_priority(out, flags, 0)
}

pub fn create_with_priority(out: Out<Handle>, flags: u32, priority: i32) -> Status {
    let context = Context::working()?;
    out.require().and(require(flags <= NON_BLOCKING))?;
    let stream = Stream::new(context, flags);
    if priority != 0 {
        store(&stream, PRIORITY, [priority as u32; 16]);
    }
    out.set(STREAMS.add(stream))
}

pub fn destroy(stream: Handle) -> Status {
    STREAMS.remove(stream).map(|stream| stream.close())
}

pub fn query(stream: Handle) -> Status {
    let stream = Stream::uncaptured(stream, "the host asks whether it is done")?;
    stream.context.poll(stream.unfinished())
}

pub fn synchronize(stream: Handle) -> Status {
    let stream = Stream::uncaptured(stream, "the host waits for it")?;
    stream.context.wait_for(stream.unfinished())
}

pub fn flags(stream: Handle, flags: Out<u32>) -> Status {
    flags.set(Stream::find(stream)?.flags)
}

pub fn id(stream: Handle, id: Out<u64>) -> Status {
    id.set(Stream::find(stream)?.id)
}

fn store(stream: &Stream, attribute: u32, mut value: AttributeValue) {
    if attribute == PRIORITY {
        let priority = (value[0] as i32).clamp(*PRIORITIES.start(), *PRIORITIES.end());
        value = AttributeValue::default();
        value[0] = priority as u32;
    }
    lock(&ATTRIBUTES).entry(stream.id).or_default().insert(attribute, value);
}

fn stored(stream: Handle, attribute: u32) -> Status<AttributeValue> {
    let id = Stream::find(stream)?.id;
    require(STREAM_ATTRIBUTES.contains(&attribute))?;
    Ok(lock(&ATTRIBUTES).get(&id).and_then(|values| values.get(&attribute).copied()).unwrap_or_default())
}

pub fn priority(stream: Handle, priority: Out<u32>) -> Status {
    priority.set(stored(stream, PRIORITY)?[0])
}

pub fn attribute(stream: Handle, attribute: u32, value: Out<AttributeValue>) -> Status {
    value.set(stored(stream, attribute)?)
}

pub fn set_attribute(stream: Handle, attribute: u32, value: In<AttributeValue>) -> Status {
    require(STREAM_ATTRIBUTES.contains(&attribute))?;
    store(&Stream::find(stream)?, attribute, value.get()?);
    Ok(())
}

pub fn copy_attributes(to: Handle, from: Handle) -> Status {
    let to = Stream::find(to)?;
    STREAM_ATTRIBUTES
        .into_iter()
        .try_for_each(|which| stored(from, which).map(|value| store(&to, which, value)))
}

pub fn context(stream: Handle, context: Out<Handle>) -> Status {
    context.set(Stream::find(stream)?.context.handle)
}

pub fn contexts(stream: Handle, ordinary: Out<Handle>, green: Out<Handle>) -> Status {
    green.offer(Handle::NULL);
    context(stream, ordinary)
}

pub fn device(stream: Handle, device: Out<i32>) -> Status {
    device.set(Stream::find(stream)?.context.ordinal as i32)
}

pub fn add_callback(stream: Handle, callback: Option<StreamCallback>, data: u64, flags: u32) -> Status {
    let callback = callback.filter(|_| flags == 0).ok_or(Error::INVALID_VALUE)?;
    Stream::uncaptured(stream, "a graph cannot hold a callback; use cuLaunchHostFunc")?
        .enqueue(Command::Callback(callback, stream, data))
}

pub fn launch_host_function(stream: Handle, function: Option<HostFunction>, data: u64) -> Status {
    Stream::named(stream)?.enqueue(Command::HostFunction(function.ok_or(Error::INVALID_VALUE)?, data))
}
