//! What compilers and their libraries do on purpose, and a check must not take for a mistake.
//!
//! All of it is told from the code and its symbols. No verdict depends on a source file or a comment.

use std::ops::Range;

use crate::interpret::Position;
use crate::ir::{Access, AtomicOperation, Body, Op, Reg, ZERO};
use crate::limits::TURN;
use crate::load::{Definition, Function, Program, Symbol};
use crate::ptx::target::Target;
use crate::ptx::types::{Kind, Space};

/// One of these tells each member of libgomp or libatomic that has data of its own. The member must also
/// come from GCC, and have no kernel.
const RUNTIME_FUNCTIONS: &str = "GOMP_atomic_start GOMP_barrier GOMP_critical_start GOMP_loop_end \
    GOMP_loop_ull_runtime_start GOMP_ordered_start GOMP_parallel GOMP_scope_start GOMP_sections_start \
    GOMP_single_start GOMP_target_ext GOMP_target_map_indirect_ptr GOMP_task GOMP_teams_reg GOMP_alloc \
    gomp_barrier_wait gomp_display_affinity gomp_iter_static_next gomp_iter_ull_static_next gomp_malloc \
    gomp_mutex_lock_slow gomp_ptrlock_get_slow gomp_sem_wait_slow gomp_team_start gomp_vdebug \
    gomp_work_share_start gomp_dynamic_max_threads libat_lock_n libat_lock_1 omp_get_default_device \
    omp_init_lock omp_init_lock_ omp_set_num_threads priority_queue_find";

/// libatomic and libgcc have each of these as `__atomic_NAME` or `__sync_NAME`, and with a size after that.
const ATOMIC_FUNCTIONS: &str = "load store exchange compare_exchange test_and_set fetch_add fetch_sub fetch_and \
    fetch_or fetch_xor fetch_nand val_compare_and_swap bool_compare_and_swap";

/// These look for a byte a word at a time, and may read the rest of the word that it is in.
const WORD_WISE: &str = "memccpy memchr memrchr rawmemchr stpcpy stpncpy strcat strchr strchrnul strcmp strcpy \
    strlen strncat strncmp strncpy strnlen strrchr";

/// From this target on, the lanes of a warp need not run in step.
const INDEPENDENT_LANES: u32 = 70;

fn is_among(names: &str, name: &[u8]) -> bool {
    names.split(' ').any(|known| known.as_bytes() == name)
}

fn is_runtime_name(name: &[u8]) -> bool {
    let Some(operation) = name.strip_prefix(b"__atomic_").or_else(|| name.strip_prefix(b"__sync_")) else {
        return is_among(RUNTIME_FUNCTIONS, name);
    };
    let mut stems = ["", "_1", "_2", "_4", "_8", "_16"]
        .into_iter()
        .filter_map(|size| operation.strip_suffix(size.as_bytes()));
    stems.any(|stem| is_among(ATOMIC_FUNCTIONS, stem))
}

/// In a merged image, the library's functions share a module with the user's, and only their names tell.
/// `omp_` is not among the prefixes, since users give it to their own functions too.
fn has_runtime_prefix(name: &[u8]) -> bool {
    ["gomp_", "GOMP_", "libat_"].iter().any(|prefix| name.starts_with(prefix.as_bytes()))
        || is_runtime_name(name)
}

#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// It implements barriers, locks or atomics, by rules of its own.
    pub is_runtime: bool,
    /// It works for whoever calls it, the runtime or the user.
    pub is_copier: bool,
    pub reads_whole_words: bool,
    /// It may use the header of a heap block.
    pub is_allocator: bool,
    /// GCC writes an atomic load as a plain one, and some atomic stores too.
    pub is_from_gcc: bool,
    /// Its target is older than independent lanes.
    pub is_in_lockstep: bool,
}

/// What the code of a kernel may take for granted about the lanes of a warp.
#[derive(Clone, Copy, PartialEq)]
pub enum LaneRule {
    /// Nothing: they are threads like any others.
    Independent,
    /// That each instruction is over in all before the next starts.
    Lockstep,
    /// GCC keeps them in step itself, and gives each an iteration of a `vector` or `simd` loop.
    Iterations,
}

pub struct Idioms {
    /// For each function.
    pub habits: Vec<Habits>,
    /// Where each warp of GCC's OpenMP code keeps the pointer of its stack in global memory.
    pub soft_stack_pointers: Option<Range<u64>>,
    /// Where each such warp says that it is in a `simd` loop. Elsewhere its lanes all do the same.
    pub simd_flags: Option<Range<u64>>,
    /// GCC's own code races there.
    pub broadcast_buffer: Option<Range<u64>>,
    /// The program comes from GCC's offloading, and so libgomp drives it.
    pub is_offloaded: bool,
    /// An OpenMP kernel takes three words, and the last two give its stacks.
    pub is_openmp: bool,
}

