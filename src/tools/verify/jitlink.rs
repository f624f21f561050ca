//! NVIDIA's nvJitLink library, as a stand-in for ptxas and nvlink.
//!
//! Its work is done in a second process of our own, the helper: a library cannot be timed out, may
//! crash, and this one writes some link errors straight to standard error.

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, mem, ptr};

use crate::error::{Error, Result};
use crate::io::dylib::Library;
use crate::ptx::target::TARGETS;

/// The first argument of a helper. Then come the library, and either `--help` or the file to
/// write, options that start with `-`, and inputs.
pub const HELPER_FLAG: &str = "--nvjitlink-helper";

type Handle = *mut c_void;
type Status = c_int;
type Version = unsafe extern "C" fn(*mut u32, *mut u32) -> Status;
type Create = unsafe extern "C" fn(*mut Handle, u32, *const *const c_char) -> Status;
type AddData = unsafe extern "C" fn(Handle, c_int, *const u8, usize, *const c_char) -> Status;
type Complete = unsafe extern "C" fn(Handle) -> Status;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> Status;
type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> Status;

const INPUT_CUBIN: c_int = 1;
const INPUT_PTX: c_int = 2;

/// The file that `name` loads, and its release. An `Err` is the dynamic linker's message.
pub fn identify(name: &Path) -> Result<(PathBuf, (u32, u32)), String> {
    let library = Library::open(name)?;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the type is that of `nvJitLink.h`, and the pointers are to live variables. `dladdr`
    // fills in a plain struct, with a name that lasts because the library is never unloaded.
    let file = unsafe {
        let version: Version = library.function(c"nvJitLinkVersion")?;
        version(&mut major, &mut minor);
        let mut info: libc::Dl_info = mem::zeroed();
        libc::dladdr(version as *const c_void, &mut info);
        (!info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))
    };
    Ok((file.map_or(name, |file| Path::new(OsStr::from_bytes(file.to_bytes()))).into(), (major, minor)))
}

/// The work of a helper, given the arguments after `HELPER_FLAG`: whether it succeeded, and the log.
pub fn serve(arguments: &[OsString]) -> Result<(bool, Vec<u8>)> {
    let [library, output, rest @ ..] = arguments else {
        return Err(Error::new(format!("{HELPER_FLAG} is for internal use")));
    };
    let library = Library::open(library).map_err(Error::new)?;
    if output == "--help" {
        let mut listing = String::new();
        for (target, _) in TARGETS {
            if Link::new(library, &[format!("-arch={target}").as_ref()])?.healthy {
                listing += &format!("'{target}'\n");
            }
        }
        return Ok((true, listing.into()));
    }
    let (options, inputs): (Vec<_>, Vec<_>) =
        rest.iter().map(OsString::as_os_str).partition(|argument| argument.as_bytes().starts_with(b"-"));
    let mut link = Link::new(library, &options)?;
    for input in inputs {
        link.add(input, fs::read(input).map_err(|error| Error::io(input.display(), &error))?)?;
    }
    link.complete()?;
    if link.healthy {
        let code = link.fetch(c"nvJitLinkGetLinkedCubinSize", c"nvJitLinkGetLinkedCubin")?;
        fs::write(output, code).map_err(|error| Error::io(output.display(), &error))?;
    }
    let mut log = link.fetch(c"nvJitLinkGetInfoLogSize", c"nvJitLinkGetInfoLog")?;
    log.extend(link.fetch(c"nvJitLinkGetErrorLogSize", c"nvJitLinkGetErrorLog")?);
    log.retain(|&byte| byte != 0);
    Ok((link.healthy, log))
}

/// Never destroyed: the helper ends soon after.
struct Link {
    library: Library,
    handle: Handle,
    /// No step has failed. After one has, only the logs may be asked for.
    healthy: bool,
    /// The library may point into these until the link is complete.
    lent: Vec<Vec<u8>>,
}

impl Link {
    fn new(library: Library, options: &[&OsStr]) -> Result<Self> {
        let lent: Vec<_> = options.iter().map(|option| terminated(option)).collect();
        let pointers: Vec<_> = lent.iter().map(|option| option.as_ptr().cast()).collect();
        let mut handle = ptr::null_mut();
        // SAFETY: the type is that of `nvJitLink.h`; there are that many strings, each ending in NUL.
        let status = unsafe {
            let create: Create = library.function(c"nvJitLinkCreate").map_err(Error::new)?;
            create(&mut handle, pointers.len() as u32, pointers.as_ptr())
        };
        Ok(Self { library, handle, healthy: status == 0, lent })
    }

    fn add(&mut self, name: &OsStr, mut data: Vec<u8>) -> Result<()> {
        let kind = if data.starts_with(b"\x7fELF") { INPUT_CUBIN } else { INPUT_PTX };
        data.extend((kind == INPUT_PTX).then_some(0));
        let name = terminated(name);
        // SAFETY: the type is that of `nvJitLink.h`, the handle is healthy, the name ends in NUL,
        // and both buffers are kept.
        unsafe {
            let add: AddData = self.library.function(c"nvJitLinkAddData").map_err(Error::new)?;
            self.healthy =
                self.healthy && add(self.handle, kind, data.as_ptr(), data.len(), name.as_ptr().cast()) == 0;
        }
        self.lent.extend([data, name]);
        Ok(())
    }

    fn complete(&mut self) -> Result<()> {
        // SAFETY: the type is that of `nvJitLink.h`, and the handle is healthy.
        unsafe {
            let complete: Complete = self.library.function(c"nvJitLinkComplete").map_err(Error::new)?;
            self.healthy = self.healthy && complete(self.handle) == 0;
        }
        Ok(())
    }

    /// Calls one of the pairs of functions that give a size, and then that many bytes.
    fn fetch(&self, size_name: &CStr, bytes_name: &CStr) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the types are those of `nvJitLink.h`, the handle is not null, and the buffer has
        // the size that the library asked for, and room for a NUL.
        unsafe {
            let get_size: GetSize = self.library.function(size_name).map_err(Error::new)?;
            let get_bytes: GetBytes = self.library.function(bytes_name).map_err(Error::new)?;
            if self.handle.is_null() || get_size(self.handle, &mut size) != 0 || size == 0 {
                return Ok(Vec::new());
            }
            let mut bytes = vec![0; size + 1];
            get_bytes(self.handle, bytes.as_mut_ptr());
            bytes.truncate(size);
            Ok(bytes)
        }
    }
}

fn terminated(argument: &OsStr) -> Vec<u8> {
    CString::new(argument.as_bytes()).unwrap_or_default().into_bytes_with_nul()
}
