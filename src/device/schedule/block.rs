//! A block in progress. It owns all its state, so it can wait, and any thread of the host can resume it.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::AtomicU64;

use super::barriers::{Barriers, Release};
use super::grid::Grid;
use super::order::Order;
use crate::codegen::{Dispatcher, Pause, Seat};
use crate::interpret::{Machine, Observer, Stop};
use crate::ir::{LaunchRegister, STACK};
use crate::lanes::members;
use crate::limits::{LEAST_TURN, TURN, WARP_SIZE};
use crate::memory::{BlockMemory, InUse};
use crate::ptx::error::Error;
use crate::runtime::{Cause, Fault, Services};

/// A block lets others run after so many turns' worth of work, in case it waits for them unnoticed.
const TURNS_IN_SLICE: u32 = 4;

pub enum Progress {
    Done,
    /// It has run for long, and another block should have its chance.
    Preempted,
    /// It lets other blocks come between its loads and its stores.
    Interleaved,
    /// All its warps that can run are polling, and none would sleep for less than these nanoseconds.
    Waiting(u32),
}

#[derive(Default)]
pub struct Block {
    /// In its grid.
    pub index: u64,
    /// Its number among the blocks that are resident.
    pub slot: usize,
    registers: [u64; LaunchRegister::COUNT],
    memory: BlockMemory,
    /// Each also has a set of stacks.
    seats: Vec<Seat>,
    /// The seat that was left last is taken first, so a block without barriers keeps to one.
    free_seats: Vec<usize>,
    seat_of: [Option<u8>; WARP_SIZE],
    ready: VecDeque<usize>,
    barriers: Barriers,
    /// The warps that are ready are all that are left, and have just started or passed a barrier together.
    are_abreast: bool,
    order: Order,
    pub observers: Vec<Box<dyn Observer>>,
}

/// What one thread of the host brings to the blocks that it runs.
pub struct Worker<'w> {
    pub grid: &'w Grid,
    pub services: &'w Services,
    pub global: &'w InUse<'w>,
    pub dispatcher: &'w mut Dispatcher,
    pub counters: &'w [AtomicU64],
    /// Called now and then while a block runs, and so even in an endless loop. It may end the launch.
    pub poll: &'w dyn Fn() -> Result<(), Cause>,
    /// Instructions left before the next `poll`.
    pub fuel_until_poll: i64,
    pub polls_left_in_slice: u32,
    /// The positions that it has claimed, and not started yet.
    pub batch: Range<u64>,
    /// Whether some block is waiting for a thread.
    pub is_any_resting: &'w dyn Fn() -> bool,
}

impl Block {
    /// Fits it to a launch, for any number of its blocks in turn.
    pub fn prepare(&mut self, grid: &Grid, slot: usize, fill: u8) -> Result<(), Cause> {
        (self.slot, self.registers) = (slot, grid.registers);
        self.registers[LaunchRegister::WORKER] = slot as u64 % self.registers[LaunchRegister::WORKERS];
        self.seats.resize_with(self.seats.len().max(grid.threads.len()), Seat::default);
        self.seats.iter_mut().for_each(|seat| seat.pause.clear());
        // A compiler may widen a load to a whole vector, past the end of the last array.
        let (shared, launch) =
            (self.registers[LaunchRegister::TOTAL_SHARED].next_multiple_of(16), &grid.launch);
        let prepared = self.memory.prepare(shared, launch.stack_size, launch.block_threads() as usize, fill);
        prepared.map_err(|error| Cause::Host(Error::io("could not allocate the stacks", &error)))
    }

    pub fn start(&mut self, index: u64, worker: &mut Worker) {
        let (grid, warps) = (worker.grid, worker.grid.threads.len());
        grid.enter(index, &mut self.registers, &self.memory);
        worker.polls_left_in_slice = TURNS_IN_SLICE;
        (self.index, self.seat_of, self.order) = (index, [None; WARP_SIZE], grid.order.of_block(index));
        worker.dispatcher.expect_blocks(grid.blocks - index);
        self.are_abreast = false;
        self.barriers.reset(warps);
        self.free_seats.clear();
        self.free_seats.extend((0..warps).rev());
        self.ready.clear();
        self.ready.extend(0..warps);
        self.order.shuffle(self.ready.make_contiguous());
        self.observers.iter_mut().for_each(|observer| observer.block_starts(index));
        let (is_plain, Seat { warp, pause }) = (self.is_plain(), &mut self.seats[0]);
        if grid.are_warps_alike && is_plain && pause.restart(warp, 0, grid.lanes_of(0), &grid.threads[0]) {
            (self.seat_of[0], self.are_abreast) = (self.free_seats.pop().map(|seat| seat as u8), true);
        }
    }

    /// Whether nobody needs to be told when a block starts, and each has its warps in the same order.
    fn is_plain(&self) -> bool {
        self.observers.is_empty() && !self.order.is_seeded()
    }

