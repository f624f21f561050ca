//! The `.managed` variables of modules. The kernels of every context reach them, and the modules of one
//! library have a single copy, which lasts until the last of those modules goes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::context::{CONTEXTS, Context};
use crate::device::load::Program;
use crate::device::memory::Allocation;
use crate::device::sync::lock;
use crate::handle::Handle;
use crate::memory;

/// Those of one program.
struct Variables {
    allocation: Arc<Allocation>,
    addresses: Vec<u64>,
    /// The context of each module that has them.
    holders: BTreeMap<Handle, Handle>,
    /// The other contexts, for which loading has not mapped them.
    guests: Vec<Handle>,
}

static ALL: Mutex<Vec<Variables>> = Mutex::new(Vec::new());

impl Variables {
    fn publish(program: &Program, context: &Arc<Context>, allocation: &Arc<Allocation>) -> Variables {
        let variables = program.variables.iter();
        let addresses = variables
            .filter(|variable| variable.size > 0 && allocation.span(variable.address, 1).is_some())
            .inspect(|own| memory::add_variable(context, allocation, own.address, own.size))
            .map(|variable| variable.address)
            .collect();
        Variables { allocation: allocation.clone(), addresses, holders: BTreeMap::new(), guests: Vec::new() }
    }

    fn update_reach(&mut self) {
        let mut guests = CONTEXTS.all();
        guests.retain(|context| !self.holders.values().any(|&holder| holder == context.handle));
        for context in guests.iter().filter(|context| !self.guests.contains(&context.handle)) {
            context.device.map(&self.allocation);
        }
        self.guests = guests.iter().map(|context| context.handle).collect();
    }

    fn free(&self) {
        self.addresses.iter().for_each(|&address| _ = memory::free(address));
        let guests = self.guests.iter().filter_map(|&guest| CONTEXTS.get(guest).ok());
        guests.for_each(|context| drop(context.device.free(self.allocation.address)));
    }
}

/// After a module has been loaded.
pub fn hold(module: Handle, program: &Program, context: &Arc<Context>) {
    let Some(allocation) = program.managed() else { return };
    let mut all = lock(&ALL);
    let index = all.iter().position(|known| Arc::ptr_eq(&known.allocation, allocation)).unwrap_or(all.len());
    if index == all.len() {
        all.push(Variables::publish(program, context, allocation));
    }
    all[index].holders.insert(module, context.handle);
    all[index].update_reach();
}

/// After a module, or a context with all its modules, has gone.
pub fn release(gone: Handle) {
    lock(&ALL).retain_mut(|variables| {
        variables.holders.retain(|&module, &mut context| module != gone && context != gone);
        let is_held = !variables.holders.is_empty();
        if is_held {
            variables.update_reach()
        } else {
            variables.free()
        };
        is_held
    });
}

/// After a context has come.
pub fn update_reach() {
    lock(&ALL).iter_mut().for_each(Variables::update_reach);
}
