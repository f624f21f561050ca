//! Adding nodes, and reading and changing them in a graph or in an executable. Each function serves
//! all kinds of node, through the type of their parameters.

use std::sync::Arc;

use super::conditional::Choice;
use super::executable::with_step;
use super::parameters::{
    Allocate, ChildOrMoved, CopyInContext, Fill, Free, Host, InContext, Kernel, Parameters, Record, Wait,
    Word, Words,
};
use super::structure::edges_from;
use crate::api::launch::{COOPERATIVE, check_attribute, with_cooperation};
use crate::boundary::{In, Out};
use crate::command::Command;
use crate::executable::objection_to_update;
use crate::graph::{self, Action, AttributeValue, EdgeData, Operation, owner_of, with_node};
use crate::handle::Handle;
use crate::message::explain;
use crate::status::{Error, Status, require};

type Nodes = In<Handle>;

/// Where a new node goes.
struct Place {
    out: Out<Handle>,
    graph: Handle,
    dependencies: Vec<(Handle, EdgeData)>,
}

impl Place {
    fn new(out: Out<Handle>, graph: Handle, nodes: Nodes, data: In<EdgeData>, count: u64) -> Status<Place> {
        out.require().and(Ok(Place { out, graph, dependencies: edges_from(nodes, data, count)? }))
    }

    fn add<P: Parameters>(self, parameters: P) -> Status<Action> {
        let (graph, action) = (graph::named(self.graph)?, parameters.action()?);
        let node = graph
            .add(action.clone(), self.dependencies)
            .inspect_err(|_| action.operation.clone().discard())?;
        self.out.set(node).map(|()| action)
    }

    /// The client learns the address through the parameters.
    fn add_allocation(self, parameters: Out<Allocate>) -> Status {
        let mut given = parameters.get()?;
        given.address = Allocate::of(&self.add(given)?).ok_or(Error::UNKNOWN)?.address;
        parameters.set(given)
    }
}

pub fn add<P: Parameters>(
    out: Out<Handle>,
    graph: Handle,
    nodes: Nodes,
    count: u64,
    parameters: In<P>,
) -> Status {
    Place::new(out, graph, nodes, In::NULL, count)?.add(parameters.get()?).map(drop)
}

pub fn add_in_context<P: Parameters>(
    out: Out<Handle>,
    graph: Handle,
    nodes: Nodes,
    count: u64,
    parameters: In<P>,
    context: Handle,
) -> Status {
    Place::new(out, graph, nodes, In::NULL, count)?.add(InContext(parameters.get()?, context)).map(drop)
}

pub fn add_word<P: Word>(out: Out<Handle>, graph: Handle, nodes: Nodes, count: u64, word: u64) -> Status {
    Place::new(out, graph, nodes, In::NULL, count)?.add(P::new(word)).map(drop)
}

pub fn add_empty(out: Out<Handle>, graph: Handle, nodes: Nodes, count: u64) -> Status {
    Place::new(out, graph, nodes, In::NULL, count)?.add(()).map(drop)
}

pub fn add_allocation(
    out: Out<Handle>,
    graph: Handle,
    nodes: Nodes,
    count: u64,
    parameters: Out<Allocate>,
) -> Status {
    Place::new(out, graph, nodes, In::NULL, count)?.add_allocation(parameters)
}

pub fn get<P: Parameters>(node: Handle, out: Out<P>) -> Status {
    with_node(node, |node| out.set(P::of(&node.action).ok_or(Error::INVALID_VALUE)?))
}

/// New parameters leave a node's context, and whether it is cooperative, as they were.
fn successor(old: &Action, mut new: Action) -> Status<Action> {
    let is_fixed = old.operation.is_about_memory() || matches!(old.operation, Operation::Conditional(_));
    require(old.operation.kind() == new.operation.kind() && !is_fixed)?;
    if let (Operation::Command(Command::Launch(old)), Operation::Command(Command::Launch(new))) =
        (&old.operation, &mut new.operation)
        && old.is_cooperative
    {
        *new = Arc::new(with_cooperation(new, true)?);
    }
    Ok(Action { context: new.context.or_else(|| old.context.clone()), ..new })
}

fn replace<P: Parameters>(node: Handle, parameters: P) -> Status {
    let new = parameters.action()?;
    let old = with_node(node, |node| {
        let new = successor(&node.action, new.clone())?;
        Ok(std::mem::replace(&mut node.action, new))
    });
    old.inspect_err(|_| new.operation.discard()).map(|old| old.operation.discard())
}

pub fn set<P: Parameters>(node: Handle, parameters: In<P>) -> Status {
    replace(node, parameters.get()?)
}

pub fn set_word<P: Word>(node: Handle, word: u64) -> Status {
    replace(node, P::new(word))
}

fn replace_in_executable<P: Parameters>(executable: Handle, node: Handle, parameters: P) -> Status {
    let new = parameters.action()?;
    let outcome = with_step(executable, node, |step| {
        let new = successor(&step.action, new.clone())?;
        require(objection_to_update(&step.action.operation, &new.operation).is_none())?;
        match new.operation {
            Operation::Child(child) => step.update_child(&*graph::named(child)?)?,
            _ => step.action = new,
        }
        Ok(())
    });
    new.operation.discard();
    outcome
}

