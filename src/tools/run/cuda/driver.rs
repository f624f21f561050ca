//! Safe wrappers of the driver's objects: the GPU, a context on it and the JIT linker.

use std::ffi::{CStr, CString, c_int, c_void};
use std::io;
use std::ptr::{self, null_mut};

use super::api::*;
use crate::error::Error;
use crate::io::dylib::Library;
use crate::run::device::Launch;

const LIBRARY: &str = "libcuda.so.1";
const LOG_BYTES: usize = 1 << 20;

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::new(format!("{} failed: {failure}", failure.function()))
    }
}

/// Why there is no GPU to use.
pub enum NoGpu {
    /// This machine has no driver, or no device.
    Absent(String),
    /// It has a driver that does not work.
    Broken(Error),
}

impl From<NoGpu> for Error {
    fn from(why: NoGpu) -> Self {
        match why {
            NoGpu::Absent(why) => Self::new(why),
            NoGpu::Broken(error) => error,
        }
    }
}

/// The first device that the driver shows.
#[derive(Clone, Copy)]
pub struct Gpu {
    api: Api,
    device: CUdevice,
}

impl Gpu {
    pub fn open() -> Result<Self, NoGpu> {
        let api = Api(Library::open(LIBRARY).map_err(|message| {
            // `dlopen` gives no code. The process never sets a locale, so these words are fixed.
            if message.contains(&format!("{LIBRARY}: ")) && message.ends_with("No such file or directory") {
                NoGpu::Absent(format!("no CUDA driver: {LIBRARY} was not found"))
            } else {
                NoGpu::Broken(Error::new(format!("cannot load the CUDA driver: {message}")))
            }
        })?);
        let mut device = 0;
        // SAFETY: the one pointer is to a live integer.
        let opened = unsafe { api.cuInit(0).and_then(|()| api.cuDeviceGet(&mut device, 0)) };
        opened.map(|()| Self { api, device }).map_err(|failure| match failure.code() {
            Some(CUDA_ERROR_NO_DEVICE | CUDA_ERROR_STUB_LIBRARY) => {
                NoGpu::Absent(Error::from(failure).to_string())
            }
            _ => NoGpu::Broken(failure.into()),
        })
    }

    /// The compute capability as a number: 90 for sm_90.
    pub fn architecture(self) -> Status<u32> {
        let major = self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(major * 10 + self.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
    }

    /// How many threads it can hold at once, each of which gets a stack.
    pub fn resident_threads(self) -> Status<u64> {
        let multiprocessors = self.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let threads = self.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        Ok(u64::from(multiprocessors) * u64::from(threads))
    }

    pub fn name(self) -> Status<String> {
        let mut name = [0u8; 256];
        // SAFETY: the buffer has the length that is given.
        unsafe { self.api.cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, self.device) }?;
        Ok(text_until_nul(&name))
    }

    /// The CUDA release that the driver belongs to, such as `12.2`.
    pub fn driver_release(self) -> Status<String> {
        let mut version = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { self.api.cuDriverGetVersion(&mut version) }?;
        Ok(format!("{}.{}", version / 1000, version % 1000 / 10))
    }

    fn attribute(self, attribute: CUdevice_attribute) -> Status<u32> {
        let mut value = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { self.api.cuDeviceGetAttribute(&mut value, attribute, self.device) }?;
        Ok(value as u32)
    }
}

/// Current on the thread that made it, which it cannot leave. It owns the memory and modules
/// that are made in it: dropping it frees them, and hands over what a faulted kernel printed.
pub struct Context {
    api: Api,
    handle: CUcontext,
}

/// A loaded module, or a kernel of one.
pub struct Linked<'a>(&'a Context, CUmodule);
pub struct Kernel<'a>(&'a Context, CUfunction);

impl Context {
    pub fn new(gpu: Gpu) -> Status<Self> {
        let mut handle = null_mut();
        // SAFETY: the pointer is to a live handle, and the device came from the driver.
        unsafe { gpu.api.cuCtxCreate_v2(&mut handle, 0, gpu.device) }?;
        Ok(Self { api: gpu.api, handle })
    }

