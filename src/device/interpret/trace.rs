//! A line for each call and each return.

use super::observer::{Interest, Observer, Position};
use crate::ir::{Call, Reg};
use crate::lanes::members;
use crate::ptx::demangle::brief;
use crate::ptx::syntax::Shape;
use crate::runtime::Cause;

/// Deeper calls are indented no further.
const DEEPEST_INDENT: usize = 40;
const MOST_VALUES_SHOWN: usize = 16;

pub struct CallTrace;

/// Values of these shapes, in the registers from `next` on. Of an aggregate, only the size is shown.
fn values(at: Position, lane: usize, shapes: &[Shape], mut next: Reg) -> String {
    let show = |(index, &Shape { size, element_size, .. }): (usize, &Shape)| {
        let value = at.registers().get(next, lane);
        next += if element_size < size { size / element_size } else { size.div_ceil(8) } as Reg;
        match size {
            _ if index == MOST_VALUES_SHOWN => "...".to_string(),
            1..=8 if element_size == size => format!("{:#x}", value & u64::MAX >> (64 - 8 * size)),
            _ => format!("<{size} bytes>"),
        }
    };
    shapes.iter().enumerate().take(MOST_VALUES_SHOWN + 1).map(show).collect::<Vec<_>>().join(", ")
}

fn trace(at: Position, what: impl Fn(usize) -> String) -> Result<(), Cause> {
    let indent = "  ".repeat(at.registers().depth.min(DEEPEST_INDENT));
    members(at.lanes).try_for_each(|lane| {
        let who = if at.warp.launched > 1 { format!("lane {lane:2}: ") } else { String::new() };
        at.surroundings.services.output.trace(&format!("{who}{indent}{}", what(lane))).map_err(Cause::Host)
    })
}

impl Observer for CallTrace {
    fn interest(&self) -> Interest {
        Interest::Instructions
    }

    fn entered(&mut self, at: Position) -> Result<(), Cause> {
        let function = &at.surroundings.code.program.functions[at.registers().function];
        let arguments = |lane| values(at, lane, &function.signature.parameters, at.body.parameters.start + 1);
        trace(at, |lane| format!("call {}({})", brief(&function.name), arguments(lane)))
    }

    fn returns(&mut self, at: Position, _: &Call) -> Result<(), Cause> {
        let function = &at.surroundings.code.program.functions[at.registers().function];
        let equals = if at.body.results.is_empty() { "" } else { " = " };
        let results = |lane| values(at, lane, &function.signature.results, at.body.results.start);
        trace(at, |lane| format!("return {}{equals}{}", brief(&function.name), results(lane)))
    }
}