pub fn update<P: Parameters>(executable: Handle, node: Handle, parameters: In<P>) -> Status {
    replace_in_executable(executable, node, parameters.get()?)
}

pub fn update_word<P: Word>(executable: Handle, node: Handle, word: u64) -> Status {
    replace_in_executable(executable, node, P::new(word))
}

/// `CUgraphNodeParams`: a `CUgraphNodeType`, and after 16 bytes the parameters.
type Tagged = Out<u32>;

fn payload<P: Copy>(tagged: Tagged) -> Out<P> {
    tagged.at(4).cast()
}

/// Evaluates an expression with `P` as the type of the parameters of a kind of node.
macro_rules! for_kind {
    ($kind:expr, $P:ident => $work:expr) => {
        for_kind!($kind, $P, $work, 0 Kernel, 1 CopyInContext, 2 InContext<Fill>, 3 Host, 4 ChildOrMoved, 5 (),
            6 Wait, 7 Record, 10 Allocate, 11 Free, 12 Words, 13 Choice)
    };
    ($kind:expr, $P:ident, $work:expr, $($number:literal $parameters:ty),*) => {
        match $kind {
            $($number => {
                type $P = $parameters;
                $work
            })*
            8 | 9 | 14.. => Err(explain(
                Error::NOT_SUPPORTED,
                "the CPU device has no nodes for semaphores or batches of copies",
            )),
        }
    };
}

pub fn add_tagged_plainly(
    out: Out<Handle>,
    graph: Handle,
    nodes: Nodes,
    count: u64,
    tagged: Tagged,
) -> Status {
    add_tagged(out, graph, nodes, In::NULL, count, tagged)
}

pub fn add_tagged(
    out: Out<Handle>,
    graph: Handle,
    nodes: Nodes,
    data: In<EdgeData>,
    count: u64,
    tagged: Tagged,
) -> Status {
    let place = Place::new(out, graph, nodes, data, count)?;
    match tagged.get()? {
        10 => place.add_allocation(payload(tagged)),
        // The client learns of the bodies through the parameters.
        13 => {
            let action = place.add(payload::<Choice>(tagged).get()?)?;
            payload(tagged).set(Choice::of(&action).ok_or(Error::UNKNOWN)?)
        }
        kind => for_kind!(kind, P => place.add(payload::<P>(tagged).get()?).map(drop)),
    }
}

pub fn get_tagged(node: Handle, tagged: Tagged) -> Status {
    tagged.cast().set([0u64; 32]).and_then(|()| kind(node, tagged))?;
    for_kind!(tagged.get()?, P => get(node, payload::<P>(tagged)))
}

pub fn set_tagged(node: Handle, tagged: Tagged) -> Status {
    for_kind!(tagged.get()?, P => replace(node, payload::<P>(tagged).get()?))
}

pub fn update_tagged(executable: Handle, node: Handle, tagged: Tagged) -> Status {
    for_kind!(tagged.get()?, P => replace_in_executable(executable, node, payload::<P>(tagged).get()?))
}

pub fn kind(node: Handle, kind: Out<u32>) -> Status {
    with_node(node, |node| kind.set(node.action.operation.kind()))
}

pub fn graph(node: Handle, graph: Out<Handle>) -> Status {
    graph.set(owner_of(node)?.handle)
}

pub fn local_id(node: Handle, id: Out<u32>) -> Status {
    with_node(node, |node| id.set(node.id))
}

pub fn tools_id(node: Handle, id: Out<u64>) -> Status {
    let graph = u64::from(owner_of(node)?.handle.number());
    with_node(node, |node| id.set(graph << 32 | u64::from(node.id)))
}

fn attributes_of(node: Handle) -> Status<Vec<(u32, AttributeValue)>> {
    with_node(node, |node| {
        let Operation::Command(Command::Launch(launch)) = &node.action.operation else {
            return Err(Error::INVALID_VALUE);
        };
        let mut attributes = node.attributes.clone();
        attributes.entry(COOPERATIVE).or_default()[0] = launch.is_cooperative.into();
        Ok(attributes.into_iter().collect())
    })
}

pub fn attribute(node: Handle, attribute: u32, out: Out<AttributeValue>) -> Status {
    let found = attributes_of(node)?.into_iter().find(|&(id, _)| id == attribute);
    out.set(found.map(|(_, value)| value).unwrap_or_default())
}

fn store_attribute(node: Handle, attribute: u32, value: AttributeValue) -> Status {
    check_attribute(attribute, &value)?;
    with_node(node, |node| {
        let Operation::Command(Command::Launch(launch)) = &mut node.action.operation else {
            return Err(Error::INVALID_VALUE);
        };
        if attribute == COOPERATIVE {
            *launch = Arc::new(with_cooperation(launch, value[0] != 0)?);
        }
        node.attributes.insert(attribute, value);
        Ok(())
    })
}

pub fn set_attribute(node: Handle, attribute: u32, value: In<AttributeValue>) -> Status {
    store_attribute(node, attribute, value.get()?)
}

pub fn copy_attributes(to: Handle, from: Handle) -> Status {
    attributes_of(from)?.into_iter().try_for_each(|(attribute, value)| store_attribute(to, attribute, value))
}
