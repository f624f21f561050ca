//! The OpenCL runtime, through the ICD loader. On NVIDIA's platform a program's binary is PTX.

use std::ffi::{CStr, c_char, c_void};
use std::path::{self, Path};
use std::ptr::{null, null_mut};

use bstr::ByteSlice;

use super::attempt::{Attempt, Outcome};
use super::isolate::{self, Answer, Request};
use super::options::BuildOptions;
use super::program::Program;
use crate::error::Result;
use crate::io::dylib::Library;

pub const NAME: &str = "runtime";
const LOADER: &str = "libOpenCL.so.1";

const CL_DEVICE_NOT_FOUND: i32 = -1;
const CL_BUILD_PROGRAM_FAILURE: i32 = -11;
const CL_INVALID_BUILD_OPTIONS: i32 = -43;
const CL_PLATFORM_NOT_FOUND_KHR: i32 = -1001;
const CL_DEVICE_TYPE_GPU: u64 = 4;
const CL_PLATFORM_NAME: u32 = 0x0902;
const CL_PLATFORM_VENDOR: u32 = 0x0903;
const CL_PROGRAM_BINARY_SIZES: u32 = 0x1165;
const CL_PROGRAM_BINARIES: u32 = 0x1166;
const CL_PROGRAM_BUILD_LOG: u32 = 0x1183;

/// A platform, device, context or program. None is released: the helper ends instead.
type Handle = *mut c_void;
type NoCallback = *const c_void;
type GetInfo = unsafe extern "C" fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32;

/// The functions of `CL/cl.h` that it takes to build a program.
struct Loader {
    platforms: unsafe extern "C" fn(u32, *mut Handle, *mut u32) -> i32,
    platform_info: GetInfo,
    devices: unsafe extern "C" fn(Handle, u64, u32, *mut Handle, *mut u32) -> i32,
    context: unsafe extern "C" fn(*const isize, u32, *const Handle, NoCallback, Handle, *mut i32) -> Handle,
    program: unsafe extern "C" fn(Handle, u32, *const *const c_char, *const usize, *mut i32) -> Handle,
    build: unsafe extern "C" fn(Handle, u32, *const Handle, *const c_char, NoCallback, Handle) -> i32,
    build_info: unsafe extern "C" fn(Handle, Handle, u32, usize, *mut c_void, *mut usize) -> i32,
    program_info: GetInfo,
}

pub fn compile(loader: Option<&Path>, program: &Program, options: &BuildOptions) -> Result<Attempt> {
    if options.narrow_addresses {
        return Ok(Attempt::Unavailable(
            "it has the address size of its device, and cannot honour -m32".into(),
        ));
    }
    // The runtime has defaults of its own, from its device.
    let language = options.language.as_ref().map(|language| format!("-cl-std={language}"));
    let architecture = options.architecture.iter().flat_map(|architecture| ["-cl-nv-arch", architecture]);
    let own: Vec<_> = language.as_deref().into_iter().chain(architecture).collect();
    let string = options.nvidia_string(&own, &program.include_folders)?;
    let request = Request { backend: NAME, path: loader, options: &string, text: &program.text };
    isolate::attempt("NVIDIA's OpenCL runtime".into(), &request)
}

/// Runs in the helper.
pub fn answer(request: &Request) -> Answer {
    let loader = request.path.map_or(LOADER.into(), |file| path::absolute(file).unwrap_or(file.into()));
    match Loader::open(&loader).and_then(|loader| Ok((loader.nvidia_device()?, loader))) {
        Ok((device, loader)) => {
            let built = loader.build(device, request.text, request.options);
            Answer::Ran(built.unwrap_or_else(|why| Outcome::Broke(format!("failed: {why}"))))
        }
        Err(why) => Answer::Unavailable(why),
    }
}

impl Loader {
    fn open(path: &Path) -> Result<Self, String> {
        let library = Library::open(path)?;
        // SAFETY: each field has the signature that `CL/cl.h` gives its function.
        unsafe {
            Ok(Self {
                platforms: library.function(c"clGetPlatformIDs")?,
                platform_info: library.function(c"clGetPlatformInfo")?,
                devices: library.function(c"clGetDeviceIDs")?,
                context: library.function(c"clCreateContext")?,
                program: library.function(c"clCreateProgramWithSource")?,
                build: library.function(c"clBuildProgram")?,
                build_info: library.function(c"clGetProgramBuildInfo")?,
                program_info: library.function(c"clGetProgramInfo")?,
            })
        }
    }

