//! The owner of one input's bytes.

use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{Mmap, MmapMut};

pub use super::pipe::ChunkWork;
use super::{is_standard_stream, pipe, system};
use crate::error::{Error, Result};

/// Below this, one `read` is cheaper than a mapping and its page faults.
const SMALLEST_MAPPED: u64 = 64 << 10;
/// The kernel allows a process 65,530 mappings by default.
const MOST_MAPPINGS: usize = 30_000;

/// Which file this is, by whatever path it was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

enum Bytes {
    Read(Vec<u8>),
    Mapped(Mmap),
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
    /// Opens a file, or standard input for `-`. A terminal is a usage error.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, &mut ())
    }

    /// When the input is a pipe, `work` sees all of it as it arrives; otherwise none of it.
    pub fn open_with(path: &Path, work: &mut impl ChunkWork) -> Result<Self> {
        let (name, file) = if is_standard_stream(path) {
            if io::stdin().is_terminal() {
                return Err(Error::Usage("no input: name a file, or use a pipe".into()));
            }
            ("<stdin>".into(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
        } else {
            (path.to_string_lossy().into_owned(), File::open(path))
        };
        match file.and_then(|file| load(&file, is_standard_stream(path), work)) {
            Ok((bytes, metadata)) => {
                let id = metadata.is_file().then(|| FileId::of(&metadata));
                Ok(Self {
                    name,
                    id,
                    from_stage: is_standard_stream(path) || metadata.file_type().is_fifo(),
                    bytes,
                })
            }
            Err(error) => Err(Error::io(format_args!("cannot read {name}"), &error)),
        }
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

fn load(mut file: &File, inherited: bool, work: &mut impl ChunkWork) -> io::Result<(Bytes, Metadata)> {
    static MAPPINGS: AtomicUsize = AtomicUsize::new(0);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        let (memory, length) = pipe::read(file, work)?;
        return Ok((Bytes::Piped(memory, length), metadata));
    }
    // The shell may have read a part of a redirected file already.
    let offset = if inherited { file.stream_position()? } else { 0 };
    let length = metadata.len().saturating_sub(offset);
    let bytes = if length >= SMALLEST_MAPPED && MAPPINGS.fetch_add(1, Ordering::Relaxed) < MOST_MAPPINGS {
        Bytes::Mapped(system::map_file(file, offset)?)
    } else {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length as usize)?;
        bytes.resize(length as usize, 0);
        // The files of /proc claim to be empty.
        if length == 0 { file.read_to_end(&mut bytes).map(drop) } else { file.read_exact(&mut bytes) }?;
        Bytes::Read(bytes)
    };
    Ok((bytes, metadata))
}
