//! Mapped input files. Another process may rewrite one at any time, so each is remembered as it was:
//! a command that fails, or that is about to publish its output, can then name the one that changed.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use memmap2::{Mmap, MmapOptions};

use crate::error::{Error, Result};

/// The kernel allows a process 65,530 mappings by default.
const MOST_MAPPINGS: usize = 30_000;

struct Original {
    name: String,
    path: PathBuf,
    metadata: Metadata,
    end: usize,
}

impl Original {
    fn has_changed(&self) -> bool {
        self.path.metadata().is_ok_and(|present| was_rewritten(&self.metadata, &present))
    }
}

/// Among the files that are no longer mapped.
static FIRST_CHANGED: OnceLock<String> = OnceLock::new();

/// By the address of each mapping.
fn originals() -> MutexGuard<'static, BTreeMap<usize, Original>> {
    static ORIGINALS: Mutex<BTreeMap<usize, Original>> = Mutex::new(BTreeMap::new());
    ORIGINALS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Mapping(Mmap);

impl Mapping {
    /// Maps a file from `offset` to its end; `None` when there are too many mappings already.
    pub fn new(
        file: &File,
        offset: u64,
        metadata: &Metadata,
        name: &str,
        path: &Path,
    ) -> io::Result<Option<Self>> {
        if originals().len() >= MOST_MAPPINGS {
            return Ok(None);
        }
        // SAFETY: this cannot be made sound against a writer, and every linker takes that risk. All
        // reads are bounds-checked, and what comes of a changed file is reported, not published.
        let map = unsafe { MmapOptions::new().offset(offset).map(file) }?;
        let range = map.as_ptr_range();
        let original = Original {
            name: name.into(),
            path: path.into(),
            metadata: metadata.clone(),
            end: range.end.addr(),
        };
        originals().insert(range.start.addr(), original);
        Ok(Some(Self(map)))
    }
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let original = originals().remove(&self.0.as_ptr().addr());
        if let Some(original) = original.filter(Original::has_changed) {
            FIRST_CHANGED.get_or_init(|| original.name);
        }
    }
}

/// Whether one and the same file was written to between two looks at it. A file that was replaced
/// by renaming is another file, and the one that we opened is intact.
pub fn was_rewritten(before: &Metadata, after: &Metadata) -> bool {
    let stamp = |file: &Metadata| (file.len(), file.mtime(), file.mtime_nsec());
    (before.dev(), before.ino()) == (after.dev(), after.ino()) && stamp(before) != stamp(after)
}

pub fn changed(name: &str) -> Error {
    Error::new(format!("{name}: the file changed while it was being read"))
}

/// Fails, naming it, if a file has changed while it was mapped.
pub fn check_unchanged() -> Result<()> {
    let originals = originals();
    let mapped = originals.values().filter(|input| input.has_changed()).map(|input| &input.name);
    FIRST_CHANGED.get().or_else(|| mapped.min()).map_or(Ok(()), |name| Err(changed(name)))
}

/// Says that no mapped file will be read again, so that later changes don't matter to a long run.
pub fn finish_reading() -> Result<()> {
    check_unchanged().map(|()| originals().clear())
}

/// Explains a bus error at `address`, if that lies in an input.
pub fn explain_fault(address: usize) -> Option<Error> {
    let originals = originals();
    let (_, input) = originals.range(..=address).next_back().filter(|(_, input)| address < input.end)?;
    Some(changed(&input.name).note("it was cut short, or its disk failed"))
}
