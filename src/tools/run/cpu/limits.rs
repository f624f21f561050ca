//! How much the CPU device takes. Anything more is refused with a message that names the limit.

/// The launcher's default on a GPU with memory to spare.
pub const DEFAULT_STACK_BYTES: u64 = 128 << 10;
/// For each lane.
pub const MOST_STACK_BYTES: u64 = 1 << 30;
pub const MOST_HEAP_BYTES: u64 = 256 << 30;
/// For the variables of each state space.
pub const MOST_VARIABLE_BYTES: u64 = 4 << 30;
pub const GREATEST_ALIGNMENT: u64 = 1 << 30;
/// Registers and parameters of one function, counted in units of 8 bytes.
pub const MOST_FUNCTION_SLOTS: u64 = 1 << 22;
/// The same for all calls in progress, shared evenly among the lanes.
pub const MOST_LIVE_SLOTS: usize = 1 << 27;
/// Operations of one translated function, and likewise slots passed by all its calls.
pub const MOST_OPERATIONS: usize = 1 << 22;
/// Of blocks in a function, and of operators in a constant expression.
pub const DEEPEST_NESTING: usize = 256;
/// Width or precision of one `vprintf` conversion.
pub const WIDEST_FIELD: u32 = 1 << 20;
