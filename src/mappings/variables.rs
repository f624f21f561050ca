//! Where the host has the variables that the device has too, for the checks that compare the two.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::sync::{Mutex, PoisonError};

use crate::libgomp::real;

const NVIDIA_PTX: c_int = 5;
/// In a variable's size: the device has only a pointer to it.
const IS_LINKED: usize = 1 << (usize::BITS - 1);

/// What GCC lists of the host's side.
#[repr(C)]
struct HostTable {
    functions: [*const c_void; 2],
    /// Each is an address and a size.
    variables: [*const [usize; 2]; 2],
}

/// The start of what `mkoffload` lists of the device's side.
#[repr(C)]
struct DeviceTable {
    modules: *const c_void,
    module_count: c_uint,
    names: *const *const c_char,
    count: c_uint,
}

static VARIABLES: Mutex<Vec<(CString, usize)>> = Mutex::new(Vec::new());

/// # Safety
///
/// The tables must be those of `GOMP_offload_register_ver`, for nvptx.
unsafe fn note_variables(version: c_uint, host: *const HostTable, device: *const usize) {
    // From version 2 of the library on, the mask of `omp requires` comes first.
    let skipped = match version >> 16 {
        1 => 0,
        2 | 3 => 1,
        _ => return,
    };
    // SAFETY: these are the layouts of those versions, and both lists have `count` entries.
    unsafe {
        let ([first, end], table) = ((*host).variables, &*device.add(skipped).cast::<DeviceTable>());
        let count = (end.addr() - first.addr()) / size_of::<[usize; 2]>();
        let mut known = VARIABLES.lock().unwrap_or_else(PoisonError::into_inner);
        for index in (0..count).filter(|_| count == table.count as usize) {
            let [address, size] = *first.add(index);
            if size & IS_LINKED == 0 {
                known.push((CStr::from_ptr(*table.names.add(index)).into(), address));
            }
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn GOMP_offload_register_ver(
    version: c_uint,
    host: *const HostTable,
    target: c_int,
    device: *const usize,
) {
    type Real = unsafe extern "C" fn(c_uint, *const HostTable, c_int, *const usize);
    // SAFETY: the arguments are passed on as they came.
    unsafe {
        if target == NVIDIA_PTX {
            note_variables(version, host, device);
        }
        real::<Real>(c"GOMP_offload_register_ver")(version, host, target, device);
    }
}

/// The driver calls this with a variable's name. It gets 0 unless just one library has such a variable.
#[unsafe(no_mangle)]
unsafe extern "C" fn nvptx_filters_variable(name: *const u8, length: usize) -> usize {
    // SAFETY: the driver passes a slice.
    let name = unsafe { std::slice::from_raw_parts(name, length) };
    let known = VARIABLES.lock().unwrap_or_else(PoisonError::into_inner);
    let mut addresses = known.iter().filter(|(own, _)| own.as_bytes() == name).map(|&(_, address)| address);
    addresses.next().filter(|_| addresses.next().is_none()).unwrap_or(0)
}
