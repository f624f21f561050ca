//! Reads a pipe into one buffer while another thread works on what has arrived.

use std::fs::File;
use std::io::{self, Read};
use std::{mem, thread};

use memmap2::MmapMut;

use super::system;

/// Less than this is not worth a hand-over, nor a thread.
const CHUNK: usize = 256 << 10;
const FIRST_RESERVATION: usize = 32 << 20;

/// Work on a text that can be done a chunk at a time, in order.
pub trait ChunkWork: Send {
    /// The last place in `text` where a chunk may end.
    fn last_cut(text: &[u8]) -> Option<usize>;
    fn take(&mut self, chunk: &[u8], offset: usize);
}

/// Returns the buffer and the number of bytes in it, all of which `work` has seen.
pub fn read<W: ChunkWork>(mut pipe: &File, work: &mut W) -> io::Result<(MmapMut, usize)> {
    system::widen_pipe(pipe);
    let mut memory = system::reserve(FIRST_RESERVATION)?;
    let mut progress = Progress { taken: 0, filled: 0, ended: false };
    progress.fill(&mut pipe, &mut memory)?;
    while !progress.ended {
        if progress.filled == memory.len() {
            system::grow(&mut memory, progress.filled * 2)?;
        }
        progress.overlap(&mut pipe, &mut memory, work)?;
    }
    work.take(&memory[progress.taken..progress.filled], progress.taken);
    Ok((memory, progress.filled))
}

struct Progress {
    taken: usize,
    filled: usize,
    ended: bool,
}

impl Progress {
    /// Reads about a chunk more into `rest`, which is the buffer from `self.taken` on.
    fn fill(&mut self, pipe: &mut impl Read, rest: &mut [u8]) -> io::Result<()> {
        let goal = (self.filled + CHUNK).min(self.taken + rest.len());
        while self.filled < goal && !self.ended {
            match pipe.read(&mut rest[self.filled - self.taken..]) {
                Ok(0) => self.ended = true,
                Ok(count) => self.filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Reads until the pipe ends or the buffer is full, handing chunks to a worker.
    fn overlap<W: ChunkWork>(
        &mut self,
        pipe: &mut impl Read,
        buffer: &mut [u8],
        work: &mut W,
    ) -> io::Result<()> {
        let capacity = buffer.len();
        let mut rest = &mut buffer[self.taken..];
        thread::scope(|scope| {
            let (sender, receiver) = crossbeam_channel::bounded::<(&[u8], usize)>(16);
            thread::Builder::new().spawn_scoped(scope, || {
                receiver.into_iter().for_each(|(chunk, offset)| work.take(chunk, offset))
            })?;
            while !self.ended && self.filled < capacity {
                let fresh = self.filled - self.taken;
                self.fill(pipe, rest)?;
                if let Some(cut) = W::last_cut(&rest[fresh..self.filled - self.taken]) {
                    let (chunk, after) = mem::take(&mut rest).split_at_mut(fresh + cut);
                    rest = after;
                    sender.send((chunk, self.taken)).map_err(|_| io::Error::other("the scanner stopped"))?;
                    self.taken += fresh + cut;
                }
            }
            Ok(())
        })
    }
}
