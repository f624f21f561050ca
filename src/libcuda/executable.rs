//! An instantiated graph: a snapshot of the nodes in an order in which they can be submitted.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::command::{Branch, Command};
use crate::condition::Condition;
use crate::context::{CONTEXTS, Context};
use crate::device::sync::lock;
use crate::event::EVENTS;
use crate::graph::{self, Action, Conditional, Graph, Operation};
use crate::handle::{Handle, Table};
use crate::memory::Block;
use crate::message::explain;
use crate::queue::Ticket;
use crate::status::{Error, Status};
use crate::stream::Stream;
use crate::transfer::{Target, Transfer};

pub static EXECUTABLES: Table<Mutex<Executable>> = Table::new();

/// `CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH`
pub const AUTO_FREE: u64 = 1;

// `CUgraphExecUpdateResult`
const TOPOLOGY_CHANGED: u32 = 2;
const NODE_TYPE_CHANGED: u32 = 3;
const UNSUPPORTED_FUNCTION_CHANGE: u32 = 7;
const PARAMETERS_CHANGED: u32 = 5;
const ATTRIBUTES_CHANGED: u32 = 8;

pub struct Executable {
    pub plan: Plan,
    pub flags: u64,
    /// Each launch waits for the one before.
    last_launch: Ticket,
    _alive: Arc<()>,
}

#[derive(Default)]
pub struct Plan {
    /// Each after those that it depends on.
    steps: Vec<Step>,
    by_node: BTreeMap<Handle, usize>,
    /// What the graph and the graphs within it own.
    objects: Vec<Arc<dyn Send + Sync>>,
    conditions: Vec<Arc<Condition>>,
}

pub struct Step {
    node: Handle,
    pub action: Action,
    pub is_enabled: bool,
    dependencies: Vec<usize>,
    has_dependents: bool,
    /// Of a child graph, or of a conditional node's bodies.
    children: Vec<Plan>,
}

/// `CUgraphExecUpdateResultInfo`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Mismatch {
    pub result: u32,
    pub node: Handle,
    pub dependency: Handle,
}

/// An update may not move either end of a transfer to another kind of memory, or change its rows.
fn can_become(old: &Transfer, new: &Transfer) -> bool {
    let home =
        |target: &Target| target.block.as_ref().filter(|_| !target.is_on_host()).map(|block| block.context);
    (old.shape == new.shape || old.shape.is_line() && new.shape.is_line())
        && old.targets().map(home).eq(new.targets().map(home))
}

/// Why one operation cannot take another's place, as a `CUgraphExecUpdateResult`.
pub fn objection_to_update(old: &Operation, new: &Operation) -> Option<u32> {
    use Operation::Command as Does;
    match (old, new) {
        _ if old.kind() != new.kind() => Some(NODE_TYPE_CHANGED),
        (Does(Command::Launch(old)), Does(Command::Launch(new)))
            if !Arc::ptr_eq(old.context(), new.context()) =>
        {
            Some(UNSUPPORTED_FUNCTION_CHANGE)
        }
        (Does(Command::Launch(old)), Does(Command::Launch(new)))
            if old.is_cooperative != new.is_cooperative =>
        {
            Some(ATTRIBUTES_CHANGED)
        }
        (Does(Command::Transfer(old)), Does(Command::Transfer(new))) if !can_become(old, new) => {
            Some(PARAMETERS_CHANGED)
        }
        (Operation::Conditional(old), Operation::Conditional(new))
            if (old.control, old.bodies.len()) != (new.control, new.bodies.len()) =>
        {
            Some(PARAMETERS_CHANGED)
        }
        _ => None,
    }
}

impl Plan {
    /// `depth` counts the graphs around it.
    pub fn of(graph: &Graph, depth: u32) -> Status<Plan> {
        graph::check_nesting(depth)?;
        let (body, mut plan) = (lock(&graph.body), Plan::default());
        let sorted =
            body.sorted().ok_or_else(|| explain(Error::INVALID_VALUE, "the graph's edges make a cycle"))?;
        for node in sorted {
            let graph::Node { action, dependencies, .. } = &body.nodes[&node];
            let dependencies: Vec<_> = dependencies.iter().map(|(from, _)| plan.by_node[from]).collect();
            dependencies.iter().for_each(|&index| plan.steps[index].has_dependents = true);
            plan.by_node.insert(node, plan.steps.len());
            let (action, children) = (action.clone(), Vec::new());
            plan.steps.push(Step {
                node,
                action,
                is_enabled: true,
                dependencies,
                has_dependents: false,
                children,
            });
        }
        plan.objects = body.objects.values().map(|(object, _)| object.clone() as _).collect();
        plan.conditions = body.conditions.clone();
        drop(body);
        for step in &mut plan.steps {
            let graphs = step.action.operation.graphs().iter();
            step.children =
                graphs.map(|&child| Plan::of(&*graph::named(child)?, depth + 1)).collect::<Status<_>>()?;
            if let Operation::Conditional(conditional) = &step.action.operation {
                step.children
                    .iter()
                    .try_for_each(|body| body.check_as_body(&conditional.condition.context))?;
            }
            for child in &mut step.children {
                plan.objects.append(&mut child.objects);
                plan.conditions.append(&mut child.conditions);
            }
        }
        Ok(plan)
    }

