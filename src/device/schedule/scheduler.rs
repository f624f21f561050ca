//! Spreads a launch's blocks over the host's threads.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::block::{Block, Workspace};
use super::grid::{Grid, Shift};
use super::launch::Launch;
use super::pool::Pool;
use crate::check::{Checker, Shape};
use crate::interpret::{CallTrace, Observer};
use crate::ir::LaunchRegister;
use crate::ptx::error::Error;
use crate::runtime::{Cause, Fault, Services};
use crate::settings::Settings;
use crate::sync::lock;

/// A launch has one thread for this many instructions: a short one would not repay waking others,
/// and libgomp counts on its first block being ahead.
const HEAD_START: i64 = 1 << 16;

pub struct Scheduler {
    pub settings: Settings,
    pub services: Services,
    pub checker: Option<Checker>,
    pool: Pool,
    idle_workspaces: Mutex<Vec<Workspace>>,
    launches: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Scheduler {
    pub fn new(settings: Settings, services: Services) -> Scheduler {
        let (pool, idle_workspaces, launches, is_cancelled) = Default::default();
        let checker = settings.inspector.clone().map(Checker::new);
        Scheduler { settings, services, checker, pool, idle_workspaces, launches, is_cancelled }
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub fn run(self: &Arc<Self>, launch: Launch) -> Result<(), Fault> {
        let number = self.launches.fetch_add(1, Ordering::Relaxed) + 1;
        let grid = Arc::new(Grid::new(launch, number, self.settings.threads.get())?);
        self.may_go_on(&grid)?;
        let has_recruited = Cell::new(false);
        self.work(&grid, &|| {
            if !has_recruited.replace(true) {
                self.recruit(&grid);
            }
        });
        let (outcome, flushed) = (grid.outcome(), self.services.output.flush());
        outcome.and(flushed.map_err(|error| Cause::Host(error).into()))
    }

    fn recruit(self: &Arc<Self>, grid: &Arc<Grid>) {
        // A trace would be of no use if its lines were mixed, and the checks follow one block at a time.
        let is_watched = self.settings.traces_calls || self.checker.is_some();
        let wanted = if is_watched { 0 } else { self.settings.threads.get() - 1 };
        let (scheduler, weak_grid) = (Arc::downgrade(self), Arc::downgrade(grid));
        self.pool.offer(grid.unclaimed_blocks().min(wanted as u64) as usize, move || {
            if let Some((scheduler, grid)) = scheduler.upgrade().zip(weak_grid.upgrade()) {
                scheduler.work(&grid, &|| {});
            }
        });
    }

    /// Runs blocks until none is left.
    fn work(&self, grid: &Grid, after_head_start: &dyn Fn()) {
        let shift = grid.join();
        let mut workspace = lock(&self.idle_workspaces).pop().unwrap_or_default();
        let between_turns = || {
            after_head_start();
            self.services.output.flush().map_err(Cause::Host)?;
            self.may_go_on(grid)
        };
        if let Err(fault) = self.run_blocks(grid, &shift, &mut workspace, &between_turns) {
            grid.fail(fault);
        }
        lock(&self.idle_workspaces).push(workspace);
    }

    fn run_blocks(
        &self,
        grid: &Grid,
        shift: &Shift,
        workspace: &mut Workspace,
        between_turns: &dyn Fn() -> Result<(), Cause>,
    ) -> Result<(), Fault> {
        let mut blocks = std::iter::from_fn(|| grid.claim_block()).peekable();
        if blocks.peek().is_none() {
            return Ok(());
        }
        let (launch, mut registers) = (&grid.launch, grid.registers);
        registers[LaunchRegister::WORKER] = shift.number as u64;
        let prepared = workspace.memory.prepare(
            registers[LaunchRegister::TOTAL_SHARED],
            launch.stack_size,
            launch.block_threads() as usize,
        );
        prepared.map_err(|error| Cause::Host(Error::io("could not allocate the stacks", &error)))?;
        let (services, global, observers) =
            (&self.services, &self.services.memory.start_using(), &mut self.observers(launch));
        let mut block = Block {
            grid,
            services,
            global,
            workspace,
            observers,
            native: self.settings.native,
            shortcuts: Default::default(),
            registers,
            between_turns,
            patience: HEAD_START,
        };
        blocks.try_for_each(|coordinates| block.run(coordinates))
    }

    fn observers(&self, launch: &Launch) -> Vec<Box<dyn Observer + '_>> {
        let &Launch { ref module, ref parameters, grid, block, shared_bytes, stack_size, .. } = launch;
        let shape = Shape { module, parameters, grid, block, shared_bytes, stack_size };
        let mut observers = self.checker.as_ref().map_or(Vec::new(), |checker| checker.observers(shape));
        if self.settings.traces_calls {
            observers.push(Box::new(CallTrace));
        }
        observers
    }

    fn may_go_on(&self, grid: &Grid) -> Result<(), Cause> {
        match grid.launch.timeout {
            _ if grid.has_failed() || self.is_cancelled.load(Ordering::Relaxed) => Err(Cause::Cancelled),
            Some(limit) if grid.start.elapsed() > limit => Err(Cause::Timeout(limit)),
            _ => Ok(()),
        }
    }
}
