//! A graph as the client builds it: nodes, their dependencies and the objects that it owns.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, Weak};

use crate::command::Command;
use crate::condition::{Condition, Control};
use crate::context::Context;
use crate::device::sync::lock;
use crate::handle::{Handle, Table};
use crate::memory::{self, Block};
use crate::message::explain;
use crate::pool::Pool;
use crate::status::{Error, Status, require};
use crate::user_object::UserObject;

pub static GRAPHS: Table<Graph> = Table::new();
/// The graph of each node.
static OWNERS: Table<Handle> = Table::new();

/// How deeply child graphs may nest.
const DEEPEST_NESTING: u32 = 64;

/// The value of a `CUlaunchAttribute`.
pub type AttributeValue = [u32; 16];

/// `CUgraphEdgeData`. All kinds of edge wait for the whole of the first node here.
pub type EdgeData = [u8; 8];

#[derive(Clone)]
pub enum Operation {
    Command(Command),
    Child(Handle),
    Conditional(Arc<Conditional>),
    RecordEvent(Handle),
    WaitForEvent(Handle),
    Allocate(Arc<GraphMemory>),
    Free(Arc<Block>),
}

pub struct Conditional {
    pub condition: Arc<Condition>,
    pub control: Control,
    pub bodies: Vec<Handle>,
}

/// What a node does.
#[derive(Clone)]
pub struct Action {
    pub operation: Operation,
    /// `None` is that of the stream in which the graph is launched.
    pub context: Option<Arc<Context>>,
}

/// An address that belongs to an allocation node, for as long as any graph has that node.
pub struct GraphMemory(pub Arc<Block>);

#[derive(Clone)]
pub struct Node {
    pub action: Action,
    pub dependencies: Vec<(Handle, EdgeData)>,
    /// A number that is unique within its graph.
    pub id: u32,
    /// The hints that the client has given a kernel node.
    pub attributes: BTreeMap<u32, AttributeValue>,
}

pub struct Graph {
    pub handle: Handle,
    pub body: Mutex<Body>,
}

#[derive(Default)]
pub struct Body {
    /// In the order of their making.
    pub nodes: BTreeMap<Handle, Node>,
    /// With the number of references to each.
    pub objects: BTreeMap<Handle, (Arc<UserObject>, u64)>,
    pub conditions: Vec<Arc<Condition>>,
    /// For a clone, the node that each of the original's has become.
    pub clones: BTreeMap<Handle, Handle>,
    /// It belongs to a node of another graph, or to a capture, and the client may not destroy it.
    pub is_owned: bool,
    /// Alive while the latest executable of this graph is.
    pub executable: Weak<()>,
    /// The addresses that its nodes free.
    freed: BTreeSet<u64>,
    has_memory_nodes: bool,
    ids: u32,
}

impl Operation {
    /// `CUgraphNodeType`
    pub fn kind(&self) -> u32 {
        match self {
            Operation::Command(Command::Launch(_)) => 0,
            Operation::Command(Command::Transfer(transfer)) if transfer.source().is_some() => 1,
            Operation::Command(Command::Transfer(_)) => 2,
            Operation::Command(Command::HostFunction(..)) => 3,
            Operation::Child(_) => 4,
            Operation::WaitForEvent(_) => 6,
            Operation::RecordEvent(_) => 7,
            Operation::Allocate(_) => 10,
            Operation::Free(_) => 11,
            Operation::Command(Command::Words(_)) => 12,
            Operation::Conditional(_) => 13,
            Operation::Command(_) => 5,
        }
    }

    pub fn is_about_memory(&self) -> bool {
        matches!(self, Operation::Allocate(_) | Operation::Free(_))
    }

    /// Those that belong to its node.
    pub fn graphs(&self) -> &[Handle] {
        match self {
            Operation::Child(graph) => std::slice::from_ref(graph),
            Operation::Conditional(conditional) => &conditional.bodies,
            _ => &[],
        }
    }

    /// For one that has lost its node, or never got one.
    pub fn discard(self) {
        self.graphs().iter().copied().for_each(destroy);
    }
}

impl GraphMemory {
    pub fn new(
        pool: &Arc<Pool>,
        context: &Context,
        size: u64,
        guests: BTreeSet<usize>,
    ) -> Status<Arc<GraphMemory>> {
        let block = memory::block_from(pool, context, size)?.publish();
        let mut state = lock(&block.state);
        (state.is_in_graph, state.guests) = (true, guests);
        drop(state);
        Ok(Arc::new(GraphMemory(block)))
    }
}

impl Drop for GraphMemory {
    fn drop(&mut self) {
        lock(&self.0.state).is_in_graph = false;
        self.0.forget_if_unused();
    }
}

pub fn check_nesting(depth: u32) -> Status {
    match depth {
        ..=DEEPEST_NESTING => Ok(()),
        _ => Err(explain(
            Error::INVALID_VALUE,
            format_args!("child graphs may nest only {DEEPEST_NESTING} deep"),
        )),
    }
}

pub fn named(handle: Handle) -> Status<Arc<Graph>> {
    GRAPHS.get(handle).map_err(|_| Error::INVALID_VALUE)
}

pub fn condition(handle: Handle) -> Status<Arc<Condition>> {
    let own =
        |graph: &Arc<Graph>| lock(&graph.body).conditions.iter().find(|own| own.handle() == handle).cloned();
    GRAPHS.all().iter().find_map(own).ok_or(Error::INVALID_VALUE)
}

pub fn owner_of(node: Handle) -> Status<Arc<Graph>> {
    named(*OWNERS.get(node).map_err(|_| Error::INVALID_VALUE)?)
}

