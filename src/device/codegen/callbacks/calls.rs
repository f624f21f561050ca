//! Calls that stop before their end, and the driver's heap.

use crate::codegen::call_stack::{CallStack, Departure, Suspension};
use crate::codegen::context::{Context, DIRECT_ARGUMENTS, Outcome, SUSPENDED};
use crate::codegen::slots::Column;
use crate::runtime::Services;

/// Returned by `allocate` and `release` for a call that only the interpreter can report.
pub const FAILED: u64 = u64::MAX;

/// What stands in for each function that has no code yet, in each column.
pub const STAND_INS: [*const (); 3] = [uncompiled::<0> as _, uncompiled::<1> as _, uncompiled::<2> as _];

extern "C" fn uncompiled<const COLUMN: usize>(
    context: &mut Context,
    fuel: i64,
    stack: u64,
    a: u64,
    b: u64,
    c: u64,
) -> Outcome {
    context.passed[..DIRECT_ARGUMENTS].copy_from_slice(&[stack, a, b, c]);
    (context.fuel, context.column) = (fuel, Column::ALL[COLUMN]);
    Outcome { fuel: SUSPENDED, value: 0 }
}

/// Moves what an exit has saved out of `spilled`, since the callers will save theirs there too.
pub extern "C" fn suspend(
    context: &mut Context,
    unit: usize,
    exit: usize,
    departure: Departure,
    rows: usize,
) -> u64 {
    // SAFETY: that is the stack of the warp that is running, which nothing else uses until its unit returns.
    let calls = unsafe { &mut *std::ptr::with_exposed_provenance_mut::<CallStack>(context.warp.calls) };
    calls.push(Suspension { unit, exit, departure, rows }, &context.spilled[..departure.words()]);
    0
}

pub extern "C" fn allocate(services: &Services, size: u64) -> u64 {
    services.malloc(size).unwrap_or(FAILED)
}

pub extern "C" fn release(services: &Services, address: u64) -> u64 {
    services.free(address).map_or(FAILED, |()| 0)
}
