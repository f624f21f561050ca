//! The parameters of each kind of node, as C has them.

use std::sync::Arc;

use crate::api::batch::words_command;
use crate::api::copy::Copy3D;
use crate::api::launch::{Arguments, Geometry, Pointers, prepare};
use crate::api::pool::{self, Access, Properties};
use crate::boundary::{Address, HostFunction, In};
use crate::command::Command;
use crate::context::Context;
use crate::device::sync::lock;
use crate::event::EVENTS;
use crate::graph::{self, Action, GraphMemory, Operation};
use crate::handle::Handle;
use crate::library::KERNELS;
use crate::status::{Error, Status, require};
use crate::transfer::{Content, End, Shape, Side, Transfer};
use crate::word::WordOperation;

pub trait Parameters: Copy {
    /// Checks them, and takes what they point to.
    fn action(self) -> Status<Action>;

    /// `None` for a node of another kind. Their pointers last while the node stays as it is.
    fn of(action: &Action) -> Option<Self>;
}

fn anywhere(operation: Operation) -> Action {
    Action { operation, context: None }
}

fn within(context: Arc<Context>, command: Command) -> Action {
    Action { operation: Operation::Command(command), context: Some(context) }
}

fn command(action: &Action) -> Option<&Command> {
    if let Operation::Command(command) = &action.operation { Some(command) } else { None }
}

fn context_handle(action: &Action) -> Handle {
    action.context.as_ref().map_or(Handle::NULL, |context| context.handle)
}

/// Parameters with a context after them, which may be null for the current one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct InContext<P>(pub P, pub Handle);

impl<P: Parameters> Parameters for InContext<P> {
    fn action(self) -> Status<Action> {
        Ok(Action { context: Some(Context::named(self.1)?), ..self.0.action()? })
    }

    fn of(action: &Action) -> Option<Self> {
        Some(InContext(P::of(action)?, context_handle(action)))
    }
}

/// `CUDA_KERNEL_NODE_PARAMS_v1`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct OldKernel {
    function: Handle,
    geometry: Geometry,
    each: Pointers,
    extra: Pointers,
}

/// `CUDA_KERNEL_NODE_PARAMS_v2` and `_v3`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Kernel {
    old: OldKernel,
    kernel: Handle,
    context: Handle,
}

impl Parameters for OldKernel {
    fn action(self) -> Status<Action> {
        Kernel { old: self, kernel: Handle::NULL, context: Handle::NULL }.action()
    }

    fn of(action: &Action) -> Option<Self> {
        Kernel::of(action).map(|kernel| kernel.old)
    }
}

impl Parameters for Kernel {
    fn action(self) -> Status<Action> {
        let OldKernel { function, geometry, each, extra } = self.old;
        let handle = if function == Handle::NULL { self.kernel } else { function };
        let function = crate::library::function(handle, || Context::named(self.context))?;
        let launch = prepare(handle, function, geometry, Arguments::Given { each, extra }, false)?;
        Ok(within(launch.context().clone(), Command::Launch(Arc::new(launch))))
    }

    fn of(action: &Action) -> Option<Self> {
        let Command::Launch(launch) = command(action)? else { return None };
        let kernel = KERNELS.get(launch.handle).ok();
        let function =
            kernel.as_ref().map_or(Ok(launch.handle), |kernel| kernel.function(launch.context())).ok()?;
        let geometry = Geometry::of(&launch.launch);
        let old = OldKernel { function, geometry, each: launch.parameter_pointers(), extra: In::NULL };
        Some(Kernel {
            old,
            kernel: kernel.map_or(Handle::NULL, |_| launch.handle),
            context: context_handle(action),
        })
    }
}

impl Parameters for Copy3D {
    fn action(self) -> Status<Action> {
        let (to, from, shape) = self.ends()?;
        Ok(anywhere(Operation::Command(Command::Transfer(Arc::new(Transfer::copy(to, from, shape)?)))))
    }

    fn of(action: &Action) -> Option<Self> {
        let Command::Transfer(transfer) = command(action)? else { return None };
        Some(Copy3D::of_ends(transfer.to.end, transfer.source()?.end, transfer.shape))
    }
}

/// `CUDA_MEMCPY_NODE_PARAMS`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CopyInContext {
    flags: u64,
    context: Handle,
    copy: Copy3D,
}

impl Parameters for CopyInContext {
    fn action(self) -> Status<Action> {
        require(self.flags == 0).and_then(|()| InContext(self.copy, self.context).action())
    }

    fn of(action: &Action) -> Option<Self> {
        Some(CopyInContext { flags: 0, context: context_handle(action), copy: Copy3D::of(action)? })
    }
}

/// `CUDA_MEMSET_NODE_PARAMS`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Fill {
    start: Address,
    pitch: u64,
    value: u32,
    size: u32,
    width: u64,
    height: u64,
}

impl Parameters for Fill {
    fn action(self) -> Status<Action> {
        let to = End { pitch: self.pitch, ..End::line(Side::Device, self.start) };
        let shape =
            Shape { width: self.width.saturating_mul(self.size.into()), height: self.height, depth: 1 };
        let fill = Transfer::fill(to, self.value, self.size, shape)?;
        Ok(anywhere(Operation::Command(Command::Transfer(Arc::new(fill)))))
    }

