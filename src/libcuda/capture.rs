//! Streams whose work goes into a graph instead of being run, and what the client may not do meanwhile.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::context::this_thread;
use crate::device::sync::lock;
use crate::graph::{self, Action, EdgeData, Graph};
use crate::handle::Handle;
use crate::message::explain;
use crate::queue::Origin;
use crate::status::{Error, Status, require};

// `CUstreamCaptureMode`
const GLOBAL: u32 = 0;
pub const RELAXED: u32 = 2;

thread_local!(pub static THREAD_MODE: Cell<u32> = const { Cell::new(GLOBAL) });

static CAPTURES: Mutex<Vec<Capture>> = Mutex::new(Vec::new());

pub struct Capture {
    pub id: u64,
    pub graph: Arc<Graph>,
    pub is_invalidated: bool,
    /// By the streams' ids.
    members: BTreeMap<u64, Member>,
    first_stream: u64,
    /// The nodes of the client's own graph that had no dependents when the capture began.
    old_leaves: Option<Vec<Handle>>,
    mode: u32,
    thread: Handle,
}

pub struct Member {
    origin: Origin,
    /// What the stream's next node depends on. The client may look at these.
    pub nodes: Vec<Handle>,
    pub edges: Vec<EdgeData>,
}

/// A place in a capture, as an event holds it.
#[derive(Clone)]
pub struct Mark {
    capture: u64,
    nodes: Vec<Handle>,
}

impl Member {
    pub fn depend_on(&mut self, dependencies: impl IntoIterator<Item = (Handle, EdgeData)>) {
        for (node, data) in dependencies {
            if !self.nodes.contains(&node) {
                self.nodes.push(node);
                self.edges.push(data);
            }
        }
    }

    pub fn take(&mut self) -> Vec<(Handle, EdgeData)> {
        self.nodes.drain(..).zip(self.edges.drain(..)).collect()
    }
}

impl Capture {
    pub fn member(&mut self, stream: u64) -> Status<&mut Member> {
        self.members.get_mut(&stream).ok_or(Error::ILLEGAL_STATE)
    }

    pub fn status(&self) -> Status {
        if self.is_invalidated { Err(Error::STREAM_CAPTURE_INVALIDATED) } else { Ok(()) }
    }

    fn invalidate(&mut self, error: Error, reason: &str) -> Error {
        self.is_invalidated = true;
        explain(error, format_args!("a stream's capture has failed: {reason}"))
    }

    pub fn add(&mut self, stream: u64, action: Action) -> Status {
        self.status()?;
        let dependencies = self.member(stream)?.take();
        let node = self.graph.add(action, dependencies).inspect_err(|_| self.is_invalidated = true)?;
        self.member(stream).map(|member| member.depend_on([(node, EdgeData::default())]))
    }

    pub fn mark(&mut self, stream: u64) -> Status<Mark> {
        self.status()?;
        Ok(Mark { capture: self.id, nodes: self.member(stream)?.nodes.clone() })
    }

    /// Whether all the work leads to the first stream.
    fn is_joined(&self) -> bool {
        let body = lock(&self.graph.body);
        let joined = body.ancestors(self.members[&self.first_stream].nodes.clone());
        let is_old = |node| self.old_leaves.as_ref().is_some_and(|old| old.contains(node));
        self.members
            .values()
            .flat_map(|member| &member.nodes)
            .all(|node| joined.contains(node) || is_old(node))
    }
}

/// `None` unless the stream is being captured.
pub fn with<T>(stream: u64, work: impl FnOnce(&mut Capture) -> T) -> Option<T> {
    lock(&CAPTURES).iter_mut().find(|capture| capture.members.contains_key(&stream)).map(work)
}

/// Without a graph of the client's, it makes one.
pub fn begin(
    stream: u64,
    origin: Origin,
    mode: u32,
    graph: Option<Arc<Graph>>,
    dependencies: Vec<(Handle, EdgeData)>,
) -> Status {
    require(mode <= RELAXED)?;
    let mut captures = lock(&CAPTURES);
    if captures.iter().any(|capture| capture.members.contains_key(&stream)) {
        return Err(Error::ILLEGAL_STATE);
    }
    let old_leaves = graph.as_ref().map(|graph| lock(&graph.body).leaves());
    let graph = graph.unwrap_or_else(Graph::create);
    let mut body = lock(&graph.body);
    require(dependencies.iter().all(|(node, _)| body.nodes.contains_key(node)))?;
    body.is_owned |= old_leaves.is_none();
    drop(body);
    let mut member = Member { origin, nodes: Vec::new(), edges: Vec::new() };
    member.depend_on(dependencies);
    captures.push(Capture {
        id: Handle::unique().0,
        graph,
        is_invalidated: false,
        members: [(stream, member)].into(),
        first_stream: stream,
        old_leaves,
        mode,
        thread: this_thread(),
    });
    Ok(())
}

