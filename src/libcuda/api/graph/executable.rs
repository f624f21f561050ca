//! Instantiating, launching and updating graphs.

use std::sync::{Arc, Mutex};

use crate::boundary::Out;
use crate::command::Command;
use crate::device::sync::lock;
use crate::executable::{EXECUTABLES, Executable, Mismatch, Plan, Step};
use crate::graph::{self, Operation};
use crate::handle::Handle;
use crate::message::explain;
use crate::status::{Error, Status, require};
use crate::stream::Stream;

// `CUgraphInstantiate_flags`
const UPLOAD: u64 = 2;
const DEVICE_LAUNCH: u64 = 4;
const ALL_FLAGS: u64 = 15;

/// `CUDA_GRAPH_INSTANTIATE_PARAMS`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Instantiation {
    flags: u64,
    upload_stream: Handle,
    failed_node: Handle,
    result: u32,
}

fn named(executable: Handle) -> Status<Arc<Mutex<Executable>>> {
    EXECUTABLES.get(executable).map_err(|_| Error::INVALID_VALUE)
}

/// The node must still be in its graph, unless that has been destroyed.
pub fn with_step(executable: Handle, node: Handle, work: impl FnOnce(&mut Step) -> Status) -> Status {
    work(lock(&*named(executable)?).plan.step(node).ok_or(Error::INVALID_VALUE)?)
}

pub fn instantiate(out: Out<Handle>, graph: Handle, flags: u64) -> Status {
    out.require().and(require(flags & !ALL_FLAGS == 0))?;
    if flags & DEVICE_LAUNCH != 0 {
        return Err(explain(Error::NOT_SUPPORTED, "a kernel on the CPU device cannot launch a graph"));
    }
    out.set(EXECUTABLES.add(Mutex::new(Executable::new(&*graph::named(graph)?, flags & !UPLOAD)?)))
}

pub fn instantiate_with_log(
    out: Out<Handle>,
    graph: Handle,
    failed: Out<Handle>,
    log: Out<u8>,
    room: u64,
) -> Status {
    failed.offer(Handle::NULL);
    if room > 0 {
        log.offer(0);
    }
    instantiate(out, graph, 0)
}

pub fn instantiate_with_parameters(
    out: Out<Handle>,
    graph: Handle,
    parameters: Out<Instantiation>,
) -> Status {
    let given = parameters.get()?;
    let outcome = instantiate(out, graph, given.flags);
    let has_cycle = || graph::named(graph).is_ok_and(|graph| lock(&graph.body).sorted().is_none());
    // `CUgraphInstantiateResult`
    let result = if outcome.is_ok() { 0 } else { 1 + u32::from(has_cycle()) };
    parameters.set(Instantiation { failed_node: Handle::NULL, result, ..given }).and(outcome)
}

/// Launches that are in flight go on.
pub fn destroy(executable: Handle) -> Status {
    EXECUTABLES.remove(executable).map(drop).map_err(|_| Error::INVALID_VALUE)
}

pub fn flags(executable: Handle, flags: Out<u64>) -> Status {
    flags.set(lock(&*named(executable)?).flags)
}

pub fn id(executable: Handle, id: Out<u32>) -> Status {
    named(executable).and_then(|_| id.set(executable.number()))
}

pub fn upload(executable: Handle, stream: Handle) -> Status {
    named(executable).and(Stream::named(stream))?.context.status()
}

pub fn launch(executable: Handle, stream: Handle) -> Status {
    lock(&*named(executable)?).launch(&Stream::uncaptured(stream, "a graph is launched in it")?)
}

fn try_update(executable: Handle, graph: Handle) -> (Mismatch, Status) {
    let update = || {
        let plan = Plan::of(&*graph::named(graph)?, 0)?;
        Ok(lock(&*named(executable)?).plan.update(plan))
    };
    match update() {
        Ok(Ok(())) => (Mismatch::default(), Ok(())),
        Ok(Err(mismatch)) => (mismatch, Err(Error::GRAPH_EXEC_UPDATE_FAILURE)),
        Err(error) => (Mismatch { result: 1, ..Mismatch::default() }, Err(error)),
    }
}

pub fn update(executable: Handle, graph: Handle, out: Out<Mismatch>) -> Status {
    let (mismatch, outcome) = try_update(executable, graph);
    out.offer(mismatch);
    outcome
}

pub fn update_with_node(executable: Handle, graph: Handle, node: Out<Handle>, result: Out<u32>) -> Status {
    let (mismatch, outcome) = try_update(executable, graph);
    node.offer(mismatch.node);
    result.offer(mismatch.result);
    outcome
}

fn with_switch(executable: Handle, node: Handle, work: impl FnOnce(&mut bool) -> Status) -> Status {
    with_step(executable, node, |step| {
        require(matches!(
            step.action.operation,
            Operation::Command(Command::Launch(_) | Command::Transfer(_))
        ))?;
        work(&mut step.is_enabled)
    })
}

pub fn is_enabled(executable: Handle, node: Handle, out: Out<u32>) -> Status {
    with_switch(executable, node, |is_enabled| out.set((*is_enabled).into()))
}

pub fn set_enabled(executable: Handle, node: Handle, value: u32) -> Status {
    with_switch(executable, node, |is_enabled| {
        *is_enabled = value != 0;
        Ok(())
    })
}