    fn all_platforms(&self) -> Result<Vec<Handle>, String> {
        let mut count = 0;
        // SAFETY: no list, and a live count.
        match unsafe { (self.platforms)(0, null_mut(), &mut count) } {
            CL_PLATFORM_NOT_FOUND_KHR => count = 0,
            code => check("clGetPlatformIDs", code)?,
        }
        let mut platforms = vec![null_mut(); count as usize];
        if count > 0 {
            // SAFETY: the list has room for `count`.
            check("clGetPlatformIDs", unsafe {
                (self.platforms)(count, platforms.as_mut_ptr(), null_mut())
            })?;
        }
        Ok(platforms)
    }

    fn nvidia_device(&self) -> Result<Handle, String> {
        let mut others = Vec::new();
        for platform in self.all_platforms()? {
            let info = |what| {
                // SAFETY: the platform is the loader's, and `query` gives a buffer of the size.
                query(|size, buffer, needed| unsafe {
                    (self.platform_info)(platform, what, size, buffer, needed)
                })
            };
            if !info(CL_PLATFORM_VENDOR).contains_str("NVIDIA") {
                others.push(info(CL_PLATFORM_NAME).to_str_lossy().into_owned());
                continue;
            }
            let mut device = null_mut();
            // SAFETY: there is room for the one device that is asked for.
            return match unsafe { (self.devices)(platform, CL_DEVICE_TYPE_GPU, 1, &mut device, null_mut()) } {
                CL_DEVICE_NOT_FOUND => Err("the NVIDIA OpenCL platform has no GPU".into()),
                code => check("clGetDeviceIDs", code).map(|()| device),
            };
        }
        let found = if others.is_empty() { String::new() } else { format!(", only {}", others.join(", ")) };
        Err(format!("there is no NVIDIA OpenCL platform{found}"))
    }

    fn build(&self, device: Handle, text: &[u8], options: &CStr) -> Result<Outcome, String> {
        let mut code = 0;
        // SAFETY: every handle was checked when it was made, each list has the one element that
        // its count says, and the binary's buffer has the size that the runtime gave.
        unsafe {
            let context = (self.context)(null(), 1, &device, null(), null_mut(), &mut code);
            check("clCreateContext", code)?;
            let program = (self.program)(context, 1, &text.as_ptr().cast(), &text.len(), &mut code);
            check("clCreateProgramWithSource", code)?;
            let built = (self.build)(program, 1, &device, options.as_ptr(), null(), null_mut());
            isolate::log(&query(|size, buffer, needed| {
                (self.build_info)(program, device, CL_PROGRAM_BUILD_LOG, size, buffer, needed)
            }));
            match built {
                CL_BUILD_PROGRAM_FAILURE => return Ok(Outcome::Rejected),
                CL_INVALID_BUILD_OPTIONS => return Err(format!("it refuses the options {options:?}")),
                code => check("clBuildProgram", code)?,
            }
            let get_word = |what, word: *mut c_void| {
                check(
                    "clGetProgramInfo",
                    (self.program_info)(program, what, size_of::<usize>(), word, null_mut()),
                )
            };
            let mut size = 0usize;
            get_word(CL_PROGRAM_BINARY_SIZES, (&raw mut size).cast())?;
            let mut binary = vec![0u8; size];
            let mut buffer = binary.as_mut_ptr();
            get_word(CL_PROGRAM_BINARIES, (&raw mut buffer).cast())?;
            Ok(Outcome::Ptx(binary))
        }
    }
}

fn check(function: &str, code: i32) -> Result<(), String> {
    if code == 0 { Ok(()) } else { Err(format!("{function} returned error {code}")) }
}

/// A string by OpenCL's two calls, for its size and then for its bytes. Empty when there is none.
fn query(get: impl Fn(usize, *mut c_void, *mut usize) -> i32) -> Vec<u8> {
    let mut size = 0;
    get(0, null_mut(), &mut size);
    let mut bytes = vec![0u8; size];
    if size > 0 {
        get(size, bytes.as_mut_ptr().cast(), null_mut());
    }
    bytes.truncate(bytes.find_byte(0).unwrap_or(size));
    bytes
}