/// Gives the graph.
pub fn end(stream: u64) -> Status<Handle> {
    let mut captures = lock(&CAPTURES);
    let index = captures.iter().position(|capture| capture.members.contains_key(&stream));
    let index = index.ok_or(Error::ILLEGAL_STATE)?;
    if captures[index].first_stream != stream {
        let reason = "it must end in the stream in which it began";
        return Err(captures[index].invalidate(Error::STREAM_CAPTURE_UNMATCHED, reason));
    }
    let mut capture = captures.remove(index);
    drop(captures);
    let outcome = if capture.mode != RELAXED && capture.thread != this_thread() {
        Err(capture
            .invalidate(Error::STREAM_CAPTURE_WRONG_THREAD, "it must end in the thread in which it began"))
    } else if !capture.is_invalidated && !capture.is_joined() {
        let reason = "its first stream does not wait for the last work of another";
        Err(capture.invalidate(Error::STREAM_CAPTURE_UNJOINED, reason))
    } else {
        capture.status()
    };
    match (outcome, &capture.old_leaves) {
        (Ok(()), None) => lock(&capture.graph.body).is_owned = false,
        (Err(_), None) => graph::destroy(capture.graph.handle),
        (_, Some(_)) => {}
    }
    outcome.map(|()| capture.graph.handle)
}

/// For a stream that is destroyed.
pub fn abandon(stream: u64) {
    let mut captures = lock(&CAPTURES);
    for capture in captures.extract_if(.., |capture| capture.first_stream == stream) {
        if capture.old_leaves.is_none() {
            graph::destroy(capture.graph.handle);
        }
    }
}

/// Has a stream wait for a place in a capture, and so join it.
pub fn wait_for(stream: u64, origin: Origin, mark: Mark) -> Status {
    let mut captures = lock(&CAPTURES);
    let own = captures.iter_mut().find(|capture| capture.members.contains_key(&stream));
    if let Some(own) = own.filter(|own| own.id != mark.capture) {
        return Err(own.invalidate(Error::STREAM_CAPTURE_MERGE, "it waits for an event of another capture"));
    }
    let capture =
        captures.iter_mut().find(|capture| capture.id == mark.capture).ok_or(Error::INVALID_VALUE)?;
    capture.status()?;
    let member =
        capture.members.entry(stream).or_insert(Member { origin, nodes: Vec::new(), edges: Vec::new() });
    member.depend_on(mark.nodes.into_iter().map(|node| (node, EdgeData::default())));
    Ok(())
}

/// Invalidates the captures with which a call conflicts, and fails if there are any.
fn forbid(conflicts: impl Fn(&Capture) -> bool, error: Error, reason: &str) -> Status {
    let mut outcome = Ok(());
    for capture in lock(&CAPTURES).iter_mut().filter(|capture| conflicts(capture)) {
        outcome = Err(capture.invalidate(error, reason));
    }
    outcome
}

pub fn forbid_in_stream(stream: u64, error: Error, reason: &str) -> Status {
    forbid(|capture| capture.members.contains_key(&stream), error, reason)
}

/// For a question to an event that was recorded in a capture.
pub fn refuse_event(mark: &Mark) -> Error {
    let reason = "the host asks about an event that it has recorded";
    forbid(|capture| capture.id == mark.capture, Error::CAPTURED_EVENT, reason)
        .err()
        .unwrap_or(Error::INVALID_VALUE)
}

pub fn forbid_synchronizing(context: Handle) -> Status {
    let is_in_context =
        |capture: &Capture| capture.members.values().any(|member| member.origin.context == context);
    forbid(is_in_context, Error::STREAM_CAPTURE_UNSUPPORTED, "the host waits for its whole context")
}

fn blocks_legacy_stream(capture: &Capture, context: Handle) -> bool {
    capture.members.values().any(|member| member.origin.context == context && member.origin.is_blocking)
}

pub fn is_legacy_stream_blocked(context: Handle) -> bool {
    lock(&CAPTURES).iter().any(|capture| blocks_legacy_stream(capture, context))
}

pub fn forbid_legacy_stream(context: Handle) -> Status {
    let reason = "the legacy default stream is used, which would have to wait for it";
    forbid(|capture| blocks_legacy_stream(capture, context), Error::STREAM_CAPTURE_IMPLICIT, reason)
}

/// For an allocation or a free that a graph would not repeat.
pub fn forbid_unsafe_call() -> Status {
    let (mode, thread) = (THREAD_MODE.get(), this_thread());
    let conflicts = |capture: &Capture| match capture.thread == thread {
        true => mode != RELAXED && capture.mode != RELAXED,
        false => mode == GLOBAL && capture.mode == GLOBAL,
    };
    forbid(
        conflicts,
        Error::STREAM_CAPTURE_UNSUPPORTED,
        "memory is allocated or freed outside the stream's order",
    )
}