    fn of(action: &Action) -> Option<Self> {
        let Command::Transfer(transfer) = command(action)? else { return None };
        let Content::Pattern { value, size } = transfer.content else { return None };
        let (End { start, pitch, .. }, Shape { width, height, .. }) = (transfer.to.end, transfer.shape);
        Some(Fill { start, pitch, value, size, width: width / u64::from(size), height })
    }
}

/// `CUDA_HOST_NODE_PARAMS`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Host(Option<HostFunction>, u64);

impl Parameters for Host {
    fn action(self) -> Status<Action> {
        Ok(anywhere(Operation::Command(Command::HostFunction(self.0.ok_or(Error::INVALID_VALUE)?, self.1))))
    }

    fn of(action: &Action) -> Option<Self> {
        let &Command::HostFunction(function, data) = command(action)? else { return None };
        Some(Host(Some(function), data))
    }
}

/// `CUDA_BATCH_MEM_OP_NODE_PARAMS`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Words {
    context: Handle,
    count: u32,
    operations: In<WordOperation>,
    flags: u32,
}

impl Parameters for Words {
    fn action(self) -> Status<Action> {
        Ok(within(Context::named(self.context)?, words_command(self.count, self.operations, self.flags)?))
    }

    fn of(action: &Action) -> Option<Self> {
        let Command::Words(words) = command(action)? else { return None };
        let (count, operations) = (words.list.len() as u32, In::lend(&words.list));
        Some(Words { context: context_handle(action), count, operations, flags: 0 })
    }
}

/// `CUDA_MEM_ALLOC_NODE_PARAMS`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Allocate {
    properties: Properties,
    access: In<Access>,
    access_count: u64,
    size: u64,
    pub address: u64,
}

impl Parameters for Allocate {
    fn action(self) -> Status<Action> {
        let rights = require(self.size > 0).and(pool::rights(self.access, self.access_count))?;
        let guests =
            rights.into_iter().filter(|&(_, flags)| flags != 0).map(|(ordinal, _)| ordinal).collect();
        let memory =
            GraphMemory::new(&self.properties.pool_of_graphs()?, &*Context::working()?, self.size, guests)?;
        Ok(anywhere(Operation::Allocate(memory)))
    }

    fn of(action: &Action) -> Option<Self> {
        let Operation::Allocate(memory) = &action.operation else { return None };
        let (properties, size, address) =
            (Properties::of(memory.0.pool.as_ref()?), memory.0.size, memory.0.address);
        Some(Allocate { properties, access: In::NULL, access_count: 0, size, address })
    }
}

/// Parameters of one word, which some functions take by value.
pub trait Word: Parameters {
    fn new(word: u64) -> Self;
}

macro_rules! words {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name(Handle);

        impl Word for $name {
            fn new(word: u64) -> Self {
                $name(Handle(word))
            }
        }
    )*};
}
words!(Child Record Wait Free);

impl Parameters for Child {
    fn action(self) -> Status<Action> {
        Ok(anywhere(Operation::Child(graph::named(self.0)?.duplicate(1)?.handle)))
    }

    fn of(action: &Action) -> Option<Self> {
        if let Operation::Child(graph) = action.operation { Some(Child(graph)) } else { None }
    }
}

impl Parameters for Record {
    fn action(self) -> Status<Action> {
        Ok(Action {
            operation: Operation::RecordEvent(self.0),
            context: Some(EVENTS.get(self.0)?.context.clone()),
        })
    }

    fn of(action: &Action) -> Option<Self> {
        if let Operation::RecordEvent(event) = action.operation { Some(Record(event)) } else { None }
    }
}

impl Parameters for Wait {
    fn action(self) -> Status<Action> {
        EVENTS.get(self.0).map(|_| anywhere(Operation::WaitForEvent(self.0)))
    }

    fn of(action: &Action) -> Option<Self> {
        if let Operation::WaitForEvent(event) = action.operation { Some(Wait(event)) } else { None }
    }
}

impl Parameters for Free {
    fn action(self) -> Status<Action> {
        pool::graph_block(self.0.0).map(|block| anywhere(Operation::Free(block)))
    }

    fn of(action: &Action) -> Option<Self> {
        if let Operation::Free(block) = &action.operation { Some(Free::new(block.address)) } else { None }
    }
}

/// `CUDA_CHILD_GRAPH_NODE_PARAMS`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ChildOrMoved {
    child: Child,
    is_moved: u32,
}

impl Parameters for ChildOrMoved {
    fn action(self) -> Status<Action> {
        if self.is_moved == 0 {
            return self.child.action();
        }
        let was_owned = std::mem::replace(&mut lock(&graph::named(self.child.0)?.body).is_owned, true);
        require(!was_owned).map(|()| anywhere(Operation::Child(self.child.0)))
    }

    fn of(action: &Action) -> Option<Self> {
        Some(ChildOrMoved { child: Child::of(action)?, is_moved: 0 })
    }
}

/// Those of an empty node.
impl Parameters for () {
    fn action(self) -> Status<Action> {
        Ok(anywhere(Operation::Command(Command::Nothing)))
    }

    fn of(action: &Action) -> Option<Self> {
        matches!(command(action)?, Command::Nothing).then_some(())
    }
}
