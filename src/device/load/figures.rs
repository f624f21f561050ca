//! The registers and frames that NVIDIA's compiler gives to a program's functions, if whoever embeds the
//! device has that compiler at hand. Asking takes a while, so it is done only when the answer can matter.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use crate::sync::lock;

#[derive(Clone, Copy)]
pub struct Figure {
    /// Of a kernel, with those of all that it calls.
    pub registers: u32,
    /// Of one call of a function.
    pub frame_bytes: u64,
}

/// Compiles some modules together, with at most so many registers for a thread, and gives each function's
/// figure by its name. It gives none if it fails.
pub type Compile = dyn Fn(&[&[u8]], Option<u32>) -> Vec<(String, Figure)> + Send + Sync;

/// How a program would be compiled for a GPU.
#[derive(Clone, Default)]
pub struct Compilation {
    pub compile: Option<Arc<Compile>>,
    /// For each thread.
    pub most_registers: Option<u32>,
    /// The stack is so large that the frames' estimates will do.
    pub has_ample_stack: bool,
}

type Answer = HashMap<Box<[u8]>, Figure>;

#[derive(Default)]
pub struct Figures {
    compilation: OnceLock<Compilation>,
    /// By the modules that were asked about.
    answers: Mutex<HashMap<Range<usize>, Answer>>,
    /// What each kernel has been found to need.
    pub(crate) registers: Mutex<HashMap<usize, u32>>,
}

impl Figures {
    /// This counts only before the program's first use.
    pub fn set_compilation(&self, compilation: Compilation) {
        let _ = self.compilation.set(compilation);
    }

    pub(crate) fn compilation(&self) -> &Compilation {
        self.compilation.get_or_init(Compilation::default)
    }

    pub(super) fn ask<'t>(
        &self,
        units: Range<usize>,
        text: impl Fn(usize) -> &'t [u8],
        name: &[u8],
    ) -> Option<Figure> {
        let Compilation { compile, most_registers, .. } = self.compilation();
        let (compile, mut answers) = (compile.as_ref()?, lock(&self.answers));
        let answer = answers.entry(units.clone()).or_insert_with(|| {
            let figures = compile(&units.map(text).collect::<Vec<_>>(), *most_registers);
            figures.into_iter().map(|(name, figure)| (name.into_bytes().into(), figure)).collect()
        });
        answer.get(name).copied()
    }
}
