//! Textures and surfaces.

use crate::lanes::{Lanes, Mask, NarrowLanes};
use crate::memory::View;
use crate::texture::{Operands, Operation, RESULTS, Results, reader};

/// Leaves each result in a row. Returns 0 if some lane fails, and the interpreter then repeats the
/// instruction to say why.
pub extern "C" fn operate(
    operation: &Operation,
    memory: &View,
    operands: &Operands,
    lanes: Mask,
    rows: &mut [Lanes; RESULTS],
) -> u64 {
    let mut results = Results::default();
    let outcome = operation.run(memory, operands, lanes, &mut results, reader(*memory));
    for (row, words) in rows.iter_mut().zip(&results.words) {
        bytemuck::cast_mut::<_, [NarrowLanes; 2]>(row)[0] = *words;
    }
    rows[RESULTS - 1] = results.address;
    outcome.is_ok().into()
}
