//! Asks the library that `nvptx-emulate --check` preloads what an allocation is for.

use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

type Ask = unsafe extern "C" fn(&mut u64) -> *const c_char;

// SAFETY: the name is a C string, and `src/mappings` defines it with this type. Null is `None`.
static ASK: LazyLock<Option<Ask>> = LazyLock::new(|| unsafe {
    std::mem::transmute::<*mut c_void, _>(libc::dlsym(libc::RTLD_DEFAULT, c"nvptx_filters_mapping".as_ptr()))
});

/// The exact size and the name of the mapping that this thread allocates so many bytes for, if any.
pub fn mapping_of(mut size: u64) -> Option<(u64, String)> {
    // SAFETY: the function takes any size, and gives null or a C string that lasts.
    let name = unsafe { CStr::from_ptr(Some((*ASK)?(&mut size)).filter(|name| !name.is_null())?) };
    Some((size, name.to_string_lossy().into_owned()))
}
