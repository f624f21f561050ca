//! The order of names in the user's locale.

use std::cmp::Ordering;
use std::ffi::CStr;
use std::sync::OnceLock;

#[derive(Clone, Copy)]
pub struct Collator {
    bytewise: bool,
}

impl Collator {
    /// Follows `LC_ALL`, `LC_COLLATE` and `LANG`.
    pub fn from_environment() -> Self {
        static COLLATOR: OnceLock<Collator> = OnceLock::new();
        *COLLATOR.get_or_init(|| {
            // SAFETY: this is the only call that sets the locale, and `compare`, the only reader,
            // needs its result. What it returns is null or a string, which is read at once.
            let locale = unsafe {
                libc::setlocale(libc::LC_COLLATE, c"".as_ptr()).as_ref().map(|name| CStr::from_ptr(name))
            };
            Self {
                bytewise: locale
                    .is_none_or(|name| matches!(name.to_bytes(), b"POSIX" | b"C" | [b'C', b'.', ..])),
            }
        })
    }

    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        if self.bytewise {
            return a.cmp(b);
        }
        let [a_string, b_string] = [a, b].map(|name| [name, b"\0"].concat());
        // SAFETY: both end in NUL.
        let order = unsafe { libc::strcoll(a_string.as_ptr().cast(), b_string.as_ptr().cast()) };
        order.cmp(&0).then_with(|| a.cmp(b))
    }
}
