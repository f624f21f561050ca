//! `--trace`: a line on standard error for each call and each return.

use std::io::Write;

use super::super::code::{FIRST_PARAMETER, Routine};
use super::Machine;
use super::fault::Fault;
use crate::demangle::describe;
use crate::error::Error;

/// Deeper calls are indented no further.
const DEEPEST_INDENT: usize = 40;
const MOST_VALUES_SHOWN: usize = 16;

/// Values of these sizes, packed in `slots`. Of an aggregate, only the size is shown.
fn values(sizes: impl Iterator<Item = u64>, slots: &[u64]) -> String {
    let mut next = 0;
    let show = |(index, size): (usize, u64)| {
        let slot = slots.get(next).copied().unwrap_or_default();
        next += size.div_ceil(8) as usize;
        match size {
            _ if index == MOST_VALUES_SHOWN => "...".to_string(),
            1..=8 => format!("{:#x}", slot & u64::MAX >> (64 - 8 * size)),
            _ => format!("<{size} bytes>"),
        }
    };
    sizes.enumerate().take(MOST_VALUES_SHOWN + 1).map(show).collect::<Vec<_>>().join(", ")
}

impl Machine<'_> {
    /// The current lane has just entered a function.
    pub(super) fn trace_call(&mut self) -> Result<(), Fault> {
        let lane = &self.warp.lanes[self.current];
        let function = &self.program.functions[lane.frame.routine.tables().function];
        let slots = &lane.slots[lane.frame.base + FIRST_PARAMETER as usize..];
        let arguments = values(function.signature.parameters.iter().map(|shape| shape.size), slots);
        self.trace(lane.callers.len(), format!("call {}({arguments})", describe(function.name)))
    }

    /// The current lane has just left `routine`, whose slots still follow its caller's.
    pub(super) fn trace_return(&mut self, routine: &Routine) -> Result<(), Fault> {
        let lane = &self.warp.lanes[self.current];
        let function = &self.program.functions[routine.tables().function];
        let slots =
            &lane.slots[lane.frame.base + lane.frame.routine.slot_count() + routine.tables().results.start..];
        let results = values(function.signature.results.iter().map(|shape| shape.size), slots);
        let equals = if results.is_empty() { "" } else { " = " };
        self.trace(lane.callers.len() + 1, format!("return {}{equals}{results}", describe(function.name)))
    }

    pub(super) fn trace(&mut self, depth: usize, what: String) -> Result<(), Fault> {
        self.output.flush()?;
        let lane =
            if self.warp.lanes.len() > 1 { format!("lane {:2}: ", self.current) } else { String::new() };
        let line = format!("{lane}{}{what}\n", "  ".repeat(depth.min(DEEPEST_INDENT)));
        let written = std::io::stderr().write_all(line.as_bytes());
        written.map_err(|error| Fault::Host(Error::io("standard error", &error)))?;
        self.keep_time()
    }
}
