//! The nodes of graphs whose parameters the runtime and the driver lay out differently.

use super::copy::{Cuboid, DriverCuboid};
use super::launch::Dimensions;
use crate::driver::Word;
use crate::status::{Status, given, set};
use crate::{call, context, registry};

// `cudaGraphNodeType`
const KERNEL: u32 = 0;
const MEMCPY: u32 = 1;
const MEMSET: u32 = 2;
const CONDITIONAL: u32 = 13;

/// `cudaKernelNodeParams`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Kernel {
    function: Word,
    grid: Dimensions,
    block: Dimensions,
    shared: u32,
    arguments: Word,
    extra: Word,
}

/// `CUDA_KERNEL_NODE_PARAMS`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct DriverKernel {
    start: Kernel,
    kernel: Word,
    context: Word,
}

pub fn kernel(parameters: Option<&Kernel>) -> Status<DriverKernel> {
    let parameters = given(parameters)?;
    let start = Kernel { function: registry::function(parameters.function)?, ..*parameters };
    Ok(DriverKernel { start, ..DriverKernel::default() })
}

impl From<DriverKernel> for Kernel {
    fn from(DriverKernel { start, kernel, .. }: DriverKernel) -> Kernel {
        Kernel { function: registry::host_of(start.function).unwrap_or(kernel), ..start }
    }
}

pub fn kernel_of(node: Word, out: Option<&mut Kernel>) -> Status {
    let mut parameters = DriverKernel::default();
    call!(cuGraphKernelNodeGetParams_v2(node, &mut parameters)).and_then(|()| set(out, parameters.into()))
}

pub fn copy_of(node: Word, out: Option<&mut Cuboid>) -> Status {
    let mut parameters = DriverCuboid::default();
    call!(cuGraphMemcpyNodeGetParams(node, &mut parameters)).and_then(|()| set(out, parameters.into()))
}

/// `dependencies` are an array and its length.
pub fn add_copy(out: Word, graph: Word, dependencies: (Word, usize), copy: DriverCuboid) -> Status {
    call!(cuGraphAddMemcpyNode(out, graph, dependencies.0, dependencies.1, &copy, context::current()?))
}

pub fn set_copy(node: Word, copy: DriverCuboid) -> Status {
    call!(cuGraphMemcpyNodeSetParams(node, &copy))
}

pub fn update_copy(executable: Word, node: Word, copy: DriverCuboid) -> Status {
    call!(cuGraphExecMemcpyNodeSetParams(executable, node, &copy, context::current()?))
}

/// The parameters of a node that is not a kernel have their context at one of these words.
const MEMCPY_CONTEXT: usize = 1;
const MEMSET_CONTEXT: usize = 5;
const CONDITIONAL_CONTEXT: usize = 3;

#[derive(Clone, Copy)]
#[repr(C)]
struct AfterContext<T>([Word; 2], T);

/// Every field is integers alone, so any of them may be read.
#[derive(Clone, Copy)]
#[repr(C)]
union Payload {
    words: [Word; 29],
    kernel: Kernel,
    driver_kernel: DriverKernel,
    copy: AfterContext<Cuboid>,
    driver_copy: AfterContext<DriverCuboid>,
}

/// `cudaGraphNodeParams`, or `CUgraphNodeParams`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Node {
    kind: u32,
    reserved: [u32; 3],
    payload: Payload,
    reserved_too: u64,
}

const EMPTY: Payload = Payload { words: [0; 29] };

/// Lets `work` see the parameters as the driver takes them, and hands back what it writes to them.
pub fn with_node(node: Option<&mut Node>, work: impl FnOnce(&mut Node) -> Status) -> Status {
    let node = given(node)?;
    let mut other = Node { payload: EMPTY, ..*node };
    // SAFETY: see `Payload`.
    let (mut words, kernel_fields, copy) =
        unsafe { (node.payload.words, node.payload.kernel, node.payload.copy.1) };
    match node.kind {
        KERNEL => other.payload.driver_kernel = kernel(Some(&kernel_fields))?,
        MEMCPY => {
            words[MEMCPY_CONTEXT] = context::current()?;
            other.payload.driver_copy = AfterContext([words[0], words[MEMCPY_CONTEXT]], copy.for_driver()?);
        }
        MEMSET | CONDITIONAL => {
            let index = if node.kind == MEMSET { MEMSET_CONTEXT } else { CONDITIONAL_CONTEXT };
            words[index] = context::current()?;
            other.payload.words = words;
            work(&mut other)?;
            // SAFETY: see `Payload`.
            let mut words = unsafe { other.payload.words };
            words[index] = 0;
            node.payload.words = words;
            return Ok(());
        }
        _ => return work(node),
    }
    work(&mut other)
}

pub fn parameters_of(node: Word, out: Option<&mut Node>) -> Status {
    let out = given(out)?;
    call!(cuGraphNodeGetParams(node, &mut *out))?;
    // SAFETY: see `Payload`.
    let (mut words, kernel, copy) =
        unsafe { (out.payload.words, out.payload.driver_kernel, out.payload.driver_copy.1) };
    out.payload = EMPTY;
    match out.kind {
        KERNEL => out.payload.kernel = kernel.into(),
        MEMCPY => out.payload.copy = AfterContext([words[0], 0], copy.into()),
        kind => {
            match kind {
                MEMSET => words[MEMSET_CONTEXT] = 0,
                CONDITIONAL => words[CONDITIONAL_CONTEXT] = 0,
                _ => {}
            }
            out.payload.words = words;
        }
    }
    Ok(())
}
