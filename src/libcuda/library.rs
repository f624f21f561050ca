//! A library is an image that belongs to no context, and becomes a module in each that uses it.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex};

use crate::context::{CONTEXTS, Context};
use crate::device::load::{Placement, Program, load};
use crate::device::sync::lock;
use crate::driver::{Driver, driver};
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
    /// What `cuKernelSetAttribute` has allowed, by the device and the kernel's name.
    most_dynamic_shared: Mutex<BTreeMap<(usize, CString), u32>>,
}

/// A `CUkernel`.
pub struct Kernel {
    pub library: Handle,
    pub name: CString,
}

impl Library {
    pub fn load(driver: &Driver, image: Image) -> Result<Handle, Refusal> {
        let library = Handle::unique();
        let kernels_of = |program: &Program| {
            let kernels = program.functions.iter().filter(|function| function.kernel.is_some());
            let add =
                |name: &[u8]| KERNELS.add(Kernel { library, name: CString::new(name).unwrap_or_default() });
            kernels.map(|function| (function.name.clone(), add(&function.name))).collect()
        };
        // This is when the client expects errors. If it has a context, the work of finding them is kept.
        let (kernels, modules) = if let Ok(context) = Context::working() {
            let module = Module::load(&context, &image)?;
            (kernels_of(module.code.program()), BTreeMap::from([(context.handle, module.handle)]))
        } else {
            let placement = Placement { addresses: &driver.addresses, red_zone: 0, managed: None };
            let program =
                load(&image.modules, placement).map_err(|error| Refusal(Error::INVALID_PTX, error))?;
            image.check(&program)?;
            // Its lines count even if no context ever uses it.
            if let Some(coverage) = &driver.settings.coverage {
                coverage.prepare(&program).map_err(|error| Refusal(Error::OPERATING_SYSTEM, error))?;
            }
            (kernels_of(&program), BTreeMap::new())
        };
        LIBRARIES.insert(
            library,
            Library { image, kernels, modules: Mutex::new(modules), most_dynamic_shared: Mutex::default() },
        );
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
        let sibling = modules.values().find_map(|&module| MODULES.get(module).ok());
        let module = self.load_into(context, sibling.as_deref())?;
        modules.insert(context.handle, module.handle);
        Ok(module)
    }

    /// It shares the managed variables of a `sibling` in another context.
    fn load_into(&self, context: &Arc<Context>, sibling: Option<&Module>) -> Status<Arc<Module>> {
        let managed = sibling.and_then(|module| module.code.program().managed());
        let module = Jit::default().conclude(Module::load_sharing(context, &self.image, managed))?;
        for ((_, name), &bytes) in
            lock(&self.most_dynamic_shared).iter().filter(|(key, _)| key.0 == context.ordinal)
        {
            *lock(&FUNCTIONS.get(module.function(name.as_bytes())?)?.most_dynamic_shared) = Some(bytes);
        }
        Ok(module)
    }
}

impl Kernel {
    pub fn function(&self, context: &Arc<Context>) -> Status<Handle> {
        LIBRARIES.get(self.library)?.module(context)?.function(self.name.as_bytes())
    }

    /// Uses the kernel's function on a device, which need not have a context.
    pub fn with_function<T>(&self, ordinal: usize, work: impl FnOnce(&Function) -> Status<T>) -> Status<T> {
        let mut contexts = Context::current().into_iter().chain(CONTEXTS.all());
        if let Some(context) = contexts.find(|context| context.ordinal == ordinal) {
            return work(&*FUNCTIONS.get(self.function(&context)?)?);
        }
        let scratch = Arc::new(Context::new(driver()?, Handle::unique(), ordinal, 0)?);
        let module = LIBRARIES.get(self.library)?.load_into(&scratch, None)?;
        let outcome =
            module.function(self.name.as_bytes()).and_then(|function| work(&*FUNCTIONS.get(function)?));
        module.unload();
        outcome
    }

    /// A function keeps a limit that it has been given itself.
    pub fn set_most_dynamic_shared(&self, ordinal: usize, bytes: u32) -> Status {
        let library = LIBRARIES.get(self.library)?;
        let modules = lock(&library.modules);
        let before = lock(&library.most_dynamic_shared).insert((ordinal, self.name.clone()), bytes);
        let loaded = modules.values().filter_map(|&module| MODULES.get(module).ok());
        for module in loaded.filter(|module| module.context.ordinal == ordinal) {
            let function = FUNCTIONS.get(module.function(self.name.as_bytes())?)?;
            let mut limit = lock(&function.most_dynamic_shared);
            if *limit == before {
                *limit = Some(bytes);
            }
        }
        Ok(())
    }
}

/// The client may not unload such a module.
pub fn is_of_library(module: Handle) -> bool {
    LIBRARIES.all().iter().any(|library| lock(&library.modules).values().any(|&own| own == module))
}

/// A `CUfunction`, or a `CUkernel`, which may stand for its function in the context that `context` gives.
pub fn function(handle: Handle, context: impl FnOnce() -> Status<Arc<Context>>) -> Status<Arc<Function>> {
    FUNCTIONS.get(handle).or_else(|_| FUNCTIONS.get(KERNELS.get(handle)?.function(&context()?)?))
}
