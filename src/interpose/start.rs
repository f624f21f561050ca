//! What happens before the `main` of each process.

use std::env;
use std::ffi::{CStr, OsStr, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nvptx_filters_ptx::toolkit::{
    FOLDER_VARIABLE, RELEASES, Tool, WRAPPED_VARIABLE, WRAPPER_NAME, runtime_alias,
};

#[used]
#[unsafe(link_section = ".init_array")]
static START: unsafe extern "C" fn(c_int, *const *const c_char) = start;

/// # Safety
/// The pointer is to a C string that lasts.
unsafe fn text(pointer: *const c_char) -> &'static OsStr {
    // SAFETY: the caller's promise.
    OsStr::from_bytes(unsafe { CStr::from_ptr(pointer) }.to_bytes())
}

unsafe extern "C" fn start(count: c_int, words: *const *const c_char) {
    let Some(folder) = env::var_os(FOLDER_VARIABLE).map(PathBuf::from) else { return };
    // SAFETY: glibc gives a constructor the arguments of `main`.
    let words: Vec<_> = (0..count as usize).map(|index| unsafe { text(*words.add(index)) }).collect();
    let Some((name, arguments)) = words.split_first() else { return };
    // SAFETY: the kernel always gives this entry, which is the path that was executed.
    let program = || unsafe { text(libc::getauxval(libc::AT_EXECFN) as *const c_char) };
    // If `exec` fails, as when the session has ended, the program goes on as it is.
    if Tool::named(name).is_some_and(|tool| tool.needs_wrapper(arguments)) {
        if env::var_os(WRAPPED_VARIABLE).is_some() {
            // SAFETY: these tools have started no thread yet.
            unsafe { env::remove_var(WRAPPED_VARIABLE) };
        } else {
            let _ = Command::new(folder.join(WRAPPER_NAME)).arg(program()).args(&words).exec();
        }
    } else if let Some(preload) = preload_against_rpath(&folder) {
        let _ = Command::new("/proc/self/exe").arg0(name).args(arguments).env("LD_PRELOAD", preload).exec();
    }
}

/// The paths of the libraries in this process.
fn libraries() -> Vec<&'static Path> {
    unsafe extern "C" fn add(library: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: `list` is the vector below, and a library that is loaded at start-up keeps its name.
        unsafe { (*list.cast::<Vec<&Path>>()).push(Path::new(text((*library).dlpi_name))) };
        0
    }
    let mut list = Vec::new();
    // SAFETY: `add` takes this list.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut list).cast()) };
    list
}

/// A program's `DT_RPATH` comes before `LD_LIBRARY_PATH`, and may have brought in NVIDIA's runtime.
/// Ours takes its place if it is loaded first.
fn preload_against_rpath(folder: &Path) -> Option<OsString> {
    let libraries = libraries();
    let is_nvidias = |release: &u32| {
        let name = format!("libcudart.so.{release}");
        libraries.iter().any(|path| path.ends_with(&name) && !path.starts_with(folder))
            && !libraries.iter().any(|path| path.ends_with(runtime_alias(*release)))
    };
    let alias = runtime_alias(RELEASES.into_iter().find(is_nvidias)?);
    let mut preload = env::var_os("LD_PRELOAD")?;
    // If it is named there and yet not loaded, another try would fail too.
    if memchr::memmem::find(preload.as_bytes(), alias.as_bytes()).is_some() {
        return None;
    }
    preload.extend([":".as_ref(), OsStr::new(&alias)]);
    Some(preload)
}
