//! Reads a pipe into one buffer while another thread works on what has arrived.

use std::fs::File;
use std::io::{self, Read};
use std::{mem, thread};

use memmap2::MmapMut;

use super::make::{Make, make};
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

/// Returns the buffer and the number of bytes in it, all of which `work` has seen. It stops early
/// when those bytes are `hopeless`.
pub fn read<W: ChunkWork>(
    mut pipe: &File,
    work: &mut W,
    is_hopeless: fn(&[u8]) -> bool,
) -> io::Result<(MmapMut, usize)> {
    system::widen_pipe(pipe);
    let mut memory = system::reserve(FIRST_RESERVATION)?;
    let mut progress = Progress { taken: 0, filled: 0, ended: false };
    progress.fill(&mut pipe, &mut memory)?;
    while !progress.ended && !is_hopeless(&memory[..progress.filled]) {
        if progress.filled == memory.len() {
            system::grow(&mut memory, progress.filled * 2)?;
        }
        if !progress.overlap(&mut pipe, &mut memory, work)? {
            progress.read_in_chunks(
                &mut pipe,
                &mut memory,
                |chunk, offset| work.take(chunk, offset),
                W::last_cut,
            )?;
        }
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

    /// Reads until the pipe ends or the buffer is full, and passes on each finished chunk.
    fn read_in_chunks<'a>(
        &mut self,
        pipe: &mut impl Read,
        buffer: &'a mut [u8],
        mut pass_on: impl FnMut(&'a [u8], usize),
        last_cut: fn(&[u8]) -> Option<usize>,
    ) -> io::Result<()> {
        let capacity = buffer.len();
        let mut rest = &mut buffer[self.taken..];
        while !self.ended && self.filled < capacity {
            let fresh = self.filled - self.taken;
            self.fill(pipe, rest)?;
            if let Some(cut) = last_cut(&rest[fresh..self.filled - self.taken]) {
                let (chunk, after) = mem::take(&mut rest).split_at_mut(fresh + cut);
                rest = after;
                pass_on(chunk, self.taken);
                self.taken += fresh + cut;
            }
        }
        Ok(())
    }

    /// The same, with a second thread that works on the chunks. Returns false, having done nothing,
    /// when there is no thread to be had.
    fn overlap<W: ChunkWork>(
        &mut self,
        pipe: &mut impl Read,
        buffer: &mut [u8],
        work: &mut W,
    ) -> io::Result<bool> {
        // A token would be held for as long as the writer takes, and the writer may need it.
        if !matches!(make(), Make::Absent) {
            return Ok(false);
        }
        thread::scope(|scope| {
            let (sender, receiver) = crossbeam_channel::bounded::<(&[u8], usize)>(16);
            let worker = || receiver.into_iter().for_each(|(chunk, offset)| work.take(chunk, offset));
            if thread::Builder::new().spawn_scoped(scope, worker).is_err() {
                return Ok(false);
            }
            // A send fails only after a panic of the worker, which the scope passes on.
            let send = |chunk, offset| sender.send((chunk, offset)).unwrap_or_default();
            self.read_in_chunks(pipe, buffer, send, W::last_cut).map(|()| true)
        })
    }
}
