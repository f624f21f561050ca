//! The semantics and the scope that PTX's memory model gives an access or a fence.
//!
//! The host's memory is coherent, which satisfies every scope, so only the race check tells them apart.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    /// `.weak`: no other thread may be at the same place.
    Plain,
    /// `.relaxed` or `.volatile`, and an atomic operation that names no other.
    Relaxed,
    Acquire,
    Release,
    /// `.acq_rel` or `.sc`
    AcquireRelease,
}

impl Order {
    pub fn acquires(self) -> bool {
        matches!(self, Order::Acquire | Order::AcquireRelease)
    }

    pub fn releases(self) -> bool {
        matches!(self, Order::Release | Order::AcquireRelease)
    }
}

/// The threads that an access or a fence can synchronize with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// `.cta`, and `.cluster` too, since each block is a cluster of its own.
    Block,
    /// `.gpu`
    Device,
    /// `.sys` or `.volatile`
    System,
}

/// How code from before the memory model reaches what other threads write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caching {
    Usual,
    Volatile,
    /// `.cg`, `.cv` or `.wt`: not in the multiprocessor's own cache.
    Bypassed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fence {
    /// `Relaxed` for a fence between proxies, which orders nothing between threads.
    pub order: Order,
    pub scope: Scope,
}
