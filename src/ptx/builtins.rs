//! The functions that the driver supplies, so that no module has to define them.

/// A function of the driver that the CPU device has too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Vprintf,
    Malloc,
    Free,
    AssertFail,
}

/// Each one's name, and the sizes in bytes of its results and of its parameters.
pub const BUILTINS: [(&str, Builtin, &[u64], &[u64]); 4] = [
    ("vprintf", Builtin::Vprintf, &[4], &[8, 8]),
    ("malloc", Builtin::Malloc, &[8], &[8]),
    ("free", Builtin::Free, &[], &[8]),
    ("__assertfail", Builtin::AssertFail, &[], &[8, 8, 4, 8, 8]),
];
