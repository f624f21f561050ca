//! A set of one function's registers.

use crate::ir::{Body, Reg};

#[derive(Clone, PartialEq)]
pub struct RegisterSet(Box<[u64]>);

impl RegisterSet {
    pub fn empty(body: &Body) -> RegisterSet {
        RegisterSet(vec![0; body.types.len().div_ceil(64)].into())
    }

    pub fn of(body: &Body, registers: impl IntoIterator<Item = Reg>) -> RegisterSet {
        let mut set = RegisterSet::empty(body);
        registers.into_iter().for_each(|register| set.set(register, true));
        set
    }

    pub fn contains(&self, register: Reg) -> bool {
        self.0[register as usize / 64] >> (register % 64) & 1 != 0
    }

    pub fn set(&mut self, register: Reg, is_member: bool) {
        let (word, bit) = (&mut self.0[register as usize / 64], register % 64);
        *word = *word & !(1 << bit) | u64::from(is_member) << bit;
    }

    /// Returns whether the set has grown.
    pub fn add_all(&mut self, other: &RegisterSet) -> bool {
        self.0.iter_mut().zip(&other.0).fold(false, |has_grown, (own, more)| {
            let new = more & !*own;
            *own |= new;
            has_grown || new != 0
        })
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = Reg> {
        (0..).zip(&self.0).flat_map(|(index, &word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| index * 64 + rest.trailing_zeros())
        })
    }
}
