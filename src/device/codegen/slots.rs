//! The table that generated code calls functions through.

use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;

use crate::load::Program;
use crate::ptx::syntax::{Shape, Signature};

/// Which lanes a function's code is for. They all have the same arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Single,
    Several,
    Full,
}

impl Column {
    pub const ALL: [Column; 3] = [Column::Single, Column::Several, Column::Full];

    pub fn of(is_single: bool, is_full: bool) -> Column {
        Column::ALL[usize::from(!is_single) + usize::from(is_full)]
    }
}

#[repr(C)]
pub struct Slot {
    /// For each `Column`.
    pub code: [AtomicUsize; 3],
    /// An indirect call stays in generated code if its prototype has this number. Kernels have 0.
    pub signature: usize,
}

pub struct Slots {
    pub slots: Box<[Slot]>,
    signatures: HashMap<Sizes, usize>,
}

type Sizes = [Vec<(u64, u64)>; 2];

fn sizes(signature: &Signature) -> Sizes {
    let list = |shapes: &[Shape]| shapes.iter().map(|shape| (shape.size, shape.element_size)).collect();
    [list(&signature.parameters), list(&signature.results)]
}

impl Slots {
    /// `stand_ins` are called until a function has code.
    pub fn new(program: &Program, stand_ins: [*const (); 3]) -> Slots {
        let mut signatures = HashMap::default();
        let slots = program.functions.iter().map(|function| {
            let next = signatures.len() + 1;
            let signature = if function.kernel.is_some() {
                0
            } else {
                *signatures.entry(sizes(&function.signature)).or_insert(next)
            };
            Slot { code: stand_ins.map(|code| AtomicUsize::new(code as usize)), signature }
        });
        Slots { slots: slots.collect(), signatures }
    }

    pub fn number_of(&self, prototype: &Signature) -> Option<usize> {
        self.signatures.get(&sizes(prototype)).copied()
    }

    pub fn publish(&self, function: usize, column: Column, code: usize) {
        self.slots[function].code[column as usize].store(code, Ordering::Release);
    }
}
