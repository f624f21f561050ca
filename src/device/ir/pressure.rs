//! Estimates from liveness how many of a GPU's 32-bit registers a function needs, and how many of them
//! it must keep on the stack during its calls.

use super::body::Body;
use super::instruction::{Op, Reg, STACK};
use crate::ptx::types::Type;

/// Steps along live ranges. Registers beyond them are left out, which only lowers an estimate.
const MOST_STEPS: usize = 1 << 25;

#[derive(Default)]
pub struct Pressure {
    /// The most that are live at once. A compiler may need far fewer, or somewhat more.
    pub peak: u32,
    /// The most that a loop changes and carries to its next round, of which a compiler can spare few.
    pub carried: u32,
    /// The most that are live across a call.
    pub saved: u32,
}

impl Pressure {
    pub fn of(body: &Body) -> Pressure {
        let (length, registers) = (body.instructions.len(), body.types.len());
        let (mut readers, mut writers) = (vec![Vec::new(); registers], vec![Vec::new(); registers]);
        // For the head of a loop, the last instruction that jumps back to it.
        let (mut predecessors, mut loop_end) = (vec![Vec::new(); length], vec![None; length]);
        for (pc, instruction) in body.instructions.iter().enumerate() {
            body.reads(pc).for_each(|register| readers[register as usize].push(pc));
            instruction.op.results().iter().for_each(|&register| writers[register as usize].push(pc));
            for next in body.successors(pc).filter(|&next| next < length) {
                predecessors[next].push(pc);
                loop_end[next] = Some(pc).filter(|_| next <= pc).or(loop_end[next]);
            }
        }

        let mut at: Vec<Pressure> = (0..length).map(|_| Pressure::default()).collect();
        let (mut last_seen, mut range, mut steps) = (vec![Reg::MAX; length], Vec::new(), 0);
        for register in (STACK + 1..registers as Reg).filter(|&each| body.types[each as usize] != Type::PRED)
        {
            let writers = &writers[register as usize];
            let is_overwritten =
                |pc: usize| body.instructions[pc].guard.is_none() && writers.binary_search(&pc).is_ok();
            // The instructions before which it is live.
            range.clear();
            let mut pending = std::mem::take(&mut readers[register as usize]);
            while let Some(pc) = pending.pop() {
                if std::mem::replace(&mut last_seen[pc], register) != register {
                    range.push(pc);
                    pending.extend(predecessors[pc].iter().filter(|&&before| !is_overwritten(before)));
                }
            }
            steps += range.len();
            // One that may be read before it is written seems to be live from the start, and is not.
            if last_seen[0] == register && !body.parameters.contains(&register) {
                continue;
            }
            let words = body.types[register as usize].bits.div_ceil(32);
            for &pc in &range {
                let next_write = || writers.get(writers.partition_point(|&write| write < pc));
                let is_carried =
                    loop_end[pc].is_some_and(|end| next_write().is_some_and(|&write| write <= end));
                let is_saved = matches!(body.instructions[pc].op, Op::Call(_))
                    && last_seen.get(pc + 1) == Some(&register)
                    && !is_overwritten(pc);
                at[pc].peak += words;
                at[pc].carried += words * u32::from(is_carried);
                at[pc].saved += words * u32::from(is_saved);
            }
            if steps > MOST_STEPS {
                break;
            }
        }
        let most = |figure: fn(&Pressure) -> u32| at.iter().map(figure).max().unwrap_or(0);
        Pressure { peak: most(|at| at.peak), carried: most(|at| at.carried), saved: most(|at| at.saved) }
    }
}
