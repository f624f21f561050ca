//! Spreads a launch's blocks over the host's threads.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::block::{Block, Progress, Worker};
use super::grid::Grid;
use super::launch::Launch;
use super::pool::Pool;
use super::residents::Residents;
use super::workers::Workers;
use crate::check::{Check, Checker, Inspection, Shape};
use crate::codegen::Dispatcher;
use crate::coverage::{Counters, Lease};
use crate::interpret::{CallTrace, Observer};
use crate::runtime::{Cause, Fault, Services};
use crate::settings::Settings;
use crate::sync::lock;

/// A thread works for so many instructions before it asks others to help: a short launch would not
/// repay waking them, and libgomp counts on its first block being ahead. A kernel whose last launch
/// has outlasted this gets help at once.
const HEAD_START: i64 = 1 << 14;
/// A helper works for longer before it asks more, so a short launch wakes few threads on any machine.
const HELPERS_HEAD_START: i64 = 1 << 16;
/// A shorter `nanosleep` is over before the system could put a thread to sleep.
const SHORTEST_SLEEP: u32 = 50_000;

pub struct Scheduler {
    pub settings: Settings,
    pub services: Services,
    pub checker: Option<Checker>,
    pool: Pool,
    /// These are kept from one launch to the next, for their memory.
    idle_blocks: Mutex<Vec<Block>>,
    idle_dispatchers: Mutex<Vec<Dispatcher>>,
    launches: AtomicU64,
    is_cancelled: AtomicBool,
}

/// What the threads that run a launch share.
struct Run {
    grid: Grid,
    residents: Residents<Block>,
    workers: Workers,
    helpers_asked: AtomicUsize,
    inspection: Option<Inspection>,
    /// Those of blocks that have ended, for the next.
    idle_observers: Mutex<Vec<Vec<Box<dyn Observer>>>>,
}

fn shape_of(launch: &Launch) -> Shape<'_> {
    let &Launch { ref module, kernel, ref parameters, grid, block, shared_bytes, stack_size, .. } = launch;
    Shape { module, kernel, parameters, grid, block, shared_bytes, stack_size }
}

