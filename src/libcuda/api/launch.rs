//! Launching kernels.

use std::sync::Arc;

use crate::boundary::In;
use crate::context::Context;
use crate::device::Launch;
use crate::device::emulation::Event;
use crate::device::load::Kernel;
use crate::fault::{describe, error_of, hint_at_stack_limit};
use crate::handle::Handle;
use crate::library;
use crate::message::explain;
use crate::ptx::demangle;
use crate::status::{Error, Status, require};
use crate::stream::Stream;

// The keys of the `extra` list.
const END: usize = 0;
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;
// `CUlaunchAttributeID`
const COOPERATIVE: u32 = 2;
const CLUSTER_DIMENSION: u32 = 4;
const PROGRAMMATIC_EVENT: u32 = 7;
const LAUNCH_COMPLETION_EVENT: u32 = 12;

type Pointers = In<In<u8>>;

/// `CUlaunchConfig`, without its attributes.
#[derive(Clone, Copy)]
#[repr(C)]
struct Geometry {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle,
}

/// `CUlaunchConfig`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Configuration {
    geometry: Geometry,
    attributes: In<Attribute>,
    attribute_count: u32,
}

/// `CUlaunchAttribute`
#[derive(Clone, Copy)]
#[repr(C)]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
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
    match (buffer, size.min(kernel.parameter_bytes())) {
        (Some(buffer), size @ 1..) => buffer.bytes(size).map(Vec::from),
        _ => Ok(Vec::new()),
    }
}

fn start(function: Handle, geometry: Geometry, each: Pointers, extra: Pointers) -> Status {
    let Geometry { grid, block, shared_bytes, stream } = geometry;
    let stream = Stream::named(stream)?;
    let (context, driver) = (&stream.context, stream.context.driver);
    context.status()?;
    let function = library::function(function, || Ok(context.clone()))?;
    if !Arc::ptr_eq(&function.module.context, context) {
        return Err(explain(
            Error::INVALID_HANDLE,
            "cannot launch a kernel that was loaded in another context",
        ));
    }
    let launch = Launch {
        grid,
        block,
        shared_bytes,
        shared_limit: function.shared_limit(),
        stack_size: function.stack_size(),
        timeout: driver.options.timeout,
        ..Launch::new(function.module.code.clone(), function.index, gather(&function.kernel, each, extra)?)
    };
    launch.check().map_err(|cause| explain(error_of(&cause), describe(&cause.into())))?;
    if driver.options.trace {
        let [grid, block] = [grid, block].map(|[x, y, z]| format!("{x} x {y} x {z}"));
        let (name, device) = (demangle::describe(function.name.as_bytes()), context.ordinal);
        driver.trace(format_args!("launch {name} on device {device}: {grid} blocks of {block} threads"));
    }
    driver.report(Event::Launch);
    let stack_size = launch.stack_size;
    let run = move |context: &Context| {
        let Err(fault) = context.device.run(launch) else { return };
        context.fail(&fault.cause, hint_at_stack_limit(describe(&fault), &fault.cause, stack_size));
    };
    stream.submit(run).map(drop)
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
    start(function, Geometry { grid, block, shared_bytes, stream }, each, extra)
}

pub fn configured(
    configuration: In<Configuration>,
    function: Handle,
    each: Pointers,
    extra: Pointers,
) -> Status {
    let Configuration { geometry, attributes, attribute_count } = configuration.get()?;
    for index in 0..attribute_count as usize {
        let Attribute { id, value, .. } = attributes.at(index).get()?;
        let lacking = match id {
            COOPERATIVE if value[0] != 0 => "cooperative launches",
            CLUSTER_DIMENSION if value[..3] != [1; 3] => "clusters of blocks",
            PROGRAMMATIC_EVENT | LAUNCH_COMPLETION_EVENT => "events that a launch records",
            // The others are hints.
            _ => continue,
        };
        return Err(explain(Error::NOT_SUPPORTED, format_args!("the CPU device has no {lacking}")));
    }
    start(function, geometry, each, extra)
}
