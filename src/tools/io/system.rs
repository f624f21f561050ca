//! The system calls of input, output and threads that need `unsafe`.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::thread::JoinHandleExt;
use std::sync::Once;
use std::thread::JoinHandle;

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

/// Keeps a thread off the caller's processor. Left alone, a scheduler may take longer to move a new
/// thread than the whole run lasts. With one processor the request fails, and nothing changes.
pub fn run_elsewhere(thread: &JoinHandle<()>) {
    // SAFETY: zeros are a valid set, each call gets the set's true size, `CPU_CLR` checks its index,
    // and the handle keeps the thread's id valid.
    unsafe {
        let mut allowed: libc::cpu_set_t = std::mem::zeroed();
        let here = libc::sched_getcpu();
        if (0..libc::CPU_SETSIZE).contains(&here)
            && libc::sched_getaffinity(0, size_of_val(&allowed), &mut allowed) == 0
        {
            libc::CPU_CLR(here as usize, &mut allowed);
            libc::pthread_setaffinity_np(thread.as_pthread_t(), size_of_val(&allowed), &allowed);
        }
    }
}

/// Gives a new file its blocks in one step, which makes writing it faster. Where that fails, the
/// write finds out whether it matters.
pub fn preallocate(file: &File, length: usize) {
    // SAFETY: the descriptor is open, and the call takes only integers.
    unsafe { libc::fallocate(file.as_raw_fd(), 0, 0, length as libc::off_t) };
}

/// Readies the heap for a job of several megabytes, whose page faults would otherwise take as long
/// as its work: the next allocations come from a few huge pages, and stay with the process.
pub fn expect_large_job() {
    #[cfg(target_env = "gnu")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        const PREPARED: usize = 30 << 20;
        static ONCE: Once = Once::new();
        // SAFETY: `mallopt` takes only integers. The advice covers whole pages within `block`, and
        // changes how they are backed, not what they hold.
        ONCE.call_once(|| unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1);
            libc::mallopt(libc::M_MMAP_THRESHOLD, (PREPARED + HUGE_PAGE) as libc::c_int);
            libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX);
            let mut block = Vec::<u8>::new();
            if block.try_reserve_exact(PREPARED).is_ok() {
                let unaligned = block.as_ptr().align_offset(HUGE_PAGE);
                libc::madvise(
                    block.as_mut_ptr().add(unaligned).cast(),
                    PREPARED - HUGE_PAGE,
                    libc::MADV_HUGEPAGE,
                );
                // Keeping the unaligned start makes the allocator go on from the first huge page.
                block.shrink_to(unaligned);
                std::hint::black_box(block.leak());
            }
        });
    }
}
