//! Capturing a stream's work in a graph.

use super::graph::structure::edges_from;
use crate::boundary::{In, Out};
use crate::capture::{self, RELAXED, THREAD_MODE};
use crate::device::sync::lock;
use crate::graph::{self, EdgeData};
use crate::handle::Handle;
use crate::status::{Error, Status, require};
use crate::stream::Stream;

/// `CU_STREAM_SET_CAPTURE_DEPENDENCIES`
const REPLACE: u32 = 1;

fn capturable(stream: Handle) -> Status<Stream> {
    let stream = Stream::find(stream)?;
    stream.context.status()?;
    if stream.is_legacy() { Err(Error::STREAM_CAPTURE_UNSUPPORTED) } else { Ok(stream) }
}

pub fn begin_globally(stream: Handle) -> Status {
    begin(stream, 0)
}

pub fn begin(stream: Handle, mode: u32) -> Status {
    let stream = capturable(stream)?;
    capture::begin(stream.id, stream.origin(), mode, None, Vec::new())
}

pub fn begin_in_graph(
    stream: Handle,
    graph: Handle,
    nodes: In<Handle>,
    data: In<EdgeData>,
    count: u64,
    mode: u32,
) -> Status {
    let stream = capturable(stream)?;
    capture::begin(
        stream.id,
        stream.origin(),
        mode,
        Some(graph::named(graph)?),
        edges_from(nodes, data, count)?,
    )
}

pub fn end(stream: Handle, graph: Out<Handle>) -> Status {
    graph.offer(Handle::NULL);
    capture::end(Stream::find(stream)?.id).map(|handle| graph.offer(handle))
}

pub fn exchange_mode(mode: Out<u32>) -> Status {
    let new = mode.get()?;
    require(new <= RELAXED).and_then(|()| mode.set(THREAD_MODE.replace(new)))
}

pub fn status(stream: Handle, status: Out<u32>) -> Status {
    id(stream, status, Out::NULL)
}

pub fn id(stream: Handle, status: Out<u32>, id: Out<u64>) -> Status {
    nodes(stream, status, id, Out::NULL, Out::NULL, Out::NULL)
}

pub fn nodes(
    stream: Handle,
    status: Out<u32>,
    id: Out<u64>,
    graph: Out<Handle>,
    nodes: Out<In<Handle>>,
    count: Out<usize>,
) -> Status {
    edges(stream, status, id, graph, nodes, Out::NULL, count)
}

pub fn edges(
    stream: Handle,
    status: Out<u32>,
    id: Out<u64>,
    graph: Out<Handle>,
    nodes: Out<In<Handle>>,
    data: Out<In<EdgeData>>,
    count: Out<usize>,
) -> Status {
    let stream = Stream::find(stream)?;
    if stream.is_legacy() && capture::is_legacy_stream_blocked(stream.context.handle) {
        return Err(Error::STREAM_CAPTURE_IMPLICIT);
    }
    let describe = |capture: &mut capture::Capture| {
        id.offer(capture.id);
        graph.offer(capture.graph.handle);
        status.set(if capture.is_invalidated { 2 } else { 1 })?;
        let member = capture.member(stream.id)?;
        if !nodes.is_null() && data.is_null() && member.edges.iter().any(|edge| *edge != EdgeData::default())
        {
            return Err(Error::LOSSY_QUERY);
        }
        nodes.offer(In::lend(&member.nodes));
        data.offer(In::lend(&member.edges));
        count.offer(member.nodes.len());
        Ok(())
    };
    capture::with(stream.id, describe).unwrap_or_else(|| status.set(0))
}

pub fn update_nodes(stream: Handle, nodes: In<Handle>, count: u64, flags: u32) -> Status {
    update_edges(stream, nodes, In::NULL, count, flags)
}

pub fn update_edges(stream: Handle, nodes: In<Handle>, data: In<EdgeData>, count: u64, flags: u32) -> Status {
    let (stream, edges) = (Stream::find(stream)?, edges_from(nodes, data, count)?);
    let update = |capture: &mut capture::Capture| {
        capture.status()?;
        let body = lock(&capture.graph.body);
        require(flags <= REPLACE && edges.iter().all(|(node, _)| body.nodes.contains_key(node)))?;
        drop(body);
        let member = capture.member(stream.id)?;
        if flags == REPLACE {
            member.take();
        }
        member.depend_on(edges);
        Ok(())
    };
    capture::with(stream.id, update).unwrap_or(Err(Error::ILLEGAL_STATE))
}
