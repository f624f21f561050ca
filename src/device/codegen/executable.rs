//! Turns Cranelift's form into machine code in memory, and calls it.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use memmap2::{Mmap, MmapMut};

use super::context::{Context, Outcome};
use crate::lanes::Lanes;

/// Both processors follow this convention on Linux.
pub const CONVENTION: CallConv = CallConv::SystemV;

static HOST: LazyLock<Option<OwnedTargetIsa>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    flags.set("opt_level", "speed").ok()?;
    flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }).ok()?;
    // Other threads write what a spinning loop reads, so no load is redundant.
    flags.set("enable_alias_analysis", "false").ok()?;
    flags.set("unwind_info", "false").ok()?;
    cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()
});

/// Whether the host has instructions for `fma` and for rounding to an integer.
pub fn has_modern_floats() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("fma") && is_x86_feature_detected!("sse4.1");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

pub struct Executable {
    pages: Mmap,
    start: usize,
}

impl Executable {
    /// `None` if the system allows no new code, and then the interpreter does the work.
    pub fn of(function: Function) -> Option<Executable> {
        // Code that all began at the start of a page would compete for a few sets of the cache.
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let start = COUNT.fetch_add(1, Ordering::Relaxed) * 320 % 2048;
        let mut context = cranelift_codegen::Context::for_function(function);
        let compiled = context.compile(&**HOST.as_ref()?, &mut ControlPlane::default());
        debug_assert!(compiled.is_ok(), "{compiled:?}");
        let bytes = compiled.ok().filter(|code| code.buffer.relocs().is_empty())?.code_buffer();
        let mut pages = MmapMut::map_anon(start + bytes.len()).ok()?;
        pages[start..].copy_from_slice(bytes);
        Some(Executable { pages: pages.make_exec().ok()?, start })
    }

    pub fn address(&self) -> usize {
        self.pages.as_ptr().expose_provenance() + self.start
    }

    /// # Safety
    ///
    /// The code must be a unit that starts from a frame, and the pointers those of a frame of its
    /// function. The addresses in `context` must be those of live memory, of the sizes given there.
    #[inline]
    pub unsafe fn run(
        &self,
        context: &mut Context,
        fuel: i64,
        scalars: *const u64,
        vectors: *mut Lanes,
    ) -> Outcome {
        type Entry = unsafe extern "C" fn(&mut Context, i64, *const u64, *mut Lanes) -> Outcome;
        // SAFETY: such units have this signature, and check each access as `View::cell` does.
        unsafe {
            std::mem::transmute::<*const u8, Entry>(&raw const self.pages[self.start])(
                context, fuel, scalars, vectors,
            )
        }
    }
}
