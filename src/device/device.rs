//! One device: its memory, its modules and the threads that run its launches.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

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
        let services = Services::new(addresses, clock, output, settings.heap_size)?;
        Ok(Device { scheduler: Arc::new(Scheduler::new(settings, services)) })
    }

    pub fn services(&self) -> &Services {
        &self.scheduler.services
    }

    /// Links modules, and gives their variables memory and their first values.
    pub fn load(&self, sources: &[Arc<Source>]) -> Result<Arc<Module>> {
        let program = load(sources, Placement { addresses: &self.services().addresses, red_zone: 0 })?;
        program.allocations.iter().for_each(|allocation| self.services().memory.map(allocation));
        Ok(Arc::new(Module::new(Code::new(program, 0))))
    }

    pub fn unload(&self, module: &Module) {
        module
            .program()
            .allocations
            .iter()
            .for_each(|allocation| _ = self.services().memory.unmap(allocation.address));
    }

    /// Global memory, which the host reaches only through a `Span`.
    pub fn allocate(&self, size: u64) -> io::Result<Arc<Allocation>> {
        Allocation::new(&self.services().addresses, Region::Device, size)
            .inspect(|allocation| self.map(allocation))
    }

    /// Lets kernels reach memory that was made elsewhere, such as pinned memory.
    pub fn map(&self, allocation: &Arc<Allocation>) {
        self.services().memory.map(allocation);
    }

    /// Undoes `allocate` or `map`. `None` if no allocation starts at the address.
    pub fn free(&self, address: u64) -> Option<Arc<Allocation>> {
        self.services().memory.unmap(address)
    }

    /// The bytes at a device address, if they all lie within one allocation.
    pub fn span(&self, address: u64, length: u64) -> Option<Span> {
        self.services().memory.span(address, length)
    }

    /// Runs a launch to its end. The calling thread is the first of those that run its blocks.
    pub fn run(&self, launch: Launch) -> Result<(), Fault> {
        self.scheduler.run(launch)
    }

    /// Ends the launches that are running, and all later ones, with `Cause::Cancelled`.
    pub fn cancel(&self) {
        self.scheduler.cancel();
    }
}
