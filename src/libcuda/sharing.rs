//! Device memory that other processes use too.
//!
//! An exported block's pages are replaced by those of a file in memory. A token names the exporter's
//! descriptor of that file, and an importer opens it through `/proc`, as any process of the same user may.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;

use crate::boundary::{anonymous_file, is_anonymous_file, map_pages};
use crate::context::{CONTEXTS, Context};
use crate::device::memory::{Allocation, Backing, Region};
use crate::device::sync::lock;
use crate::memory::{Block, Kind};
use crate::message::explain;
use crate::ptx::error;
use crate::status::{Error, Status};

const PIECE_BYTES: u64 = 1 << 20;

/// `CUipcMemHandle`, `CUipcEventHandle` or `CUmemPoolPtrExportData`
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Token {
    kind: u64,
    process: u64,
    descriptor: u64,
    /// A descriptor's number is used again when it has been closed, and this is not.
    inode: u64,
    unused: [u64; 4],
}

#[derive(Clone, Copy)]
pub enum Shared {
    Memory = 1,
    Event,
    PoolMemory,
}

fn failure(cause: io::Error) -> Error {
    explain(Error::MAP_FAILED, error::Error::io("cannot share memory with another process", &cause))
}

fn move_to_file(block: &Block) -> io::Result<File> {
    let (file, allocation) = (anonymous_file(block.size)?, &block.allocation);
    allocation.give_own_pages()?;
    let mut piece = Vec::new();
    for offset in (0..block.size).step_by(PIECE_BYTES as usize) {
        piece.resize(PIECE_BYTES.min(block.size - offset) as usize, 0);
        allocation.span(block.address + offset, piece.len() as u64).inspect(|span| span.read(&mut piece));
        file.write_all_at(&piece, offset)?;
    }
    map_pages(&allocation.whole(), Some(&file))?;
    for context in CONTEXTS.all().iter().filter(|context| context.device.span(block.address, 1).is_some()) {
        context.device.services().memory.map(allocation);
    }
    // The check of unset memory cannot see what another process writes.
    allocation.whole().note_write(0, block.size, None);
    Ok(file)
}

/// The first time, no work may be using the block.
pub fn export(block: &Block, kind: Shared) -> Status<Token> {
    let mut state = lock(&block.state);
    let file = match &mut state.exported {
        Some(file) => file,
        none => none.insert(move_to_file(block).map_err(failure)?),
    };
    Ok(Token {
        kind: kind as u64,
        process: std::process::id().into(),
        descriptor: file.as_raw_fd() as u64,
        inode: file.metadata().map_err(failure)?.ino(),
        ..Token::default()
    })
}

/// The block is neither claimed, mapped nor published yet.
pub fn import(context: &Context, token: Token, kind: Shared) -> Status<Block> {
    let path = format!("/proc/{}/fd/{}", token.process, token.descriptor);
    if token.kind != kind as u64 {
        return Err(Error::INVALID_VALUE);
    } else if token.process == u64::from(std::process::id()) {
        return Err(explain(
            Error::INVALID_CONTEXT,
            "a process cannot open a handle that it has exported itself",
        ));
    } else if !is_anonymous_file(path.as_ref())
        || !std::fs::metadata(&path).is_ok_and(|found| found.ino() == token.inode)
    {
        let cause = format!("process {} has freed it, has ended, or cannot be seen in /proc", token.process);
        return Err(explain(
            Error::INVALID_HANDLE,
            format_args!("cannot open a handle of another process: {cause}"),
        ));
    }
    let map = || {
        let file = File::options().read(true).write(true).open(&path)?;
        let size = file.metadata()?.len();
        let allocation =
            Allocation::over(&context.driver.addresses, Region::Device, size, Backing::zeroed(size)?)?;
        allocation.give_own_pages()?;
        map_pages(&allocation.whole(), Some(&file)).map(|()| allocation)
    };
    let block = Block::new(Kind::Device, context.handle, context.ordinal, map().map_err(failure)?);
    lock(&block.state).is_imported = true;
    Ok(block)
}

/// Lets the client use an imported block.
pub fn admit(block: Block) -> Status<Arc<Block>> {
    block.add().inspect(|block| block.allocation.whole().note_write(0, block.size, None))
}
