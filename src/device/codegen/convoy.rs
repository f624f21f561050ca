//! Takes the warps of a block from one barrier to the next, and on into the blocks that follow, for as long
//! as all of them stay in generated code. Nothing but the calls is repeated for each turn.

use super::compiler::Accelerator;
use super::context::{OfWarp, Outcome};
use super::dispatch::Dispatcher;
use super::executable::Storage;
use super::pause::{Seat, Turn};
use super::unit::{Reason, Unit};
use crate::interpret::{Arrival, Interest, Stop, Surroundings};
use crate::ir::LaunchRegister;
use crate::limits::{LEAST_TURN, TURN};

struct Member<'c> {
    own: OfWarp,
    storage: Storage,
    unit: &'c Unit,
    /// Where it goes on, in the unit and in its function.
    point: usize,
    pc: usize,
    /// The exit that its last turn has taken.
    exit: u64,
    number: usize,
    seat: usize,
}

/// How a turn must end for the convoy to go on.
#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Barrier(usize),
    End,
}

impl Dispatcher {
    /// `warps` has the seat and the surroundings of each. Either all have the same seat, and then only a
    /// kernel without barriers gets far, or all have their own. When all have ended, `next_block` may put
    /// another block's number in the launch registers, and they start again.
    ///
    /// Returns how the turns of the last round have ended. The warps after those are still ready, and if the
    /// last answer is `None`, `run_turn` must come next for that warp.
    pub fn run_convoy(
        &mut self,
        accelerator: &Accelerator,
        seats: &mut [Seat],
        warps: &[(usize, Surroundings)],
        fuel: &mut i64,
        mut next_block: impl FnMut(&mut [u64; LaunchRegister::COUNT]) -> bool,
    ) -> Vec<Option<Stop>> {
        let member = |&(seat, ref surroundings): &(usize, Surroundings)| {
            let Seat { warp, pause } = &mut seats[seat];
            let (number, point) = pause.point()?;
            let (unit, own, pc) =
                (accelerator.unit(number), pause.of_warp(surroundings, warp), warp.current.pc);
            Some(Member { own, storage: pause.storage(warp, unit), unit, point, pc, exit: 0, number, seat })
        };
        let members: Option<Vec<_>> = warps.iter().map(member).collect();
        let (Some(mut members), [(first_seat, first), others @ ..], Interest::Nothing) =
            (members, warps, self.interest)
        else {
            return Vec::new();
        };
        let is_seat_shared = others.first().is_some_and(|(seat, _)| seat == first_seat);
        let mut registers = *first.registers;
        self.arrange(first);
        let (turns, fuel_left) = 'rounds: loop {
            self.context.launch_registers = registers.as_ptr().expose_provenance();
            let mut common = is_seat_shared.then_some(Goal::End);
            for (position, member) in members.iter_mut().enumerate() {
                self.context.warp = member.own;
                // SAFETY: the unit is the one that the seat has paused in, or it has run the whole kernel and
                // left the frame as it was. The seats and the surroundings are borrowed, and stay as they are.
                let outcome =
                    unsafe { member.unit.code.run(&mut self.context, TURN, member.point, member.storage) };
                *fuel -= LEAST_TURN + TURN - outcome.fuel;
                let (exit, goal);
                (member.exit, exit) = (outcome.value, &member.unit.exits[outcome.value as usize]);
                (goal, member.point, member.pc) = match exit.reason {
                    Reason::Pause(Some(Arrival { number, threads: 0, waits: true, .. }), point) => {
                        (Goal::Barrier(number), point, exit.pc)
                    }
                    Reason::Finished => (Goal::End, 0, 0),
                    _ => break 'rounds (position + 1, outcome.fuel),
                };
                if *common.get_or_insert(goal) != goal {
                    break 'rounds (position + 1, outcome.fuel);
                }
            }
            if *fuel <= 0 || (common == Some(Goal::End) && !next_block(&mut registers)) {
                break (members.len(), TURN);
            }
        };
        for member in members[turns..].iter().filter(|_| !is_seat_shared) {
            let Seat { warp, pause } = &mut seats[member.seat];
            pause.wait_at(member.number, member.point);
            warp.current.pc = member.pc;
        }
        let follow = |(member, (_, surroundings)): (&Member, &(usize, Surroundings))| {
            let (Seat { warp, pause }, outcome) =
                (&mut seats[member.seat], Outcome { fuel: fuel_left, value: member.exit });
            warp.index = surroundings.warp;
            let turn = Turn { context: &mut self.context, accelerator, surroundings, warp, pause };
            turn.follow((member.number, member.unit), outcome, &mut 0)
        };
        members[..turns].iter().zip(warps).map(follow).collect()
    }
}