    pub fn free_memory(&self) -> Status<u64> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both pointers are to live integers.
        unsafe { self.api.cuMemGetInfo_v2(&mut free, &mut total) }?;
        Ok(free as u64)
    }

    pub fn set_limit(&self, limit: CUlimit, bytes: u64) -> Status {
        // SAFETY: no pointers.
        unsafe { self.api.cuCtxSetLimit(limit, bytes.try_into().unwrap_or(usize::MAX)) }
    }

    pub fn allocate(&self, size: usize) -> Status<CUdeviceptr> {
        let mut address = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { self.api.cuMemAlloc_v2(&mut address, size) }?;
        Ok(address)
    }

    pub fn write(&self, address: CUdeviceptr, bytes: &[u8]) -> Status {
        // SAFETY: the host side is a slice; the driver checks the device side.
        unsafe { self.api.cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), bytes.len()) }
    }

    /// Reports the kernel's fault, and hands over what it printed.
    pub fn wait(&self) -> Status {
        // SAFETY: no pointers.
        unsafe { self.api.cuCtxSynchronize() }
    }

    /// Waits first, as `wait` does.
    pub fn read(&self, address: CUdeviceptr, bytes: &mut [u8]) -> Status {
        // SAFETY: the host side is a slice; the driver checks the device side.
        unsafe { self.api.cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, bytes.len()) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and all that borrows from it is gone. A failure here only
        // repeats the kernel's fault.
        let _ = unsafe { self.api.cuCtxDestroy_v2(self.handle) };
    }
}

impl<'a> Linked<'a> {
    pub fn global(&self, name: &[u8]) -> Status<CUdeviceptr> {
        let (name, mut address, mut size) = (c_string(name), 0, 0);
        // SAFETY: the module lives as long as its context, the name ends in NUL, and the integers are live.
        unsafe { self.0.api.cuModuleGetGlobal_v2(&mut address, &mut size, self.1, name.as_ptr()) }?;
        Ok(address)
    }

    pub fn kernel(&self, name: &[u8]) -> Status<Kernel<'a>> {
        let (name, mut function) = (c_string(name), null_mut());
        // SAFETY: the module lives as long as its context, and the name ends in NUL.
        unsafe { self.0.api.cuModuleGetFunction(&mut function, self.1, name.as_ptr()) }?;
        Ok(Kernel(self.0, function))
    }
}

impl Kernel<'_> {
    pub fn allow_dynamic_shared(&self, bytes: u32) -> Status {
        let (attribute, bytes) =
            (CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes.try_into().unwrap_or(c_int::MAX));
        // SAFETY: the function lives as long as its context.
        unsafe { self.0.api.cuFuncSetAttribute(self.1, attribute, bytes) }
    }

    pub fn start(&self, launch: &Launch) -> Status {
        let mut parameters: Vec<*mut c_void> =
            launch.arguments.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
        let list = if parameters.is_empty() { null_mut() } else { parameters.as_mut_ptr() };
        let ([width, height, depth], [x, y, z], shared) = (launch.grid, launch.block, launch.shared_bytes);
        // SAFETY: the function lives as long as its context. The driver only reads the arguments,
        // during the call, and as many bytes as the kernel declares, which a `Launch` has.
        unsafe {
            self.0.api.cuLaunchKernel(
                self.1,
                width,
                height,
                depth,
                x,
                y,
                z,
                shared,
                null_mut(),
                list,
                null_mut(),
            )
        }
    }
}

/// The driver keeps pointers to the options, their values and the log for the linker's whole life,
/// and writes through them, so they are held here as raw allocations.
pub struct Linker<'a> {
    context: &'a Context,
    handle: CUlinkState,
    options: *mut [CUjit_option],
    values: *mut [*mut c_void],
    log: *mut [u8],
}

