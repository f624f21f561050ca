//! The GPU that we claim to be. Clients size their work by it, so it is a small one.

use crate::device::limits::{
    BLOCKS_PER_MULTIPROCESSOR, LARGEST_BLOCK, LARGEST_GRID, MOST_BLOCK_THREADS, MOST_SHARED_BYTES,
    USUAL_SHARED_BYTES, WARP_SIZE,
};
use crate::driver::Driver;

pub const NAME: &str = "nvptx-filters CPU device";
/// The release of `cuda.h` whose functions we export.
pub const DRIVER_VERSION: i32 = 13050;
/// Reported without `--arch`. It is the oldest that CUDA 13 compiles for.
const USUAL_ARCHITECTURE: u32 = 75;
/// The most local memory that a GPU gives a thread. A kernel whose need is bounded gets it all, since
/// untouched pages are free.
pub const STACK_BYTES: u64 = 512 << 10;
pub const SUGGESTED_BLOCK_THREADS: u32 = 256;
pub const PITCH_ALIGNMENT: u64 = 512;
pub const TEXTURE_ALIGNMENT: u64 = 512;
pub const TEXTURE_PITCH_ALIGNMENT: u64 = 32;
/// `%clock` counts nanoseconds.
const CLOCK_KILOHERTZ: u32 = 1_000_000;
/// `CU_DEVICE_ATTRIBUTE_MAX`
const ATTRIBUTES: u32 = 162;

pub fn architecture(driver: &Driver) -> u32 {
    driver.options.architecture.unwrap_or(USUAL_ARCHITECTURE)
}

pub fn multiprocessors(driver: &Driver) -> u32 {
    driver.settings.multiprocessors() as u32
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

/// The `CUdevice_attribute`s that limit textures and surfaces, as on GPUs from sm_60 on. Any other gives 0.
pub fn image_limit(attribute: u32) -> u64 {
    match attribute {
        21 | 22 | 56 | 70 => 128 << 10, // the widths of one and two dimensions
        23 | 57 => 64 << 10,            // their heights
        24..=26 | 58..=60 => 16 << 10,  // three dimensions
        47 | 48 => 8 << 10,             // their alternate width and height
        29 | 43 | 62 | 65 => 2048,      // layers
        54 | 68 => 2046,                // the layers of cube maps
        69 => 1 << 28,                  // linear memory
        71 => 65_000,                   // the height of pitched memory
        72 => (2 << 20) - TEXTURE_PITCH_ALIGNMENT, // its pitch
        27 | 28 | 42 | 45 | 46 | 49 | 52 | 53 | 55 | 61 | 63 | 64 | 66 | 67 | 73 | 74 | 77 => 32 << 10,
        _ => 0,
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
        14 | 30 => TEXTURE_ALIGNMENT as u32, // TEXTURE_ALIGNMENT, SURFACE_ALIGNMENT
        51 => TEXTURE_PITCH_ALIGNMENT as u32,
        15 | 31 | 40 => 1,             // GPU_OVERLAP, CONCURRENT_KERNELS, ASYNC_ENGINE_COUNT
        16 => multiprocessors(driver), // MULTIPROCESSOR_COUNT
        17 => driver.options.timeout.is_some().into(), // KERNEL_EXEC_TIMEOUT
        19 | 41 | 99 => 1,             // CAN_MAP_HOST_MEMORY, UNIFIED_ADDRESSING, HOST_REGISTER
        33 => driver.devices[ordinal] + 1, // PCI_BUS_ID
        37 => 64,                      // GLOBAL_MEMORY_BUS_WIDTH
        38 => 1 << 20,                 // L2_CACHE_SIZE
        75 => architecture(driver) / 10, // COMPUTE_CAPABILITY_MAJOR
        76 => architecture(driver) % 10, // COMPUTE_CAPABILITY_MINOR
        79 | 80 | 90 => 1,             // the L1 caches, COMPUTE_PREEMPTION_SUPPORTED
        81 | 97 => most_shared_bytes(driver), // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, _OPTIN
        83 | 89 => 1,                  // MANAGED_MEMORY, CONCURRENT_MANAGED_ACCESS
        // HOST_NATIVE_ATOMIC_SUPPORTED, PAGEABLE_MEMORY_ACCESS and its USES_HOST_PAGE_TABLES, DIRECT_MANAGED_MEM_ACCESS
        86 | 88 | 100 | 101 => driver.options.is_unified.into(),
        87 => 2,                          // SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO
        106 => BLOCKS_PER_MULTIPROCESSOR, // MAX_BLOCKS_PER_MULTIPROCESSOR
        78 | 95 | 115 | 142 | 144 => 1, // priorities, cooperative launches, pools on devices and on the host
        102 | 103 | 122 | 123 => 1, // virtual memory and its file descriptors, a stream's operations on words
        // MAX_PERSISTING_L2_CACHE_SIZE, MAX_ACCESS_POLICY_WINDOW_SIZE. Both only limit hints.
        108 if architecture(driver) >= 80 => 768 << 10,
        109 if architecture(driver) >= 80 => 128 << 20,
        119 | 125 => 1,        // MEMPOOL_SUPPORTED_HANDLE_TYPES, IPC_EVENT_SUPPORTED
        131 | 134 => u32::MAX, // NUMA_ID, HOST_NUMA_ID: -1
        0 | ATTRIBUTES.. => return None,
        _ => image_limit(attribute) as u32,
    };
    Some(value as i32)
}
