//! What generated code is given, what it leaves behind, and the functions that it calls back.

use crate::limits::WARP_SIZE;
use crate::runtime::Services;
use crate::semantics::Rule;

/// Returned in place of the fuel by a function that has stopped before its end.
pub const SUSPENDED: i64 = i32::MAX as i64;
/// Returned by `allocate` and `release` for a call that only the interpreter can report.
pub const FAILED: u64 = u64::MAX;
/// Arguments that travel in the host's registers, the stack pointer among them.
pub const DIRECT_ARGUMENTS: usize = 4;
pub const MOST_ARGUMENTS: usize = 64;
pub const MOST_SPILLED: usize = 512;
/// In `Context::exits`, for a lane that has not had its turn.
pub const NOT_STARTED: u32 = u32::MAX;

/// Addresses here are the host's. The fields up to `services` don't change while code runs, but
/// for `lane` and `stack`, which a loop over lanes sets for the functions that it calls.
#[repr(C)]
pub struct Context {
    pub table: usize,
    pub shared: usize,
    pub shared_size: u64,
    /// The first lane's stack, the distance to the next, and the size of each.
    pub stacks: usize,
    pub stack_stride: usize,
    pub stack_size: u64,
    pub lane: usize,
    pub stack: usize,
    /// The lanes that are running, and those of the warp that are elsewhere.
    pub lanes: u32,
    pub absent: u32,
    pub launch_registers: usize,
    pub threads: usize,
    /// Calls go no deeper than this on the host's own stack.
    pub host_stack_limit: usize,
    pub services: usize,
    pub fuel: i64,
    /// The function of the last indirect call.
    pub callee: usize,
    /// The exit that each lane has taken.
    pub exits: [u32; WARP_SIZE],
    /// The arguments and results that don't fit the host's registers, each at its own position.
    pub passed: [u64; MOST_ARGUMENTS],
    /// The registers that an exit saves.
    pub spilled: [u64; MOST_SPILLED],
    /// The calls that were in progress, the innermost first, and their saved registers.
    pub suspended: Vec<Suspension>,
    pub suspended_values: Vec<u64>,
}

/// An exit of a callable unit.
#[derive(Clone, Copy)]
pub struct Suspension {
    pub function: usize,
    pub version: usize,
    pub exit: usize,
}

impl Default for Context {
    fn default() -> Self {
        Context {
            table: 0,
            shared: 0,
            shared_size: 0,
            stacks: 0,
            stack_stride: 0,
            stack_size: 0,
            lane: 0,
            stack: 0,
            lanes: 0,
            absent: 0,
            launch_registers: 0,
            threads: 0,
            host_stack_limit: 0,
            services: 0,
            fuel: 0,
            callee: 0,
            exits: [NOT_STARTED; WARP_SIZE],
            passed: [0; MOST_ARGUMENTS],
            spilled: [0; MOST_SPILLED],
            suspended: Vec::new(),
            suspended_values: Vec::new(),
        }
    }
}

/// What every unit returns, in two of the host's registers.
#[repr(C)]
pub struct Outcome {
    pub fuel: i64,
    /// A callable unit's first result, or the exit that another has taken.
    pub value: u64,
}

/// Stands in for each function that has no code yet.
pub extern "C" fn uncompiled(
    context: &mut Context,
    fuel: i64,
    stack: u64,
    a: u64,
    b: u64,
    c: u64,
) -> Outcome {
    context.passed[..DIRECT_ARGUMENTS].copy_from_slice(&[stack, a, b, c]);
    context.fuel = fuel;
    Outcome { fuel: SUSPENDED, value: 0 }
}

/// Keeps the first `count` of `spilled`, since the callers will save theirs there too.
pub extern "C" fn suspend(
    context: &mut Context,
    function: usize,
    version: usize,
    exit: usize,
    count: usize,
) -> u64 {
    context.suspended.push(Suspension { function, version, exit });
    context.suspended_values.extend(&context.spilled[..count]);
    0
}

pub extern "C" fn apply(rule: &Rule, a: u64, b: u64, c: u64, d: u64) -> u64 {
    rule.apply([a, b, c, d])
}

pub extern "C" fn allocate(services: &Services, size: u64) -> u64 {
    services.malloc(size).unwrap_or(FAILED)
}

pub extern "C" fn release(services: &Services, address: u64) -> u64 {
    services.free(address).map_or(FAILED, |()| 0)
}