impl<'a> Linker<'a> {
    /// `settings` are options whose values are numbers.
    pub fn new(context: &'a Context, settings: &[(CUjit_option, u32)]) -> Status<Self> {
        let log = Box::into_raw(vec![0u8; LOG_BYTES].into_boxed_slice());
        let (options, values): (Vec<_>, Vec<_>) = [(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, LOG_BYTES as u32)]
            .iter()
            .chain(settings)
            .map(|&(option, value)| (option, ptr::without_provenance_mut::<c_void>(value as usize)))
            .chain([(CU_JIT_ERROR_LOG_BUFFER, log.cast())])
            .unzip();
        let (options, values) = (Box::into_raw(options.into()), Box::into_raw(values.into()));
        let mut linker = Self { context, handle: null_mut(), options, values, log };
        let mut handle = null_mut();
        // SAFETY: both arrays have this length, and they and the log outlive the handle.
        unsafe {
            context.api.cuLinkCreate_v2(options.len() as u32, options.cast(), values.cast(), &mut handle)
        }?;
        linker.handle = handle;
        Ok(linker)
    }

    /// Compiles one module. `name` is what the log calls it.
    pub fn add(&mut self, ptx: &[u8], name: &str) -> Status {
        let (name, mut text) = (c_string(name.as_bytes()), [ptx, b"\0"].concat());
        let (api, data, size) = (self.context.api, text.as_mut_ptr().cast(), text.len());
        // SAFETY: the text and the name end in NUL, and the driver keeps neither.
        unsafe {
            api.cuLinkAddData_v2(
                self.handle,
                CU_JIT_INPUT_PTX,
                data,
                size,
                name.as_ptr(),
                0,
                null_mut(),
                null_mut(),
            )
        }
    }

    pub fn link_and_load(&mut self) -> Status<Linked<'a>> {
        let (mut cubin, mut size, mut module) = (null_mut(), 0, null_mut());
        // SAFETY: the pointers are to live values, and the cubin lasts as long as the linker.
        unsafe {
            self.context.api.cuLinkComplete(self.handle, &mut cubin, &mut size)?;
            self.context.api.cuModuleLoadData(&mut module, cubin)?;
        }
        Ok(Linked(self.context, module))
    }

    pub fn error_log(&self) -> String {
        // SAFETY: the log is live, and the driver writes to it only during a call.
        text_until_nul(unsafe { &*self.log })
    }
}

impl Drop for Linker<'_> {
    fn drop(&mut self) {
        // SAFETY: a handle is live unless it is null. The rest came from `Box::into_raw`, and the
        // driver is done with them once the linker is destroyed.
        unsafe {
            if !self.handle.is_null() {
                let _ = self.context.api.cuLinkDestroy(self.handle);
            }
            drop((Box::from_raw(self.options), Box::from_raw(self.values), Box::from_raw(self.log)));
        }
    }
}

/// The driver prints for the kernel through C's `stdout`, which has a buffer of its own.
pub fn flush_kernel_output() -> io::Result<()> {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library sets `stdout` before `main`, and nothing closes it.
    match unsafe { (libc::fflush(stdout), io::Error::last_os_error(), libc::ferror(stdout)) } {
        (0, _, 0) => Ok(()),
        // An earlier write failed, and its cause is no longer known.
        (0, _, _) if reader_has_gone() => Err(io::ErrorKind::BrokenPipe.into()),
        (0, _, _) => Err(io::Error::other("some of the program's output was lost")),
        (_, error, _) => Err(error),
    }
}

fn reader_has_gone() -> bool {
    let mut output = libc::pollfd { fd: libc::STDOUT_FILENO, events: 0, revents: 0 };
    // SAFETY: the pointer is to one live `pollfd`.
    unsafe { libc::poll(&mut output, 1, 0) == 1 && output.revents & libc::POLLERR != 0 }
}

/// Ends the process without the driver's exit handlers, which may wait for a running kernel.
pub fn exit_abandoning_kernel(status: u8) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status.into()) }
}

fn c_string(text: &[u8]) -> CString {
    CString::new(text.iter().copied().filter(|&byte| byte != 0).collect::<Vec<_>>()).unwrap_or_default()
}

fn text_until_nul(bytes: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)).into_owned()
}
