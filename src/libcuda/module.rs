//! Modules that are loaded in a context, and their kernels.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex, OnceLock};

use crate::compiler;
use crate::context::Context;
use crate::device::limits::{MOST_BLOCK_THREADS, USUAL_SHARED_BYTES};
use crate::device::load::{Compilation, Definition, Kernel, Placed, Symbol};
use crate::device::memory::{Allocation, Region};
use crate::device::{self, sync::lock};
use crate::handle::{Handle, Table};
use crate::hardware::STACK_BYTES;
use crate::image::{Image, Refusal};
use crate::message::{count, explain};
use crate::ptx::preamble::Preamble;
use crate::ptx::syntax::Opaque;
use crate::ptx::types::Space;
use crate::status::{Error, Status};
use crate::texture::REFERENCES;
use crate::{managed, memory};

pub static MODULES: Table<Module> = Table::new();
pub static FUNCTIONS: Table<Function> = Table::new();

pub struct Module {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub code: Arc<device::Module>,
    /// The handles that have been given out, by the function's index.
    functions: Mutex<BTreeMap<usize, Handle>>,
}

pub struct Function {
    pub module: Arc<Module>,
    pub index: usize,
    pub kernel: Kernel,
    pub name: CString,
    /// What `cuFuncSetAttribute` has allowed, if it has been called.
    pub most_dynamic_shared: Mutex<Option<u32>>,
    frame_before_unbounded_calls: OnceLock<Option<u64>>,
}

fn is_reachable_by_host(variable: &Placed) -> bool {
    variable.space != Space::Shared
}

fn belongs_to_context(variable: &Placed) -> bool {
    is_reachable_by_host(variable) && Region::containing(variable.address) != Some(Region::Host)
}

impl Module {
    pub fn load(context: &Arc<Context>, image: &Image) -> Result<Arc<Module>, Refusal> {
        Module::load_sharing(context, image, None)
    }

    /// `managed` holds the managed variables of another module of the same image.
    pub fn load_sharing(
        context: &Arc<Context>,
        image: &Image,
        managed: Option<&Arc<Allocation>>,
    ) -> Result<Arc<Module>, Refusal> {
        let code = context
            .device
            .load_sharing(&image.modules, managed)
            .map_err(|error| Refusal(Error::INVALID_PTX, error))?;
        let program = code.program();
        image.check(program).inspect_err(|_| context.device.unload(&code))?;
        let (compile, most_registers) = (compiler::of(&context.driver.options), image.most_registers);
        program.figures.set_compilation(Compilation { compile, most_registers, has_ample_stack: false });
        for variable in program.variables.iter().filter(|v| belongs_to_context(v) && v.size > 0) {
            if let Some(allocation) =
                program.allocations.iter().find(|a| a.span(variable.address, 1).is_some())
            {
                memory::add_variable(context, allocation, variable.address, variable.size);
            }
        }
        let handle = Handle::unique();
        let module = Module { handle, context: context.clone(), code, functions: Mutex::default() };
        managed::hold(module.handle, module.code.program(), &module.context);
        let bytes = image.modules.iter().map(|source| source.text.len() as u64).sum();
        context.driver.trace(format_args!(
            "load {} with {} ({} of PTX) on device {}",
            count(image.modules.len() as u64, "module"),
            count(module.kernels().count() as u64, "kernel"),
            count(bytes, "byte"),
            context.ordinal
        ));
        Ok(MODULES.insert(handle, module))
    }

    /// No work in a stream may still need it.
    pub fn unload(&self) {
        let _ = MODULES.remove(self.handle);
        lock(&self.functions).values().for_each(|&function| drop(FUNCTIONS.remove(function)));
        let variables = self.code.program().variables.iter();
        variables
            .clone()
            .filter(|v| v.opaque.is_some())
            .for_each(|v| drop(REFERENCES.remove(Handle(v.address))));
        variables.filter(|v| belongs_to_context(v)).for_each(|variable| _ = memory::free(variable.address));
        self.context.device.unload(&self.code);
        managed::release(self.handle);
    }

    /// Their names.
    pub fn kernels(&self) -> impl Iterator<Item = &[u8]> {
        let functions = self.code.program().functions.iter();
        functions.filter(|function| function.kernel.is_some()).map(|function| &*function.name)
    }