pub fn with_node<T>(handle: Handle, work: impl FnOnce(&mut Node) -> Status<T>) -> Status<T> {
    work(lock(&owner_of(handle)?.body).nodes.get_mut(&handle).ok_or(Error::INVALID_VALUE)?)
}

/// With its child graphs.
pub fn destroy(handle: Handle) {
    let mut doomed = vec![handle];
    while let Some(handle) = doomed.pop() {
        let Ok(graph) = GRAPHS.remove(handle) else { continue };
        let body = std::mem::take(&mut *lock(&graph.body));
        for (handle, node) in body.nodes {
            let _ = OWNERS.remove(handle);
            doomed.extend(node.action.operation.graphs());
        }
    }
}

impl Body {
    pub fn has_memory_nodes(&self) -> bool {
        self.has_memory_nodes
    }

    /// Whether it has nodes that no other graph or executable may have at the same time.
    pub fn is_unique(&self) -> bool {
        self.has_memory_nodes
            || self.nodes.values().any(|node| matches!(node.action.operation, Operation::Conditional(_)))
    }

    /// The nodes on which no other depends.
    pub fn leaves(&self) -> Vec<Handle> {
        let needed = self.edges().map(|(from, ..)| from).collect::<BTreeSet<_>>();
        self.nodes.keys().copied().filter(|node| !needed.contains(node)).collect()
    }

    /// From, to, and of what kind.
    pub fn edges(&self) -> impl Iterator<Item = (Handle, Handle, EdgeData)> {
        self.nodes
            .iter()
            .flat_map(|(&to, node)| node.dependencies.iter().map(move |&(from, data)| (from, to, data)))
    }

    /// All that these nodes depend on, and they themselves.
    pub fn ancestors(&self, mut nodes: Vec<Handle>) -> BTreeSet<Handle> {
        let mut found = BTreeSet::new();
        while let Some(handle) = nodes.pop() {
            if let Some(node) = self.nodes.get(&handle).filter(|_| found.insert(handle)) {
                nodes.extend(node.dependencies.iter().map(|&(from, _)| from));
            }
        }
        found
    }

    /// Each node after its dependencies, or `None` if there is a cycle. The order follows from those
    /// of the leaves and of each node's edges, which is how an update pairs the nodes of two graphs.
    pub fn sorted(&self) -> Option<Vec<Handle>> {
        let (mut sorted, mut is_done) = (Vec::new(), BTreeMap::new());
        let mut stack: Vec<_> = self.leaves().into_iter().rev().map(|leaf| (leaf, false)).collect();
        while let Some((handle, has_come_back)) = stack.pop() {
            match is_done.get(&handle) {
                _ if has_come_back => sorted.push(handle),
                Some(true) => continue,
                Some(false) => return None,
                None => {
                    stack.push((handle, true));
                    stack.extend(
                        self.nodes[&handle].dependencies.iter().rev().map(|&(from, _)| (from, false)),
                    );
                }
            }
            is_done.insert(handle, has_come_back);
        }
        (sorted.len() == self.nodes.len()).then_some(sorted)
    }
}

impl Graph {
    pub fn create() -> Arc<Graph> {
        let handle = Handle::unique();
        GRAPHS.insert(handle, Graph { handle, body: Mutex::default() })
    }

    pub fn add(&self, action: Action, dependencies: Vec<(Handle, EdgeData)>) -> Status<Handle> {
        let body = &mut *lock(&self.body);
        let distinct: BTreeSet<_> = dependencies.iter().map(|(from, _)| from).collect();
        require(
            distinct.len() == dependencies.len() && distinct.iter().all(|from| body.nodes.contains_key(from)),
        )?;
        if let Operation::Free(block) = &action.operation {
            require(body.freed.insert(block.address))?;
        }
        body.has_memory_nodes |= action.operation.is_about_memory();
        let handle = OWNERS.add(self.handle);
        body.nodes.insert(handle, Node { action, dependencies, id: body.ids, attributes: BTreeMap::new() });
        body.ids += 1;
        Ok(handle)
    }

    pub fn remove(&self, handle: Handle) -> Status {
        let mut body = lock(&self.body);
        require(!body.has_memory_nodes)?;
        let node = body.nodes.remove(&handle).ok_or(Error::INVALID_VALUE)?;
        body.nodes.values_mut().for_each(|other| other.dependencies.retain(|&(from, _)| from != handle));
        drop(body);
        node.action.operation.discard();
        OWNERS.remove(handle).map(drop)
    }

    /// A clone, with clones of its children. `depth` counts the graphs around it.
    pub fn duplicate(&self, depth: u32) -> Status<Arc<Graph>> {
        check_nesting(depth)?;
        let body = lock(&self.body);
        if body.is_unique() {
            return Err(explain(
                Error::NOT_SUPPORTED,
                "a graph with allocation, free or conditional nodes cannot be cloned",
            ));
        }
        let (nodes, objects, ids) = (body.nodes.clone(), body.objects.clone(), body.ids);
        drop(body);
        let clone = Graph::create();
        let clones: BTreeMap<_, _> = nodes.keys().map(|&original| (original, Handle::unique())).collect();
        for (original, mut node) in nodes {
            if let Operation::Child(child) = &mut node.action.operation {
                let duplicate = named(*child).and_then(|child| child.duplicate(depth + 1));
                *child = duplicate.inspect_err(|_| destroy(clone.handle))?.handle;
            }
            node.dependencies.iter_mut().for_each(|(from, _)| *from = clones[from]);
            OWNERS.insert(clones[&original], clone.handle);
            lock(&clone.body).nodes.insert(clones[&original], node);
        }
        let mut body = lock(&clone.body);
        (body.clones, body.objects, body.ids, body.is_owned) = (clones, objects, ids, depth > 0);
        drop(body);
        Ok(clone)
    }
}
