//! Writes what an exit has saved to the interpreter's frame.

use super::unit::{Exit, Form, Row};
use crate::interpret::Frame;
use crate::ir::Reg;
use crate::lanes::{Lanes, Mask, NarrowLanes, affine};

/// `all` are the lanes that the unit has started with. Returns those of them that are not parked.
#[inline]
pub fn restore_registers(
    frame: &mut Frame,
    all: Mask,
    exit: &Exit,
    words: &[u64],
    scratch: &[Lanes],
) -> Mask {
    let (masks, values) = words.split_at(exit.parked.len());
    let parked = || exit.parked.iter().zip(masks).map(|(parked, &mask)| (parked, mask as Mask));
    exit.rows.iter().for_each(|&register| frame.claim_row(register));
    for (parked, _) in parked().filter(|&(_, lanes)| lanes != 0) {
        parked.contested.iter().for_each(|register| frame.claim_row(register));
    }
    for (&(register, form), &word) in exit.saved.iter().zip(values) {
        let apart = parked().filter(|(parked, _)| parked.contested.contains(register));
        restore(frame, apart.fold(all, |lanes, (_, theirs)| lanes & !theirs), register, form, word, scratch);
    }
    parked().fold(all, |lanes, (_, theirs)| lanes & !theirs)
}

/// Writes a register's saved form for some lanes.
#[inline]
fn restore(frame: &mut Frame, lanes: Mask, register: Reg, form: Form, word: u64, scratch: &[Lanes]) {
    match form {
        Form::Uniform => frame.set_uniform(register, lanes, word),
        Form::Mask => frame.set_truth(register, lanes, word as Mask),
        Form::Affine { stride, is_narrow: true } => {
            frame.set_narrow(register, lanes, &std::array::from_fn(|lane| affine(word, stride, lane) as u32));
        }
        Form::Affine { stride, .. } => {
            frame.set_vector(register, lanes, &std::array::from_fn(|lane| affine(word, stride, lane)));
        }
        Form::Indexed { row, scale, is_narrow, is_signed } => {
            let extended = |index: u32| if is_signed { index as i32 as u64 } else { index.into() };
            let indexes: Lanes = match (row, is_narrow) {
                (Row::Home(home), true) => frame.own_row(home).map(extended),
                (Row::Home(home), false) => *frame.own_row(home),
                (Row::Scratch(slot), true) => {
                    bytemuck::cast::<_, [NarrowLanes; 2]>(scratch[slot])[0].map(extended)
                }
                (Row::Scratch(slot), false) => scratch[slot],
            };
            let values = indexes.map(|index| word.wrapping_add(index.wrapping_mul(scale as u64)));
            frame.set_vector(register, lanes, &values);
        }
    }
}