    /// Lets the warps take turns. When all have ended, it goes on with the worker's next block.
    pub fn resume(&mut self, worker: &mut Worker) -> Result<Progress, Fault> {
        // The turns in a row that have ended without getting anywhere, and the least sleep among them.
        let (mut idle_turns, mut sleep) = (0, Some(u32::MAX));
        worker.polls_left_in_slice = TURNS_IN_SLICE;
        worker
            .dispatcher
            .watch(self.observers.iter().map(|observer| observer.interest()).max().unwrap_or_default());
        loop {
            let early = if std::mem::take(&mut self.are_abreast) { self.sprint(worker) } else { None };
            let Some(warp) = self.ready.pop_front() else {
                let Some(warp) = self.seat_of.iter().position(Option::is_some) else {
                    match worker.grid.next_block(&mut worker.batch, worker.is_any_resting) {
                        Some(index) => self.start(index, worker),
                        None => return Ok(Progress::Done),
                    }
                    continue;
                };
                match self.barriers.give_up_on_exited() {
                    Some(release) => self.release(worker, release),
                    None => return self.with_machine(worker, warp, |_, _, _| Err(Cause::Deadlock)),
                }
                continue;
            };
            let stop = early.map_or_else(|| self.take_turn(worker, warp), Ok)?;
            (idle_turns, sleep) = match stop {
                Stop::Polling(nanoseconds) => (idle_turns + 1, sleep.min(Some(nanoseconds))),
                Stop::Interleaving => (idle_turns + 1, None),
                _ => (0, Some(u32::MAX)),
            };
            if let Stop::Stuck = stop {
                return self.with_machine(worker, warp, |_, _, _| Err(Cause::Deadlock));
            }
            self.end_turn(worker, warp, stop);
            if idle_turns > 0 && idle_turns >= self.ready.len() {
                return Ok(sleep.map_or(Progress::Interleaved, Progress::Waiting));
            } else if worker.polls_left_in_slice == 0 && idle_turns == 0 {
                return Ok(Progress::Preempted);
            }
        }
    }

    #[inline]
    fn end_turn(&mut self, worker: &mut Worker, warp: usize, stop: Stop) {
        match stop {
            Stop::OutOfFuel | Stop::Interleaving | Stop::Polling(_) | Stop::Stuck => {
                self.ready.push_back(warp)
            }
            Stop::Barrier => self.arrive(worker, warp),
            Stop::Exited => {
                self.free_seats.extend(self.seat_of[warp].take().map(usize::from));
                self.barriers.leave().into_iter().for_each(|release| self.release(worker, release));
            }
        }
    }

    #[inline]
    fn seat(&mut self, warp: usize) -> usize {
        usize::from(
            *self.seat_of[warp].get_or_insert_with(|| self.free_seats.pop().unwrap_or_default() as u8),
        )
    }

    #[inline]
    fn arrive(&mut self, worker: &mut Worker, index: usize) {
        let seat = self.seat(index);
        let warp = &mut self.seats[seat].warp;
        if !warp.arrival.waits {
            warp.pass_barrier(&worker.grid.launch.module.code, 0, 0);
            self.ready.push_back(index);
        }
        if let Some(release) = self.barriers.arrive(index, warp.live.count_ones(), warp.arrival) {
            self.release(worker, release);
        }
    }

    fn release(&mut self, worker: &mut Worker, Release { number, barrier, absent }: Release) {
        let (module, absent) = (&worker.grid.launch.module, absent * WARP_SIZE as u32);
        self.observers.iter_mut().for_each(|observer| observer.releases(number, barrier.waiting, absent));
        let in_place = self.ready.len() + barrier.leading.count_ones() as usize;
        for warp in members(barrier.leading).chain(members(barrier.waiting & !barrier.leading)) {
            let seat = self.seat(warp);
            self.seats[seat].warp.pass_barrier(&module.code, barrier.true_votes, barrier.votes);
            self.ready.push_back(warp);
        }
        if module.first_warp_leaves_barriers_last {
            let released = &mut self.ready.make_contiguous()[in_place..];
            released.reverse();
            released.split_last_mut().into_iter().for_each(|(_, others)| self.order.shuffle(others));
        } else if self.order.is_seeded() {
            self.order.shuffle(&mut self.ready.make_contiguous()[in_place..]);
        } else {
            self.are_abreast = self.barriers.are_all_left(barrier.waiting);
        }
    }

