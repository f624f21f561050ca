//! The owner of one input's bytes.

use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use memmap2::MmapMut;

use super::mapping::{self, Mapping};
pub use super::pipe::ChunkWork;
use super::{is_standard_stream, pipe, system};
use crate::error::{Error, Result};

/// Below this, one `read` is cheaper than a mapping and its page faults.
const SMALLEST_MAPPED: u64 = 64 << 10;
/// Text that starts or ends with so many is a sparse or zeroed file, and may go on for gigabytes.
const TOO_MANY_NULS: usize = 1 << 20;

/// Which file this is, by whatever path it was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

enum Bytes {
    Read(Vec<u8>),
    Mapped(Mapping),
    Piped(MmapMut, usize),
}

pub struct Source {
    /// For messages: the path as typed, or `<stdin>`.
    pub name: String,
    /// Set for a regular file.
    pub id: Option<FileId>,
    /// It is standard input or a FIFO, so another command may have been meant to fill it.
    from_stage: bool,
    bytes: Bytes,
}

impl ChunkWork for () {
    fn last_cut(_: &[u8]) -> Option<usize> {
        None
    }

    fn take(&mut self, _: &[u8], _: usize) {}
}

impl Source {
    /// Opens a file of any bytes, or standard input for `-`. A terminal is a usage error.
    pub fn open(path: &Path) -> Result<Self> {
        Self::load(path, &mut (), |_| false)
    }

    /// Like `open`, but a file of zeros is refused before it is all in memory.
    pub fn open_text(path: &Path) -> Result<Self> {
        Self::open_with(path, &mut ())
    }

    /// Like `open_text`. When the input is a pipe, `work` sees all of it as it arrives; otherwise
    /// none of it.
    pub fn open_with(path: &Path, work: &mut impl ChunkWork) -> Result<Self> {
        let source = Self::load(path, work, is_zeroed)?;
        if is_zeroed(source.bytes()) {
            let (name, mebibytes) = (source.name, TOO_MANY_NULS >> 20);
            return Err(Error::new(format!(
                "{name}: {mebibytes} MiB or more of NUL bytes in a row: this is not text"
            )));
        }
        Ok(source)
    }

    /// A pipe is read only until what has arrived `is_hopeless`.
    fn load(path: &Path, work: &mut impl ChunkWork, is_hopeless: fn(&[u8]) -> bool) -> Result<Self> {
        let (name, file) = if is_standard_stream(path) {
            if io::stdin().is_terminal() {
                return Err(Error::Usage("no input: name a file, or use a pipe".into()));
            }
            ("<stdin>".into(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
        } else {
            (path.to_string_lossy().into_owned(), File::open(path))
        };
        let unreadable = |error| Error::io(format_args!("cannot read {name}"), &error);
        let file = file.map_err(unreadable)?;
        let metadata = file.metadata().map_err(unreadable)?;
        let bytes = if metadata.is_file() {
            let bytes = map_or_read(&file, &metadata, &name, path);
            // A mapping is watched for as long as it lasts, and a read of the right length needs no second look.
            let is_odd = matches!(&bytes, Ok(Bytes::Read(read)) if read.len() as u64 != metadata.len());
            if is_odd && file.metadata().is_ok_and(|after| mapping::was_rewritten(&metadata, &after)) {
                return Err(mapping::changed(&name));
            }
            bytes
        } else {
            pipe::read(&file, work, is_hopeless).map(|(memory, length)| Bytes::Piped(memory, length))
        };
        Ok(Self {
            bytes: bytes.map_err(unreadable)?,
            name,
            id: metadata.is_file().then(|| FileId::of(&metadata)),
            from_stage: is_standard_stream(path) || metadata.file_type().is_fifo(),
        })
    }

    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), id: None, from_stage: false, bytes: Bytes::Read(bytes) }
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Read(bytes) => bytes,
            Bytes::Mapped(map) => map,
            Bytes::Piped(memory, length) => &memory[..*length],
        }
    }

    pub fn is_piped(&self) -> bool {
        matches!(self.bytes, Bytes::Piped(..))
    }

    /// An empty file is a valid object, but an empty pipe is what a stage that failed leaves.
    pub fn reject_failed_stage(&self) -> Result<()> {
        if self.from_stage { self.require_content() } else { Ok(()) }
    }

    pub fn require_content(&self) -> Result<()> {
        if !self.bytes().is_empty() {
            return Ok(());
        }
        let error = Error::new(format!("{}: the input is empty", self.name));
        Err(if self.is_piped() {
            error.note("an earlier command of the pipeline may have failed")
        } else {
            error
        })
    }
}

fn is_zeroed(text: &[u8]) -> bool {
    let ends = [text.first_chunk::<TOO_MANY_NULS>(), text.last_chunk()];
    ends.into_iter().flatten().any(|end| end.iter().all(|&byte| byte == 0))
}

fn map_or_read(mut file: &File, metadata: &Metadata, name: &str, path: &Path) -> io::Result<Bytes> {
    // The shell may have read a part of a redirected file already.
    let (path, offset) =
        if is_standard_stream(path) { ("/dev/stdin".as_ref(), file.stream_position()?) } else { (path, 0) };
    let length = metadata.len().saturating_sub(offset);
    if length >= SMALLEST_MAPPED
        && let Some(mapping) = Mapping::new(file, offset, metadata, name, path)?
    {
        return Ok(Bytes::Mapped(mapping));
    }
    let mut bytes = Vec::new();
    // With room for one more byte, a single read also shows that the file ends where it did.
    bytes.try_reserve_exact(length as usize + 1)?;
    system::read_once(file, &mut bytes)?;
    if bytes.len() as u64 != length {
        file.read_to_end(&mut bytes)?;
    }
    Ok(Bytes::Read(bytes))
}
