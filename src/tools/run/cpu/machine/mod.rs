//! Runs a kernel: one warp, and the memory and driver around it.

mod collective;
mod cursor;
mod fault;
mod heap;
mod interpret;
mod lane;
mod lockstep;
mod output;
mod printf;
mod service;
mod trace;
mod warp;

use std::io::Write;
use std::time::{Duration, Instant};

use super::code::{Code, Collective, Service};
use super::memory::Memory;
use super::native::Policy;
use super::program::Program;
use super::translate;
use crate::error::Result;
use fault::Fault;
use heap::Heap;
use interpret::{Event, interpret};
use lane::Lane;
pub use lockstep::Lockstep;
use output::Output;
use warp::{Mask, Place, Warp, members};

/// The fuel that is burnt between looks at the host's clock.
const SLICE: u32 = 1 << 12;
/// By how many nanoseconds a unit of fuel advances the guest's clock.
const TICK: u64 = 4;

pub struct Settings {
    /// From 1 to 32.
    pub lanes: usize,
    pub stack_size: u64,
    pub heap_size: u64,
    pub timeout: Option<Duration>,
    pub trace: bool,
    pub native: Policy,
}

struct Machine<'p> {
    program: &'p Program<'p>,
    memory: &'p mut Memory,
    heap: Heap,
    warp: Warp<'p>,
    barriers: collective::Barriers,
    output: Output<'p>,
    /// The lane that is running, and that a fault is blamed on.
    current: usize,
    /// The guest's time, in nanoseconds. It counts work, so it is the same in every run.
    clock: u64,
    /// The fuel that is left in this slice.
    fuel: u32,
    started: Instant,
    settings: &'p Settings,
}

/// Runs `kernel` until every lane has ended. The memory must have the lanes' stacks.
pub fn run(
    program: &Program,
    memory: &mut Memory,
    kernel: usize,
    arguments: &[u64],
    settings: &Settings,
    sink: &mut dyn Write,
) -> Result<()> {
    let started = Instant::now();
    let &Settings { lanes, stack_size, heap_size, .. } = settings;
    let routine = translate::routine(program, kernel, memory)?;
    let mut machine = Machine {
        program,
        memory,
        heap: Heap::new(heap_size),
        warp: Warp::new((0..lanes).map(|_| Lane::new(routine, arguments, stack_size, lanes)).collect()),
        barriers: Default::default(),
        output: Output::new(sink),
        current: 0,
        clock: 0,
        fuel: SLICE,
        started,
        settings,
    };
    let outcome = machine.run();
    let flushed = machine.output.flush();
    outcome.and(flushed).map_err(|fault| machine.report(fault))
}

impl<'p> Machine<'p> {
    fn run(&mut self) -> Result<(), Fault> {
        for lane in members(self.warp.live) {
            self.current = lane;
            self.warp.lanes[lane].open_frame()?;
            if self.settings.trace {
                self.trace_call()?;
            }
        }
        while self.warp.live != 0 {
            match self.warp.next_group() {
                0 => {
                    self.current = self.warp.blocked.trailing_zeros() as usize;
                    let waiting = self.warp.blocked;
                    return Err(Fault::Other(format!(
                        "deadlock: lanes {waiting:#010x} wait for threads that will never arrive"
                    )));
                }
                group if group == self.warp.live && group.is_power_of_two() => self.run_alone(group)?,
                group => self.run_together(group)?,
            }
        }
        Ok(())
    }

    fn select(&mut self, lane: usize) {
        self.current = lane;
        self.memory.select_lane(lane);
    }

    /// The only lane has nobody to keep in step with.
    fn run_alone(&mut self, lane: Mask) -> Result<(), Fault> {
        self.select(lane.trailing_zeros() as usize);
        while self.warp.live & !self.warp.blocked != 0 {
            let mut fuel = self.fuel;
            let lane = &mut self.warp.lanes[self.current];
            let event = interpret::<false>(lane, self.program, self.memory, &mut fuel, self.settings)?;
            self.spend((self.fuel - fuel).max(1))?;
            self.handle(event)?;
        }
        Ok(())
    }

    /// Advances lanes that are at the same operation, by as much as keeps them in step.
    fn run_together(&mut self, group: Mask) -> Result<(), Fault> {
        if self.warp.attend_meetings(group) {
            return Ok(());
        }
        let first = &self.warp.lanes[group.trailing_zeros() as usize];
        let (routine, pc, depth) = (first.frame.routine, first.frame.pc, first.callers.len());
        let lockstep = routine.lockstep.get_or_init(|| Lockstep::of(routine));
        let stride = lockstep.stride(pc);
        if let Some(Service::Collective(request)) = routine.service_at(pc) {
            self.gather(group, request)?;
        } else {
            for lane in members(group) {
                self.select(lane);
                self.step(stride as u32)?;
            }
            let last = pc + stride - 1;
            match routine.ops()[last].code {
                Code::Call => self.warp.note_divergence(group, || Place { depth, pc: Some(last + 1) }),
                code if code.is_conditional_branch() => {
                    self.warp.note_divergence(group, || Place { depth, pc: lockstep.join(last) });
                }
                _ => {}
            }
        }
        self.warp.count_step(group);
        self.spend(stride as u32)
    }

    /// Executes `count` operations of the current lane.
    fn step(&mut self, mut count: u32) -> Result<(), Fault> {
        loop {
            let lane = &mut self.warp.lanes[self.current];
            let event = interpret::<true>(lane, self.program, self.memory, &mut count, self.settings)?;
            let must_retry = matches!(event, Event::Untranslated(_));
            self.handle(event)?;
            if !must_retry {
                return Ok(());
            }
        }
    }

    fn handle(&mut self, event: Event) -> Result<(), Fault> {
        match event {
            Event::OutOfFuel => Ok(()),
            Event::Service => self.serve(),
            Event::Untranslated(function) => {
                translate::routine(self.program, function, self.memory).map(drop).map_err(Fault::Host)
            }
            Event::Entered => self.trace_call(),
            Event::Left(routine) => self.trace_return(routine),
            Event::Finished => self.exit(),
        }
    }

    fn gather(&mut self, group: Mask, request: &Collective) -> Result<(), Fault> {
        collective::arrive(&mut self.warp, &mut self.barriers, group, request)
            .map_err(|fault| self.blame(fault))
    }

    fn blame(&mut self, (lane, fault): (usize, Fault)) -> Fault {
        self.current = lane;
        fault
    }

    fn spend(&mut self, fuel: u32) -> Result<(), Fault> {
        self.clock = self.clock.wrapping_add(u64::from(fuel) * TICK);
        self.fuel = self.fuel.saturating_sub(fuel);
        if self.fuel == 0 {
            self.fuel = SLICE;
            self.keep_time()?;
        }
        Ok(())
    }

    /// Does what depends on the host's clock.
    fn keep_time(&mut self) -> Result<(), Fault> {
        self.output.flush_if_due()?;
        if self.settings.timeout.is_some_and(|timeout| self.started.elapsed() >= timeout) {
            Err(Fault::Timeout)
        } else {
            Ok(())
        }
    }
}
