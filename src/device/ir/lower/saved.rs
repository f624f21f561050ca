//! On a GPU, a function keeps its registers on the stack while it calls another. That is counted for the
//! functions that can recurse, since a GPU's compiler finds room for the frames of all others.

use crate::ir::body::Body;
use crate::ir::instruction::Op;
use crate::ir::pressure::Pressure;
use crate::load::Program;

const RETURN_ADDRESS_BYTES: u64 = 8;

/// Grows the function's frame, which has `red_zone` bytes around each variable.
pub fn reserve_for_registers(program: &Program, function: usize, body: &mut Body, red_zone: u64) {
    // In GCC's offloading, which has many modules, every region seems to recurse through libgomp's pointers.
    let calls = &program.calls;
    let depth =
        if program.units.len() == 1 { calls.by_all_calls(function) } else { calls.by_direct_calls(function) };
    let (true, Op::Reserve { bytes, .. }) = (depth.is_recursive, &body.instructions[0].op) else { return };
    let variable_bytes: u64 = body.locals.iter().map(|local| local.size).sum();
    let red_zones = red_zone * (body.locals.len() as u64 + 1);
    let estimate = || variable_bytes + RETURN_ADDRESS_BYTES + 4 * u64::from(Pressure::of(body).saved);
    let frame = program.compiled_frame_bytes(function).unwrap_or_else(estimate).next_multiple_of(8);
    let reserved = &mut body.initial_values[*bytes as usize];
    *reserved = (frame + red_zones).max(*reserved);
}
