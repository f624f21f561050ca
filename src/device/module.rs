//! A loaded program, which any number of launches may share.

use std::sync::atomic::AtomicBool;

use crate::code::Code;
use crate::codegen::Accelerator;
use crate::load::{Kernel, Program, Symbol};
use crate::ptx::error::Result;

pub struct Module {
    pub(crate) code: Code,
    pub(crate) accelerator: Accelerator,
    /// In GCC's OpenACC code, the first warp may refill the broadcast buffer straight after the barrier
    /// at which the others start to read it. That works on a GPU, where they all leave at once.
    pub(crate) first_warp_leaves_barriers_last: bool,
    /// In libgomp, block 0 builds the table of indirect functions, and the others do not wait for it.
    pub(crate) first_block_leads: bool,
    /// For each kernel, whether its last launch was long enough for a second thread.
    pub(crate) was_long: Box<[AtomicBool]>,
}

impl Module {
    pub(crate) fn new(code: Code) -> Module {
        let first_warp_leaves_barriers_last = code.program.broadcast_buffer().is_some();
        let first_block_leads = code.program.globals.contains_key(&b"gomp_nvptx_main"[..]);
        Module {
            accelerator: Accelerator::new(&code),
            was_long: code.program.functions.iter().map(|_| AtomicBool::new(false)).collect(),
            code,
            first_warp_leaves_barriers_last,
            first_block_leads,
        }
    }

    pub fn program(&self) -> &Program {
        &self.code.program
    }

    /// The kernel of this name, with its index among the program's functions.
    pub fn kernel(&self, name: &[u8]) -> Option<(usize, &Kernel)> {
        let Symbol::Function(index) = self.program().find(name)? else { return None };
        Some((index, self.program().functions[index].kernel.as_ref()?))
    }

    /// Decodes a function now, which otherwise happens on its first call.
    pub fn decode(&self, function: usize) -> Result<()> {
        self.code.body(function).map(drop).map_err(Clone::clone)
    }

    /// The bytes of the `.shared` variables that a kernel can reach. This decodes all that it calls.
    pub fn static_shared_bytes(&self, kernel: usize) -> u64 {
        self.code.static_shared_bytes(kernel)
    }

    /// The kernel's own frame, if a GPU's compiler could not tell how much more stack its calls need.
    pub fn frame_before_unbounded_calls(&self, kernel: usize) -> Option<u64> {
        self.code.has_unbounded_stack(kernel).then(|| self.code.frame_bytes(kernel))
    }

    /// A function in the typed form, as text.
    pub fn dump(&self, function: usize) -> Result<String> {
        self.code.body(function).map(ToString::to_string).map_err(Clone::clone)
    }
}
