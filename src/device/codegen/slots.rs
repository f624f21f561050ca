//! The table that generated code calls functions through.

use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;

use super::callbacks::calls::uncompiled;
use crate::load::Program;
use crate::ptx::syntax::{Shape, Signature};

#[repr(C)]
pub struct Slot {
    /// For one lane, and for several that have the same arguments.
    pub code: [AtomicUsize; 2],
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
    pub fn new(program: &Program) -> Slots {
        let mut signatures = HashMap::default();
        let slots = program.functions.iter().map(|function| {
            let next = signatures.len() + 1;
            let signature = if function.kernel.is_some() {
                0
            } else {
                *signatures.entry(sizes(&function.signature)).or_insert(next)
            };
            Slot { code: [0; 2].map(|_| AtomicUsize::new(uncompiled as *const () as usize)), signature }
        });
        Slots { slots: slots.collect(), signatures }
    }

    pub fn number_of(&self, prototype: &Signature) -> Option<usize> {
        self.signatures.get(&sizes(prototype)).copied()
    }

    pub fn column(is_single: bool) -> usize {
        usize::from(!is_single)
    }

    pub fn publish(&self, function: usize, is_single: bool, code: usize) {
        self.slots[function].code[Slots::column(is_single)].store(code, Ordering::Release);
    }
}
