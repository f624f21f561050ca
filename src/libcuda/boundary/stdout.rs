//! The client's standard output.

/// Writes through C's `stdout`, so that the text comes after all that the program has printed.
/// As with the program's own `printf`, a failure is left in the stream for it to find.
pub fn write_to_stdout(text: &[u8]) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the text has that length, and the C library locks the stream.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}
