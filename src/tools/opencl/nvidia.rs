//! The compiler library that comes with NVIDIA's driver. It works without a GPU.

use std::env;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::ptr::null_mut;

use bstr::ByteSlice;

use super::attempt::{Attempt, Outcome};
use super::isolate::{self, Answer, Request};
use super::options::{BuildOptions, DEFAULT_ARCHITECTURE};
use super::program::Program;
use crate::error::Result;
use crate::io::dylib::Library;

/// Since driver 535, and before it.
const NAMES: [&str; 2] = ["libnvidia-nvvm.so.4", "libnvidia-compiler.so"];
const SYSTEM_FOLDERS: [&str; 5] = [
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib/powerpc64le-linux-gnu",
    "/usr/lib64",
    "/usr/lib",
];

type CompileProgram = unsafe extern "C" fn(
    sources: *const *const c_char,
    count: c_uint,
    lengths: *const usize,
    options: *const c_char,
    log: *mut *mut c_char,
    ptx: *mut *mut c_char,
) -> c_int;
type Free = unsafe extern "C" fn(*mut c_char);

pub fn compile(path: Option<&Path>, program: &Program, options: &BuildOptions) -> Result<Attempt> {
    let with_architecture = |architecture: Option<&str>| {
        let language = format!("-cl-nv-cstd={}", options.language());
        let mut own = vec![language.as_str()];
        own.extend(architecture.into_iter().flat_map(|architecture| ["-cl-nv-arch", architecture]));
        own.extend((!options.narrow_addresses).then_some("-nv-m64"));
        let string = options.nvidia_string(&own, &program.include_folders)?;
        let request = Request { backend: "nvidia", path, options: &string, text: &program.text };
        isolate::attempt("NVIDIA's compiler library".into(), &request)
    };
    match with_architecture(options.architecture.as_deref().or(Some(DEFAULT_ARCHITECTURE)))? {
        // Each driver drops old architectures. One that has dropped ours picks its own oldest.
        Attempt::Ran { log, outcome: Outcome::Rejected, .. }
            if options.architecture.is_none()
                && log.contains_str(DEFAULT_ARCHITECTURE.replace("sm_", "-arch=compute_")) =>
        {
            with_architecture(None)
        }
        attempt => Ok(attempt),
    }
}

/// Runs in the helper.
pub fn answer(request: &Request) -> Answer {
    match Compiler::find(request.path) {
        Ok(compiler) => Answer::Ran(compiler.compile(request.text, request.options)),
        Err(why) => Answer::Unavailable(why),
    }
}

struct Compiler {
    compile: CompileProgram,
    free_log: Free,
    free_ptx: Free,
}

impl Compiler {
    /// `path` is the library, or a folder that holds it.
    fn find(path: Option<&Path>) -> Result<Self, String> {
        let candidates = match path {
            Some(folder) if folder.is_dir() => libraries_in(folder),
            // Without a slash, `dlopen` would search for it.
            Some(file) => return Self::open(&path::absolute(file).unwrap_or(file.into())),
            // The older library has the driver's version in its name, and often no link without it.
            None => {
                let searched = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
                let folders = env::split_paths(&searched).chain(SYSTEM_FOLDERS.map(PathBuf::from));
                NAMES.map(PathBuf::from).into_iter().chain(folders.flat_map(|f| libraries_in(&f))).collect()
            }
        };
        let place = path.map_or(String::new(), |folder| format!(" in {}", folder.display()));
        let mut why = format!("found neither {} nor {}{place}", NAMES[0], NAMES[1]);
        for candidate in candidates {
            match Self::open(&candidate) {
                Ok(compiler) => return Ok(compiler),
                Err(message) if candidate.components().count() > 1 => why = message,
                Err(_) => {}
            }
        }
        Err(why)
    }

    fn open(path: &Path) -> Result<Self, String> {
        let library = Library::open(path)?;
        // SAFETY: these are the signatures of both generations of the library.
        unsafe {
            Ok(Self {
                compile: library.function(c"NvCliCompileProgram")?,
                free_log: library.function(c"NvCliCompileLogFree")?,
                free_ptx: library.function(c"NvCliCompiledProgramFree")?,
            })
        }
    }

    fn compile(&self, text: &[u8], options: &CStr) -> Outcome {
        let terminated = [text, b"\0"].concat();
        let (mut log, mut ptx) = (null_mut(), null_mut());
        let take = |string: *mut c_char, free: Free| {
            // SAFETY: it is null, or a string of the library's that is read and then freed once.
            (!string.is_null())
                .then(|| unsafe { (CStr::from_ptr(string).to_bytes().to_vec(), free(string)).0 })
        };
        // SAFETY: one source of this length, options that end in NUL, and two live pointers to set.
        let status = unsafe {
            (self.compile)(&terminated.as_ptr().cast(), 1, &text.len(), options.as_ptr(), &mut log, &mut ptx)
        };
        take(log, self.free_log).inspect(|log| isolate::log(log));
        if status == 0 {
            Outcome::Ptx(take(ptx, self.free_ptx).unwrap_or_default())
        } else {
            Outcome::Rejected
        }
    }
}

/// The newer generation first, and within each the later version.
fn libraries_in(folder: &Path) -> Vec<PathBuf> {
    let is_library = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().as_bytes();
        NAMES.iter().any(|known| name.starts_with(known.trim_end_matches(".4").as_bytes()))
    };
    let mut paths: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(is_library);
    paths.sort_by(|a, b| b.cmp(a));
    paths
}
