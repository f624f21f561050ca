//! Has the interpreter do one instruction, with its events, in the middle of a unit.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::codegen::context::Context;
use crate::codegen::restore::restore_registers;
use crate::codegen::unit::Exit;
use crate::interpret::{Group, Machine};
use crate::ir::{DISCARD, Sign};
use crate::runtime::{Cause, Fault};

/// What generated code does after a probe.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Verdict {
    GoOn,
    /// The instruction is done, and the frame has its results.
    Leave,
    /// `Context::fault` says why.
    Fail,
}

/// The `exit` of the running unit has saved the instruction's operands. Its results are left in
/// `Context::spilled` if they are expected to be uniform, and else in their rows.
pub extern "C" fn probe(context: &mut Context, exit: usize, expects_uniform: u64) -> Verdict {
    // SAFETY: the dispatcher has set both for a unit with probes, and touches neither until that returns.
    let (machine, exit) = unsafe {
        let exits = std::ptr::with_exposed_provenance::<Exit>(context.exits);
        (&mut *std::ptr::with_exposed_provenance_mut::<Machine>(context.machine), &*exits.add(exit))
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| run(machine, context, exit, expects_uniform != 0)));
    outcome.unwrap_or_else(|_| Err(Fault::of_panic().cause)).unwrap_or_else(|cause| {
        context.fault = Some(cause);
        Verdict::Fail
    })
}

/// Reads the log, and asks whether an instruction may reach some bytes without a probe. 0 if not.
pub extern "C" fn admit(context: &mut Context, pc: usize, start: u64, end: u64) -> u64 {
    // SAFETY: as for `probe`.
    let machine = unsafe { &mut *std::ptr::with_exposed_provenance_mut::<Machine>(context.machine) };
    let ask = || {
        let mut is_admitted = start >= end;
        machine.catch_up()?;
        machine.tell(Group { pc, ..machine.warp.current }, |observer, at| {
            is_admitted = is_admitted || observer.admits(at, start..end);
            Ok(())
        })?;
        Ok::<_, Cause>(is_admitted)
    };
    matches!(catch_unwind(AssertUnwindSafe(ask)), Ok(Ok(true))).into()
}

fn run(
    machine: &mut Machine,
    context: &mut Context,
    exit: &Exit,
    expects_uniform: bool,
) -> Result<Verdict, Cause> {
    machine.catch_up()?;
    let entry = machine.warp.current;
    let lanes = restore_registers(machine.frame(), entry.lanes, exit, &context.spilled, &context.scratch);
    machine.warp.current = Group { lanes, pc: exit.pc, ..entry };
    let instruction = machine.run_instruction()?;
    let mut verdict = if machine.is_followed()? { Verdict::Leave } else { Verdict::GoOn };
    for (word, &d) in context.spilled.iter_mut().zip(instruction.op.results()).filter(|(_, d)| **d != DISCARD)
    {
        match machine.frame().common(d, lanes) {
            _ if !expects_uniform => machine.frame().vary(d),
            Some(value) => *word = value,
            None => {
                instruction.history.note(Sign::Varied);
                verdict = Verdict::Leave;
            }
        }
    }
    machine.warp.current = entry;
    Ok(verdict)
}
