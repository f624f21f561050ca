//! A graph's life, and its edges.

use std::collections::BTreeSet;

use crate::boundary::{In, Out};
use crate::device::sync::lock;
use crate::graph::{self, EdgeData, Graph, named, owner_of, with_node};
use crate::handle::Handle;
use crate::status::{Error, Status, require};

/// Without data, the edges are of the usual kind.
pub fn edges_from(nodes: In<Handle>, data: In<EdgeData>, count: u64) -> Status<Vec<(Handle, EdgeData)>> {
    let edge = |(index, node)| (node, data.at(index).get().unwrap_or_default());
    Ok(nodes.list(count)?.into_iter().enumerate().map(edge).collect())
}

pub fn create(out: Out<Handle>, flags: u32) -> Status {
    out.require().and(require(flags == 0))?;
    out.set(Graph::create().handle)
}

pub fn destroy(graph: Handle) -> Status {
    let is_owned = lock(&named(graph)?.body).is_owned;
    require(!is_owned).map(|()| graph::destroy(graph))
}

pub fn clone(out: Out<Handle>, graph: Handle) -> Status {
    out.require()?;
    out.set(named(graph)?.duplicate(0)?.handle)
}

pub fn find_in_clone(out: Out<Handle>, original: Handle, clone: Handle) -> Status {
    let clone = named(clone)?;
    let body = lock(&clone.body);
    let found = body.clones.get(&original).filter(|node| body.nodes.contains_key(node));
    out.set(*found.ok_or(Error::INVALID_VALUE)?)
}

pub fn id(graph: Handle, id: Out<u32>) -> Status {
    id.set(named(graph)?.handle.number())
}

pub fn destroy_node(node: Handle) -> Status {
    owner_of(node)?.remove(node)
}

/// With a null array, `count` gets the length of the list. Otherwise it gives the array's room, gets
/// how much of that is used, and the rest is zeroed.
fn give<T: Copy + Default>(
    list: impl Iterator<Item = T>,
    out: Out<T>,
    room: usize,
    count: Out<usize>,
) -> Status {
    let list: Vec<_> = list.collect();
    if out.is_null() {
        return count.set(list.len());
    }
    (0..room).try_for_each(|index| out.at(index).set(list.get(index).copied().unwrap_or_default()))?;
    count.set(list.len().min(room))
}

fn room(first: Out<Handle>, count: Out<usize>) -> Status<usize> {
    if first.is_null() { Ok(0) } else { count.get() }
}

fn give_edges(
    edges: &[(Handle, EdgeData)],
    nodes: Out<Handle>,
    data: Out<EdgeData>,
    count: Out<usize>,
) -> Status {
    let room = require(data.is_null() || !nodes.is_null()).and(room(nodes, count))?;
    if !data.is_null() {
        give(edges.iter().map(|edge| edge.1), data, room, count)?;
    } else if edges.iter().take(room).any(|edge| edge.1 != EdgeData::default()) {
        return Err(Error::LOSSY_QUERY);
    }
    give(edges.iter().map(|edge| edge.0), nodes, room, count)
}

pub fn nodes(graph: Handle, out: Out<Handle>, count: Out<usize>) -> Status {
    give(lock(&named(graph)?.body).nodes.keys().copied(), out, room(out, count)?, count)
}

pub fn roots(graph: Handle, out: Out<Handle>, count: Out<usize>) -> Status {
    let graph = named(graph)?;
    let body = lock(&graph.body);
    let roots = body.nodes.iter().filter(|(_, node)| node.dependencies.is_empty());
    give(roots.map(|(&handle, _)| handle), out, room(out, count)?, count)
}

pub fn plain_edges(graph: Handle, from: Out<Handle>, to: Out<Handle>, count: Out<usize>) -> Status {
    edges(graph, from, to, Out::NULL, count)
}

pub fn edges(
    graph: Handle,
    from: Out<Handle>,
    to: Out<Handle>,
    data: Out<EdgeData>,
    count: Out<usize>,
) -> Status {
    let edges: Vec<_> = lock(&named(graph)?.body).edges().collect();
    let room = require(from.is_null() == to.is_null()).and(room(from, count))?;
    give_edges(&edges.iter().map(|&(from, _, data)| (from, data)).collect::<Vec<_>>(), from, data, count)?;
    give(edges.iter().map(|&(_, to, _)| to), to, room, count)
}

pub fn plain_dependencies(node: Handle, out: Out<Handle>, count: Out<usize>) -> Status {
    dependencies(node, out, Out::NULL, count)
}

pub fn dependencies(node: Handle, out: Out<Handle>, data: Out<EdgeData>, count: Out<usize>) -> Status {
    with_node(node, |node| give_edges(&node.dependencies, out, data, count))
}

pub fn plain_dependents(node: Handle, out: Out<Handle>, count: Out<usize>) -> Status {
    dependents(node, out, Out::NULL, count)
}

pub fn dependents(node: Handle, out: Out<Handle>, data: Out<EdgeData>, count: Out<usize>) -> Status {
    let graph = owner_of(node)?;
    let body = lock(&graph.body);
    let own = body.edges().filter(|&(from, ..)| from == node);
    give_edges(&own.map(|(_, to, data)| (to, data)).collect::<Vec<_>>(), out, data, count)
}

pub fn add_plain_edges(graph: Handle, from: In<Handle>, to: In<Handle>, count: u64) -> Status {
    change_edges::<true>(graph, from, to, In::NULL, count)
}

pub fn remove_plain_edges(graph: Handle, from: In<Handle>, to: In<Handle>, count: u64) -> Status {
    change_edges::<false>(graph, from, to, In::NULL, count)
}

/// Adds or removes them all, or none. A cycle is found when the graph is instantiated.
pub fn change_edges<const ADDS: bool>(
    graph: Handle,
    from: In<Handle>,
    to: In<Handle>,
    data: In<EdgeData>,
    count: u64,
) -> Status {
    let (graph, edges) = (named(graph)?, edges_from(from, data, count)?.into_iter().zip(to.list(count)?));
    let (mut body, mut seen) = (lock(&graph.body), BTreeSet::new());
    require(ADDS || count == 0 || !body.has_memory_nodes())?;
    for (edge, to) in edges.clone() {
        let present = &body.nodes.get(&to).ok_or(Error::INVALID_VALUE)?.dependencies;
        let is_possible =
            if ADDS { present.iter().all(|other| other.0 != edge.0) } else { present.contains(&edge) };
        require(
            is_possible && edge.0 != to && body.nodes.contains_key(&edge.0) && seen.insert((edge.0, to)),
        )?;
    }
    for (edge, to) in edges {
        let present = &mut body.nodes.get_mut(&to).ok_or(Error::INVALID_VALUE)?.dependencies;
        if ADDS { present.push(edge) } else { present.retain(|other| *other != edge) }
    }
    Ok(())
}