    /// It need not be a kernel until it is launched: libgomp asks for its reverse offloads' functions too.
    pub fn function(self: &Arc<Self>, name: &[u8]) -> Status<Handle> {
        let program = self.code.program();
        let Some(Symbol::Function(index)) = program.find(name) else { return Err(Error::NOT_FOUND) };
        let bare = Kernel {
            parameters: Vec::new(),
            largest_block: None,
            required_block: None,
            required_cluster: None,
        };
        Ok(*lock(&self.functions).entry(index).or_insert_with(|| {
            FUNCTIONS.add(Function {
                module: self.clone(),
                index,
                kernel: program.functions[index].kernel.clone().unwrap_or(bare),
                name: CString::new(name).unwrap_or_default(),
                most_dynamic_shared: Mutex::new(None),
                frame_before_unbounded_calls: OnceLock::new(),
            })
        }))
    }

    pub fn variable(&self, name: &[u8]) -> Status<&Placed> {
        self.opaque_variable(name, None)
    }

    /// A reference of this kind, or else an ordinary variable.
    pub fn opaque_variable(&self, name: &[u8], kind: Option<Opaque>) -> Status<&Placed> {
        let program = self.code.program();
        let Some(Symbol::Variable(index)) = program.find(name) else { return Err(Error::NOT_FOUND) };
        Some(&program.variables[index])
            .filter(|variable| is_reachable_by_host(variable) && variable.opaque == kind)
            .ok_or(Error::NOT_FOUND)
    }
}

impl Function {
    /// This may run NVIDIA's compiler, and so may the next three.
    pub fn registers(&self) -> u32 {
        self.module.code.registers(self.index)
    }

    pub fn most_threads(&self) -> u32 {
        self.declared_threads().min(self.module.code.most_threads(self.index))
    }

    /// Whether a block may have so many. That is quicker to tell than the most that it may have.
    pub fn allows_threads(&self, threads: u32) -> bool {
        threads <= self.declared_threads() && self.module.code.has_registers_for(self.index, threads.into())
    }

    pub fn check_registers(&self, threads: u64) -> Status {
        let checked = self.module.code.check_registers(self.index, threads);
        checked.map_err(|why| explain(Error::LAUNCH_OUT_OF_RESOURCES, why))
    }

    pub fn declared_threads(&self) -> u32 {
        let block = self.kernel.required_block.or(self.kernel.largest_block);
        let threads = block.map(|block| block.into_iter().fold(1, u32::saturating_mul));
        threads.unwrap_or(u32::MAX).min(MOST_BLOCK_THREADS)
    }

    /// This decodes all that the kernel calls, unless the program has no shared memory at all.
    pub fn static_shared_bytes(&self) -> u32 {
        let code = &self.module.code;
        if code.program().dynamic_shared == 0 { 0 } else { code.static_shared_bytes(self.index) as u32 }
    }

    /// For each thread: the `.local` variables along the deepest chain of direct calls.
    pub fn local_bytes(&self) -> u64 {
        self.module.code.program().calls.by_direct_calls(self.index).local_bytes
    }

    /// The most shared memory that a block may have, static and dynamic together.
    pub fn shared_limit(&self) -> u32 {
        lock(&self.most_dynamic_shared)
            .map_or(USUAL_SHARED_BYTES, |dynamic| self.static_shared_bytes() + dynamic)
    }

    /// A GPU gives a kernel the stack that its compiler has worked out, and else the context's limit.
    /// Whether the kernel's own frame counts against that is not documented, so here it does not.
    pub fn stack_size(&self) -> u64 {
        let Module { code, context, .. } = &*self.module;
        let frame = self.frame_before_unbounded_calls.get_or_init(|| {
            let calls = &code.program().calls;
            // Behind an indirect call, the variables on the way to the recursion are forgiven too.
            match (calls.by_direct_calls(self.index), calls.by_all_calls(self.index)) {
                (direct, _) if direct.is_unbounded => code.frame_before_unbounded_calls(self.index),
                (_, all) => all.is_unbounded.then_some(all.local_bytes),
            }
        });
        frame.map_or(STACK_BYTES, |frame| frame.saturating_add(context.stack_limit()).min(STACK_BYTES))
    }

    pub fn preamble(&self) -> Option<Preamble<'_>> {
        let program = self.module.code.program();
        let Definition::Text { unit, .. } = program.functions[self.index].definition else { return None };
        Preamble::parse(&program.units[unit].source.text).ok()
    }
}