    fn check_as_body(&self, context: &Arc<Context>) -> Status {
        let mut steps = Vec::new();
        self.flatten(&mut steps);
        let is_allowed = |step: &&Step| match &step.action.operation {
            Operation::Command(Command::Launch(launch)) => Arc::ptr_eq(launch.context(), context),
            Operation::Command(command) => matches!(command, Command::Transfer(_) | Command::Nothing),
            other => !other.graphs().is_empty(),
        };
        let rule = "a conditional node's body may have only kernels of its context, copies, fills, and empty, \
                    child and conditional nodes";
        if steps.iter().all(is_allowed) { Ok(()) } else { Err(explain(Error::INVALID_VALUE, rule)) }
    }

    /// The commands of a conditional node's body, in an order in which they can run.
    fn commands(&self) -> Vec<Command> {
        let commands = |step: &Step| match &step.action.operation {
            Operation::Command(command) => vec![command.clone()],
            Operation::Conditional(conditional) => vec![step.branch(conditional)],
            _ => step.children.iter().flat_map(Plan::commands).collect(),
        };
        self.steps.iter().filter(|step| step.is_enabled).flat_map(commands).collect()
    }

    /// The step of a node of the graph, or of one of its children.
    pub fn step(&mut self, node: Handle) -> Option<&mut Step> {
        match self.by_node.get(&node) {
            Some(&index) => Some(&mut self.steps[index]),
            None => {
                self.steps.iter_mut().flat_map(|step| &mut step.children).find_map(|child| child.step(node))
            }
        }
    }

    fn mismatch(&self, new: &Plan) -> Option<Mismatch> {
        if self.steps.len() != new.steps.len() {
            return Some(Mismatch { result: TOPOLOGY_CHANGED, ..Mismatch::default() });
        }
        let pairs = || self.steps.iter().zip(&new.steps);
        let moved = pairs().find(|(old, step)| old.dependencies != step.dependencies).map(|(old, step)| {
            let other = old.dependencies.iter().zip(&step.dependencies).find(|(old, new)| old != new);
            let dependency = other.map_or(Handle::NULL, |(_, &index)| new.steps[index].node);
            Mismatch { result: TOPOLOGY_CHANGED, node: step.node, dependency }
        });
        moved.or_else(|| {
            pairs().find_map(|(old, step)| {
                match objection_to_update(&old.action.operation, &step.action.operation) {
                    Some(result) => Some(Mismatch { result, node: step.node, dependency: Handle::NULL }),
                    None => old.children.iter().zip(&step.children).find_map(|(old, new)| old.mismatch(new)),
                }
            })
        })
    }

    /// Takes the parameters of a plan of the same shape, or changes nothing.
    pub fn update(&mut self, new: Plan) -> Result<(), Mismatch> {
        self.mismatch(&new).map_or(Ok(()), Err).map(|()| self.adopt(new))
    }

    fn adopt(&mut self, new: Plan) {
        (self.objects, self.conditions) = (new.objects, new.conditions);
        for (step, new) in self.steps.iter_mut().zip(new.steps) {
            step.action = new.action;
            step.children.iter_mut().zip(new.children).for_each(|(old, new)| old.adopt(new));
        }
    }

    /// All the steps, with those of child graphs in their places.
    fn flatten<'p>(&'p self, steps: &mut Vec<&'p Step>) {
        for step in &self.steps {
            steps.push(step);
            step.children.iter().for_each(|child| child.flatten(steps));
        }
    }

    /// Returns the work that ends the plan.
    fn submit(&self, usual: &Arc<Context>, mut start: Ticket) -> Status<Vec<Ticket>> {
        for condition in &self.conditions {
            start = Command::Reset(condition.clone()).submit(usual, false, vec![start])?;
        }
        let (mut tickets, mut ends) = (Vec::with_capacity(self.steps.len()), vec![start]);
        for step in &self.steps {
            let after = step.dependencies.iter().map(|&index| tickets[index]).chain([start]).collect();
            let ticket = step.submit(step.action.context.as_ref().unwrap_or(usual), after)?;
            tickets.push(ticket);
            ends.extend((!step.has_dependents).then_some(ticket));
        }
        let conditions = self.conditions.iter().map(|condition| condition.clone() as _);
        let kept: Vec<_> = self.objects.iter().cloned().chain(conditions).collect();
        if kept.is_empty() {
            return Ok(ends);
        }
        Ok(vec![Command::Retain(kept).submit(usual, false, ends)?])
    }
}

