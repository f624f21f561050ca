//! Conditional nodes, and their handles.

use std::sync::Arc;

use crate::boundary::{In, Out};
use crate::condition::{Condition, Control};
use crate::context::Context;
use crate::device::sync::lock;
use crate::graph::{self, Action, Conditional, Graph, Operation};
use crate::handle::Handle;
use crate::message::explain;
use crate::status::{Error, Status, require};

use super::parameters::Parameters;

/// `CU_GRAPH_COND_ASSIGN_DEFAULT`
const ASSIGN_DEFAULT: u32 = 1;
const MOST_BODIES: u32 = 1 << 16;

/// `CUDA_CONDITIONAL_NODE_PARAMS`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Choice {
    condition: Handle,
    control: u32,
    count: u32,
    bodies: In<Handle>,
    context: Handle,
}

pub fn create_handle(out: Out<Handle>, graph: Handle, context: Handle, default: u32, flags: u32) -> Status {
    let (graph, context) = (graph::named(graph)?, Context::named(context)?);
    out.require().and(require(flags <= ASSIGN_DEFAULT))?;
    let condition = Condition::new(context, (flags == ASSIGN_DEFAULT).then_some(default))?;
    lock(&graph.body).conditions.push(condition.clone());
    out.set(condition.handle())
}

impl Parameters for Choice {
    fn action(self) -> Status<Action> {
        let control = match (self.control, self.count) {
            (0, 1 | 2) => Control::If,
            (1, 1) => Control::While,
            (2, 1..=MOST_BODIES) => Control::Switch,
            _ => return Err(Error::INVALID_VALUE),
        };
        let (condition, context) = (graph::condition(self.condition)?, Context::named(self.context)?);
        require(Arc::ptr_eq(&condition.context, &context))?;
        if !condition.give_to_node() {
            return Err(explain(Error::INVALID_VALUE, "a conditional handle can belong to only one node"));
        }
        let body = |_| {
            let graph = Graph::create();
            lock(&graph.body).is_owned = true;
            graph.handle
        };
        let conditional = Conditional { condition, control, bodies: (0..self.count).map(body).collect() };
        Ok(Action { operation: Operation::Conditional(Arc::new(conditional)), context: Some(context) })
    }

    fn of(action: &Action) -> Option<Self> {
        let Operation::Conditional(conditional) = &action.operation else { return None };
        let Conditional { condition, control, bodies } = &**conditional;
        Some(Choice {
            condition: condition.handle(),
            control: *control as u32,
            count: bodies.len() as u32,
            bodies: In::lend(bodies),
            context: condition.context.handle,
        })
    }
}
