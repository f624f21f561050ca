//! Launches, and the attributes of kernels.

use std::cell::Cell;

use crate::driver::Word;
use crate::status::{Error, Status, given, set};
use crate::{call, context, get, registry};

/// `dim3`
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Dimensions(pub u32, pub u32, pub u32);

/// What stands between `<<<` and `>>>`. It is also the start of `cudaLaunchConfig_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Configuration {
    pub grid: Dimensions,
    pub block: Dimensions,
    pub shared: usize,
    pub stream: Word,
}

/// `cudaLaunchConfig_t`
#[repr(C)]
pub struct Extended {
    start: Configuration,
    attributes: Word,
    count: u32,
}

/// `CUlaunchConfig`
#[repr(C)]
pub struct DriverConfiguration {
    grid: Dimensions,
    block: Dimensions,
    shared: u32,
    stream: Word,
    attributes: Word,
    count: u32,
}

/// The start of `cudaFuncAttributes`.
#[repr(C)]
pub struct Attributes {
    sizes: [usize; 3],
    numbers: [i32; 13],
}

/// A kernel's arguments are computed after its configuration, and may launch kernels themselves.
struct Pending(Configuration, Option<Box<Pending>>);

thread_local! {
    // With no destructor, since programs launch kernels from their own.
    static PENDING: Cell<Option<&'static mut Pending>> = const { Cell::new(None) };
}

impl Configuration {
    pub fn push(self) {
        PENDING.set(Some(Box::leak(Box::new(Pending(self, take_pending())))));
    }

    pub fn pop() -> Status<Configuration> {
        let Pending(configuration, outer) = *take_pending().ok_or(Error::MISSING_CONFIGURATION)?;
        PENDING.set(outer.map(Box::leak));
        Ok(configuration)
    }

    fn shared(&self) -> Status<u32> {
        self.shared.try_into().map_err(|_| Error::INVALID_VALUE)
    }

    /// The driver has one error for all bad arguments, and the runtime another for a bad shape.
    fn refine(&self, error: Error) -> Error {
        let Configuration { grid, block, .. } = *self;
        let threads = block.0.saturating_mul(block.1).saturating_mul(block.2);
        // The limits on these are the attributes from `MAX_THREADS_PER_BLOCK` on.
        let sizes = [threads, block.0, block.1, block.2, grid.0, grid.1, grid.2];
        let limit = |attribute: u32| get!(cuDeviceGetAttribute(attribute, context::device()?) -> u32);
        let is_bad = |(size, attribute)| size == 0 || limit(attribute).is_ok_and(|limit| size > limit);
        match error {
            Error::INVALID_VALUE if sizes.into_iter().zip(1..).any(is_bad) => Error::INVALID_CONFIGURATION,
            _ => error,
        }
    }

    pub fn launch(self, kernel: Word, arguments: Word) -> Status {
        let (function, shared, g, b) = (registry::function(kernel)?, self.shared()?, self.grid, self.block);
        call!(cuLaunchKernel(function, g.0, g.1, g.2, b.0, b.1, b.2, shared, self.stream, arguments, 0))
            .map_err(|error| self.refine(error))
    }

    pub fn launch_cooperative(self, kernel: Word, arguments: Word) -> Status {
        let (function, shared, g, b) = (registry::function(kernel)?, self.shared()?, self.grid, self.block);
        call!(cuLaunchCooperativeKernel(
            function,
            g.0,
            g.1,
            g.2,
            b.0,
            b.1,
            b.2,
            shared,
            self.stream,
            arguments
        ))
        .map_err(|error| self.refine(error))
    }
}

fn take_pending() -> Option<Box<Pending>> {
    // SAFETY: what the variable holds was leaked from a box, and taking it leaves no other reference.
    PENDING.take().map(|pending| unsafe { Box::from_raw(pending) })
}

pub fn for_driver(configuration: Option<&Extended>) -> Status<DriverConfiguration> {
    let &Extended { start, attributes, count } = given(configuration)?;
    let Configuration { grid, block, stream, .. } = start;
    Ok(DriverConfiguration { grid, block, shared: start.shared()?, stream, attributes, count })
}

pub fn extended(configuration: Option<&Extended>, kernel: Word, arguments: Word) -> Status {
    let start = given(configuration)?.start;
    call!(cuLaunchKernelEx(&for_driver(configuration)?, registry::function(kernel)?, arguments, 0))
        .map_err(|error| start.refine(error))
}

pub fn attributes(out: Option<&mut Attributes>, kernel: Word) -> Status {
    // The `CUfunction_attribute` of each field.
    const SIZES: [u32; 3] = [1, 2, 3];
    const NUMBERS: [u32; 13] = [0, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 14];
    let function = registry::function(kernel)?;
    let value = |attribute: u32| get!(cuFuncGetAttribute(attribute, function) -> i32);
    // Only those of clusters may be unknown to the driver.
    value(0)?;
    let value = |attribute| value(attribute).unwrap_or(0);
    set(out, Attributes { sizes: SIZES.map(|size| value(size) as usize), numbers: NUMBERS.map(value) })
}

/// `cudaFuncAttribute` counts like `CUfunction_attribute`, but for its last.
pub fn driver_attribute(attribute: u32) -> u32 {
    const SHARED_MEMORY_MODE: u32 = 16;
    if attribute == SHARED_MEMORY_MODE { attribute + 1 } else { attribute }
}