    /// Runs the warps as a convoy, without the barriers' books. Those that have not started share the first
    /// seat. Returns how the turn of the first warp that is still ready has ended, if it has.
    #[inline(never)]
    fn sprint(&mut self, worker: &mut Worker) -> Option<Stop> {
        let leader = &self.seats[self.seat_of[*self.ready.front()?].map_or(0, usize::from)];
        if worker.fuel_until_poll <= 0 || !self.observers.is_empty() || !leader.pause.can_join_convoy() {
            return None;
        }
        let (grid, may_go_on) =
            (worker.grid, self.is_plain() && self.ready.len() == worker.grid.threads.len());
        let placed = |&warp: &usize| {
            let seat = self.seat_of[warp].map_or(0, usize::from);
            (
                seat,
                grid.surroundings(
                    warp,
                    worker.services,
                    self.memory.view(worker.global, seat),
                    &self.registers,
                ),
            )
        };
        let warps: Vec<_> = self.ready.iter().map(placed).collect();
        let (first, accelerator) = (self.index, &grid.launch.module.accelerator);
        let next_block = |registers: &mut _| {
            let next = may_go_on.then(|| grid.next_block(&mut worker.batch, worker.is_any_resting)).flatten();
            next.inspect(|&index| grid.enter(index, registers, &self.memory))
                .map(|next| self.index = next)
                .is_some()
        };
        let mut stops = worker.dispatcher.run_convoy(
            accelerator,
            &mut self.seats,
            &warps,
            &mut worker.fuel_until_poll,
            next_block,
        );
        if self.index != first {
            self.registers[LaunchRegister::BLOCK..][..3].copy_from_slice(&grid.coordinates(self.index));
            worker.polls_left_in_slice = TURNS_IN_SLICE;
        }
        let last = stops.pop()?;
        for stop in stops.into_iter().flatten() {
            self.ready.pop_front().into_iter().for_each(|warp| self.end_turn(worker, warp, stop));
        }
        // If the seat was shared, this warp now has it.
        self.seat(self.ready[0]);
        last
    }

    #[inline]
    fn take_turn(&mut self, worker: &mut Worker, index: usize) -> Result<Stop, Fault> {
        let (grid, is_new, seat) = (worker.grid, self.seat_of[index].is_none(), self.seat(index));
        let (Seat { warp, pause }, mut fuel) = (&mut self.seats[seat], TURN);
        let is_new = is_new && !pause.restart(warp, index, grid.lanes_of(index), &grid.threads[index]);
        if !is_new && worker.fuel_until_poll > 0 {
            let surroundings = grid.surroundings(
                index,
                worker.services,
                self.memory.view(worker.global, seat),
                &self.registers,
            );
            if let Some(stop) = worker.dispatcher.go_on(
                &grid.launch.module.accelerator,
                &surroundings,
                warp,
                pause,
                &mut fuel,
            ) {
                worker.fuel_until_poll -= LEAST_TURN + TURN - fuel;
                return Ok(stop);
            }
        }
        self.take_long_turn(worker, index, is_new)
    }

    // Inlined, it would crowd the short way's values out of the host's registers.
    #[inline(never)]
    fn take_long_turn(&mut self, worker: &mut Worker, warp: usize, is_new: bool) -> Result<Stop, Fault> {
        let (grid, poll) = (worker.grid, worker.poll);
        let is_due = worker.fuel_until_poll <= 0;
        if is_due {
            worker.fuel_until_poll = TURN;
            worker.polls_left_in_slice = worker.polls_left_in_slice.saturating_sub(1);
        }
        // The first turn of all is short, so that other threads are soon asked to help.
        let fuel = if is_new && self.index == 0 { worker.fuel_until_poll } else { TURN };
        let (stop, fuel_left) = self.with_machine(worker, warp, |machine, dispatcher, pause| {
            if is_new {
                pause.clear();
                start_warp(machine, grid, warp)?;
            }
            if is_due {
                poll()?;
            }
            machine.fuel = fuel;
            Ok((dispatcher.run_turn(machine, &grid.launch.module.accelerator, pause)?, machine.fuel))
        })?;
        worker.fuel_until_poll -= LEAST_TURN + fuel - fuel_left;
        Ok(stop)
    }

    #[inline(always)]
    fn with_machine<T>(
        &mut self,
        worker: &mut Worker,
        warp: usize,
        work: impl FnOnce(&mut Machine, &mut Dispatcher, &mut Pause) -> Result<T, Cause>,
    ) -> Result<T, Fault> {
        let seat = self.seat(warp);
        let memory = self.memory.view(worker.global, seat);
        let surroundings = &worker.grid.surroundings(warp, worker.services, memory, &self.registers);
        let (Seat { warp, pause }, observers) = (&mut self.seats[seat], &mut *self.observers);
        let (interleaved_unit, counters) = (worker.grid.interleaved_unit, worker.counters);
        let mut machine =
            Machine { surroundings, warp, observers, counters, fuel: TURN, interleaved_unit, culprit: None };
        work(&mut machine, worker.dispatcher, pause).map_err(|cause| {
            worker.dispatcher.show_calls(&mut machine, &worker.grid.launch.module.accelerator, pause);
            machine.fault(cause)
        })
    }
}

#[inline]
fn start_warp(machine: &mut Machine, grid: &Grid, warp: usize) -> Result<(), Cause> {
    let (launch, body) = (&grid.launch, machine.body_of(grid.launch.kernel)?);
    let lanes = grid.lanes_of(warp);
    machine.warp.start(warp, lanes, launch.kernel, body)?;
    let frame = machine.frame();
    frame.set_uniform(STACK, lanes, launch.stack_size);
    for (register, &value) in body.parameters.clone().skip(1).zip(&grid.arguments) {
        frame.set_uniform(register, lanes, value);
    }
    machine.tell(machine.warp.current, |observer, at| observer.entered(at))
}
