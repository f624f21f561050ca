//! Asks the library that `nvptx-emulate --check` preloads what an allocation is for.

use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

type Ask = unsafe extern "C" fn(&mut u64, &mut u64) -> *const c_char;
type AskForVariable = unsafe extern "C" fn(*const u8, usize) -> usize;

// SAFETY: the name is a C string, and `src/mappings` defines it with this type. Null is `None`.
static ASK: LazyLock<Option<Ask>> = LazyLock::new(|| unsafe {
    std::mem::transmute::<*mut c_void, _>(libc::dlsym(libc::RTLD_DEFAULT, c"nvptx_filters_mapping".as_ptr()))
});

// SAFETY: as above.
static ASK_FOR_VARIABLE: LazyLock<Option<AskForVariable>> = LazyLock::new(|| unsafe {
    std::mem::transmute::<*mut c_void, _>(libc::dlsym(libc::RTLD_DEFAULT, c"nvptx_filters_variable".as_ptr()))
});

/// Where the host has a variable that GCC has put on both sides.
pub fn host_copy_of(name: &[u8]) -> Option<u64> {
    // SAFETY: the function only reads the name.
    Some(unsafe { (*ASK_FOR_VARIABLE)?(name.as_ptr(), name.len()) } as u64).filter(|&address| address != 0)
}

/// The exact size, the host's address and the name of the mapping that this thread allocates so many bytes
/// for, if any.
pub fn mapping_of(mut size: u64) -> Option<(u64, u64, String)> {
    let mut host = 0;
    // SAFETY: the function takes any size, and gives null or a C string that lasts.
    let name = unsafe { CStr::from_ptr(Some((*ASK)?(&mut size, &mut host)).filter(|name| !name.is_null())?) };
    Some((size, host, name.to_string_lossy().into_owned()))
}
