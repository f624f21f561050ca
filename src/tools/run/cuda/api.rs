//! The part of NVIDIA's `cuda.h` that the launcher uses, under the header's own names.
//! `t/corpus/run-bindings.t` turns each declaration here into an assertion against the header.

#![allow(non_camel_case_types, non_snake_case, clippy::too_many_arguments)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::fmt::{self, Display};
use std::ptr;

use crate::io::dylib::Library;

pub type CUresult = c_uint;
pub type CUdevice = c_int;
pub type CUdeviceptr = u64;
pub type CUdevice_attribute = c_uint;
pub type CUfunction_attribute = c_uint;
pub type CUlimit = c_uint;
pub type CUjit_option = c_uint;
pub type CUjitInputType = c_uint;
pub type CUcontext = *mut c_void;
pub type CUlinkState = *mut c_void;
pub type CUmodule = *mut c_void;
pub type CUfunction = *mut c_void;
pub type CUstream = *mut c_void;

pub const CUDA_SUCCESS: CUresult = 0;
pub const CUDA_ERROR_INVALID_VALUE: CUresult = 1;
pub const CUDA_ERROR_OUT_OF_MEMORY: CUresult = 2;
pub const CUDA_ERROR_STUB_LIBRARY: CUresult = 34;
pub const CUDA_ERROR_NO_DEVICE: CUresult = 100;
pub const CUDA_ERROR_UNSUPPORTED_PTX_VERSION: CUresult = 222;
pub const CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: CUdevice_attribute = 16;
pub const CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: CUdevice_attribute = 39;
pub const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: CUdevice_attribute = 75;
pub const CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: CUdevice_attribute = 76;
pub const CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: CUfunction_attribute = 8;
pub const CU_LIMIT_STACK_SIZE: CUlimit = 0;
pub const CU_LIMIT_MALLOC_HEAP_SIZE: CUlimit = 2;
pub const CU_JIT_ERROR_LOG_BUFFER: CUjit_option = 5;
pub const CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: CUjit_option = 6;
pub const CU_JIT_OPTIMIZATION_LEVEL: CUjit_option = 7;
pub const CU_JIT_GENERATE_DEBUG_INFO: CUjit_option = 11;
pub const CU_JIT_GENERATE_LINE_INFO: CUjit_option = 13;
pub const CU_JIT_INPUT_PTX: CUjitInputType = 1;

/// The driver's library. An entry point is looked up when it is called, so that one which is
/// wanted only for a message need not exist.
#[derive(Clone, Copy)]
pub struct Api(pub Library);

macro_rules! entry_points {
    ($(fn $name:ident($($parameter:ident: $type:ty),*);)*) => {
        impl Api {$(
            /// # Safety
            ///
            /// The arguments must be as `cuda.h` asks.
            pub unsafe fn $name(self, $($parameter: $type),*) -> Status {
                let name = CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes());
                // SAFETY: the type is the header's, and the caller vouches for the arguments.
                let code = unsafe {
                    let function = self.0.function(name.unwrap_or_default());
                    function.map(|function: unsafe extern "C" fn($($type),*) -> CUresult| function($($parameter),*))
                };
                match code {
                    Ok(CUDA_SUCCESS) => Ok(()),
                    cause => Err(Failure { api: self, function: stringify!($name), cause }),
                }
            }
        )*}
    };
}

// A plain name is the old ABI, with 32-bit sizes, wherever a `_v2` exists. The header's newest
// `cuCtxCreate` is later still, but only recent drivers have it, and all have this one.
entry_points! {
    fn cuGetErrorName(error: CUresult, name: *mut *const c_char);
    fn cuGetErrorString(error: CUresult, text: *mut *const c_char);
    fn cuInit(flags: c_uint);
    fn cuDriverGetVersion(version: *mut c_int);
    fn cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    fn cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice);
    fn cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    fn cuCtxCreate_v2(context: *mut CUcontext, flags: c_uint, device: CUdevice);
    fn cuCtxDestroy_v2(context: CUcontext);
    fn cuCtxSetLimit(limit: CUlimit, value: usize);
    fn cuCtxSynchronize();
    fn cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    fn cuMemAlloc_v2(address: *mut CUdeviceptr, size: usize);
    fn cuMemcpyHtoD_v2(to: CUdeviceptr, from: *const c_void, size: usize);
    fn cuMemcpyDtoH_v2(to: *mut c_void, from: CUdeviceptr, size: usize);
    fn cuLinkCreate_v2(count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void,
        linker: *mut CUlinkState);
    fn cuLinkAddData_v2(linker: CUlinkState, kind: CUjitInputType, data: *mut c_void, size: usize,
        name: *const c_char, count: c_uint, options: *mut CUjit_option, values: *mut *mut c_void);
    fn cuLinkComplete(linker: CUlinkState, cubin: *mut *mut c_void, size: *mut usize);
    fn cuLinkDestroy(linker: CUlinkState);
    fn cuModuleLoadData(module: *mut CUmodule, image: *const c_void);
    fn cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    fn cuModuleGetGlobal_v2(address: *mut CUdeviceptr, size: *mut usize, module: CUmodule, name: *const c_char);
    fn cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int);
    fn cuLaunchKernel(function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_bytes: c_uint, stream: CUstream,
        parameters: *mut *mut c_void, extra: *mut *mut c_void);
}

pub type Status<T = ()> = Result<T, Failure>;

/// A call that failed. It shows as `invalid argument (CUDA_ERROR_INVALID_VALUE, 1)`.
pub struct Failure {
    api: Api,
    function: &'static str,
    /// The driver's code, or the loader's message when the driver lacks the function.
    cause: Result<CUresult, String>,
}

impl Failure {
    pub fn code(&self) -> Option<CUresult> {
        self.cause.as_ref().ok().copied()
    }

    /// The name that NVIDIA's manual has it under.
    pub fn function(&self) -> &'static str {
        self.function.trim_end_matches("_v2")
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = match &self.cause {
            Ok(code) => *code,
            Err(message) => return f.write_str(message),
        };
        let (mut name, mut text) = (ptr::null(), ptr::null());
        // SAFETY: on success each pointer is set to a static string.
        let words = unsafe {
            let known =
                self.api.cuGetErrorName(code, &mut name).and(self.api.cuGetErrorString(code, &mut text));
            (known.is_ok() && !name.is_null() && !text.is_null())
                .then(|| (CStr::from_ptr(name).to_string_lossy(), CStr::from_ptr(text).to_string_lossy()))
        };
        match words {
            Some((name, text)) => write!(f, "{text} ({name}, {code})"),
            None => write!(f, "CUDA error {code}"),
        }
    }
}
