//! What the host has no instruction for: the interpreter's own rules, and exchanges among lanes.

use crate::ir::{Collective, Compute, MatrixStep};
use crate::lanes::{Element, Lanes, Mask, NarrowLanes, members};
use crate::limits::WARP_SIZE;
use crate::semantics::Rule;
use crate::semantics::exchange::Exchange;
use crate::semantics::matrix::{MOST_SOURCES, Results};

/// A rule may be slow, so it is not applied to idle lanes if these are most.
const FEW_LANES: u32 = 12;

pub extern "C" fn apply(rule: &Rule, a: u64, b: u64, c: u64, d: u64) -> u64 {
    rule.apply([a, b, c, d])
}

fn apply_to_few<T: Element>(
    compute: &Compute,
    lanes: Mask,
    rows: [&[T; WARP_SIZE]; 4],
    results: &mut [T; WARP_SIZE],
) {
    for lane in members(lanes) {
        results[lane] = T::truncated(compute.rule.apply(rows.map(|row| row[lane].into())) & compute.kept);
    }
}

pub extern "C" fn apply_narrow(
    compute: &Compute,
    lanes: Mask,
    results: &mut NarrowLanes,
    a: &NarrowLanes,
    b: &NarrowLanes,
    c: &NarrowLanes,
    d: &NarrowLanes,
) -> u64 {
    match lanes.count_ones() {
        ..=FEW_LANES => apply_to_few(compute, lanes, [a, b, c, d], results),
        _ => compute.rule.apply_to_narrow([a, b, c, d], compute.kept as u32, results),
    }
    0
}

pub extern "C" fn apply_wide(
    compute: &Compute,
    lanes: Mask,
    results: &mut Lanes,
    a: &Lanes,
    b: &Lanes,
    c: &Lanes,
    d: &Lanes,
) -> u64 {
    match lanes.count_ones() {
        ..=FEW_LANES => apply_to_few(compute, lanes, [a, b, c, d], results),
        _ => compute.rule.apply_to_lanes([a, b, c, d], compute.kept, results),
    }
    0
}

/// Returns the lanes whose predicate result is true, as `exchange` does.
pub extern "C" fn shuffle(
    collective: &Collective,
    lanes: Mask,
    results: &mut NarrowLanes,
    a: &NarrowLanes,
    b: &NarrowLanes,
    c: &NarrowLanes,
) -> u64 {
    let Exchange::Shuffle(mode) = collective.exchange else { return 0 };
    mode.apply(lanes, [a, b, c], results).into()
}

pub extern "C" fn exchange(
    collective: &Collective,
    lanes: Mask,
    results: &mut Lanes,
    a: &Lanes,
    b: &Lanes,
    c: &Lanes,
) -> u64 {
    collective.exchange.apply(lanes, [a, b, c], results).into()
}

/// Returns 0 if the step fails. Each result goes to the start of a row of its own.
pub extern "C" fn matrix(step: &MatrixStep, rows: *const &NarrowLanes, scratch: *mut Lanes) -> u64 {
    // SAFETY: generated code lists a row for each source, and has set aside one for each result, which is none of those.
    let (rows, scratch) = unsafe {
        (
            std::slice::from_raw_parts(rows, step.sources.len()),
            std::slice::from_raw_parts_mut(scratch, step.results.len()),
        )
    };
    let (mut sources, mut results) = ([&[0; WARP_SIZE]; MOST_SOURCES], Results::default());
    sources[..rows.len()].copy_from_slice(rows);
    let is_done = step.apply(&sources, &mut results);
    for (to, from) in scratch.iter_mut().zip(&results) {
        bytemuck::cast_slice_mut(to)[..WARP_SIZE].copy_from_slice(from);
    }
    is_done.into()
}
