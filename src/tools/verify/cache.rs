//! Successful runs of NVIDIA's tools, kept on disk under a hash of all that decides their result.
//!
//! An entry is one file: a checksum, the length of the log, the log and the machine code. Readers
//! take no lock, because entries appear by renaming. Writers take turns under a lock on the ledger,
//! which holds the total size.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use super::log::Run;
use crate::error::Error;

pub const DEFAULT_SIZE: u64 = 256 << 20;

/// The folder may be shared with other files; only names with this ending are ever removed.
const SUFFIX: &str = ".nvptx-verified";
const LEDGER: &str = "nvptx-ledger";
const INCOMING: &str = "nvptx-incoming";
/// Sizes are counted in whole blocks, as the disk counts them.
const BLOCK: u64 = 4096;
/// A writer holds the lock for a moment, unless it is suspended or its machine is gone.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub type Key = blake3::Hash;

pub fn key<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Key {
    let mut hasher = blake3::Hasher::new_derive_key("nvptx-filters verification cache, format 1");
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize()
}

pub struct Cache {
    folder: PathBuf,
    limit: u64,
    longest_wait: Duration,
    /// Set, to a remark for `-v`, when the wait for the lock ran out. Nothing is stored after that.
    pub locked_out: OnceLock<String>,
    /// The first failure to store. It costs time only, so the work goes on.
    pub trouble: OnceLock<Error>,
}

impl Cache {
    pub fn new(folder: PathBuf, limit: u64, timeout: Option<Duration>) -> Self {
        let longest_wait = timeout.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT);
        Self { folder, limit, longest_wait, locked_out: OnceLock::new(), trouble: OnceLock::new() }
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("{key}{SUFFIX}"))
    }

    /// Anything but a whole entry for this key is a miss.
    pub fn get(&self, key: &Key) -> Option<Run> {
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(self.path(key)).ok()?;
        let mut entry = Vec::new();
        (&file).take(self.limit).read_to_end(&mut entry).ok()?;
        let (checksum, content) = entry.split_first_chunk::<32>()?;
        if blake3::keyed_hash(key.as_bytes(), content) != *checksum {
            return None;
        }
        let (length, rest) = content.split_first_chunk()?;
        let (log, code) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        // The entries used longest ago go first. A cache that we may only read still serves.
        let _ = file.set_modified(SystemTime::now());
        Some(Run { status: 0, log: String::from_utf8(log.into()).ok()?, code: code.into() })
    }

    pub fn put(&self, key: &Key, run: &Run) {
        let content = [&(run.log.len() as u64).to_le_bytes(), run.log.as_bytes(), &run.code].concat();
        let entry = [blake3::keyed_hash(key.as_bytes(), &content).as_bytes(), &content[..]].concat();
        if let Err(error) = self.store(key, &entry) {
            let what = format!("cannot write to the cache {}", self.folder.display());
            let _ = self.trouble.set(Error::io(what, &error));
        }
    }

    fn store(&self, key: &Key, entry: &[u8]) -> io::Result<()> {
        let size = (entry.len() as u64).next_multiple_of(BLOCK);
        let Some(room) = self.limit.checked_sub(size).filter(|_| self.locked_out.get().is_none()) else {
            return Ok(());
        };
        fs::create_dir_all(&self.folder)?;
        let Some(ledger) = Ledger::lock(self.folder.join(LEDGER), self.longest_wait)? else {
            let folder = self.folder.display();
            self.locked_out
                .get_or_init(|| format!("not adding to the cache {folder}: another process holds its lock"));
            return Ok(());
        };
        let used = match ledger.total() {
            Some(used) if used <= room => used,
            // A fifth is freed, so that the folder is not read again for every entry.
            _ => self.evict(room, room - room / 5)?,
        };
        // Counted first: if we are killed now, the total errs on the safe side.
        ledger.set_total(used + size)?;
        let incoming = self.folder.join(INCOMING);
        let _ = fs::remove_file(&incoming);
        File::create_new(&incoming)?.write_all_at(entry, 0)?;
        fs::rename(incoming, self.path(key))
    }

    /// When the entries take more than `most`, removes the oldest down to `goal`. Gives what is left.
    fn evict(&self, most: u64, goal: u64) -> io::Result<u64> {
        let mut entries: Vec<_> = (fs::read_dir(&self.folder)?.flatten())
            .filter(|entry| entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes()))
            .filter_map(|entry| {
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len().next_multiple_of(BLOCK), entry.path()))
            })
            .collect();
        let mut used = entries.iter().map(|(_, size, _)| size).sum();
        if used > most {
            entries.sort();
            for (_, size, path) in entries {
                if used > goal && fs::remove_file(path).is_ok() {
                    used -= size;
                }
            }
        }
        if used > most {
            Err(io::Error::other("it is full of entries that cannot be removed"))
        } else {
            Ok(used)
        }
    }
}

/// Locked until it is dropped. It holds the total and its complement, so that damage shows.
struct Ledger(File);

impl Ledger {
    /// `None` when the lock stays another's.
    fn lock(path: PathBuf, longest_wait: Duration) -> io::Result<Option<Self>> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let start = Instant::now();
        // SAFETY: the descriptor is open.
        while unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) } != 0 {
            match io::Error::last_os_error() {
                error if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ if start.elapsed() >= longest_wait => return Ok(None),
                _ => thread::sleep(Duration::from_millis(2)),
            }
        }
        Ok(Some(Self(file)))
    }

    fn total(&self) -> Option<u64> {
        let mut bytes = [0; 16];
        self.0.read_exact_at(&mut bytes, 0).ok()?;
        let both = u128::from_le_bytes(bytes);
        Some(both as u64).filter(|total| !total == (both >> 64) as u64)
    }

    fn set_total(&self, total: u64) -> io::Result<()> {
        self.0.write_all_at([total.to_le_bytes(), (!total).to_le_bytes()].as_flattened(), 0)
    }
}
