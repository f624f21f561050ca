//! The table of targets, and the rules for which GPU runs which.

use std::fmt::{self, Display};

use super::SyntaxError;
use super::preamble::{Preamble, Version};

/// The letter after a target's number, from the most portable to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variant {
    /// Runs on its own GPU and on every later one.
    Portable,
    /// `f`: runs on its own GPU and on the later ones of its family.
    Family,
    /// `a`: runs on its own GPU only.
    Specific,
}

/// An architecture, such as `sm_90a`. It need not be in the table: a tool may be newer than we are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// Ten times the compute capability: 90 for 9.0.
    pub number: u32,
    pub variant: Variant,
}

const fn row(number: u32, variant: Variant, major: u32, minor: u32) -> (Target, Version) {
    (Target { number, variant }, Version { major, minor })
}

/// Every target in order, with the lowest published PTX ISA version that has it.
pub const TARGETS: &[(Target, Version)] = {
    use Variant::{Family, Portable, Specific};
    &[
        row(20, Portable, 2, 0),
        row(21, Portable, 2, 0),
        row(30, Portable, 3, 0),
        row(32, Portable, 4, 0),
        row(35, Portable, 3, 1),
        row(37, Portable, 4, 1),
        row(50, Portable, 4, 0),
        row(52, Portable, 4, 1),
        row(53, Portable, 4, 2),
        row(60, Portable, 5, 0),
        row(61, Portable, 5, 0),
        row(62, Portable, 5, 0),
        row(70, Portable, 6, 0),
        row(72, Portable, 6, 1),
        row(75, Portable, 6, 3),
        row(80, Portable, 7, 0),
        row(86, Portable, 7, 1),
        row(87, Portable, 7, 4),
        row(88, Portable, 9, 0),
        row(89, Portable, 7, 8),
        row(90, Portable, 7, 8),
        row(90, Specific, 8, 0),
        row(100, Portable, 8, 6),
        row(100, Family, 8, 8),
        row(100, Specific, 8, 6),
        row(101, Portable, 8, 6),
        row(101, Family, 8, 8),
        row(101, Specific, 8, 6),
        row(103, Portable, 8, 8),
        row(103, Family, 8, 8),
        row(103, Specific, 8, 8),
        row(107, Portable, 9, 4),
        row(107, Family, 9, 4),
        row(107, Specific, 9, 4),
        row(110, Portable, 9, 0),
        row(110, Family, 9, 0),
        row(110, Specific, 9, 0),
        row(120, Portable, 8, 7),
        row(120, Family, 8, 8),
        row(120, Specific, 8, 7),
        row(121, Portable, 8, 8),
        row(121, Family, 8, 8),
        row(121, Specific, 8, 8),
    ]
};

impl Target {
    /// The target that a GPU has as its own.
    pub const fn of_gpu(number: u32) -> Self {
        Self { number, variant: Variant::Portable }
    }

    /// Reads `sm_90a`, or `compute_90a`, which means the same in PTX.
    pub fn parse(name: &str) -> Option<Self> {
        let rest = name.strip_prefix("sm_").or_else(|| name.strip_prefix("compute_"))?;
        let (digits, variant) = match (rest.strip_suffix('a'), rest.strip_suffix('f')) {
            (Some(digits), _) => (digits, Variant::Specific),
            (_, Some(digits)) => (digits, Variant::Family),
            _ => (rest, Variant::Portable),
        };
        let well_formed = matches!(digits.as_bytes(), [b'1'..=b'9', _, ..]);
        Some(Self { number: digits.parse().ok().filter(|_| well_formed)?, variant })
    }

    /// A module's preamble, whose target must be an architecture, and that architecture.
    pub fn of_module(text: &[u8]) -> Result<(Preamble<'_>, Self), SyntaxError> {
        let preamble = Preamble::parse(text)?;
        let word = preamble.target;
        let malformed = || {
            let message =
                format!("malformed .target directive: '{word}' is not an architecture such as sm_75");
            SyntaxError::new(word.as_ptr().addr() - text.as_ptr().addr(), message)
        };
        Ok((preamble, Self::parse(word).ok_or_else(malformed)?))
    }

    /// The lowest PTX ISA version that has it; `None` when it is not in the table.
    pub fn first_version(self) -> Option<Version> {
        TARGETS.iter().find(|(target, _)| *target == self).map(|(_, version)| *version)
    }