impl Scheduler {
    pub fn new(settings: Settings, services: Services) -> Scheduler {
        Scheduler {
            checker: settings.inspector.clone().map(Checker::new),
            settings,
            services,
            pool: Pool::default(),
            idle_blocks: Mutex::default(),
            idle_dispatchers: Mutex::default(),
            launches: AtomicU64::new(0),
            is_cancelled: AtomicBool::new(false),
        }
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub fn run(self: &Arc<Self>, launch: Launch) -> Result<(), Fault> {
        let (number, settings) = (self.launches.fetch_add(1, Ordering::Relaxed) + 1, &self.settings);
        // The race check finds what interleaving would show, and a trace is easier to read without it.
        let finds_races =
            settings.inspector.as_ref().is_some_and(|inspector| inspector.checks.has(Check::Races));
        let grid = Grid::new(launch, number, settings, !finds_races && !settings.traces_calls)?;
        let run = Arc::new(Run {
            residents: Residents::new(grid.resident_blocks),
            inspection: self.checker.as_ref().map(|checker| checker.launch_starts(shape_of(&grid.launch))),
            idle_observers: Mutex::default(),
            grid,
            workers: Workers::default(),
            helpers_asked: AtomicUsize::new(0),
        });
        self.may_go_on(&run)?;
        let was_long = &run.grid.launch.module.was_long[run.grid.launch.kernel];
        let asks_at_once = was_long.load(Ordering::Relaxed) && run.grid.blocks > 1;
        if asks_at_once {
            self.ask_for_help(&run, 1);
        }
        was_long.store(self.work(&run, HEAD_START, u64::from(!asks_at_once)), Ordering::Relaxed);
        let (outcome, flushed) = (run.workers.outcome(), self.services.output.flush());
        if let Some((checker, inspection)) = self.checker.as_ref().zip(run.inspection.as_ref()) {
            // Observers hand in their counts when they are dropped, and a helper may hold the run for longer.
            lock(&run.idle_observers).clear();
            while run.residents.wake(0).is_some() {}
            checker.launch_ends(inspection, run.grid.launch.stamp.as_ref());
        }
        outcome.and(flushed.map_err(|error| Cause::Host(error).into()))
    }

    /// Each helper that has had its head start asks two more, so the number grows with the work.
    fn ask_for_help(self: &Arc<Self>, run: &Arc<Run>, most: u64) {
        // A trace would be of no use if its lines were mixed.
        let wanted = (run.grid.claims.left() + run.residents.resting() as u64).min(most);
        for _ in (0..wanted).filter(|_| !self.settings.traces_calls) {
            let number = run.helpers_asked.fetch_add(1, Ordering::Relaxed) + 1;
            if number < self.settings.threads.get() {
                let (scheduler, run) = (Arc::downgrade(self), Arc::downgrade(run));
                self.pool.offer(number, move || {
                    scheduler
                        .upgrade()
                        .zip(run.upgrade())
                        .inspect(|(scheduler, run)| _ = scheduler.work(run, HELPERS_HEAD_START, 2));
                });
            }
        }
    }

    /// Runs blocks until none is left for this thread, which asks so many `helpers` after its head start.
    /// Returns whether it has got that far.
    fn work(self: &Arc<Self>, run: &Arc<Run>, head_start: i64, helpers: u64) -> bool {
        let _guard = run.workers.join();
        if run.workers.has_failed() || run.grid.claims.left() + run.residents.resting() as u64 == 0 {
            return false;
        }
        let lease = match run.grid.launch.module.code.counters.as_ref().map(Counters::lease).transpose() {
            Ok(lease) => lease,
            Err(error) => {
                run.workers.fail(Cause::Host(error).into());
                return false;
            }
        };
        let counters = lease.as_ref().map_or(&[][..], Lease::counters);
        let mut dispatcher = lock(&self.idle_dispatchers).pop().unwrap_or_default();
        dispatcher.count_into(counters);
        dispatcher.prepare(self.settings.native);
        let has_asked = std::cell::Cell::new(false);
        let poll = || {
            if !has_asked.replace(true) {
                self.ask_for_help(run, helpers);
            }
            self.services.output.flush().map_err(Cause::Host)?;
            self.may_go_on(run)
        };
        let mut worker = Worker {
            grid: &run.grid,
            services: &self.services,
            global: &self.services.memory.start_using(),
            dispatcher: &mut dispatcher,
            counters,
            poll: &poll,
            fuel_until_poll: head_start,
            polls_left_in_slice: 0,
            batch: 0..0,
            is_any_resting: &|| run.residents.resting() != 0,
        };
        if let Err(fault) = self.run_blocks(run, &mut worker) {
            run.workers.fail(fault);
        }
        lock(&self.idle_dispatchers).push(dispatcher);
        has_asked.get()
    }

    fn run_blocks(&self, run: &Run, worker: &mut Worker) -> Result<(), Fault> {
        let (Run { grid, residents, .. }, mut from) = (run, 0);
        // The blocks in a row that have only polled, and the least that any of them would sleep.
        let (mut futile, mut sleep) = (0, u32::MAX);
        let mut prefers_resting = false;
        loop {
            let woken = if prefers_resting { residents.wake(0) } else { None };
            let block = match woken {
                None => self.admit(run, worker)?.or_else(|| residents.wake(from)),
                block => block,
            };
            let Some(mut block) = block else { return Ok(()) };
            let progress = block.resume(worker)?;
            let has_waited = matches!(progress, Progress::Waiting(_) | Progress::Preempted);
            grid.claims.give_back(std::mem::take(&mut worker.batch), has_waited);
            (futile, sleep) = match progress {
                Progress::Waiting(nanoseconds) => (futile + 1, sleep.min(nanoseconds)),
                _ => (0, u32::MAX),
            };
            // What a block has finished may be what the earliest of the others was waiting for.
            prefers_resting = matches!(progress, Progress::Done);
            if prefers_resting {
                residents.free_slot(block.slot);
                if !block.observers.is_empty() {
                    lock(&run.idle_observers).push(std::mem::take(&mut block.observers));
                }
                lock(&self.idle_blocks).push(block);
                continue;
            }
            from = block.index + 1;
            residents.rest(block.index, block);
            if futile >= residents.resting().max(1) {
                match std::mem::replace(&mut sleep, u32::MAX) {
                    ..SHORTEST_SLEEP => std::thread::yield_now(),
                    nanoseconds => std::thread::sleep(Duration::from_nanos(nanoseconds.into())),
                }
                futile = 0;
            }
        }
    }

    /// Starts another block, if one is left and there is room for it.
    fn admit(&self, run: &Run, worker: &mut Worker) -> Result<Option<Block>, Cause> {
        let slot = (run.grid.claims.left() > 0).then(|| run.residents.take_slot()).flatten();
        let Some(slot) = slot else { return Ok(None) };
        worker.batch = run.grid.claims.take();
        let Some(position) = worker.batch.next() else {
            run.residents.free_slot(slot);
            return Ok(None);
        };
        let mut block = lock(&self.idle_blocks).pop().unwrap_or_default();
        block.prepare(&run.grid, slot, self.services.fill)?;
        block.observers = self.observers(run);
        block.start(run.grid.block_at(position), worker);
        Ok(Some(block))
    }

    fn observers(&self, run: &Run) -> Vec<Box<dyn Observer>> {
        let trace = self.settings.traces_calls.then(|| Box::new(CallTrace) as Box<dyn Observer>);
        let idle = run.inspection.as_ref().and_then(|_| lock(&run.idle_observers).pop());
        idle.unwrap_or_else(|| run.inspection.iter().map(Inspection::observer).chain(trace).collect())
    }

    fn may_go_on(&self, Run { grid, workers, .. }: &Run) -> Result<(), Cause> {
        match grid.launch.timeout {
            _ if workers.has_failed() || self.is_cancelled.load(Ordering::Relaxed) => Err(Cause::Cancelled),
            Some(limit) if grid.start.elapsed() > limit => Err(Cause::Timeout(limit)),
            _ => Ok(()),
        }
    }
}
