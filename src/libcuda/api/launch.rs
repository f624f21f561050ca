//! Launching kernels.

use std::sync::Arc;

use super::event;
use super::function::blocks_per_multiprocessor;
use crate::boundary::In;
use crate::command::Command;
use crate::device::Launch;
use crate::device::load::Kernel;
use crate::fault::{describe, error_of};
use crate::graph::AttributeValue;
use crate::handle::Handle;
use crate::hardware;
use crate::launch::KernelLaunch;
use crate::library;
use crate::message::explain;
use crate::module::Function;
use crate::status::{Error, Status, require};
use crate::stream::Stream;

// The keys of the `extra` list.
const END: usize = 0;
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;
// `CUlaunchAttributeID`
pub const COOPERATIVE: u32 = 2;
const CLUSTER_DIMENSION: u32 = 4;
const PROGRAMMATIC_EVENT: u32 = 7;
const LAUNCH_COMPLETION_EVENT: u32 = 12;
const LAST_ATTRIBUTE: u32 = 18;

pub type Pointers = In<In<u8>>;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

impl Geometry {
    pub fn of(launch: &Launch) -> Geometry {
        Geometry { grid: launch.grid, block: launch.block, shared_bytes: launch.shared_bytes }
    }
}

pub enum Arguments {
    Given { each: Pointers, extra: Pointers },
    Packed(Vec<u8>),
}

/// `CUlaunchConfig`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Configuration {
    geometry: Geometry,
    stream: Handle,
    attributes: In<Attribute>,
    attribute_count: u32,
}

/// `CUlaunchAttribute`
#[derive(Clone, Copy)]
#[repr(C)]
struct Attribute {
    id: u32,
    padding: u32,
    value: AttributeValue,
}

/// The parameters come one by one, or in a buffer that the `extra` list points to.
fn gather(kernel: &Kernel, each: Pointers, extra: Pointers) -> Status<Vec<u8>> {
    require(each.is_null() || extra.is_null())?;
    if extra.is_null() {
        let mut buffer = vec![0; kernel.parameter_bytes()];
        for (index, parameter) in kernel.parameters.iter().enumerate() {
            buffer[parameter.offset..][..parameter.size]
                .copy_from_slice(each.at(index).get()?.bytes(parameter.size)?);
        }
        return Ok(buffer);
    }
    let (mut buffer, mut size) = (None, 0);
    for index in (0..).step_by(2) {
        match extra.at(index).get()?.address() {
            END => break,
            BUFFER_POINTER => buffer = Some(extra.at(index + 1).get()?),
            BUFFER_SIZE => size = extra.at(index + 1).get()?.cast::<usize>().get()?,
            _ => return Err(Error::INVALID_VALUE),
        }
    }
    match (buffer, size) {
        (Some(buffer), 1..) => check_size(kernel, size).and_then(|()| buffer.bytes(size)).map(Vec::from),
        _ => Ok(Vec::new()),
    }
}

fn check_size(kernel: &Kernel, size: usize) -> Status {
    let needed = kernel.parameter_bytes();
    if size <= needed {
        return Ok(());
    }
    let reason =
        format!("a kernel's parameters take {needed} bytes, and their buffer is said to have {size}");
    Err(explain(Error::LAUNCH_OUT_OF_RESOURCES, format_args!("{reason}; leave out any padding at its end")))
}

/// All the blocks of a cooperative launch must be resident together.
fn check_cooperation(launch: KernelLaunch) -> Status<KernelLaunch> {
    if !launch.is_cooperative {
        return Ok(launch);
    }
    let (blocks, threads) = (launch.launch.blocks(), launch.launch.block_threads() as u32);
    let each = blocks_per_multiprocessor(&launch.function, threads, launch.launch.shared_bytes.into());
    let most = u64::from(each * hardware::multiprocessors(launch.context().driver));
    if blocks <= most {
        return Ok(launch);
    }
    let reason = format!(
        "cannot launch {} cooperatively: it has {blocks} blocks, and {most} fit at once",
        launch.name()
    );
    let hint = "hint: size the grid with the occupancy functions, or raise --threads, of which every 4 make a multiprocessor";
    Err(explain(Error::COOPERATIVE_LAUNCH_TOO_LARGE, format_args!("{reason}\n  {hint}")))
}

