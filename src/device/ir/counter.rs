//! What `Op::Count` adds to, for coverage.

#[derive(Clone, Copy)]
pub struct Counter {
    /// Its number in the program. A `Switch` has several in a row, and the register `choice` picks one.
    pub first: u32,
    pub choice: u32,
    pub last_choice: u32,
    pub weight: Weight,
}

/// How many threads of the source the running lanes stand for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Weight {
    #[default]
    Lanes,
    /// Outside `simd`, all the lanes of a warp repeat the work of one OpenMP thread.
    Warp,
    /// A table at this shared address has a word for each warp, which is 0 outside `simd`.
    ByFlag(u32),
}
