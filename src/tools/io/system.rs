//! The system calls of input, output and memory that need `unsafe`.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};

use memmap2::{Advice, MmapMut, MmapOptions, RemapOptions};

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

/// One `read` into the spare capacity of `bytes`, which `Read::read` would need zeroed first.
pub fn read_once(file: &File, bytes: &mut Vec<u8>) -> io::Result<()> {
    let room = bytes.spare_capacity_mut();
    // SAFETY: the system writes at most `room.len()` bytes, and returns how many it wrote.
    unsafe {
        let count = libc::read(file.as_raw_fd(), room.as_mut_ptr().cast(), room.len());
        bytes.set_len(bytes.len() + usize::try_from(count).map_err(|_| io::Error::last_os_error())?);
    }
    Ok(())
}

/// Asks for a pipe that holds more, so that both ends wake less often. Harmless on anything else.
pub fn widen_pipe(file: &File) {
    // SAFETY: the descriptor is open, and this command takes an integer, not a pointer.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
}

/// Runs `work` with standard output leading to standard error, for C libraries too.
pub fn with_stdout_on_stderr<T>(work: impl FnOnce() -> T) -> io::Result<T> {
    // SAFETY: both descriptors are open, and standard output stays so.
    let lead_to = |target: i32| match unsafe { libc::dup2(target, libc::STDOUT_FILENO) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    };
    let original = io::stdout().as_fd().try_clone_to_owned()?;
    lead_to(libc::STDERR_FILENO)?;
    let outcome = work();
    lead_to(original.as_raw_fd()).map(|()| outcome)
}

/// Makes a write past `ulimit -f` an error that we can report and clean up after, not a signal.
pub fn survive_file_size_limit() {
    // SAFETY: ignoring a signal installs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

/// Gives a new file its blocks in one step, which makes writing it faster. It also keeps ext4 from
/// flushing the file when it is renamed over another, which takes longer than a whole link. Where
/// this fails, the write finds out whether it matters.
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
        static ONCE: std::sync::Once = std::sync::Once::new();
        // SAFETY: `mallopt` takes only integers. The advice covers whole pages within `block`, and
        // changes how they are backed, not what they hold.
        ONCE.call_once(|| unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1);
            libc::mallopt(libc::M_MMAP_THRESHOLD, (PREPARED + HUGE_PAGE) as libc::c_int);
            libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX);
            // Not through Rust's allocator, to which a refusal is fatal.
            let block = libc::malloc(PREPARED);
            if !block.is_null() {
                let unaligned = block.align_offset(HUGE_PAGE);
                libc::madvise(block.add(unaligned), PREPARED - HUGE_PAGE, libc::MADV_HUGEPAGE);
                // Keeping the unaligned start makes the allocator go on from the first huge page.
                std::hint::black_box(libc::realloc(block, unaligned.max(1)));
            }
        });
    }
}
