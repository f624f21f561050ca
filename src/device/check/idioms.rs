//! What compilers and their libraries do on purpose, and a check must not take for a mistake.

use std::ops::Range;

use memchr::memmem;

use super::report::blamed;
use crate::ir::{AtomicOperation, Body, Op};
use crate::load::{Definition, Function, Program};
use crate::runtime::Place;

/// A module without kernels that defines such a name is part of libgomp, libatomic or libgcc's atomics.
const RUNTIME_PREFIXES: &[&str] =
    &["gomp_", "GOMP_", "GOACC_", "omp_get_", "omp_set_", "__nvptx_lowlat", "__atomic_", "__sync_", "libat_"];

/// These look for a byte a word at a time, and may read the rest of the word that it is in.
const WORD_WISE: &[&str] = &[
    "memccpy",
    "memchr",
    "memrchr",
    "rawmemchr",
    "stpcpy",
    "stpncpy",
    "strcat",
    "strchr",
    "strchrnul",
    "strcmp",
    "strcpy",
    "strlen",
    "strncat",
    "strncmp",
    "strncpy",
    "strnlen",
    "strrchr",
];

#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// It implements barriers, locks or atomics, by rules of its own.
    pub is_runtime: bool,
    /// It works for whoever calls it, the runtime or the user.
    pub is_copier: bool,
    pub reads_whole_words: bool,
    /// It may use the header of a heap block.
    pub is_allocator: bool,
    /// GCC writes an atomic load as a plain one, and an atomic store for sm_70 as a store of bits.
    pub is_from_gcc: bool,
}

pub struct Idioms {
    /// For each function.
    pub habits: Vec<Habits>,
    /// Where each warp of GCC's OpenMP code keeps the pointer of its stack in global memory.
    pub soft_stack_pointers: Option<Range<u64>>,
    /// GCC's own code races there.
    pub broadcast_buffer: Option<Range<u64>>,
}

impl Idioms {
    pub fn of(program: &Program) -> Idioms {
        let unit_of = |function: &Function| match function.definition {
            Definition::Text { unit, .. } => Some(unit),
            Definition::Driver(_) => None,
        };
        let (mut has_kernel, mut has_runtime_name) =
            (vec![false; program.units.len()], vec![false; program.units.len()]);
        for (function, unit) in
            program.functions.iter().filter_map(|function| Some((function, unit_of(function)?)))
        {
            has_kernel[unit] |= function.kernel.is_some() || *function.name == *b"main";
            has_runtime_name[unit] |=
                RUNTIME_PREFIXES.iter().any(|prefix| function.name.starts_with(prefix.as_bytes()));
        }
        let names_parameters_as_gcc = |text: &[u8]| memmem::find(text, b"%in_ar0").is_some();
        let is_from_gcc: Vec<_> =
            program.units.iter().map(|unit| names_parameters_as_gcc(&unit.source.text)).collect();
        let habits = program.functions.iter().map(|function| {
            let is_among = |names: &[&str]| names.iter().any(|name| *name.as_bytes() == *function.name);
            unit_of(function).map_or(Habits::default(), |unit| Habits {
                is_runtime: has_runtime_name[unit] && !has_kernel[unit],
                is_copier: is_among(&["memcpy", "memmove", "memset", "calloc", "realloc"]),
                is_allocator: is_among(&["__nvptx_malloc", "__nvptx_realloc", "__nvptx_free", "realloc"]),
                reads_whole_words: is_among(WORD_WISE),
                is_from_gcc: is_from_gcc[unit],
            })
        });
        Idioms {
            habits: habits.collect(),
            soft_stack_pointers: program.shared_variable(b"__nvptx_stacks"),
            broadcast_buffer: program.broadcast_buffer(),
        }
    }
}

/// Whether a load fetches the first guess for a compare-and-swap of the same place.
pub fn precedes_swap(body: &Body, pc: usize) -> bool {
    let Op::Load { access: load, .. } = &body.instructions[pc].op else { return false };
    body.instructions.iter().any(|instruction| {
        matches!(&instruction.op, Op::Atomic(atomic) if atomic.operation == AtomicOperation::CompareAndSwap
            && (atomic.access.base, atomic.access.offset) == (load.base, load.offset))
    })
}

/// Whether an instruction may be part of an atomic operation on one or two bytes, which PTX lacks.
pub fn may_emulate_small_atomic(body: &Body, pc: usize) -> bool {
    use AtomicOperation::*;
    match &body.instructions[pc].op {
        Op::Atomic(atomic) => {
            atomic.access.size == 4 && matches!(atomic.operation, And | Or | Xor | CompareAndSwap)
        }
        op => op.access().is_some_and(|access| access.size == 4) && precedes_swap(body, pc),
    }
}

/// Whether the source has an `atomic` directive there. GCC turns some into plain loads and stores.
pub fn is_under_atomic_directive(place: &Place) -> bool {
    let Some((file, line)) = blamed(place).and_then(|frame| frame.source.as_ref()) else { return false };
    let Some(text) = place.quotation().and_then(|_| std::fs::read(file).ok()) else { return false };
    let text = String::from_utf8_lossy(&text).to_lowercase();
    let is_directive = |line: &str| {
        let words: Vec<_> =
            line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        matches!(words[..], ["pragma", "omp" | "acc", "atomic", ..] | ["omp" | "acc", "atomic", ..])
    };
    text.lines().take(*line as usize).skip((*line as usize).saturating_sub(2)).any(is_directive)
}
