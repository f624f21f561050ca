//! Mapped input files. Another process may rewrite one at any time, so each is remembered as it was:
//! a command that fails, or that is about to publish its output, can then name the one that changed.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io;
use std::ops::{Deref, Range};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use memmap2::{Mmap, MmapOptions};

use crate::error::{Error, Result};

/// The kernel allows a process 65,530 mappings by default.
const MOST_MAPPINGS: usize = 30_000;
/// Releasing less saves no more than the system call costs.
const SMALLEST_RELEASED: usize = 128 << 10;
/// A multiple of every processor's page size.
const PAGE_MULTIPLE: usize = 64 << 10;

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
        let length = usize::try_from(metadata.len().saturating_sub(offset)).map_err(io::Error::other)?;
        // SAFETY: this cannot be made sound against a writer, and every linker takes that risk. All
        // reads are bounds-checked, and what comes of a changed file is reported, not published.
        let map = unsafe { MmapOptions::new().offset(offset).len(length).map(file) }?;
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

/// Takes the pages of mapped files out of the process, except those that `kept` lie in. The system
/// would do that at exit, on one thread. A page that is read after all comes back unchanged.
pub fn release_all_but(kept: &[&[u8]]) {
    let addresses = |part: &&[u8]| part.as_ptr().addr()..part.as_ptr_range().end.addr();
    let mut kept: Vec<_> = kept.iter().map(addresses).collect();
    kept.sort_unstable_by_key(|part| part.start);
    let originals = originals();
    for gap in originals.iter().flat_map(|(&start, input)| long_gaps(start..input.end, &kept)) {
        // SAFETY: the range is within a shared, read-only mapping of a file, whose bytes this advice
        // does not change. While the list is locked, no `Mapping` can be dropped.
        unsafe { libc::madvise(std::ptr::without_provenance_mut(gap.start), gap.len(), libc::MADV_DONTNEED) };
    }
}

/// The stretches of whole pages that `parts`, which are in order, leave in `mapping`.
fn long_gaps(mapping: Range<usize>, parts: &[Range<usize>]) -> impl Iterator<Item = Range<usize>> {
    let [first, last] = [mapping.start, mapping.end].map(|at| parts.partition_point(|part| part.start < at));
    let starts = [mapping.start].into_iter().chain(parts[first..last].iter().map(|part| part.end));
    let ends = parts[first..last].iter().map(|part| part.start).chain([mapping.end]);
    let gaps =
        starts.zip(ends).map(|(start, end)| start.next_multiple_of(PAGE_MULTIPLE)..end - end % PAGE_MULTIPLE);
    gaps.filter(|gap| gap.len() >= SMALLEST_RELEASED)
}

/// Explains a bus error at `address`, if that lies in an input.
pub fn explain_fault(address: usize) -> Option<Error> {
    let originals = originals();
    let (_, input) = originals.range(..=address).next_back().filter(|(_, input)| address < input.end)?;
    Some(changed(&input.name).note("it was cut short, or its disk failed"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_whole_pages_within_their_mapping() {
        const K: usize = 1 << 10;
        let parts = [0..10, 1200 * K..1201 * K, 1300 * K..1400 * K, 9000 * K..9001 * K];
        let gaps: Vec<_> = long_gaps(1028 * K..2050 * K, &parts).collect();
        assert_eq!(gaps.len(), 1);
        assert_eq!(gaps[0], 1408 * K..2048 * K);
        let gaps: Vec<_> = long_gaps(8192 * K..10_000 * K, &parts).collect();
        assert_eq!(gaps, [8192 * K..8960 * K, 9024 * K..9984 * K]);
    }

    #[test]
    fn a_released_file_reads_the_same() {
        let contents: Vec<_> = (0..1_u32 << 18).flat_map(u32::to_le_bytes).collect();
        let mut file = tempfile::NamedTempFile::new().unwrap();
        io::Write::write_all(&mut file, &contents).unwrap();
        let metadata = file.as_file().metadata().unwrap();
        let mapping = Mapping::new(file.as_file(), 0, &metadata, "words", file.path()).unwrap().unwrap();
        assert!(*mapping == contents);
        release_all_but(&[&mapping[500_000..500_100], &contents]);
        assert!(*mapping == contents);
    }
}
