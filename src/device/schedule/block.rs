//! Runs one block on one thread of the host. Its warps take turns, in a fixed order.

use std::collections::VecDeque;

use super::barriers::{Barriers, Release};
use super::grid::Grid;
use crate::codegen::{Dispatcher, Shortcuts};
use crate::interpret::{Machine, Observer, Stop, Warp};
use crate::ir::{LaunchRegister, STACK};
use crate::lanes::{Mask, members};
use crate::limits::WARP_SIZE;
use crate::memory::{BlockMemory, InUse};
use crate::runtime::{Cause, Fault, Services};
use crate::settings::Native;

/// The length of a turn, in instructions.
const TURN: i64 = 1 << 20;
/// What a turn counts for at least, since straight code uses no fuel.
const LEAST_COST: i64 = 1024;

/// What a thread keeps from one block to the next, and from one launch to the next.
#[derive(Default)]
pub struct Workspace {
    pub memory: BlockMemory,
    /// A warp has a seat from its first turn to its exit, and the seat's stacks with it. The seat
    /// that was left last is taken first, so a block without barriers keeps to one.
    seats: Vec<Warp>,
    free_seats: Vec<usize>,
    ready: VecDeque<usize>,
    dispatcher: Dispatcher,
}

pub struct Block<'b, 'o> {
    pub grid: &'b Grid,
    pub services: &'b Services,
    pub global: &'b InUse<'b>,
    pub workspace: &'b mut Workspace,
    pub observers: &'b mut [Box<dyn Observer + 'o>],
    pub native: Native,
    pub shortcuts: Shortcuts<'b>,
    pub registers: [u64; LaunchRegister::COUNT],
    /// Called now and then while a block runs, and so even in an endless loop. It may end the launch.
    pub between_turns: &'b dyn Fn() -> Result<(), Cause>,
    /// What is left until then, in instructions. Short turns add up.
    pub patience: i64,
}

