//! How much the CPU device takes. Anything more is refused with a message that names the limit.

pub const WARP_SIZE: usize = 32;

// A launch has the limits of every GPU since sm_30.
pub const MOST_BLOCK_THREADS: u32 = 1024;
pub const LARGEST_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const LARGEST_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
/// Of a block, unless its kernel has opted in to more.
pub const USUAL_SHARED_BYTES: u32 = 48 << 10;
/// What the most generous GPUs give a block.
pub const MOST_SHARED_BYTES: u32 = 227 << 10;
/// The start of shared memory, in a program that names `%reserved_smem_offset_1` or its kin.
pub const RESERVED_SHARED_BYTES: u64 = 1024;
pub const BARRIERS: usize = 16;
pub const BLOCKS_PER_MULTIPROCESSOR: u32 = 4;

/// How many blocks of a size are resident on a multiprocessor, which holds as many threads as the largest block.
pub fn blocks_per_multiprocessor(block_threads: u32) -> u32 {
    (MOST_BLOCK_THREADS / block_threads.max(1)).min(BLOCKS_PER_MULTIPROCESSOR)
}

/// The launcher's default on a GPU with memory to spare.
pub const DEFAULT_STACK_BYTES: u64 = 128 << 10;
/// For each thread.
pub const MOST_STACK_BYTES: u64 = 1 << 30;
pub const MOST_HEAP_BYTES: u64 = 256 << 30;
/// Registers and parameters of one function, counted in units of 8 bytes.
pub const MOST_FUNCTION_REGISTERS: u64 = 1 << 22;
/// The same for all of a warp's calls in progress, shared evenly among its lanes.
pub const MOST_LIVE_REGISTERS: usize = 1 << 27;
/// Instructions of one lowered function, and likewise registers passed by all its calls.
pub const MOST_INSTRUCTIONS: usize = 1 << 22;
/// Width or precision of one `vprintf` conversion.
pub const WIDEST_FIELD: u32 = 1 << 20;

/// How long a warp runs before it gives way, in instructions. Only loops and calls are counted.
pub(crate) const TURN: i64 = 1 << 20;
/// What a turn counts for at least, since straight code uses no fuel.
pub(crate) const LEAST_TURN: i64 = 256;
