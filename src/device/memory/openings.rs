//! Allocations that kernels may reach only in part.
//!
//! The table knows only how far memory reaches from the start of each slot. What lies behind a gap within
//! a slot is found here, after the table has refused it.

use std::ops::Range;

/// Device addresses that kernels may read.
#[derive(Clone, Debug)]
pub struct Opening {
    pub range: Range<u64>,
    pub is_writable: bool,
}

/// The longest runs that can be read, and those that can be written, each in order.
pub struct Runs([Vec<Range<u64>>; 2]);

impl Runs {
    /// The openings must be in order. Whatever lies outside `bounds` is left out.
    pub fn of(openings: &[Opening], bounds: Range<u64>) -> Runs {
        Runs([false, true].map(|needs_writable| {
            let mut runs = Vec::<Range<u64>>::new();
            for Opening { range, .. } in openings.iter().filter(|own| own.is_writable || !needs_writable) {
                let range = range.start.max(bounds.start)..range.end.min(bounds.end);
                match runs.last_mut().filter(|last| last.end == range.start) {
                    Some(last) => last.end = range.end,
                    None => runs.push(range),
                }
            }
            runs
        }))
    }

    pub fn around(&self, address: u64, needs_writable: bool) -> Option<Range<u64>> {
        let runs = &self.0[usize::from(needs_writable)];
        runs.get(runs.partition_point(|run| run.end <= address)).filter(|run| run.contains(&address)).cloned()
    }
}