impl Idioms {
    pub fn of(program: &Program) -> Idioms {
        let unit_of = |function: &Function| match function.definition {
            Definition::Text { unit, .. } => Some(unit),
            Definition::Driver(_) => None,
        };
        let is_from_gcc: Vec<_> = program.units.iter().map(|unit| unit.source.is_from_gcc()).collect();
        let target = |text| Target::of_module(text).map_or(0, |(_, target)| target.number);
        let targets: Vec<_> = program.units.iter().map(|unit| target(&unit.source.text)).collect();
        let (mut is_users, mut has_runtime_name) = (vec![false; targets.len()], vec![false; targets.len()]);
        let mut is_offloaded = false;
        for (function, unit) in
            program.functions.iter().filter_map(|function| Some((function, unit_of(function)?)))
        {
            is_users[unit] |= function.kernel.is_some() || *function.name == *b"main";
            has_runtime_name[unit] |= is_from_gcc[unit] && is_runtime_name(&function.name);
            is_offloaded |= is_from_gcc[unit] && function.kernel.is_some();
        }
        let habits = program.functions.iter().map(|function| {
            let is_among = |names| is_among(names, &function.name);
            unit_of(function).map_or(Habits::default(), |unit| Habits {
                is_runtime: has_runtime_name[unit] && (!is_users[unit] || has_runtime_prefix(&function.name)),
                is_copier: is_among("memcpy memmove memset calloc realloc"),
                is_allocator: is_among("__nvptx_malloc __nvptx_realloc __nvptx_free realloc"),
                reads_whole_words: is_among(WORD_WISE),
                is_from_gcc: is_from_gcc[unit],
                is_in_lockstep: targets[unit] < INDEPENDENT_LANES,
            })
        });
        Idioms {
            habits: habits.collect(),
            soft_stack_pointers: program.shared_variable(b"__nvptx_stacks"),
            simd_flags: program.shared_variable(b"__nvptx_uni"),
            broadcast_buffer: program.broadcast_buffer(),
            is_offloaded,
            is_openmp: matches!(program.globals.get(&b"gomp_nvptx_main"[..]), Some(Symbol::Function(_))),
        }
    }

    pub fn lane_rule(&self, kernel: usize) -> LaneRule {
        match self.habits[kernel] {
            Habits { is_from_gcc: true, .. } => LaneRule::Iterations,
            Habits { is_in_lockstep: true, .. } => LaneRule::Lockstep,
            _ => LaneRule::Independent,
        }
    }

    /// In a `simd` loop, all lanes move the warp's stack pointer together.
    pub fn races_on_purpose(&self, address: u64) -> bool {
        [&self.broadcast_buffer, &self.soft_stack_pointers]
            .into_iter()
            .flatten()
            .any(|own| own.contains(&address))
    }

    /// Whether an access tells the checks what GCC's code is doing.
    #[inline]
    pub fn is_always_probed(&self, at: Position, address: u64) -> bool {
        let is_in = |range: &Option<Range<u64>>| range.as_ref().is_some_and(|range| range.contains(&address));
        is_in(&self.soft_stack_pointers)
            || (is_in(&self.simd_flags) && matches!(at.instruction().op, Op::Store { .. }))
    }
}

/// newlib's `malloc` asks for more than its caller did, and keeps the size there.
pub fn adds_heap_header(function: &Function) -> bool {
    *function.name == *b"__nvptx_malloc"
}

/// Whether a load fetches the first guess for a compare-and-swap of the same place.
pub fn precedes_swap(body: &Body, pc: usize) -> bool {
    let Op::Load { access: load, .. } = &body.instructions[pc].op else { return false };
    body.instructions.iter().any(|instruction| {
        matches!(&instruction.op, Op::Atomic(atomic) if atomic.operation == AtomicOperation::CompareAndSwap
            && (atomic.access.base, atomic.access.offset) == (load.base, load.offset))
    })
}

/// Whether an instruction is in a loop that only waits for another thread.
pub fn is_polling(body: &Body, pc: usize) -> bool {
    /// No such loop is longer.
    const REACH: usize = 40;
    body.instructions[pc..].iter().take(REACH).any(|instruction| {
        matches!(instruction.op, Op::Jump { target, cost } if target as usize <= pc && i64::from(cost) > TURN)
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

/// For sm_70 and later, GCC writes an atomic store as a store of bits, and no other.
pub fn is_gccs_atomic_store(habits: Habits, access: &Access) -> bool {
    habits.is_from_gcc && access.ty.kind == Kind::Bits
}

/// GCC makes a plain store of an `atomic write` to one or two bytes, and before sm_70 of one to a named
/// variable. A store that updates what was there, as `x += 1` does, is no such thing.
pub fn may_be_atomic_write(habits: Habits, body: &Body, pc: usize) -> bool {
    let Op::Store { access, values } = &body.instructions[pc].op else { return false };
    let is_named = habits.is_in_lockstep && access.space == Some(Space::Global) && access.base == ZERO;
    habits.is_from_gcc
        && values.len() == 1
        && (access.size <= 2 || is_named)
        && !is_update(body, pc, access, values[0])
}

/// Whether a value is computed from a load of the same place, shortly before its store.
fn is_update(body: &Body, pc: usize, store: &Access, value: Reg) -> bool {
    const REACH: usize = 64;
    let mut inputs = vec![value];
    for instruction in body.instructions[..pc].iter().rev().take(REACH) {
        let op = &instruction.op;
        if !op.results().iter().any(|result| inputs.contains(result)) {
            continue;
        }
        match op {
            Op::Load { access, .. } if (access.base, access.offset) == (store.base, store.offset) => {
                return true;
            }
            Op::Compute(_) => inputs.extend(op.sources()),
            _ => {}
        }
    }
    false
}
