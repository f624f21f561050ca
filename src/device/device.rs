//! One device: its memory, its modules and the threads that run its launches.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use crate::check::{Checker, Copying, Stamp};
use crate::code::Code;
use crate::load::{Placement, Source, load};
use crate::memory::{Addresses, Allocation, Region, Span};
use crate::module::Module;
use crate::ptx::error::Result;
use crate::runtime::{Clock, Fault, Output, Services};
use crate::schedule::{Launch, Scheduler};
use crate::settings::Settings;

/// Any number of threads may use it at once.
pub struct Device {
    scheduler: Arc<Scheduler>,
}

impl Device {
    /// The devices of one process share their `addresses`, so that a pointer tells whose it is.
    pub fn new(settings: Settings, addresses: Arc<Addresses>, output: Arc<dyn Output>) -> Result<Device> {
        let clock = if settings.counts_time {
            Clock::Counted(AtomicU64::new(0))
        } else {
            Clock::Real(Instant::now())
        };
        let heap_room = if settings.inspector.is_some() { Checker::HEAP_ROOM } else { 1 };
        let services = Services::new(addresses, clock, output, settings.heap_size, heap_room, settings.fill)?;
        Ok(Device { scheduler: Arc::new(Scheduler::new(settings, services)) })
    }

    pub fn services(&self) -> &Services {
        &self.scheduler.services
    }

    fn checker(&self) -> Option<&Checker> {
        self.scheduler.checker.as_ref()
    }

    /// Links modules, and gives their variables memory and their first values.
    pub fn load(&self, sources: &[Arc<Source>]) -> Result<Arc<Module>> {
        self.load_sharing(sources, None)
    }

    /// `load`, but the managed variables may be those of `Program::managed` of the same modules, on another
    /// device with the same settings.
    pub fn load_sharing(
        &self,
        sources: &[Arc<Source>],
        managed: Option<&Arc<Allocation>>,
    ) -> Result<Arc<Module>> {
        let (red_zone, local_red_zone) = self.checker().map_or((0, 0), Checker::red_zones);
        let mut program =
            load(sources, Placement { addresses: &self.services().addresses, red_zone, managed })?;
        program.architecture = self.scheduler.settings.architecture;
        let coverage = self.scheduler.settings.coverage.as_ref();
        let counters = coverage.map(|coverage| coverage.prepare(&program)).transpose()?;
        program.allocations.iter().for_each(|allocation| self.services().memory.map(allocation));
        let module = Arc::new(Module::new(Code::new(program, local_red_zone, counters)));
        self.checker().inspect(|checker| checker.loaded(&module));
        Ok(module)
    }

    pub fn unload(&self, module: &Module) {
        self.checker().inspect(|checker| checker.unloaded(module));
        module
            .program()
            .allocations
            .iter()
            .for_each(|allocation| _ = self.services().memory.unmap(allocation.address));
    }

    /// Global memory, which the host reaches only through a `Span`.
    pub fn allocate(&self, size: u64) -> io::Result<Arc<Allocation>> {
        Allocation::filled(&self.services().addresses, Region::Device, size, self.services().fill)
            .inspect(|allocation| self.map(allocation))
    }

    /// Lets kernels reach memory that was made elsewhere, such as pinned memory.
    pub fn map(&self, allocation: &Arc<Allocation>) {
        self.checker().inspect(|checker| checker.mapped(allocation));
        self.services().memory.map(allocation);
    }

    /// Tells the checks what to call an allocation, and that only its first `size` bytes are in use.
    pub fn describe(&self, address: u64, size: u64, name: &str) {
        self.checker().inspect(|checker| checker.describe(address, size, name));
    }

    /// Tells the checks that an allocation or a variable stands for the host's bytes at an address.
    pub fn mirrors(&self, address: u64, host: u64) {
        self.checker().inspect(|checker| checker.mirrors(&self.services().memory, address, host));
    }

    pub fn inspect_copy(&self, copy: &Copying) {
        self.checker().inspect(|checker| checker.copies(&self.services().memory, copy));
    }

    pub fn inspect_unmapping(&self, address: u64, stamp: &Stamp) {
        self.checker().inspect(|checker| checker.unmaps(address, stamp));
    }

    /// Tells the checks that these allocations, and the heap's blocks, will never be freed.
    pub fn report_leaks(&self, allocations: impl Iterator<Item = u64>) {
        if let Some(checker) = self.checker() {
            allocations.for_each(|address| checker.leaked(address));
            checker.report_heap_leaks();
        }
    }

    /// Undoes `allocate` or `map`. `None` if no allocation starts at the address.
    pub fn free(&self, address: u64) -> Option<Arc<Allocation>> {
        self.checker().inspect(|checker| checker.freed(&self.services().memory, address));
        self.services().memory.unmap(address)
    }

    /// The bytes at a device address, if they all lie within one allocation.
    pub fn span(&self, address: u64, length: u64) -> Option<Span> {
        self.services().memory.span(address, length)
    }

    /// Runs a launch to its end. The calling thread is the first of those that run its blocks.
    pub fn run(&self, launch: Launch) -> Result<(), Fault> {
        let Some(checker) = self.checker() else { return self.scheduler.run(launch) };
        let stack_size = checker.stack_size(launch.stack_size);
        self.scheduler.run(Launch { stack_size, ..launch }).inspect_err(|fault| checker.faulted(fault))
    }

    /// Ends the launches that are running, and all later ones, with `Cause::Cancelled`.
    pub fn cancel(&self) {
        self.scheduler.cancel();
    }
}
