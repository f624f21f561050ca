//! The checks that there are, and a choice among them.

use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Memory,
    Unset,
    Races,
    Sync,
    Stale,
    Leaks,
}

impl Check {
    const ALL: [Check; 6] =
        [Check::Memory, Check::Unset, Check::Races, Check::Sync, Check::Stale, Check::Leaks];

    pub fn name(self) -> &'static str {
        ["memory", "unset", "races", "sync", "stale", "leaks"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks([bool; 6]);

impl Checks {
    pub const NONE: Checks = Checks([false; 6]);
    /// `memory` alone.
    pub const DEFAULT: Checks = Checks([true, false, false, false, false, false]);
    /// What `all` stands for. The others also report what a correct program may do.
    const SURE: Checks = Checks([true, true, true, true, false, false]);

    /// Adds the checks of a list such as `memory,races`.
    pub fn add(&mut self, list: &[u8]) -> Result<(), String> {
        for name in list.split(|&byte| byte == b',') {
            match Check::ALL.into_iter().find(|check| check.name().as_bytes() == name) {
                Some(check) => self.0[check as usize] = true,
                None if name == b"all" => *self = self.union(Checks::SURE),
                None => {
                    return Err(
                        "expected memory, unset, races, sync, all, stale or leaks, with commas between"
                            .into(),
                    );
                }
            }
        }
        Ok(())
    }

    pub fn union(self, other: Checks) -> Checks {
        Checks(Check::ALL.map(|check| self.has(check) || other.has(check)))
    }

    pub fn has(self, check: Check) -> bool {
        self.0[check as usize]
    }
}

/// The list that `add` reads.
impl Display for Checks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let chosen = Check::ALL.into_iter().filter(|&check| self.has(check));
        f.write_str(&chosen.map(Check::name).collect::<Vec<_>>().join(","))
    }
}
