//! What a client asks about a kernel, and the occupancy that follows from it.

use std::ffi::c_char;
use std::sync::Arc;

use crate::boundary::{BlockToSharedBytes, Out};
use crate::context::Context;
use crate::device::limits::{self, WARP_SIZE};
use crate::device::sync::lock;
use crate::driver::driver;
use crate::handle::Handle;
use crate::hardware::{self, SUGGESTED_BLOCK_THREADS};
use crate::library::{self, KERNELS};
use crate::module::Function;
use crate::ptx::target::Target;
use crate::ptx::types::Space;
use crate::status::{Error, Status, require};

// `CUfunction_attribute`
const MAX_THREADS_PER_BLOCK: u32 = 0;
const SHARED_SIZE_BYTES: u32 = 1;
const CONST_SIZE_BYTES: u32 = 2;
const LOCAL_SIZE_BYTES: u32 = 3;
const NUM_REGS: u32 = 4;
const PTX_VERSION: u32 = 5;
const BINARY_VERSION: u32 = 6;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
const PREFERRED_SHARED_MEMORY_CARVEOUT: u32 = 9;
const ATTRIBUTES: u32 = 18;

fn named(handle: Handle) -> Status<Arc<Function>> {
    library::function(handle, Context::working)
}

fn most_dynamic_shared(function: &Function) -> u32 {
    function.shared_limit().saturating_sub(function.static_shared_bytes())
}

pub fn attribute(value: Out<i32>, attribute: u32, function: Handle) -> Status {
    attribute_of(value, attribute, &*named(function)?)
}

pub fn kernel_attribute(value: Out<i32>, attribute: u32, kernel: Handle, device: i32) -> Status {
    let ordinal = driver()?.ordinal(device)?;
    KERNELS.get(kernel)?.with_function(ordinal, |function| attribute_of(value, attribute, function))
}

fn attribute_of(value: Out<i32>, attribute: u32, function: &Function) -> Status {
    let variables = function.module.code.program().variables.iter();
    value.set(match attribute {
        MAX_THREADS_PER_BLOCK => function.most_threads() as i32,
        SHARED_SIZE_BYTES => function.static_shared_bytes() as i32,
        CONST_SIZE_BYTES => variables.filter(|v| v.space == Space::Const).map(|v| v.size).sum::<u64>() as i32,
        LOCAL_SIZE_BYTES => function.local_bytes().min(i32::MAX as u64) as i32,
        NUM_REGS => function.registers() as i32,
        PTX_VERSION => {
            function.preamble().and_then(|p| Target::parse(p.target)).map_or(0, |t| t.number as i32)
        }
        BINARY_VERSION => hardware::architecture(function.module.context.driver) as i32,
        MAX_DYNAMIC_SHARED_SIZE_BYTES => most_dynamic_shared(function) as i32,
        PREFERRED_SHARED_MEMORY_CARVEOUT => -1,
        other => require(other < ATTRIBUTES).map(|()| 0)?,
    })
}

/// The new limit of dynamic shared memory, if the attribute is that and not a hint.
fn checked_setting(function: &Function, attribute: u32, value: i32) -> Status<Option<u32>> {
    match attribute {
        MAX_DYNAMIC_SHARED_SIZE_BYTES => {
            let most = hardware::most_shared_bytes(function.module.context.driver);
            require(value >= 0 && value as u32 <= most.saturating_sub(function.static_shared_bytes()))?;
            Ok(Some(value as u32))
        }
        PREFERRED_SHARED_MEMORY_CARVEOUT => require((-1..=100).contains(&value)).map(|()| None),
        _ => Err(Error::INVALID_VALUE),
    }
}

pub fn set_attribute(function: Handle, attribute: u32, value: i32) -> Status {
    let function = named(function)?;
    if let Some(bytes) = checked_setting(&function, attribute, value)? {
        *lock(&function.most_dynamic_shared) = Some(bytes);
    }
    Ok(())
}

pub fn set_kernel_attribute(attribute: u32, value: i32, kernel: Handle, device: i32) -> Status {
    let (kernel, ordinal) = (KERNELS.get(kernel)?, driver()?.ordinal(device)?);
    let bytes = kernel.with_function(ordinal, |function| checked_setting(function, attribute, value))?;
    bytes.map_or(Ok(()), |bytes| kernel.set_most_dynamic_shared(ordinal, bytes))
}

pub fn kernel_hint(kernel: Handle, _preference: u32, device: i32) -> Status {
    driver()?.ordinal(device).and(KERNELS.get(kernel)).map(drop)
}

/// For what only steers a cache, or the time of loading.
pub fn hint(function: Handle) -> Status {
    named(function).map(drop)
}

pub fn is_loaded(state: Out<u32>, function: Handle) -> Status {
    named(function).and_then(|_| state.set(1))
}

pub fn module(out: Out<Handle>, function: Handle) -> Status {
    out.set(named(function)?.module.handle)
}

pub fn name(out: Out<*const c_char>, function: Handle) -> Status {
    out.set(named(function)?.name.as_ptr())
}

pub fn parameter_count(function: Handle, count: Out<usize>) -> Status {
    count.set(named(function)?.kernel.parameters.len())
}

pub fn parameter(function: Handle, index: u64, offset: Out<usize>, size: Out<usize>) -> Status {
    let function = named(function)?;
    let parameter = function.kernel.parameters.get(index as usize).ok_or(Error::INVALID_VALUE)?;
    size.offer(parameter.size);
    offset.set(parameter.offset)
}

pub fn blocks_per_multiprocessor(function: &Function, threads: u32, dynamic_shared: u64) -> u32 {
    // Finding the static shared memory is slow, and libgomp asks before each launch, with none.
    let is_too_large = dynamic_shared > 0 && dynamic_shared > most_dynamic_shared(function).into();
    if !function.allows_threads(threads) || is_too_large {
        return 0;
    }
    limits::blocks_per_multiprocessor(threads)
}

pub fn active_blocks(blocks: Out<u32>, function: Handle, threads: i32, dynamic_shared: u64) -> Status {
    require(threads > 0)?;
    blocks.set(blocks_per_multiprocessor(&*named(function)?, threads as u32, dynamic_shared))
}

pub fn suggest_launch(
    grid: Out<u32>,
    block: Out<u32>,
    function: Handle,
    shared_for: Option<BlockToSharedBytes>,
    dynamic_shared: u64,
    limit: i32,
) -> Status {
    let function = named(function)?;
    require(limit >= 0)?;
    let largest = function.declared_threads().min(SUGGESTED_BLOCK_THREADS);
    let largest = if limit == 0 { largest } else { largest.min(limit as u32) };
    let sizes = (1..=largest).rev().filter(|&size| size == largest || size.is_multiple_of(WARP_SIZE as u32));
    let shared = |threads| shared_for.map_or(dynamic_shared, |callback| callback.call(threads));
    let mut choices =
        sizes.map(|threads| (blocks_per_multiprocessor(&function, threads, shared(threads)), threads));
    let (blocks, threads) = choices.find(|&(blocks, _)| blocks > 0).unwrap_or_default();
    grid.set(blocks * hardware::multiprocessors(function.module.context.driver)).and(block.set(threads))
}

pub fn available_shared(bytes: Out<u64>, function: Handle, blocks: i32, threads: i32) -> Status {
    let function = named(function)?;
    require(
        threads > 0 && (1..=blocks_per_multiprocessor(&function, threads as u32, 0) as i32).contains(&blocks),
    )?;
    bytes.set(most_dynamic_shared(&function).into())
}
