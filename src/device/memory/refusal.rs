//! What is wrong with an access, in words.

use std::fmt::{self, Display};

use super::layout::Region;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

/// An access that a GPU would refuse too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BadAccess {
    pub kind: AccessKind,
    pub address: u64,
    pub size: u64,
    pub problem: Problem,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Problem {
    Null,
    Nowhere,
    /// The address is one of the process's own.
    Host,
    Code,
    Gap,
    PastEnd(Region),
    Misaligned(Region),
    ReadOnly(Region),
    WrongSpace(Region),
}

impl Display for AccessKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            AccessKind::Load => "load from",
            AccessKind::Store => "store to",
            AccessKind::Atomic => "atomic operation on",
        })
    }
}

impl Display for BadAccess {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = format!("{}-byte {} address {:#x}", self.size, self.kind, self.address);
        match self.problem {
            Problem::Null => write!(f, "illegal address: {what}, through a null pointer"),
            Problem::Nowhere => write!(f, "illegal address: {what}, outside all memory"),
            Problem::Host => write!(f, "illegal address: {what}, which is the host's"),
            Problem::Code => write!(f, "illegal address: {what}, which is a function's"),
            Problem::Gap => {
                write!(f, "illegal address: {what}, which is reserved, but not open to this device")
            }
            Problem::PastEnd(region) => write!(f, "illegal address: {what}, past the end of {region}"),
            Problem::Misaligned(region) => write!(f, "misaligned address: {what}, in {region}"),
            Problem::ReadOnly(region) => write!(f, "read-only memory: {what}, in {region}"),
            Problem::WrongSpace(region) => {
                write!(f, "wrong state space: {what}, in {region}, which this instruction cannot reach")
            }
        }
    }
}
