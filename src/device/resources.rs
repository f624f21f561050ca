//! What a kernel would take of a GPU's registers, and so how many threads its blocks may have.

use crate::ir::Pressure;
use crate::limits::{MOST_BLOCK_THREADS, WARP_SIZE};
use crate::module::Module;
use crate::ptx::demangle::brief;
use crate::sync::lock;

const BLOCK_REGISTERS: u32 = 64 << 10;
const MOST_THREAD_REGISTERS: u32 = 255;
/// With no more than these, a block may have the most threads. A kernel that needs fewer is said to need these.
const HARMLESS_REGISTERS: u32 = BLOCK_REGISTERS / MOST_BLOCK_THREADS;
/// A thread gets registers in groups, and a block gets warps in groups.
const REGISTER_GROUP: u32 = 8;
const WARP_GROUP: u32 = 4;
/// `ptxas` unrolls loops and starts loads early. We take it that it never makes over 64 of fewer than these.
const LOW_PRESSURE: u32 = 24;

fn most_threads_with(registers: u32) -> u32 {
    let group = WARP_GROUP * WARP_SIZE as u32;
    (BLOCK_REGISTERS / registers.max(1).next_multiple_of(REGISTER_GROUP) / group * group)
        .min(MOST_BLOCK_THREADS)
}

/// The most registers with which a block can have so many threads.
pub fn most_registers_for(threads: u32) -> Option<u32> {
    (1..=MOST_THREAD_REGISTERS).rfind(|&count| most_threads_with(count) >= threads)
}

impl Module {
    /// For each thread of a kernel. This may run NVIDIA's compiler.
    pub fn registers(&self, kernel: usize) -> u32 {
        *lock(&self.program().figures.registers).entry(kernel).or_insert_with(|| self.find_registers(kernel))
    }

    fn find_registers(&self, kernel: usize) -> u32 {
        let program = self.program();
        let (compilation, own) = (program.figures.compilation(), &program.functions[kernel].kernel);
        let block = own.as_ref().and_then(|own| own.required_block.or(own.largest_block));
        let threads = block.map_or(1, |block| block.into_iter().fold(1, u32::saturating_mul));
        // The compiler keeps within each of these limits, by spilling.
        let fitting = most_registers_for(threads);
        let stated = program.calls.callers[kernel]
            .most_registers
            .or(compilation.most_registers.filter(|_| block.is_none()));
        let limit = fitting.unwrap_or(HARMLESS_REGISTERS).min(stated.unwrap_or(u32::MAX));
        let reached = program.calls.reached_from(kernel);
        // libgomp makes an OpenMP team as large as the registers allow, so they never stop one.
        let is_openmp =
            reached.iter().any(|&function| &*program.functions[function].name == b"gomp_nvptx_main");
        if limit <= HARMLESS_REGISTERS || is_openmp {
            return limit.min(HARMLESS_REGISTERS);
        }
        let pressure = |function| self.code.body(function).map(Pressure::of).unwrap_or_default();
        let may_need_many = || {
            let mut sum = 0;
            reached.iter().any(|&function| {
                sum += pressure(function).peak;
                sum >= LOW_PRESSURE || program.calls.callers[function].calls_indirectly
            })
        };
        let compiled =
            (compilation.compile.is_some() && may_need_many()).then(|| program.compiled_registers(kernel));
        // An estimate must not refuse what a GPU would launch, so it keeps a margin.
        compiled
            .flatten()
            .unwrap_or_else(|| (pressure(kernel).carried * 4 / 5).clamp(HARMLESS_REGISTERS, limit))
    }

    /// The most threads in a block that the kernel's registers allow.
    pub fn most_threads(&self, kernel: usize) -> u32 {
        most_threads_with(self.registers(kernel))
    }

    /// Whether a block of so many threads has enough registers. For a small one, nothing is looked at.
    pub fn has_registers_for(&self, kernel: usize, threads: u64) -> bool {
        threads <= most_threads_with(MOST_THREAD_REGISTERS).into()
            || threads <= self.most_threads(kernel).into()
    }

    /// Says why a launch is out of resources, if it is.
    pub fn check_registers(&self, kernel: usize, threads: u64) -> Result<(), String> {
        if threads > MOST_BLOCK_THREADS.into() || self.has_registers_for(kernel, threads) {
            return Ok(());
        }
        Err(format!(
            "cannot launch {}: out of resources: the block is {threads} threads, and at {} registers each a GPU has \
             room for {}",
            brief(&self.program().functions[kernel].name),
            self.registers(kernel),
            self.most_threads(kernel)
        ))
    }
}
