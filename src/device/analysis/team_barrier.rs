//! The barrier of an OpenMP team in GCC's libgomp.
//!
//! The last thread to count itself in resets the count only after the `bar.red`. That works on a GPU, where all
//! warps leave at once. Here another warp could reach the next barrier first, so that thread must lead.

use crate::ir::{Body, Op};

/// The lowest bit of their second parameter is `BAR_WAS_LAST`.
const FUNCTIONS: [&[u8]; 2] = [b"gomp_team_barrier_wait_end", b"gomp_team_barrier_wait_cancel_end"];

pub fn mark_leader(name: &[u8], body: &mut Body) {
    // The stack pointer comes before the others.
    let Some(state) = body.parameters.clone().nth(2).filter(|_| FUNCTIONS.contains(&name)) else { return };
    for instruction in &mut body.instructions {
        match &mut instruction.op {
            Op::Barrier(barrier) if barrier.vote.is_some() => barrier.leader = state,
            // In a merged image, the reset would give way as the kernel's own stores do.
            Op::Store { .. } => instruction.history.skip_first_runs(),
            _ => {}
        }
    }
}