pub fn with_cooperation(old: &KernelLaunch, is_cooperative: bool) -> Status<KernelLaunch> {
    check_cooperation(KernelLaunch::new(old.handle, old.function.clone(), old.launch.clone(), is_cooperative))
}

/// `handle` is what the client has named the function by.
pub fn prepare(
    handle: Handle,
    function: Arc<Function>,
    Geometry { grid, block, shared_bytes }: Geometry,
    arguments: Arguments,
    is_cooperative: bool,
) -> Status<KernelLaunch> {
    let parameters = match arguments {
        Arguments::Given { each, extra } => gather(&function.kernel, each, extra)?,
        Arguments::Packed(bytes) => check_size(&function.kernel, bytes.len()).map(|()| bytes)?,
    };
    let launch = Launch {
        grid,
        block,
        shared_bytes,
        shared_limit: function.shared_limit(),
        stack_size: function.stack_size(),
        timeout: function.module.context.driver.options.timeout,
        ..Launch::new(function.module.code.clone(), function.index, parameters)
    };
    launch.check().map_err(|cause| explain(error_of(&cause), describe(&cause.into())))?;
    function.check_registers(launch.block_threads())?;
    check_cooperation(KernelLaunch::new(handle, function, launch, is_cooperative))
}

pub fn start(
    handle: Handle,
    geometry: Geometry,
    arguments: Arguments,
    is_cooperative: bool,
    stream: Handle,
) -> Status {
    let stream = Stream::named(stream)?;
    let context = &stream.context;
    context.status()?;
    let function = library::function(handle, || Ok(context.clone()))?;
    if !Arc::ptr_eq(&function.module.context, context) {
        return Err(explain(
            Error::INVALID_HANDLE,
            "cannot launch a kernel that was loaded in another context",
        ));
    }
    let launch = prepare(handle, function, geometry, arguments, is_cooperative)?;
    stream.enqueue(Command::Launch(Arc::new(launch)))?;
    if context.driver.launches_block && !stream.is_captured() {
        context.wait_for(stream.unfinished())?;
    }
    Ok(())
}

#[allow(clippy::too_many_arguments, reason = "these are the arguments of cuLaunchKernel")]
pub fn kernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: Handle,
    each: Pointers,
    extra: Pointers,
) -> Status {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    start(function, Geometry { grid, block, shared_bytes }, Arguments::Given { each, extra }, false, stream)
}

#[allow(clippy::too_many_arguments, reason = "these are the arguments of cuLaunchCooperativeKernel")]
pub fn cooperative(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: Handle,
    each: Pointers,
) -> Status {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    start(
        function,
        Geometry { grid, block, shared_bytes },
        Arguments::Given { each, extra: In::NULL },
        true,
        stream,
    )
}

/// Most attributes are hints.
pub fn check_attribute(id: u32, value: &AttributeValue) -> Status {
    match id {
        CLUSTER_DIMENSION if value[..3].iter().any(|&size| size > 1) => {
            Err(explain(Error::NOT_SUPPORTED, "the CPU device has no clusters of blocks"))
        }
        _ => require(id <= LAST_ATTRIBUTE),
    }
}

pub fn configured(
    configuration: In<Configuration>,
    function: Handle,
    each: Pointers,
    extra: Pointers,
) -> Status {
    let Configuration { geometry, stream, attributes, attribute_count } = configuration.get()?;
    let attributes = attributes.list(attribute_count.into())?;
    attributes.iter().try_for_each(|attribute| check_attribute(attribute.id, &attribute.value))?;
    let is_cooperative =
        attributes.iter().any(|attribute| attribute.id == COOPERATIVE && attribute.value[0] != 0);
    start(function, geometry, Arguments::Given { each, extra }, is_cooperative, stream)?;
    // These events may happen before the kernel's end, and need not.
    let events = attributes
        .iter()
        .filter(|attribute| matches!(attribute.id, PROGRAMMATIC_EVENT | LAUNCH_COMPLETION_EVENT));
    events
        .map(|Attribute { value, .. }| Handle(u64::from(value[1]) << 32 | u64::from(value[0])))
        .try_for_each(|event| event::record(event, stream))
}
