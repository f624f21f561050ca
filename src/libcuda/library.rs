//! A library is an image that belongs to no context, and becomes a module in each that uses it.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex};

use crate::context::Context;
use crate::device::load::{Placement, load};
use crate::device::sync::lock;
use crate::driver::Driver;
use crate::handle::{Handle, Table};
use crate::image::{Image, Refusal};
use crate::jit::Jit;
use crate::module::{FUNCTIONS, Function, MODULES, Module};
use crate::status::{Error, Status};

pub static LIBRARIES: Table<Library> = Table::new();
pub static KERNELS: Table<Kernel> = Table::new();

pub struct Library {
    image: Image,
    /// By name.
    pub kernels: BTreeMap<Box<[u8]>, Handle>,
    /// By context.
    modules: Mutex<BTreeMap<Handle, Handle>>,
}

/// A `CUkernel`.
pub struct Kernel {
    pub library: Handle,
    pub name: CString,
}

impl Library {
    pub fn load(driver: &Driver, image: Image) -> Result<Handle, Refusal> {
        // There may be no context yet, but this is when the client expects errors.
        let program = load(&image.0, Placement { addresses: &driver.addresses, red_zone: 0 });
        let program = program.map_err(|error| Refusal(Error::INVALID_PTX, error))?;
        let library = Handle::unique();
        let kernels =
            program.functions.into_iter().filter(|function| function.kernel.is_some()).map(|function| {
                let name = CString::new(&*function.name).unwrap_or_default();
                (function.name, KERNELS.add(Kernel { library, name }))
            });
        LIBRARIES.insert(library, Library { image, kernels: kernels.collect(), modules: Mutex::default() });
        Ok(library)
    }

    pub fn unload(&self) {
        self.kernels.values().for_each(|&kernel| drop(KERNELS.remove(kernel)));
        let modules = std::mem::take(&mut *lock(&self.modules));
        for module in modules.into_values().filter_map(|module| MODULES.get(module).ok()) {
            // A fault in one context is no reason to keep the library.
            let _ = module.context.synchronize();
            module.unload();
        }
    }

    pub fn module(&self, context: &Arc<Context>) -> Status<Arc<Module>> {
        let mut modules = lock(&self.modules);
        if let Some(module) = modules.get(&context.handle).and_then(|&module| MODULES.get(module).ok()) {
            return Ok(module);
        }
        let module = Jit::default().conclude(Module::load(context, &self.image))?;
        modules.insert(context.handle, module.handle);
        Ok(module)
    }
}

impl Kernel {
    pub fn function(&self, context: &Arc<Context>) -> Status<Handle> {
        LIBRARIES.get(self.library)?.module(context)?.function(self.name.as_bytes())
    }
}

/// A `CUfunction`, or a `CUkernel`, which may stand for its function in the context that `context` gives.
pub fn function(handle: Handle, context: impl FnOnce() -> Status<Arc<Context>>) -> Status<Arc<Function>> {
    FUNCTIONS.get(handle).or_else(|_| FUNCTIONS.get(KERNELS.get(handle)?.function(&context()?)?))
}
