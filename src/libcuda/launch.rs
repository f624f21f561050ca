//! A kernel's launch, checked and ready to run any number of times.

use std::sync::{Arc, OnceLock};

use crate::boundary::In;
use crate::context::Context;
use crate::device::Launch;
use crate::device::check::Stamp;
use crate::device::emulation::Event;
use crate::device::runtime::{Cause, Fault};
use crate::fault::report;
use crate::handle::Handle;
use crate::module::Function;
use crate::ptx::{demangle, error};

/// `grid_workspace` of the header `cooperative_groups`: its own size, and the grid's barrier.
const WORKSPACE: [u8; 8] = [8, 0, 0, 0, 0, 0, 0, 0];

pub struct KernelLaunch {
    /// The `CUfunction` or `CUkernel` that the client gave.
    pub handle: Handle,
    pub function: Arc<Function>,
    pub launch: Launch,
    pub is_cooperative: bool,
    parameter_pointers: OnceLock<Vec<In<u8>>>,
}

impl KernelLaunch {
    pub fn new(
        handle: Handle,
        function: Arc<Function>,
        launch: Launch,
        is_cooperative: bool,
    ) -> KernelLaunch {
        KernelLaunch { handle, function, launch, is_cooperative, parameter_pointers: OnceLock::new() }
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.function.module.context
    }

    pub fn name(&self) -> String {
        demangle::brief(self.function.name.as_bytes())
    }

    /// As `kernelParams` has them.
    pub fn parameter_pointers(&self) -> In<In<u8>> {
        In::lend(self.parameter_pointers.get_or_init(|| {
            let parameters = self.function.kernel.parameters.iter();
            parameters.map(|parameter| In::lend(&self.launch.parameters[parameter.offset..])).collect()
        }))
    }

    pub fn announce(&self) {
        let (driver, device) = (self.context().driver, self.context().ordinal);
        if driver.options.trace {
            let [grid, block] =
                [self.launch.grid, self.launch.block].map(|[x, y, z]| format!("{x} x {y} x {z}"));
            let name = self.name();
            driver.trace(format_args!("launch {name} on device {device}: {grid} blocks of {block} threads"));
        }
        driver.report(Event::Launch);
    }

    pub fn run(&self, stamp: Option<Stamp>) {
        let (context, launch) = (self.context(), Launch { stamp, ..self.launch.clone() });
        let outcome = if self.is_cooperative {
            run_with_workspace(context, launch)
        } else {
            context.device.run(launch)
        };
        let Err(fault) = outcome else { return };
        context.fail(&fault.cause, report(context.driver, context.ordinal, &fault, self.launch.stack_size));
    }
}

/// `grid.sync()` finds its barrier through `%envreg1` and `%envreg2`, and traps if they are zero.
fn run_with_workspace(context: &Context, mut launch: Launch) -> Result<(), Fault> {
    let workspace = context.device.allocate(WORKSPACE.len() as u64);
    let workspace = workspace
        .map_err(|cause| Cause::Host(error::Error::io("cannot allocate a grid's barrier", &cause)))?;
    workspace.whole().write(&WORKSPACE);
    launch.environment = [0, (workspace.address >> 32) as u32, workspace.address as u32];
    let outcome = context.device.run(launch);
    context.device.free(workspace.address);
    outcome
}
