//! The registers of one call. Most hold the same value in every lane, and are then kept only once.

use crate::ir::{Body, Reg};
use crate::lanes::{Lanes, Mask, first, members, select};
use crate::limits::WARP_SIZE;

#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Scalar,
    /// Uniform, and spread over the lanes as well.
    Both,
    Vector,
}

#[derive(Default)]
pub struct Frame {
    pub function: usize,
    /// The caller's frame and its call instruction. A kernel has none.
    pub caller: Option<(usize, usize)>,
    pub depth: usize,
    /// The lanes that have made this call and not yet returned.
    pub lanes: Mask,
    scalars: Vec<u64>,
    storage: Vec<Storage>,
    /// Grown when a register first differs between lanes.
    vectors: Vec<Lanes>,
}

impl Frame {
    pub fn reset(&mut self, body: &Body) {
        self.scalars.clone_from(&body.initial_values);
        self.storage.clear();
        self.storage.resize(self.scalars.len(), Storage::Scalar);
    }

    pub fn register_count(&self) -> usize {
        self.scalars.len()
    }

    /// The value, if it is known to be the same in all lanes.
    #[inline]
    pub fn uniform(&self, register: Reg) -> Option<u64> {
        (self.storage[register as usize] != Storage::Vector).then(|| self.scalars[register as usize])
    }

    /// The value, if it is the same in some lanes.
    #[inline]
    pub fn common(&self, register: Reg, lanes: Mask) -> Option<u64> {
        self.uniform(register).or_else(|| agreed(&self.vectors[register as usize], lanes))
    }

    #[inline]
    pub fn get(&self, register: Reg, lane: usize) -> u64 {
        self.uniform(register).unwrap_or_else(|| self.vectors[register as usize][lane % WARP_SIZE])
    }

    /// Those of `lanes` in which a predicate is true.
    #[inline]
    pub fn truth(&self, predicate: Reg, lanes: Mask) -> Mask {
        match self.uniform(predicate) {
            Some(value) => {
                if value & 1 != 0 {
                    lanes
                } else {
                    0
                }
            }
            None => {
                let values = &self.vectors[predicate as usize];
                lanes & (0..WARP_SIZE).fold(0, |mask, lane| mask | (values[lane] as Mask & 1) << lane)
            }
        }
    }

    /// Makes `vector` valid for a register.
    #[inline]
    pub fn spread(&mut self, register: Reg) {
        let index = register as usize;
        if self.storage[index] == Storage::Scalar {
            self.make_room();
            self.vectors[index] = [self.scalars[index]; WARP_SIZE];
            self.storage[index] = Storage::Both;
        }
    }

    #[inline]
    pub fn make_room(&mut self) {
        if self.vectors.len() < self.scalars.len() {
            self.vectors.resize(self.scalars.len(), [0; WARP_SIZE]);
        }
    }

    #[inline]
    pub fn vector(&self, register: Reg) -> &Lanes {
        &self.vectors[register as usize]
    }

    #[inline]
    pub fn set_uniform(&mut self, register: Reg, lanes: Mask, value: u64) {
        if lanes == self.lanes {
            (self.scalars[register as usize], self.storage[register as usize]) = (value, Storage::Scalar);
        } else if self.uniform(register) != Some(value) {
            self.vary(register);
            let vector = &mut self.vectors[register as usize];
            members(lanes).for_each(|lane| vector[lane] = value);
        }
    }

    pub fn set_vector(&mut self, register: Reg, lanes: Mask, values: &Lanes) {
        if let Some(value) = agreed(values, lanes) {
            self.set_uniform(register, lanes, value);
        } else if lanes == self.lanes {
            self.make_room();
            (self.vectors[register as usize], self.storage[register as usize]) = (*values, Storage::Vector);
        } else {
            self.vary(register);
            let vector = &mut self.vectors[register as usize];
            members(lanes).for_each(|lane| vector[lane] = values[lane]);
        }
    }

    /// Prepares a register for its lanes to be written one by one.
    #[inline]
    pub fn vary(&mut self, register: Reg) {
        self.spread(register);
        self.storage[register as usize] = Storage::Vector;
    }

    /// Those of `lanes` in which a register has the value that it has in the first.
    pub fn alike(&self, register: Reg, lanes: Mask) -> Mask {
        match self.uniform(register) {
            Some(_) => lanes,
            None => select(lanes, |lane| self.get(register, lane) == self.get(register, first(lanes))),
        }
    }
}

/// What generated code needs, which reads and writes the lanes of registers in place.
impl Frame {
    /// Whether some lanes agree on a register. If so, its scalar has their value afterwards.
    #[inline]
    pub fn settle(&mut self, register: Reg, lanes: Mask) -> bool {
        let index = register as usize;
        if self.storage[index] == Storage::Vector {
            let Some(value) = agreed(&self.vectors[index], lanes) else { return false };
            self.scalars[index] = value;
            if lanes == self.lanes {
                self.storage[index] = Storage::Both;
            }
        }
        true
    }

    /// For a predicate that varies: puts the lanes in which it is true in its unused scalar.
    pub fn gather_truth(&mut self, predicate: Reg) {
        self.scalars[predicate as usize] = self.truth(predicate, Mask::MAX).into();
    }

    /// Like `vary`, for a register whose present value no lane will read.
    #[inline]
    pub fn vary_unread(&mut self, register: Reg) {
        self.storage[register as usize] = Storage::Vector;
    }

    /// The scalars of all registers and, after `make_room`, their lanes.
    pub fn raw_parts(&mut self) -> (*const u64, *mut Lanes) {
        (self.scalars.as_ptr(), self.vectors.as_mut_ptr())
    }
}

/// The value that some lanes have in common, if they do.
#[inline(always)]
fn agreed(values: &Lanes, lanes: Mask) -> Option<u64> {
    let value = values[first(lanes)];
    (values[(lanes | 1).ilog2() as usize] == value && all_have(values, lanes, value)).then_some(value)
}

#[inline(never)]
fn all_have(values: &Lanes, lanes: Mask, value: u64) -> bool {
    match lanes {
        Mask::MAX => values.iter().fold(0, |differences, other| differences | other ^ value) == 0,
        _ => members(lanes).all(|lane| values[lane] == value),
    }
}
