//! The way to launch from before CUDA 4, in which a function keeps its block's shape and its parameters.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::launch::{Arguments, Geometry, start};
use crate::boundary::In;
use crate::device::sync::lock;
use crate::handle::Handle;
use crate::module::FUNCTIONS;
use crate::status::{Status, require};

const MOST_PARAMETER_BYTES: usize = 4096;

#[derive(Clone, Default)]
struct Setup {
    block: [u32; 3],
    shared_bytes: u32,
    parameters: Vec<u8>,
    parameter_bytes: usize,
}

static SETUPS: Mutex<BTreeMap<Handle, Setup>> = Mutex::new(BTreeMap::new());

fn with_setup<T>(function: Handle, work: impl FnOnce(&mut Setup) -> T) -> Status<T> {
    FUNCTIONS.get(function).map(|_| work(lock(&SETUPS).entry(function).or_default()))
}

pub fn set_block(function: Handle, x: i32, y: i32, z: i32) -> Status {
    require(x > 0 && y > 0 && z > 0)?;
    with_setup(function, |setup| setup.block = [x, y, z].map(|size| size as u32))
}

pub fn set_shared_bytes(function: Handle, bytes: u32) -> Status {
    with_setup(function, |setup| setup.shared_bytes = bytes)
}

pub fn set_parameter_bytes(function: Handle, bytes: u32) -> Status {
    require(bytes as usize <= MOST_PARAMETER_BYTES)?;
    with_setup(function, |setup| setup.parameter_bytes = bytes as usize)
}

fn store(function: Handle, offset: u32, bytes: &[u8]) -> Status {
    let place = offset as usize..offset as usize + bytes.len();
    require(place.end <= MOST_PARAMETER_BYTES)?;
    with_setup(function, |setup| {
        setup.parameters.resize(setup.parameters.len().max(place.end), 0);
        setup.parameters[place].copy_from_slice(bytes);
    })
}

/// An integer, or the bits of a float.
pub fn set_word(function: Handle, offset: u32, value: u32) -> Status {
    store(function, offset, &value.to_ne_bytes())
}

pub fn set_bytes(function: Handle, offset: u32, value: In<u8>, size: u32) -> Status {
    store(function, offset, value.bytes(size as usize)?)
}

pub fn grid_in_stream(function: Handle, width: u32, height: u32, stream: Handle) -> Status {
    let Setup { block, shared_bytes, mut parameters, parameter_bytes } =
        with_setup(function, |setup| setup.clone())?;
    parameters.resize(parameter_bytes, 0);
    start(
        function,
        Geometry { grid: [width, height, 1], block, shared_bytes },
        Arguments::Packed(parameters),
        false,
        stream,
    )
}

pub fn grid(function: Handle, width: u32, height: u32) -> Status {
    grid_in_stream(function, width, height, Handle::NULL)
}

pub fn block(function: Handle) -> Status {
    grid(function, 1, 1)
}
