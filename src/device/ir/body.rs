//! A function in the typed form.

use std::ops::Range;

use super::instruction::{Instruction, Op, Reg};
use super::rows::Rows;
use crate::ptx::types::Type;

#[derive(Default)]
pub struct Body {
    pub instructions: Vec<Instruction>,
    /// One for each instruction.
    pub origins: Vec<Origin>,
    /// These three have an entry for each register.
    pub types: Vec<Type>,
    pub initial_values: Vec<u64>,
    pub is_constant: Vec<bool>,
    pub rows: Rows,
    /// The stack pointer, and then the parameters in pieces of at most 8 bytes.
    pub parameters: Range<Reg>,
    pub results: Range<Reg>,
    pub locals: Vec<LocalVariable>,
    /// The functions that it calls or takes the address of, and the variables that it names.
    pub functions_named: Vec<usize>,
    pub variables_named: Vec<usize>,
}

pub struct LocalVariable {
    pub name: Box<[u8]>,
    /// From the call's `FRAME`.
    pub offset: u64,
    pub size: u64,
}

/// Where an instruction came from.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    /// In the module's text.
    pub offset: u32,
    pub source: SourceLine,
    /// The line of this function that the source line was inlined into.
    pub inlined_at: SourceLine,
}

/// What `.loc` says. Line 0 is none.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: u32,
    pub line: u32,
}

impl Body {
    pub fn constant(&self, register: Reg) -> Option<u64> {
        self.is_constant[register as usize].then(|| self.initial_values[register as usize])
    }

    /// The bits that a register has.
    #[inline]
    pub fn mask(&self, register: Reg) -> u64 {
        self.types[register as usize].mask()
    }

    /// Every register that an instruction reads, its guard included and constants left out.
    pub fn reads(&self, pc: usize) -> impl Iterator<Item = Reg> {
        let Instruction { guard, op, .. } = &self.instructions[pc];
        let results = if matches!(op, Op::Return) { self.results.clone() } else { 0..0 };
        let all = op.sources().chain(results).chain(guard.map(|guard| guard.predicate));
        all.filter(|&register| !self.is_constant[register as usize])
    }

    /// The basic block that starts at `pc`, or the rest of the one that `pc` is in.
    pub fn block_from(&self, pc: usize) -> Range<usize> {
        let rest = self.instructions[pc + 1..].iter().take_while(|instruction| !instruction.starts_block);
        pc..pc + 1 + rest.count()
    }

    /// The instructions that may come after this one.
    pub fn successors(&self, pc: usize) -> impl DoubleEndedIterator<Item = usize> {
        let instruction = &self.instructions[pc];
        let targets = instruction.op.targets().iter().map(|&target| target as usize);
        targets.chain(instruction.falls_through().then_some(pc + 1))
    }
}
