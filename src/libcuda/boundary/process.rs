//! What the dynamic linker knows about the process in which we are a guest.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use crate::device::Device;

/// The path by which this library was loaded.
pub fn own_path() -> Option<PathBuf> {
    // SAFETY: zeros are a valid `Dl_info`. `dladdr` fills it in, with a name that lasts while we are loaded.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(own_path as *const c_void, &mut info);
        CStr::from_ptr(Some(info.dli_fname).filter(|name| !name.is_null())?)
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

/// For `--unified-memory`.
pub fn open_to_kernels(device: &Device) {
    // SAFETY: the user has asked for it, and the kernels are the program's own code.
    unsafe { device.services().memory.unify() }
}

pub fn has_clang_offloading() -> bool {
    // SAFETY: the name is a C string.
    !unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__tgt_register_lib".as_ptr()) }.is_null()
}

/// Whether libgomp has a copy of this host address on a device.
pub fn is_mapped_by_libgomp(address: u64, ordinal: usize) -> bool {
    /// libgomp may hold its lock while it waits for the very kernel that we ask about.
    const LONGEST_WAIT: Duration = Duration::from_secs(3);
    type IsPresent = unsafe extern "C" fn(usize, c_int) -> c_int;
    // SAFETY: the names are C strings, `RTLD_NOLOAD` runs no code, and OpenMP gives the function this
    // type. It never follows the address.
    let ask = move || unsafe {
        let library = libc::dlopen(c"libgomp.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        let function = libc::dlsym(library, c"omp_target_is_present".as_ptr());
        let is_present = std::mem::transmute::<*mut c_void, Option<IsPresent>>(function);
        is_present.is_some_and(|is_present| is_present(address as usize, ordinal as c_int) != 0)
    };
    let (sender, answer) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || sender.send(ask()));
    answer.recv_timeout(LONGEST_WAIT).unwrap_or(false)
}
