//! Choices for a whole program, which the library must not make for those who use it.

#[global_allocator]
static ALLOCATOR: nvptx_filters::Allocator = nvptx_filters::Allocator;

// Loading libgcc_s for its unwinder alone would be a fifth of the run time of a small job.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}
