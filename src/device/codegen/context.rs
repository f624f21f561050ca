//! What generated code is given, and what it leaves behind.

use super::call_stack::CallStack;
use super::slots::Column;
use crate::interpret::{Arrival, State, Surroundings, Warp};
use crate::lanes::{Lanes, Mask, NarrowLanes, first};
use crate::limits::WARP_SIZE;
use crate::runtime::Cause;

/// Returned in place of the fuel by a function that has stopped before its end, and passed to make it go on.
pub const SUSPENDED: i64 = i32::MAX as i64;
/// Arguments that travel in the host's registers, the stack pointer among them.
pub const DIRECT_ARGUMENTS: usize = 4;
pub const MOST_ARGUMENTS: usize = 64;
pub const MOST_SPILLED: usize = 512;
pub const SCRATCH_ROWS: usize = 256;
/// In `Context::blame`, while no guess has failed.
pub const NOBODY: u32 = u32::MAX;

/// Addresses here are the host's. Generated code changes none of the fields before `lanes`.
#[repr(C, align(64))]
pub struct Context {
    pub warp: OfWarp,
    pub table: usize,
    pub shared: usize,
    pub shared_size: u64,
    pub stack_size: u64,
    pub launch_registers: usize,
    pub counters: usize,
    /// Calls go no deeper than this on the host's own stack.
    pub host_stack_limit: usize,
    pub services: usize,
    /// Only for code that the checks watch: the `Machine`, the unit's exits, and their `Lookout`.
    pub machine: usize,
    pub exits: usize,
    pub extents: usize,
    pub log: usize,
    /// The lanes that make a call, and where the callee may have its rows.
    pub lanes: Mask,
    pub free_rows: usize,
    /// In which the last call of a function without code has looked.
    pub column: Column,
    /// At a barrier in a call, or one whose operands are not all constants.
    pub arrival: Arrival,
    /// The instruction whose guess about shapes has failed.
    pub blame: u32,
    pub fuel: i64,
    /// A value is stored here and loaded again, to hide from Cranelift how it was made.
    pub opaque: u64,
    /// The function of the last indirect call.
    pub callee: usize,
    /// The arguments and results that don't fit the host's registers, each at its own position.
    pub passed: [u64; MOST_ARGUMENTS],
    /// What an exit saves.
    pub spilled: [u64; MOST_SPILLED],
    pub fault: Option<Cause>,
    pub tables: Tables,
    /// For values that are in no register's row.
    pub scratch: [Lanes; SCRATCH_ROWS],
}

/// The part of the context that differs between the warps of a block.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct OfWarp {
    pub index: usize,
    pub threads: usize,
    pub view: usize,
    /// The first running lane's stack, and the lowest stack pointer that needs no filling.
    pub stack: usize,
    pub stack_floor: u64,
    /// The warp's `CallStack`, and the room for the rows of its calls.
    pub calls: usize,
    pub call_rows: usize,
    pub call_rows_end: usize,
    /// Of the last `bar.red`.
    pub true_votes: u32,
    pub votes: u32,
    /// The lanes that the unit has started with, those that have not exited, and those that have given way.
    pub entry_lanes: Mask,
    pub live: Mask,
    pub deferred: Mask,
}

impl OfWarp {
    #[inline(always)]
    pub fn new(
        surroundings: &Surroundings,
        warp: &Warp,
        calls: &mut CallStack,
        call_rows: &mut [u64],
    ) -> OfWarp {
        let (memory, lanes) = (&surroundings.memory, warp.current.lanes);
        let (stacks, stride, _) = memory.stacks();
        OfWarp {
            index: surroundings.warp,
            threads: surroundings.threads.as_ptr().expose_provenance(),
            view: std::ptr::from_ref(memory).expose_provenance(),
            stack: stacks + first(lanes) * stride,
            stack_floor: memory.stack_floor(),
            calls: std::ptr::from_mut(calls).expose_provenance(),
            call_rows: call_rows.as_mut_ptr().expose_provenance(),
            call_rows_end: call_rows.as_ptr_range().end.addr(),
            true_votes: warp.tally.0,
            votes: warp.tally.1,
            entry_lanes: lanes,
            live: warp.live,
            deferred: warp.lanes_in(State::Deferred),
        }
    }
}

/// Rows of constants.
#[repr(C, align(64))]
pub struct Tables {
    pub zeros: Lanes,
    pub wide_numbers: Lanes,
    pub numbers: NarrowLanes,
    /// Each lane's bit of a mask.
    pub bits: NarrowLanes,
}

impl Default for Context {
    fn default() -> Self {
        Context {
            table: 0,
            shared: 0,
            shared_size: 0,
            stack_size: 0,
            launch_registers: 0,
            warp: OfWarp::default(),
            counters: 0,
            host_stack_limit: 0,
            services: 0,
            machine: 0,
            exits: 0,
            extents: 0,
            log: 0,
            lanes: 0,
            free_rows: 0,
            column: Column::Single,
            arrival: Arrival::default(),
            blame: NOBODY,
            fuel: 0,
            opaque: 0,
            callee: 0,
            passed: [0; MOST_ARGUMENTS],
            spilled: [0; MOST_SPILLED],
            fault: None,
            tables: Tables {
                zeros: [0; WARP_SIZE],
                wide_numbers: std::array::from_fn(|lane| lane as u64),
                numbers: std::array::from_fn(|lane| lane as u32),
                bits: std::array::from_fn(|lane| 1 << lane),
            },
            scratch: [[0; WARP_SIZE]; SCRATCH_ROWS],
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