impl<'b> Block<'b, '_> {
    pub fn run(&mut self, coordinates: [u64; 3]) -> Result<(), Fault> {
        self.registers[LaunchRegister::BLOCK..][..3].copy_from_slice(&coordinates);
        self.observers.iter_mut().for_each(|observer| observer.block_starts());
        let warps = self.grid.threads.len();
        let Workspace { seats, free_seats, ready, .. } = &mut *self.workspace;
        seats.resize_with(seats.len().max(warps), Warp::default);
        free_seats.clear();
        free_seats.extend((0..warps).rev());
        ready.clear();
        ready.extend(0..warps);
        let (mut barriers, mut seat_of) = (Barriers::new(warps), [None; WARP_SIZE]);
        loop {
            let Some(warp) = self.workspace.ready.pop_front() else {
                let Some(&seat) = seat_of.iter().flatten().next() else { return Ok(()) };
                match barriers.give_up_on_exited() {
                    Some(release) => self.release(release, &seat_of),
                    None => {
                        return self.with_machine(self.workspace.seats[seat].index, seat, |_, _, _| {
                            Err(Cause::Deadlock)
                        });
                    }
                }
                continue;
            };
            let is_new = seat_of[warp].is_none();
            let seat =
                *seat_of[warp].get_or_insert_with(|| self.workspace.free_seats.pop().unwrap_or_default());
            let is_at_barrier = !is_new && self.patience > 0 && self.take_shortcut(warp, seat);
            let stop = if is_at_barrier { Stop::Barrier } else { self.take_turn(warp, seat, is_new)? };
            let release = match stop {
                Stop::OutOfFuel => {
                    self.workspace.ready.push_back(warp);
                    None
                }
                Stop::Barrier => {
                    let arrival = self.workspace.seats[seat].arrival;
                    if !arrival.waits {
                        self.workspace.seats[seat].pass_barrier(&self.grid.launch.module.code, 0, 0);
                        self.workspace.ready.push_back(warp);
                    }
                    barriers.arrive(warp, self.workspace.seats[seat].live.count_ones(), arrival)
                }
                Stop::Stuck => return self.with_machine(warp, seat, |_, _, _| Err(Cause::Deadlock)),
                Stop::Exited => {
                    self.workspace.free_seats.extend(seat_of[warp].take());
                    barriers.leave()
                }
            };
            if let Some(release) = release {
                self.release(release, &seat_of);
            }
        }
    }

    fn release(&mut self, Release { number, barrier, absent }: Release, seat_of: &[Option<usize>]) {
        let absent = absent * WARP_SIZE as u32;
        self.observers.iter_mut().for_each(|observer| observer.releases(number, barrier.waiting, absent));
        let (module, Workspace { seats, ready, .. }) = (&self.grid.launch.module, &mut *self.workspace);
        let already_ready = ready.len();
        for (warp, seat) in members(barrier.waiting).filter_map(|warp| Some((warp, seat_of[warp]?))) {
            seats[seat].pass_barrier(&module.code, barrier.ayes, barrier.voters);
            ready.push_back(warp);
        }
        if module.first_warp_leaves_barriers_last {
            ready.make_contiguous()[already_ready..].reverse();
        }
    }

    fn take_shortcut(&mut self, warp: usize, seat: usize) -> bool {
        self.patience -= LEAST_COST;
        self.registers[LaunchRegister::WARP] = warp as u64;
        let Workspace { memory, seats, dispatcher, .. } = &mut *self.workspace;
        let surroundings =
            self.grid.surroundings(warp, self.services, memory.view(self.global, seat), &self.registers);
        dispatcher.take_shortcut(&mut seats[seat], &surroundings, &mut self.shortcuts, &mut self.patience)
    }

    // Inlined, it would crowd the shortcut's values out of the host's registers.
    #[inline(never)]
    fn take_turn(&mut self, warp: usize, seat: usize, is_new: bool) -> Result<Stop, Fault> {
        let (grid, between_turns, mut patience) = (self.grid, self.between_turns, self.patience);
        // Only the interpreter raises events.
        let native = if self.observers.is_empty() { self.native } else { Native::Never };
        let stop = self.with_machine(warp, seat, |machine, dispatcher, shortcuts| {
            if is_new {
                start_warp(machine, grid, warp)?;
            }
            if patience <= 0 {
                patience = TURN;
                between_turns()?;
            }
            // The first turn of all is short, so that other threads are soon asked to help.
            let fuel = if is_new && warp == 0 { patience } else { TURN };
            machine.fuel = fuel;
            let stop = run_warp(machine, |machine| {
                dispatcher.step(machine, &grid.launch.module.accelerator, shortcuts, native)
            });
            patience -= LEAST_COST + fuel - machine.fuel;
            stop
        });
        self.patience = patience;
        stop
    }

    fn with_machine<T>(
        &mut self,
        warp: usize,
        seat: usize,
        work: impl FnOnce(&mut Machine, &mut Dispatcher, &mut Shortcuts<'b>) -> Result<T, Cause>,
    ) -> Result<T, Fault> {
        self.registers[LaunchRegister::WARP] = warp as u64;
        let memory = self.workspace.memory.view(self.global, seat);
        let surroundings = self.grid.surroundings(warp, self.services, memory, &self.registers);
        let (warp, observers) = (&mut self.workspace.seats[seat], &mut *self.observers);
        let mut machine = Machine { surroundings: &surroundings, warp, observers, fuel: TURN, culprit: None };
        work(&mut machine, &mut self.workspace.dispatcher, &mut self.shortcuts)
            .map_err(|cause| machine.fault(cause))
    }
}

fn start_warp(machine: &mut Machine, grid: &Grid, warp: usize) -> Result<(), Cause> {
    let (launch, body) = (&grid.launch, machine.body_of(grid.launch.kernel)?);
    let threads = (launch.block_threads() as usize - warp * WARP_SIZE).min(WARP_SIZE);
    let lanes = Mask::MAX >> (WARP_SIZE - threads);
    machine.warp.start(warp, lanes, launch.kernel, body)?;
    let frame = machine.frame();
    frame.set_uniform(STACK, lanes, launch.stack_size);
    for (register, &value) in body.parameters.clone().skip(1).zip(&grid.arguments) {
        frame.set_uniform(register, lanes, value);
    }
    machine.tell(machine.warp.current, |observer, at| observer.entered(at))
}

fn run_warp(
    machine: &mut Machine,
    mut step: impl FnMut(&mut Machine) -> Result<Option<Stop>, Cause>,
) -> Result<Stop, Cause> {
    while machine.warp.choose() {
        if machine.fuel <= 0 {
            return Ok(Stop::OutOfFuel);
        }
        if let Some(stop) = step(machine)? {
            return Ok(stop);
        }
    }
    machine.why_idle()
}
