//! A unit: the machine code for part of a function, and the ways out of it.

use super::executable::Executable;
use crate::interpret::Arrival;
use crate::ir::Reg;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// For one lane.
    Single,
    /// For lanes that agree. It does their work once, and leaves where they would come to differ.
    Uniform,
    /// For lanes that differ. It runs each in turn, until they must be in step again.
    Lanes,
}

pub struct Unit {
    pub mode: Mode,
    pub code: Executable,
    pub exits: Vec<Exit>,
    pub has_calls: bool,
    /// The predicates that a `Uniform` unit takes as a mask of the lanes in which they are true.
    pub masks: Vec<Reg>,
    /// The registers that a `Lanes` unit may write, and whether some lane may keep its old value.
    pub outputs: Vec<(Reg, bool)>,
}

/// A place where the interpreter takes over, with every live register as it would have left it.
pub struct Exit {
    pub pc: usize,
    pub reason: Reason,
    /// What `Context::spilled` holds. A `Lanes` unit writes straight to the frame instead.
    pub saved: Vec<(Reg, Form)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// Another unit may go on from here.
    End,
    /// Only the interpreter can do this instruction, or tell what is wrong with it.
    Interpret,
    /// The unit was made before this block had ever run.
    NewBlock,
    /// An address is bad, or in another state space than before.
    NewAddress,
    /// A barrier that needs nothing from the registers.
    Barrier(Arrival),
    /// The function that is called here has stopped.
    InCall,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Uniform,
    /// Each lane has its own number.
    Lane,
    /// Each lane has its bit of the value.
    Mask,
}
