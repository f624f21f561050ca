//! Memory that can appear at several addresses, and in several processes.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd};
use std::path::Path;

use super::arguments::Argument;
use crate::device::memory::Span;

pub fn anonymous_file(size: u64) -> io::Result<File> {
    // SAFETY: the name is a C string, and nobody else knows the new descriptor.
    let file = match unsafe { libc::memfd_create(c"nvptx-memory".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => return Err(io::Error::last_os_error()),
        // SAFETY: as above.
        descriptor => unsafe { File::from_raw_fd(descriptor) },
    };
    file.set_len(size).map(|()| file)
}

/// Whether a link in `/proc` is to what `anonymous_file` has made.
pub fn is_anonymous_file(link: &Path) -> bool {
    link.read_link().is_ok_and(|target| target.as_os_str() == "/memfd:nvptx-memory (deleted)")
}

/// Puts the start of a file, or else fresh pages, behind an allocation that has pages of its own.
pub fn map_pages(span: &Span, file: Option<&File>) -> io::Result<()> {
    let private = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1);
    let (flags, descriptor) = file.map_or(private, |file| (libc::MAP_SHARED, file.as_raw_fd()));
    let (start, protection) = (span.pointer().cast(), libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: the range is the span's, which stays readable and writable, and nothing holds a
    // reference to device memory. The call fails if the start is not that of a page.
    match unsafe { libc::mmap(start, span.length(), protection, flags | libc::MAP_FIXED, descriptor, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// A file descriptor of the client's.
#[derive(Clone, Copy)]
pub struct Descriptor(i32);

impl Argument for Descriptor {
    unsafe fn from_word(word: usize) -> Self {
        Descriptor(word as i32)
    }
}

impl Descriptor {
    pub fn duplicate(self) -> Option<File> {
        // SAFETY: the client vouches that it stays open during the call, and it is not -1.
        let borrowed = (self.0 >= 0).then(|| unsafe { BorrowedFd::borrow_raw(self.0) })?;
        borrowed.try_clone_to_owned().ok().map(File::from)
    }
}
