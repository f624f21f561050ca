//! A piece of a stream's work, as data. A graph keeps such commands, and submits clones of them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::boundary::{HostFunction, StreamCallback};
use crate::condition::{Condition, Control};
use crate::context::Context;
use crate::device::check::{Moment, Stamp};
use crate::device::emulation::Event;
use crate::device::runtime::{Cause, Fault};
use crate::handle::Handle;
use crate::inspection;
use crate::launch::KernelLaunch;
use crate::memory::Block;
use crate::message::explain;
use crate::process;
use crate::ptx::error;
use crate::queue::{Origin, Ticket, Work};
use crate::status::{Error, Status, code};
use crate::transfer::Transfer;
use crate::word::WordOperations;

#[derive(Clone)]
pub enum Command {
    /// Only passes its dependencies on.
    Nothing,
    Launch(Arc<KernelLaunch>),
    Transfer(Arc<Transfer>),
    Words(Arc<WordOperations>),
    HostFunction(HostFunction, u64),
    /// Unlike all the others, it runs after a fault too.
    Callback(StreamCallback, Handle, u64),
    /// Notes the time for an event.
    Timestamp(Arc<OnceLock<Instant>>),
    /// The stream-ordered half of an allocation.
    Map(Arc<Block>),
    Unmap(Arc<Block>),
    /// Keeps a graph's objects and conditions alive until its launch is over.
    Retain(#[expect(dead_code, reason = "it is only dropped")] Vec<Arc<dyn Send + Sync>>),
    Reset(Arc<Condition>),
    Branch(Arc<Branch>),
}

/// A conditional node. The commands of a body run one after another.
pub struct Branch {
    pub condition: Arc<Condition>,
    pub control: Control,
    pub bodies: Vec<Vec<Command>>,
}

impl Branch {
    /// The time limit of a kernel holds for a whole loop too.
    fn run(&self, context: &Context, stamp: Option<Stamp>) {
        let (start, limit) = (Instant::now(), context.driver.options.timeout);
        while let Some(body) = self.bodies.get(self.condition.choice(self.control)) {
            for command in body {
                command.announce(context);
                command.run(context, stamp.clone(), &Moment::Unknown);
            }
            if self.control != Control::While || context.status().is_err() {
                return;
            } else if let Some(limit) = limit.filter(|&limit| start.elapsed() > limit) {
                let cause = Cause::Timeout(limit);
                context.driver.report(Event::Hang);
                return context.fail(&cause, error::Error::new(format!("a graph's while node {cause}")));
            }
        }
    }
}

impl Command {
    /// Tells `--trace` and `nvptx-emulate`, when the client asks for the work.
    pub fn announce(&self, context: &Context) {
        match self {
            Command::Launch(launch) => launch.announce(),
            Command::Transfer(transfer) => context.driver.trace(transfer),
            _ => {}
        }
    }

    /// Has it run in a context, after the work that it depends on.
    pub fn submit(
        self,
        context: &Arc<Context>,
        is_blocking: bool,
        dependencies: Vec<Ticket>,
    ) -> Status<Ticket> {
        let origin = Origin { context: context.handle, is_blocking };
        let asked = match &self {
            Command::Transfer(transfer) => inspection::moment_of(transfer, context),
            _ => Moment::Unknown,
        };
        let task = Box::new(Task { command: self, context: context.clone(), asked });
        context.driver.queue.submit(task, origin, dependencies).map_err(|cause| {
            explain(Error::OPERATING_SYSTEM, error::Error::io("cannot start a thread for a stream", &cause))
        })
    }

    fn run(&self, context: &Context, stamp: Option<Stamp>, asked: &Moment) {
        match self {
            Command::Unmap(block) => block.set_mapped(false),
            Command::Callback(..) | Command::HostFunction(..) if process::is_exiting() => {}
            Command::Callback(callback, stream, data) => {
                context.output.deliver();
                callback.call(
                    *stream,
                    code(context.status().inspect_err(|&error| process::note_returned(error))),
                    *data,
                );
            }
            _ if context.status().is_err() => {}
            Command::Nothing | Command::Retain(_) => {}
            Command::Launch(launch) => launch.run(stamp),
            Command::Transfer(transfer) if process::is_exiting() && transfer.touches_clients_memory() => {}
            Command::Transfer(transfer) => {
                inspection::transfer(transfer, context, stamp.as_ref(), &|| asked.clone())
            }
            Command::Words(operations) => operations.run(context),
            Command::HostFunction(function, data) => {
                context.output.deliver();
                function.call(*data);
            }
            Command::Timestamp(time) => _ = time.set(Instant::now()),
            Command::Reset(condition) => condition.reset(),
            Command::Branch(branch) => branch.run(context, stamp),
            Command::Map(block) => block.set_mapped(true),
        }
    }
}

struct Task {
    command: Command,
    context: Arc<Context>,
    /// Where the host was, for a report.
    asked: Moment,
}

impl Work for Task {
    fn run(self: Box<Self>, stamp: Option<Stamp>) {
        let is_libgomps = self.calls_client() && inspection::is_for_libgomp(&self.context);
        stamp.iter().filter(|_| is_libgomps).for_each(|stamp| self.context.driver.queue.tell_libgomp(stamp));
        let communicates = !is_libgomps && (self.calls_client() || matches!(self.command, Command::Words(_)));
        let run = || {
            communicates.then(|| inspection::communicates(&self.context));
            self.command.run(&self.context, stamp, &self.asked);
            communicates.then(|| inspection::communicates(&self.context));
        };
        if catch_unwind(AssertUnwindSafe(run)).is_err() {
            let fault = Fault::of_panic();
            self.context.fail(&fault.cause, (&fault).into());
        }
    }

    fn calls_client(&self) -> bool {
        matches!(self.command, Command::HostFunction(..) | Command::Callback(..))
    }
}
