//! When a copy or a fill happens, and whether the host waits for it. It waits only where the driver
//! API's chapter "API synchronization behavior" says that it does.

use std::sync::Arc;

use crate::command::Command;
use crate::context::{CONTEXTS, Context};
use crate::device::sync::lock;
use crate::handle::Handle;
use crate::inspection::transfer_now;
use crate::message::explain;
use crate::queue::Ticket;
use crate::status::{Error, Status};
use crate::stream::{Stream, make_context_wait};
use crate::transfer::{End, Shape, Target, Transfer};

/// Staging all of a large upload would double its cost, so only its end lands late: this much, or the
/// smaller amount if no other stream could tell.
const MOST_LATE_BYTES: u64 = 4 << 20;
const USUAL_LATE_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum When {
    /// A function without `Async` in its name, which uses the default stream.
    Now,
    InStream(Handle),
}

fn stream_for(when: When) -> Status<Stream> {
    let stream = match when {
        When::Now => Stream::uncaptured(Handle::NULL, "a copy or a fill is not asynchronous")?,
        When::InStream(handle) => Stream::named(handle)?,
    };
    stream.context.status().map(|()| stream)
}

fn holds_up_host(transfer: &Transfer, when: When) -> bool {
    let is_copy = transfer.source().is_some();
    let asks_for_it = |target: &Target| {
        target.block.as_ref().is_some_and(|block| block.is_hosts_too() || lock(&block.state).holds_up_host)
    };
    transfer.to.is_pageable()
        || (is_copy && transfer.targets().all(Target::is_on_host))
        || (when == When::Now && transfer.targets().any(asks_for_it))
}

/// The other contexts that a transfer names, or whose device memory it touches.
fn other_owners(transfer: &Transfer, own: &Context) -> Vec<Arc<Context>> {
    let owner = |target: &Target| {
        let block = target.block.as_ref().filter(|block| !block.is_hosts_too());
        target.end.peer.map(|peer| peer.context).or(block.map(|block| block.context))
    };
    let foreign = transfer.targets().filter_map(owner).filter(|&context| context != own.handle);
    foreign.filter_map(|context| CONTEXTS.get(context).ok()).collect()
}

/// A copy between contexts follows all their earlier work, and comes before all their later work.
fn submit_between_contexts(stream: &Stream, transfer: Transfer, mut contexts: Vec<Arc<Context>>) -> Status {
    contexts.push(stream.context.clone());
    let earlier: Vec<_> = contexts.iter().flat_map(|context| context.backlog()).collect();
    let ticket = stream.submit(Command::Transfer(Arc::new(transfer)), &earlier)?;
    contexts.iter().try_for_each(|context| make_context_wait(context, ticket))
}

/// The client may change its pageable memory as soon as the call returns, but the data lands later.
fn upload(stream: &Stream, mut transfer: Transfer, from: End) -> Status {
    let (to, shape) = (transfer.to.end, transfer.shape);
    let is_alone = shape.bytes() > USUAL_LATE_BYTES && stream.is_clear() && !stream.has_rival();
    let late = if is_alone { USUAL_LATE_BYTES } else { MOST_LATE_BYTES };
    if shape.bytes() > late {
        stream.wait_until_clear()?;
        if !shape.is_line() {
            transfer_now(&transfer, &stream.context);
            return stream.context.status();
        }
        let head = shape.width - late;
        transfer_now(&Transfer::copy(to, from, Shape::line(head))?, &stream.context);
        transfer = Transfer::copy(to.plus(head)?, from.plus(head)?, Shape::line(late))?;
    }
    stream.submit(Command::Transfer(Arc::new(transfer.staged()?)), &[]).map(drop)
}

fn carry_out(stream: &Stream, transfer: Transfer, when: When) -> Status {
    let context = &stream.context;
    if let Some(cause) = transfer.refusal(context.ordinal) {
        return Err(explain(Error::INVALID_VALUE, cause));
    } else if stream.is_captured() {
        return stream.enqueue(Command::Transfer(Arc::new(transfer)));
    }
    context.driver.trace(&transfer);
    let others = if when == When::Now { other_owners(&transfer, context) } else { Vec::new() };
    let pageable = transfer.source().filter(|source| source.is_pageable()).map(|source| source.end);
    if holds_up_host(&transfer, when) || (pageable.is_some() && !others.is_empty()) {
        let theirs = others.into_iter().flat_map(|other| Stream::legacy(other).backlog());
        context.wait_for(stream.backlog().into_iter().chain(theirs).collect::<Vec<Ticket>>())?;
        transfer_now(&transfer, context);
        return context.status();
    }
    match pageable {
        Some(from) if when == When::Now => {
            stream.wait_until_clear().and_then(|()| upload(stream, transfer, from))
        }
        Some(from) => upload(stream, transfer, from),
        None if others.is_empty() => stream.submit(Command::Transfer(Arc::new(transfer)), &[]).map(drop),
        None => submit_between_contexts(stream, transfer, others),
    }
}

pub fn copy(to: End, from: End, shape: Shape, when: When) -> Status {
    let stream = stream_for(when)?;
    if shape.bytes() == 0 { Ok(()) } else { carry_out(&stream, Transfer::copy(to, from, shape)?, when) }
}

pub fn fill(to: End, value: u32, size: u32, shape: Shape, when: When) -> Status {
    let stream = stream_for(when)?;
    if shape.bytes() == 0 {
        Ok(())
    } else {
        carry_out(&stream, Transfer::fill(to, value, size, shape)?, when)
    }
}
