//! The typed form as text, for tests and for finding faults in the device.

use std::fmt::{self, Display};

use super::body::Body;
use super::instruction::{AsyncCopy, Callee, DISCARD, Op, Reg};

impl Body {
    fn list(&self, registers: impl Iterator<Item = Reg>) -> String {
        let name = |register| match self.constant(register) {
            Some(value) => format!("{value:#x}"),
            None => format!("r{register}:{}", self.types[register as usize]),
        };
        registers.filter(|&register| register != DISCARD).map(name).collect::<Vec<_>>().join(", ")
    }
}

fn name(op: &Op) -> String {
    let access = op.access().map_or(String::new(), |access| {
        let space = access.space.map_or("Generic".into(), |space| format!("{space:?}"));
        format!(".{space}.{} {:+}", access.ty, access.offset as i64)
    });
    match op {
        Op::Compute(compute) => compute.primitive.map_or("Formula".into(), |primitive| primitive.to_string()),
        Op::Read { special, .. } => format!("Read {special:?}"),
        Op::Load { .. } => format!("Load{access}"),
        Op::Store { .. } => format!("Store{access}"),
        Op::Atomic(atomic) => format!("Atomic{:?}{access}", atomic.operation),
        Op::Texture(_) => "Texture".into(),
        Op::Fence(_) => "Fence".into(),
        Op::Reserve { alignment, .. } => format!("Reserve/{alignment}"),
        Op::Restore { .. } => "Restore".into(),
        Op::Jump { target, .. } => format!("Jump {target}"),
        Op::Switch { targets, .. } => format!("Switch {targets:?}"),
        Op::Call(call) => match call.callee {
            Callee::Direct(function) => format!("Call #{function}"),
            Callee::Indirect { .. } => "Call".into(),
        },
        Op::Count(counter) => format!("Count #{}", counter.first),
        Op::Return => "Return".into(),
        Op::Exit => "Exit".into(),
        Op::Trap(_) => "Trap".into(),
        Op::Sleep { .. } => "Sleep".into(),
        Op::Collective(collective) => format!("{:?}", collective.exchange),
        Op::Matrix(_) => "Matrix".into(),
        Op::AsyncCopy(AsyncCopy::Complete) => "CompleteCopies".into(),
        Op::Barrier(barrier) => if barrier.waits { "Barrier" } else { "Arrive" }.into(),
        Op::AsyncCopy(AsyncCopy::Withhold(_)) => "WithholdCopy".into(),
        Op::AsyncCopy(AsyncCopy::Commit) => "CommitCopies".into(),
        Op::AsyncCopy(AsyncCopy::Wait { groups_left }) => format!("WaitForCopies/{groups_left}"),
        Op::Builtin { builtin, .. } => format!("{builtin:?}"),
    }
}

/// A line for each instruction, and a label before each basic block.
impl Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (pc, instruction) in self.instructions.iter().enumerate() {
            if instruction.starts_block {
                writeln!(f, "{pc}:")?;
            }
            let guard = instruction.guard.map_or(String::new(), |guard| {
                format!("@{}r{} ", if guard.sense { "" } else { "!" }, guard.predicate)
            });
            let results = self.list(instruction.op.results().iter().copied());
            let equals = if results.is_empty() { "" } else { " = " };
            let line = format!(
                "{guard}{results}{equals}{} {}",
                name(&instruction.op),
                self.list(instruction.op.sources())
            );
            writeln!(f, "  {}", line.trim_end())?;
        }
        Ok(())
    }
}
