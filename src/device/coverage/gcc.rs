//! How GCC's offloading maps its threads to lanes, so that the counts are those of the source's threads.

use foldhash::HashSet;

use crate::ir::{Body, Op, Reg, Weight};
use crate::limits::WARP_SIZE;
use crate::load::{Function, Program};
use crate::memory::layout::window;
use crate::ptx::syntax::Tokens;
use crate::ptx::types::Space;

#[derive(Default)]
pub struct Threading {
    /// At the function's start.
    pub first_weight: Weight,
    /// The instructions after which an OpenMP thread has entered or left a `simd` loop.
    pub changes: Vec<(usize, Weight)>,
    /// With these, OpenACC code makes all lanes but one skip what is not partitioned.
    pub neutering_predicates: HashSet<Reg>,
}

impl Threading {
    pub fn of(program: &Program, function: &Function, text: &[u8], body: &Body) -> Threading {
        let mut threading = Threading::default();
        let flags = program.shared_variable(b"__nvptx_uni");
        let flags = flags.filter(|flags| flags.end - flags.start >= 4 * WARP_SIZE as u64);
        let mut reads_lane = false;
        for (pc, (instruction, origin)) in body.instructions.iter().zip(&body.origins).enumerate() {
            let mut tokens = Tokens::new(text, origin.offset as usize..text.len());
            match ([(); 4].map(|()| tokens.take().text), &instruction.op) {
                ([b"mov.u32", b"%ustmp2", _, b"-"], _) => threading.changes.push((pc, Weight::Lanes)),
                ([b"mov.u32", b"%ustmp2", _, b"0"], _) => threading.changes.push((pc, Weight::Warp)),
                ([b"mov.u32", d, _, b"%laneid"], _) => reads_lane |= !d.starts_with(b"%ustmp"),
                ([b"setp.ne.u32", _, _, b"%x" | b"%y"], Op::Compute(compute)) => {
                    threading.neutering_predicates.insert(compute.d);
                }
                _ => {}
            }
        }
        let is_region = memchr::memmem::find(&function.name, b"$_omp_fn$").is_some();
        threading.first_weight = match flags {
            // A function that calls none does not mark its `simd` loops.
            Some(_) if reads_lane && threading.changes.is_empty() => Weight::Lanes,
            Some(_) if is_region => Weight::Warp,
            Some(flags) => Weight::ByFlag((flags.start - window(Space::Shared)) as u32),
            None => Weight::Lanes,
        };
        threading
    }
}

/// A name as GCC has it on the host, such as `main._omp_fn.0`.
pub fn host_name(name: &str) -> String {
    name.strip_suffix("$impl").unwrap_or(name).replace('$', ".")
}
