//! libgomp's own entry points, which ours hide.

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::io::Write;
use std::ptr::null_mut;

use crate::clause::Clause;

/// The flag of `GOMP_target_enter_exit_data` that makes it the latter.
pub const EXIT_DATA: c_uint = 2;
pub const ACC_ASYNC_SYNC: c_int = -2;
/// In the upper byte of a kind. libgomp adds one byte less than the alignment to each allocation.
const ALIGNED_TO_8: u16 = 3 << 8;
pub const SLACK: u64 = 7;

pub type StartData = unsafe extern "C" fn(c_int, usize, *mut usize, *mut usize, *mut u16);
pub type MoveData = unsafe extern "C" fn(c_int, usize, *mut usize, *mut usize, *mut u16, c_uint, *mut c_void);
pub type MoveAccData =
    unsafe extern "C" fn(c_int, usize, *mut usize, *mut usize, *mut u16, c_int, c_int, ...);

fn lookup(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: the names are C strings, and `RTLD_NOLOAD` runs no code. The second try is for a
    // libgomp that came with a plug-in, and is not among the libraries that all can see.
    let address = unsafe {
        match libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) {
            next if !next.is_null() => next,
            _ => match libc::dlopen(c"libgomp.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) {
                library if library.is_null() => library,
                library => libc::dlsym(library, name.as_ptr()),
            },
        }
    };
    (!address.is_null()).then_some(address)
}

/// # Safety
///
/// `F` must be the type of a pointer to that function.
pub unsafe fn real<F>(name: &CStr) -> F {
    let Some(address) = lookup(name) else {
        let _ = writeln!(std::io::stderr(), "nvptx-emulate: --check cannot find {name:?} in libgomp.so.1");
        std::process::abort();
    };
    // SAFETY: the caller vouches for the type.
    unsafe { std::mem::transmute_copy(&address) }
}

/// Starts an `omp target data`, whose second mapping lies right after its first.
///
/// # Safety
///
/// As for `Target::move_data`.
pub unsafe fn start_region(device: c_int, clauses: [Clause; 2]) {
    let (mut addresses, mut sizes) =
        (clauses.map(|clause| clause.address), clauses.map(|clause| clause.size));
    let mut kinds = clauses.map(|clause| u16::from(clause.kind));
    // SAFETY: that is the function's type, and each list has two entries.
    unsafe {
        real::<StartData>(c"GOMP_target_data_ext")(
            device,
            2,
            addresses.as_mut_ptr(),
            sizes.as_mut_ptr(),
            kinds.as_mut_ptr(),
        )
    }
}

/// # Safety
///
/// The innermost region must be one of `start_region`.
pub unsafe fn end_region() {
    // SAFETY: that is the function's type.
    unsafe { real::<unsafe extern "C" fn()>(c"GOMP_target_end_data")() }
}

/// Waits for the tasks that an OpenMP construct depends on. False, without waiting, if the construct is for
/// the host, where it may be deferred.
///
/// # Safety
///
/// `depend` must be the list that GCC has made for it.
pub unsafe fn wait_for_dependences(device: c_int, depend: *mut c_void) -> bool {
    const DEFAULT_DEVICE: c_int = -1;
    // SAFETY: these are the functions' types.
    unsafe {
        let ask = |name| real::<unsafe extern "C" fn() -> c_int>(name)();
        let device = if device == DEFAULT_DEVICE { ask(c"omp_get_default_device") } else { device };
        let is_offloaded = (0..ask(c"omp_get_num_devices")).contains(&device);
        if is_offloaded {
            real::<unsafe extern "C" fn(*mut c_void)>(c"GOMP_taskwait_depend")(depend);
        }
        is_offloaded
    }
}

/// Whom a construct is for: an OpenMP device's number, or OpenACC's flags and queue.
#[derive(Clone, Copy)]
pub enum Target {
    OpenMp(c_int),
    OpenAcc { flags: c_int, queue: c_int },
}

impl Target {
    /// libgomp had other names for OpenACC's directives before GCC 12.
    pub fn can_move_data(self) -> bool {
        matches!(self, Target::OpenMp(_)) || lookup(c"GOACC_enter_data").is_some()
    }

    /// `enter data` or `exit data`, with one clause or none.
    ///
    /// # Safety
    ///
    /// The program must have asked for these bytes to be mapped, and copied in this direction.
    pub unsafe fn move_data(self, enters: bool, clause: Option<Clause>) {
        let (mut address, mut size, mut kind) = clause
            .map_or((0, 0, 0), |clause| (clause.address, clause.size, ALIGNED_TO_8 | u16::from(clause.kind)));
        let (count, address, size, kind) =
            (usize::from(clause.is_some()), &raw mut address, &raw mut size, &raw mut kind);
        // SAFETY: these are the functions' types, and each list has `count` entries.
        unsafe {
            match self {
                Target::OpenMp(device) => {
                    let flags = if enters { 0 } else { EXIT_DATA };
                    real::<MoveData>(c"GOMP_target_enter_exit_data")(
                        device,
                        count,
                        address,
                        size,
                        kind,
                        flags,
                        null_mut(),
                    )
                }
                Target::OpenAcc { flags, queue } => {
                    let name = if enters { c"GOACC_enter_data" } else { c"GOACC_exit_data" };
                    real::<MoveAccData>(name)(flags, count, address, size, kind, queue, 0)
                }
            }
        }
    }
}
