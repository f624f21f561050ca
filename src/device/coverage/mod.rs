//! Counts how often each line, function and branch of the source runs. `docs/coverage.md` describes it.
//!
//! When a program is loaded, `plan` decides where its functions get an `Op::Count`, and makes the *map*,
//! which says how each line's count follows from the counters. Every thread of the host has counters of its
//! own, so that counting needs no atomic operation. The map and the counters are files in one folder,
//! so they outlast a process however it ends.

mod flow;
mod gcc;
mod locations;
mod map;
mod plan;
mod sites;
mod sources;
mod store;

use std::path::{Path, PathBuf};

use crate::ir::Body;
use crate::load::Program;
use crate::ptx::error::{Error, Result};
pub use map::{Item, Omission};
use plan::Plan;
use sites::Sites;
pub(crate) use store::Lease;
use store::Slabs;
pub use store::{Count, Gathered, gather};

#[derive(Clone, Debug)]
pub struct Coverage {
    /// Any number of processes may write there.
    folder: PathBuf,
    /// Where to look for a source file that has a relative path, in this order.
    source_folders: Vec<PathBuf>,
}

/// The counters of one loaded program.
pub struct Counters {
    /// For each function.
    sites: Vec<Sites>,
    slabs: Slabs,
}

impl Counters {
    /// The body must be as it was lowered.
    pub(crate) fn insert_into(&self, function: usize, body: &mut Body) {
        self.sites[function].insert_into(body);
    }

    pub(crate) fn lease(&self) -> Result<Lease<'_>> {
        self.slabs
            .lease()
            .map_err(|error| Error::io("cannot make a file for the coverage's counters", &error))
    }
}

impl Coverage {
    /// GCC names a source as its command line did, and does not say where it ran. That was probably in one
    /// of `working_folders`, or in a folder that the program is in.
    pub fn new(folder: PathBuf, working_folders: impl IntoIterator<Item = PathBuf>, program: &Path) -> Self {
        let program = program.canonicalize().unwrap_or_default();
        let around = program.ancestors().skip(1).map(PathBuf::from);
        Coverage { folder, source_folders: working_folders.into_iter().chain(around).collect() }
    }

    /// Writes a program's map, so that its lines show as zero until they run.
    pub fn prepare(&self, program: &Program) -> Result<Counters> {
        let Plan { sites, counters, map } = Plan::of(program, &self.source_folders);
        let slabs = Slabs::new(&self.folder, &map, counters).map_err(|error| {
            Error::io(format_args!("cannot write the coverage to {}", self.folder.display()), &error)
        })?;
        Ok(Counters { sites, slabs })
    }
}
