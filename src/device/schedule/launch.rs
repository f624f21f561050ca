//! What is to be launched, and whether a GPU would take it.

use std::sync::Arc;
use std::time::Duration;

use crate::check::Stamp;
use crate::limits::{
    DEFAULT_STACK_BYTES, LARGEST_BLOCK, LARGEST_GRID, MOST_BLOCK_THREADS, MOST_STACK_BYTES,
    USUAL_SHARED_BYTES,
};
use crate::load::Kernel;
use crate::module::Module;
use crate::ptx::demangle::brief;
use crate::runtime::Cause;

#[derive(Clone)]
pub struct Launch {
    pub module: Arc<Module>,
    /// An index among the program's functions.
    pub kernel: usize,
    /// Laid out as the kernel's `Parameter`s say.
    pub parameters: Vec<u8>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Dynamic shared memory.
    pub shared_bytes: u32,
    /// The most shared memory, static and dynamic together, that a block may have.
    pub shared_limit: u32,
    /// For each thread.
    pub stack_size: u64,
    pub timeout: Option<Duration>,
    /// `%envreg0` to `%envreg2`. The others are 0.
    pub environment: [u32; 3],
    /// For the race check: its place among the streams' work, if some other work may not be ordered with it.
    pub stamp: Option<Stamp>,
}

fn times([x, y, z]: [u32; 3]) -> String {
    format!("{x} x {y} x {z}")
}

fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

impl Launch {
    /// One thread, with the usual limits.
    pub fn new(module: Arc<Module>, kernel: usize, parameters: Vec<u8>) -> Launch {
        Launch {
            module,
            kernel,
            parameters,
            grid: [1; 3],
            block: [1; 3],
            shared_bytes: 0,
            shared_limit: USUAL_SHARED_BYTES,
            stack_size: DEFAULT_STACK_BYTES,
            timeout: None,
            environment: [0; 3],
            stamp: None,
        }
    }

    pub fn blocks(&self) -> u64 {
        volume(self.grid)
    }

    pub fn block_threads(&self) -> u64 {
        volume(self.block)
    }

    /// Finds what a driver would find before it starts anything. `Device::run` does this too.
    pub fn check(&self) -> Result<&Kernel, Cause> {
        let function = self.module.program().functions.get(self.kernel);
        let Some((function, kernel)) =
            function.and_then(|function| Some((function, function.kernel.as_ref()?)))
        else {
            return Err(Cause::BadLaunch("only a kernel can be launched".into()));
        };
        self.module.decode(self.kernel).map_err(Cause::BadCode)?;
        match self.objection(kernel) {
            Some(why) => Err(Cause::BadLaunch(format!("cannot launch {}: {why}", brief(&function.name)))),
            None => Ok(kernel),
        }
    }

    fn objection(&self, kernel: &Kernel) -> Option<String> {
        let fits =
            |size: [u32; 3], largest: [u32; 3]| (0..3).all(|axis| (1..=largest[axis]).contains(&size[axis]));
        let (grid, block) = (|| times(self.grid), || times(self.block));
        Some(if !fits(self.grid, LARGEST_GRID) {
            format!("the grid is {} blocks, and must be from 1 x 1 x 1 to {}", grid(), times(LARGEST_GRID))
        } else if !fits(self.block, LARGEST_BLOCK) {
            format!(
                "the block is {} threads, and must be from 1 x 1 x 1 to {}",
                block(),
                times(LARGEST_BLOCK)
            )
        } else if self.block_threads() > MOST_BLOCK_THREADS.into() {
            format!("the block is {} threads, and may have {MOST_BLOCK_THREADS} in all", block())
        } else if let Some(largest) =
            kernel.largest_block.filter(|&largest| self.block_threads() > volume(largest))
        {
            format!("the block is {} threads, and its .maxntid allows {} in all", block(), volume(largest))
        } else if let Some(required) = kernel.required_block.filter(|&required| required != self.block) {
            format!("the block is {} threads, and its .reqntid asks for {}", block(), times(required))
        } else if let Some(cluster) = kernel.required_cluster.filter(|&cluster| volume(cluster) > 1) {
            format!(
                "its .reqnctapercluster asks for clusters of {} blocks, and the CPU device has no clusters",
                times(cluster)
            )
        } else if self.parameters.len() < kernel.parameter_bytes() {
            format!(
                "its parameters take {} bytes, and {} were given",
                kernel.parameter_bytes(),
                self.parameters.len()
            )
        } else if self.stack_size > MOST_STACK_BYTES {
            format!(
                "the stack size {} is out of range: the CPU device takes 0 to {MOST_STACK_BYTES}",
                self.stack_size
            )
        } else {
            return self.excess_of_shared_memory();
        })
    }

    fn excess_of_shared_memory(&self) -> Option<String> {
        let (dynamic, limit) = (u64::from(self.shared_bytes), u64::from(self.shared_limit));
        let usual = u64::from(USUAL_SHARED_BYTES);
        // Finding the kernel's own variables is slow, and needless if the whole program's fit.
        let own = (self.module.program().dynamic_shared > usual.min(limit.saturating_sub(dynamic))
            || dynamic > limit)
            .then(|| self.module.static_shared_bytes(self.kernel))?;
        if own > usual {
            return Some(format!(
                "it needs {own} bytes of static shared memory, and a block may have {usual}"
            ));
        }
        (own + dynamic > limit).then(|| {
            format!("it needs {own} bytes of static and {dynamic} of dynamic shared memory, and a block may have {limit}")
        })
    }
}
