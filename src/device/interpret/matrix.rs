//! Operations on the matrices that a warp holds.

use super::machine::Machine;
use crate::ir::MatrixStep;
use crate::lanes::Mask;
use crate::limits::WARP_SIZE;
use crate::runtime::Cause;
use crate::semantics::matrix::{MOST_SOURCES, Results};

impl Machine<'_, '_> {
    pub(super) fn matrix(&mut self, step: &MatrixStep, lanes: Mask) -> Result<(), Cause> {
        if lanes != Mask::MAX {
            let count = lanes.count_ones();
            return Err(Cause::IllegalInstruction(format!(
                "a matrix instruction needs all {WARP_SIZE} lanes of its warp, and has {count}"
            )));
        }
        let (frame, mut spares, mut results) =
            (self.frame(), [[0; WARP_SIZE]; MOST_SOURCES], Results::default());
        let mut sources = [&[0; WARP_SIZE]; MOST_SOURCES];
        for ((row, spare), &register) in sources.iter_mut().zip(&mut spares).zip(&step.sources) {
            *row = frame.lanes_of(register, spare);
        }
        if !step.apply(&sources, &mut results) {
            return Err(Cause::IllegalInstruction(
                "the lanes of a warp give wmma different addresses or strides".into(),
            ));
        }
        step.results.iter().zip(&results).for_each(|(&d, row)| frame.set_narrow(d, lanes, row));
        Ok(())
    }
}
