//! The GPU that we claim to be. Clients size their work by it, so it is a small one.

use crate::device::limits::{
    LARGEST_BLOCK, LARGEST_GRID, MOST_BLOCK_THREADS, MOST_SHARED_BYTES, USUAL_SHARED_BYTES, WARP_SIZE,
};
use crate::driver::Driver;

pub const NAME: &str = "nvptx-filters CPU device";
/// The release of `cuda.h` whose functions we export.
pub const DRIVER_VERSION: i32 = 13050;
/// Reported without `--arch`. It is the oldest that CUDA 13 compiles for, and clients that see it
/// keep away from the matrix instructions of later ones.
const USUAL_ARCHITECTURE: u32 = 75;
/// Of every function. libgomp divides by it.
pub const REGISTERS: i32 = 64;
/// The most local memory that a GPU gives a thread. A kernel whose need is bounded gets it all, since
/// untouched pages are free.
pub const STACK_BYTES: u64 = 512 << 10;
pub const BLOCKS_PER_MULTIPROCESSOR: u32 = 2;
pub const SUGGESTED_BLOCK_THREADS: u32 = 256;
pub const PITCH_ALIGNMENT: u64 = 512;
/// `%clock` counts nanoseconds.
const CLOCK_KILOHERTZ: u32 = 1_000_000;
/// `CU_DEVICE_ATTRIBUTE_MAX`
const ATTRIBUTES: u32 = 162;

pub fn architecture(driver: &Driver) -> u32 {
    driver.options.architecture.unwrap_or(USUAL_ARCHITECTURE)
}

pub fn multiprocessors(driver: &Driver) -> u32 {
    driver.settings.threads.get() as u32
}

/// The shared memory that a kernel may opt in to.
pub fn most_shared_bytes(driver: &Driver) -> u32 {
    match driver.options.architecture {
        Some(..70) => USUAL_SHARED_BYTES,
        Some(70 | 72) => 96 << 10,
        Some(75) => 64 << 10,
        Some(80 | 87) => 163 << 10,
        Some(86..90 | 120..) => 99 << 10,
        _ => MOST_SHARED_BYTES,
    }
}

/// The value of a `CUdevice_attribute`. What is not listed is a feature that we lack, and so 0.
pub fn attribute(driver: &Driver, ordinal: usize, attribute: u32) -> Option<i32> {
    let value = match attribute {
        1 | 39 => MOST_BLOCK_THREADS, // MAX_THREADS_PER_BLOCK, _PER_MULTIPROCESSOR
        2..=4 => LARGEST_BLOCK[attribute as usize - 2], // MAX_BLOCK_DIM_X, _Y, _Z
        5..=7 => LARGEST_GRID[attribute as usize - 5], // MAX_GRID_DIM_X, _Y, _Z
        8 => USUAL_SHARED_BYTES,      // MAX_SHARED_MEMORY_PER_BLOCK
        9 => 64 << 10,                // TOTAL_CONSTANT_MEMORY
        10 => WARP_SIZE as u32,       // WARP_SIZE
        11 => i32::MAX as u32,        // MAX_PITCH
        12 | 82 => 64 << 10,          // MAX_REGISTERS_PER_BLOCK, _PER_MULTIPROCESSOR
        13 | 36 => CLOCK_KILOHERTZ,   // CLOCK_RATE, MEMORY_CLOCK_RATE
        14 | 30 | 51 => PITCH_ALIGNMENT as u32, // the alignments of textures and surfaces
        15 | 31 | 40 => 1,            // GPU_OVERLAP, CONCURRENT_KERNELS, ASYNC_ENGINE_COUNT
        16 => multiprocessors(driver), // MULTIPROCESSOR_COUNT
        17 => driver.options.timeout.is_some().into(), // KERNEL_EXEC_TIMEOUT
        19 | 41 | 99 => 1,            // CAN_MAP_HOST_MEMORY, UNIFIED_ADDRESSING, HOST_REGISTER
        33 => driver.devices[ordinal] + 1, // PCI_BUS_ID
        37 => 64,                     // GLOBAL_MEMORY_BUS_WIDTH
        38 => 1 << 20,                // L2_CACHE_SIZE
        75 => architecture(driver) / 10, // COMPUTE_CAPABILITY_MAJOR
        76 => architecture(driver) % 10, // COMPUTE_CAPABILITY_MINOR
        79 | 80 | 90 => 1,            // the L1 caches, COMPUTE_PREEMPTION_SUPPORTED
        81 | 97 => most_shared_bytes(driver), // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, _OPTIN
        83 | 89 => 1,                 // MANAGED_MEMORY, CONCURRENT_MANAGED_ACCESS
        87 => 2,                      // SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO
        106 => BLOCKS_PER_MULTIPROCESSOR, // MAX_BLOCKS_PER_MULTIPROCESSOR
        131 | 134 => u32::MAX,        // NUMA_ID, HOST_NUMA_ID: -1
        0 | ATTRIBUTES.. => return None,
        _ => 0,
    };
    Some(value as i32)
}
