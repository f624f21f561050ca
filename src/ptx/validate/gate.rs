//! The oldest target and the oldest version of PTX that have a feature.

use crate::preamble::Version;
use crate::target::{Target, Variant};

/// The last version of which the tables are known to have every instruction.
const FULLY_DESCRIBED: Version = Version { major: 9, minor: 0 };

/// What a module says that it is written for.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub version: Version,
    pub target: Target,
}

impl Dialect {
    /// Whether it may have instructions that the tables lack, which then get the benefit of the doubt.
    pub fn is_recent(self) -> bool {
        self.version > FULLY_DESCRIBED
    }
}

#[derive(Clone, Copy)]
pub struct Gate {
    gpu: u32,
    /// The target must end in `a` or `f`.
    is_specific: bool,
    version: Version,
}

impl Gate {
    pub const OPEN: Gate = Gate::new(0, 0, 0);

    pub const fn new(gpu: u32, major: u32, minor: u32) -> Gate {
        Gate { gpu, is_specific: false, version: Version { major, minor } }
    }

    /// `90a/8.0`, where either half may be missing.
    pub fn parse(text: &str) -> Gate {
        let (target, version) = text.split_once('/').unwrap_or((text, ""));
        Gate {
            gpu: target.trim_end_matches('a').parse().unwrap_or(0),
            is_specific: target.ends_with('a'),
            version: Version::parse(version).unwrap_or(Gate::OPEN.version),
        }
    }

    pub fn and(self, other: Gate) -> Gate {
        Gate {
            gpu: self.gpu.max(other.gpu),
            is_specific: self.is_specific || other.is_specific,
            version: self.version.max(other.version),
        }
    }

    fn admits_target(self, target: Target) -> bool {
        target.number >= self.gpu && !(self.is_specific && target.variant == Variant::Portable)
    }

    pub fn admits(self, dialect: Dialect) -> bool {
        self.admits_target(dialect.target) && dialect.version >= self.version
    }

    /// Why a module is not admitted, as in `needs PTX 7.0 or later, and the module has .version 6.3`.
    pub fn objection(self, Dialect { version, target }: Dialect) -> String {
        match (self.admits_target(target), self.is_specific) {
            (true, _) => {
                format!("needs PTX {} or later, and the module has .version {version}", self.version)
            }
            (_, true) => {
                format!("needs a target such as sm_{}a, and the module has .target {target}", self.gpu)
            }
            _ => format!("needs sm_{} or later, and the module has .target {target}", self.gpu),
        }
    }
}
