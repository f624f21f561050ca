//! Memory mappings, and the system calls around them that need `unsafe`.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::Once;

use memmap2::{Advice, Mmap, MmapMut, MmapOptions, RemapOptions};

/// Maps a file from `offset` to its end.
pub fn map_file(file: &File, offset: u64) -> io::Result<Mmap> {
    static HANDLER: Once = Once::new();
    // SAFETY: the handler has the signature that `signal` wants, and is async-signal-safe.
    HANDLER.call_once(|| unsafe {
        libc::signal(libc::SIGBUS, report_truncation as extern "C" fn(libc::c_int) as libc::sighandler_t);
    });
    // SAFETY: like every linker, we rely on inputs not being rewritten during a run. All reads of
    // the bytes are bounds-checked, and a file that shrinks ends in `report_truncation`.
    unsafe { MmapOptions::new().offset(offset).map(file) }
}

extern "C" fn report_truncation(_signal: libc::c_int) {
    const MESSAGE: &[u8] =
        b"nvptx-filters: an input file shrank, or its disk failed, while it was being read\n";
    // SAFETY: both calls are async-signal-safe, and the pointer and length are those of a constant.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(1);
    }
}

/// Zeroed memory that costs nothing until it is touched, and grows without a copy.
pub fn reserve(length: usize) -> io::Result<MmapMut> {
    let memory = MmapOptions::new().len(length).no_reserve_swap().map_anon()?;
    // Advice only: it saves most page faults where the kernel has huge pages.
    let _ = memory.advise(Advice::HugePage);
    Ok(memory)
}

pub fn grow(memory: &mut MmapMut, length: usize) -> io::Result<()> {
    // SAFETY: the mapping is anonymous, so every byte of the new length is backed, and the
    // exclusive borrow shows that nothing points into it while it moves.
    unsafe { memory.remap(length, RemapOptions::new().may_move(true)) }
}

/// Asks for a pipe that holds more, so that both ends wake less often. Harmless on anything else.
pub fn widen_pipe(file: &File) {
    // SAFETY: the descriptor is open, and this command takes an integer, not a pointer.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
}

/// Makes a write past `ulimit -f` an error that we can report and clean up after, not a signal.
pub fn survive_file_size_limit() {
    // SAFETY: ignoring a signal installs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}
