//! Instructions that only compute: once for lanes that agree, and else on the host's vector unit.

use multiversion::multiversion;

use super::frame::Frame;
use crate::ir::{Compute, History, Sign, ZERO};
use crate::lanes::{Element, Mask, first, likely_stride, members};
use crate::limits::WARP_SIZE;

/// A rule may be slow, so it is not applied to idle lanes if these are all but so few.
const FEW_LANES: u32 = 4;

#[inline]
pub fn compute(frame: &mut Frame, compute: &Compute, history: &History, lanes: Mask) {
    let &Compute { d, sources, ref rule, kept, .. } = compute;
    if let [Some(a), Some(b), Some(c), Some(e)] = sources.map(|source| frame.uniform(source)) {
        frame.set_uniform(d, lanes, rule.apply([a, b, c, e]) & kept);
    } else if lanes.is_power_of_two() {
        let value = rule.apply(sources.map(|source| frame.get(source, first(lanes))));
        frame.set_uniform(d, lanes, value & kept);
    } else {
        compute_rows(frame, compute, history, lanes);
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
fn compute_rows(frame: &mut Frame, compute: &Compute, history: &History, lanes: Mask) {
    let &Compute { sources, ref rule, kept, .. } = compute;
    if lanes.count_ones() <= FEW_LANES {
        let mut results = [0; WARP_SIZE];
        for lane in members(lanes) {
            results[lane] = rule.apply(sources.map(|source| frame.get(source, lane))) & kept;
        }
        finish(frame, compute, history, lanes, &results);
    } else if compute.is_narrow() {
        let results = apply(frame, compute, |rows, results| rule.apply_to_narrow(rows, kept as u32, results));
        finish(frame, compute, history, lanes, &results);
    } else {
        let results = apply(frame, compute, |rows, results| rule.apply_to_lanes(rows, kept, results));
        finish(frame, compute, history, lanes, &results);
    }
}

#[inline(always)]
fn apply<T: Element>(
    frame: &Frame,
    &Compute { sources: [a, b, c, d], .. }: &Compute,
    rule: impl FnOnce([&[T; WARP_SIZE]; 4], &mut [T; WARP_SIZE]),
) -> [T; WARP_SIZE] {
    let zeros = [T::zeroed(); WARP_SIZE];
    let (mut spare_a, mut spare_b, mut results) = (zeros, zeros, zeros);
    let (a, b) = (frame.lanes_of(a, &mut spare_a), frame.lanes_of(b, &mut spare_b));
    if (c, d) == (ZERO, ZERO) {
        rule([a, b, &zeros, &zeros], &mut results);
    } else {
        let (mut spare_c, mut spare_d) = (zeros, zeros);
        rule([a, b, frame.lanes_of(c, &mut spare_c), frame.lanes_of(d, &mut spare_d)], &mut results);
    }
    results
}

#[inline(always)]
fn finish<T: Element>(
    frame: &mut Frame,
    compute: &Compute,
    history: &History,
    lanes: Mask,
    results: &[T; WARP_SIZE],
) {
    if frame.set_row(compute.d, lanes, results) {
        history.note(Sign::Varied);
        let has_neighbours = lanes >> first(lanes) & 7 == 7;
        if has_neighbours
            && compute.kept > 1
            && likely_stride(results, lanes).is_none_or(|stride| stride == 0)
        {
            history.note(Sign::Scattered);
        }
    }
}