    /// Whether a GPU, such as 90, runs code for this target.
    pub fn runs_on(self, gpu: u32) -> bool {
        // CUDA 13 renamed sm_101 to sm_110, which is a family of its own.
        let renamed = |number| if number == 101 { 110 } else { number };
        let (own, other) = (renamed(self.number), renamed(gpu));
        match self.variant {
            Variant::Portable => gpu >= self.number,
            Variant::Family => other / 10 == own / 10 && other >= own,
            Variant::Specific => other == own,
        }
    }

    /// Whether `ptxas --gpu-name ARCHITECTURE` takes code for this target.
    pub fn compiles_for(self, architecture: Self) -> bool {
        self.runs_on(architecture.number)
            && (self.variant != Variant::Specific || architecture.variant == Variant::Specific)
    }

    /// The GPUs that run it, in words: `sm_75 or later`.
    pub fn gpus(self) -> String {
        let gpu = Self::of_gpu(self.number);
        match self.variant {
            Variant::Portable => format!("{gpu} or later"),
            Variant::Family => format!("{gpu} or a later GPU of its family"),
            Variant::Specific => format!("exactly {gpu}"),
        }
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self.variant {
            Variant::Portable => "",
            Variant::Family => "f",
            Variant::Specific => "a",
        };
        write!(f, "sm_{}{letter}", self.number)
    }
}

/// What it takes to run some modules together. A module is named by its index among them; of
/// several that set a figure, it is the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Requirements {
    /// The highest target. Its number is that of the oldest GPU that runs them all.
    pub target: Target,
    pub target_module: usize,
    pub version: Version,
    pub version_module: usize,
    /// A module whose `a` or `f` target rules out that GPU, so that none runs them all.
    pub conflict: Option<usize>,
}

impl Requirements {
    /// `None` when no module has a target that `Target::parse` reads; others set the version only.
    pub fn of(preambles: &[Preamble]) -> Option<Self> {
        let targets = || {
            let numbered = preambles.iter().enumerate();
            numbered.filter_map(|(index, preamble)| Some((index, Target::parse(preamble.target)?)))
        };
        let (target_module, target) = targets().rev().max_by_key(|(_, target)| *target)?;
        let (version_module, newest) = preambles.iter().enumerate().rev().max_by_key(|(_, p)| p.version)?;
        let conflict = targets().find(|(_, other)| !other.runs_on(target.number)).map(|(index, _)| index);
        Some(Self { target, target_module, version: newest.version, version_module, conflict })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(name: &str) -> Target {
        Target::parse(name).unwrap()
    }

    #[test]
    fn the_table_is_in_order_and_its_names_read_back() {
        assert!(TARGETS.is_sorted_by(|a, b| a.0 < b.0));
        for (each, _) in TARGETS {
            assert_eq!(target(&each.to_string()), *each);
        }
        for name in ["sm_", "sm_7", "sm_075", "sm_+75", "sm_75x", "sm_90af", "75", "sm_99999999999"] {
            assert_eq!(Target::parse(name), None, "{name}");
        }
    }

    #[test]
    fn variants_narrow_the_gpus() {
        let gpus =
            |name| [90, 100, 101, 103, 110, 120].into_iter().filter(move |gpu| target(name).runs_on(*gpu));
        assert!(gpus("sm_100").eq([100, 101, 103, 110, 120]));
        assert!(gpus("sm_100f").eq([100, 103]));
        assert!(gpus("sm_100a").eq([100]));
        assert!(gpus("sm_101f").eq([101, 110]));
        assert!(!target("sm_90a").compiles_for(target("sm_90")));
        assert!(target("sm_90").compiles_for(target("sm_90a")));
    }

    #[test]
    fn requirements_name_the_first_module_that_sets_each() {
        let preamble = |version, target| Preamble {
            version: Version::parse(version).unwrap(),
            target,
            address_size: 64,
            states_address_size: true,
        };
        let mut modules = vec![preamble("7.8", "sm_52"), preamble("7.0", "sm_80"), preamble("7.8", "sm_80")];
        let needs = Requirements::of(&modules).unwrap();
        assert_eq!((needs.target, needs.target_module), (target("sm_80"), 1));
        assert_eq!((needs.version_module, needs.conflict), (0, None));
        modules.extend([preamble("8.0", "sm_90a"), preamble("8.6", "sm_100")]);
        assert_eq!(Requirements::of(&modules).unwrap().conflict, Some(3));
    }
}
