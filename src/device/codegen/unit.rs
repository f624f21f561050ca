//! A unit: the machine code for part of a function, and the ways out of it.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use super::analysis::RegisterSet;
use super::executable::Executable;
use super::slots::Column;
use crate::interpret::Arrival;
use crate::ir::Reg;

pub struct Unit {
    pub function: usize,
    /// How many units have been made for the same purpose before.
    pub version: u32,
    /// Of a callable one.
    pub column: Column,
    /// It starts from a frame that nothing has run in yet.
    pub starts_kernel: bool,
    pub code: Executable,
    pub exits: Vec<Exit>,
    /// Whether it reads or writes any row of the frame, and the registers whose rows it may write.
    pub uses_rows: bool,
    pub outputs: Vec<Reg>,
    /// The words that it keeps while its warp waits at a barrier.
    pub paused_words: usize,
    /// What it took to compile, in interpreted instructions.
    pub cost: i64,
    /// How often it has been left because of a wrong guess.
    pub surprises: AtomicU32,
}

/// A place where the interpreter takes over, with every live register as it would have left it.
pub struct Exit {
    pub pc: usize,
    pub reason: Reason,
    /// What `Context::spilled` holds: a mask for each place where lanes are parked, and then a word for
    /// each saved register.
    pub parked: Vec<Parked>,
    pub saved: Vec<(Reg, Form)>,
    /// The registers that are now in their rows.
    pub rows: Vec<Reg>,
}

impl Exit {
    /// One that saves nothing.
    pub fn bare(pc: usize, reason: Reason) -> Exit {
        Exit { pc, reason, parked: Vec::new(), saved: Vec::new(), rows: Vec::new() }
    }

    pub fn words(&self) -> usize {
        self.parked.len() + self.saved.len()
    }

    /// The registers whose rows it needs.
    pub fn homes(&self) -> impl Iterator<Item = Reg> {
        let indexes = self.saved.iter().filter_map(|&(_, form)| match form {
            Form::Indexed { row: Row::Home(home), .. } => Some(home),
            _ => None,
        });
        let contested = self.parked.iter().flat_map(|parked| parked.contested.iter());
        self.rows.iter().copied().chain(indexes).chain(contested)
    }
}

pub struct Parked {
    pub pc: usize,
    /// The registers that these lanes have left in the rows. They share the others with the running lanes.
    pub contested: Arc<RegisterSet>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// Another unit may go on from here.
    End,
    /// Only the interpreter can do this instruction, or tell what is wrong with it.
    Interpret,
    /// The unit was made before this block had ever run.
    NewBlock,
    /// Something is not as the unit guessed, or an address is bad.
    WrongGuess,
    /// The whole warp is at a barrier, and the unit can go on after it, at its `n`th point of resumption.
    /// Without an arrival here, the context has it.
    Pause(Option<Arrival>, usize),
    /// The whole warp exits. Only a callable unit and one that has started the kernel say so.
    Finished,
    /// A callable unit lacks room for its rows.
    NoRoom,
    /// A probe has failed, and has left the warp at its instruction.
    Fault,
    /// The function that is called here has stopped. The unit may have a point at which it goes on after that.
    InCall(Option<usize>),
}

impl Reason {
    pub fn point(self) -> Option<usize> {
        match self {
            Reason::Pause(_, point) | Reason::InCall(Some(point)) => Some(point),
            _ => None,
        }
    }
}

/// How the lanes' values follow from the saved word.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Uniform,
    /// Each lane has its bit of it.
    Mask,
    Affine {
        stride: i64,
        is_narrow: bool,
    },
    /// It is added to `scale` times each element of a row.
    Indexed {
        row: Row,
        scale: i64,
        is_narrow: bool,
        is_signed: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Row {
    Home(Reg),
    Scratch(usize),
}
