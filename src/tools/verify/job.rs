//! What the verifier asks about one module, and its answer.

use super::log::Run;
use crate::ptx::SyntaxError;
use crate::ptx::preamble::Version;
use crate::ptx::target::{TARGETS, Target, Variant};

/// Before this version there was no separate compilation, and `ptxas -c` is refused.
pub const FIRST_RELOCATABLE: Version = Version { major: 3, minor: 1 };

/// A preamble whose target is an architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub version: Version,
    pub target: Target,
    pub address_size: u32,
}

impl Dialect {
    pub fn of(module: &[u8]) -> Result<Self, SyntaxError> {
        let (preamble, target) = Target::of_module(module)?;
        Ok(Self { version: preamble.version, target, address_size: preamble.address_size })
    }

    /// What any compiler that has the architecture takes.
    pub fn plainest_for(architecture: Target) -> Self {
        let (target, version) = *TARGETS
            .iter()
            .rfind(|(known, _)| known.variant == Variant::Portable && known.runs_on(architecture.number))
            .unwrap_or(&TARGETS[0]);
        Self { version: version.max(FIRST_RELOCATABLE), target, address_size: 64 }
    }

    pub fn trivial_module(self) -> String {
        let Self { version, target, address_size } = self;
        let size = if address_size == 64 { ".address_size 64\n" } else { "" };
        format!(".version {version}\n.target {target}\n{size}.entry probe\n{{\n\tret;\n}}\n")
    }
}

/// A module, and what is wanted of it.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub text: &'a [u8],
    pub dialect: Dialect,
    pub architecture: Target,
    /// It needs no other module, so it may be compiled as a whole program.
    pub whole_program: bool,
    pub measure: bool,
    pub keep_code: bool,
}

impl<'a> Job<'a> {
    /// A check and no more, for the module's own target unless there is an `architecture`.
    pub fn new(text: &'a [u8], dialect: Dialect, architecture: Option<Target>) -> Self {
        let architecture = architecture.unwrap_or(dialect.target);
        Self { text, dialect, architecture, whole_program: false, measure: false, keep_code: false }
    }
}

pub enum Verdict {
    /// The compiler took the module, or found fault with it, for this architecture.
    Judged(Target, Run),
    /// The compiler refused the module, as it refuses all others.
    Broken(Run),
    /// Why this compiler can say nothing about the module.
    Uncheckable(String),
}