impl Step {
    pub fn update_child(&mut self, graph: &Graph) -> Status {
        let child = self.children.first_mut().ok_or(Error::INVALID_VALUE)?;
        child.update(Plan::of(graph, 1)?).map_err(|_| Error::INVALID_VALUE)
    }

    fn branch(&self, Conditional { condition, control, .. }: &Conditional) -> Command {
        let bodies = self.children.iter().map(Plan::commands).collect();
        Command::Branch(Arc::new(Branch { condition: condition.clone(), control: *control, bodies }))
    }

    /// Whether all that it names still exists.
    fn check(&self) -> Status {
        if let Some(context) = &self.action.context {
            let is_alive = CONTEXTS.get(context.handle).is_ok_and(|alive| Arc::ptr_eq(&alive, context));
            is_alive.then_some(()).ok_or(Error::CONTEXT_IS_DESTROYED)?;
        }
        match self.action.operation {
            Operation::RecordEvent(event) | Operation::WaitForEvent(event) => EVENTS.get(event).map(drop),
            _ => Ok(()),
        }
    }

    fn submit(&self, context: &Arc<Context>, mut after: Vec<Ticket>) -> Status<Ticket> {
        let command = match &self.action.operation {
            _ if !self.is_enabled => Command::Nothing,
            Operation::Command(command) => command.clone(),
            Operation::Child(_) => {
                after = self.children[0].submit(context, Command::Nothing.submit(context, false, after)?)?;
                Command::Nothing
            }
            Operation::Conditional(conditional) => self.branch(conditional),
            Operation::RecordEvent(event) => {
                return EVENTS.get(*event)?.record(|command| command.submit(context, false, after));
            }
            Operation::WaitForEvent(event) => {
                after.push(EVENTS.get(*event)?.ticket()?);
                Command::Nothing
            }
            Operation::Allocate(memory) => Command::Map(memory.0.clone()),
            Operation::Free(block) => Command::Unmap(block.clone()),
        };
        command.announce(context);
        command.submit(context, false, after)
    }
}

/// Allocates and frees a launch's memory in the host's books, or changes nothing.
fn claim_memory(steps: &[&Step], frees_first: bool) -> Status {
    let refuse = |block: &Block, why: &str| {
        Err(explain(
            Error::INVALID_VALUE,
            format_args!("cannot launch a graph: {:#x} is {why}", block.address),
        ))
    };
    let mut changed: Vec<&Block> = Vec::new();
    let outcome = steps.iter().try_for_each(|step| match &step.action.operation {
        Operation::Allocate(memory) if !memory.0.is_claimed() => {
            memory.0.claim().map(|()| changed.push(&memory.0))
        }
        Operation::Allocate(memory) if !frees_first => {
            refuse(&memory.0, "still allocated from its last launch")
        }
        Operation::Free(block) if !block.is_claimed() => {
            refuse(block, "not allocated, and the graph frees it")
        }
        Operation::Free(block) => block.unclaim().map(|()| changed.push(block)),
        _ => Ok(()),
    });
    let undo = |block: &&Block| _ = block.unclaim().or_else(|_| block.claim());
    outcome.inspect_err(|_| changed.iter().rev().for_each(undo))
}

impl Executable {
    pub fn new(graph: &Graph, flags: u64) -> Status<Executable> {
        let (plan, alive, mut body) = (Plan::of(graph, 0)?, Arc::new(()), lock(&graph.body));
        if body.is_unique() && body.executable.strong_count() > 0 {
            let reason =
                "a graph with allocation, free or conditional nodes may have only one executable at a time";
            return Err(explain(Error::NOT_SUPPORTED, reason));
        }
        body.executable = Arc::downgrade(&alive);
        Ok(Executable { plan, flags, last_launch: Ticket::default(), _alive: alive })
    }

    pub fn launch(&mut self, stream: &Stream) -> Status {
        let (context, mut steps) = (&stream.context, Vec::new());
        self.plan.flatten(&mut steps);
        context.status().and_then(|()| steps.iter().try_for_each(|step| step.check()))?;
        claim_memory(&steps, self.flags & AUTO_FREE != 0)?;
        self.last_launch = stream.extend(|mut after| {
            after.push(self.last_launch);
            let ends = self.plan.submit(context, Command::Nothing.submit(context, false, after)?)?;
            Command::Nothing.submit(context, stream.origin().is_blocking, ends)
        })?;
        Ok(())
    }
}
