//! Turns Cranelift's form into machine code in memory, and calls it.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use memmap2::{Mmap, MmapMut};

use super::context::{Context, Outcome, SUSPENDED};

/// Both processors follow this convention on Linux.
pub const CONVENTION: CallConv = CallConv::SystemV;

static HOST: LazyLock<Option<OwnedTargetIsa>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    flags.set("opt_level", "speed").ok()?;
    flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }).ok()?;
    flags.set("unwind_info", "false").ok()?;
    cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()
});

/// Whether the NaNs of the host's arithmetic in double precision are a GPU's.
pub const HAS_GPU_NANS: bool = cfg!(target_arch = "x86_64");

/// Whether the host has instructions for `fma` and for rounding to an integer.
pub fn has_modern_floats() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("fma") && is_x86_feature_detected!("sse4.1");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// Where a warp's registers are: the scalars and the rows of its frame, and the words that a pause keeps.
#[derive(Clone, Copy)]
pub struct Storage {
    pub scalars: *const u64,
    pub rows: *mut u64,
    pub paused: *mut u64,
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
        // SAFETY: the range is the new mapping's.
        unsafe { icache_coherence::clear_cache(pages.as_ptr().cast(), pages.len()) }.ok()?;
        let pages = pages.make_exec().ok()?;
        // On aarch64, another processor may have fetched from these addresses before they held this code.
        icache_coherence::pipeline_flush_mt().ok()?;
        Some(Executable { pages, start })
    }

    pub fn address(&self) -> usize {
        self.pages.as_ptr().expose_provenance() + self.start
    }

    /// # Safety
    ///
    /// The code must be a unit that starts from a frame, `scalars` and `rows` those of a frame that it fits,
    /// and `paused` long enough for it. The addresses in `context` must be those of live memory, of the
    /// sizes given there.
    #[inline]
    pub unsafe fn run(
        &self,
        context: &mut Context,
        fuel: i64,
        point: usize,
        Storage { scalars, rows, paused }: Storage,
    ) -> Outcome {
        type Entry =
            unsafe extern "C" fn(&mut Context, i64, usize, *const u64, *mut u64, *mut u64) -> Outcome;
        // SAFETY: such units have this signature, and check each access as `View::cell` does.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.pages.as_ptr().add(self.start));
            entry(context, fuel, point, scalars, rows, paused)
        }
    }

    /// # Safety
    ///
    /// The code must be a callable unit, and `words` what it has saved at the exit that has this point.
    /// The addresses in `context` must be as for `run`, with `free_rows` those that it had then.
    #[inline]
    pub unsafe fn resume(
        &self,
        context: &mut Context,
        fuel: i64,
        point: usize,
        words: *const u64,
    ) -> Outcome {
        type Entry = unsafe extern "C" fn(&mut Context, i64, usize, i64, usize, *const u64) -> Outcome;
        // SAFETY: callable units read their arguments so when the second is `SUSPENDED`.
        unsafe {
            let entry = std::mem::transmute::<*const u8, Entry>(self.pages.as_ptr().add(self.start));
            entry(context, SUSPENDED, point, fuel, 0, words)
        }
    }
}
