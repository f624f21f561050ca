//! Calls into `libcuda.so.1`. A direct dependency on it would break the link of programs that name
//! only the runtime.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_void};
use std::sync::OnceLock;

use crate::status::{Error, Status, say};

/// An argument that is only passed on: a handle, an address, a size or a smaller integer.
pub type Word = usize;

/// `cuLaunchKernel` has this many.
const MOST_ARGUMENTS: usize = 11;
type Entry = unsafe extern "C" fn(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word) -> u32;

thread_local! {
    /// Whether the client called a variant in which stream 0 is the thread's own.
    pub static IS_PER_THREAD: Cell<bool> = const { Cell::new(false) };
}

fn library() -> Status<*mut c_void> {
    static LIBRARY: OnceLock<usize> = OnceLock::new();
    let address = *LIBRARY.get_or_init(|| {
        // SAFETY: the name is a C string.
        let library = unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW) };
        if library.is_null() {
            say("cannot load libcuda.so.1\n  hint: to use the CPU device, run this program under nvptx-emulate");
        }
        library.expose_provenance()
    });
    Some(std::ptr::with_exposed_provenance_mut(address))
        .filter(|_| address != 0)
        .ok_or(Error::INSUFFICIENT_DRIVER)
}

/// A function of the driver, which is looked up when it is first called.
pub struct Function {
    name: &'static str,
    /// For the legacy default stream, and for the thread's own.
    entries: [OnceLock<Option<Entry>>; 2],
}

impl Function {
    pub const fn new(name: &'static str) -> Function {
        Function { name, entries: [OnceLock::new(), OnceLock::new()] }
    }

    /// # Safety
    /// The arguments must be those that `cuda.h` declares for the function.
    pub unsafe fn call(&self, arguments: &[Word]) -> Status {
        let (library, is_per_thread) = (library()?, IS_PER_THREAD.get());
        let find = |suffix: &&str| {
            let name = CString::new([self.name, suffix].concat()).ok()?;
            // SAFETY: the name is a C string, and null is `None`. The driver's functions take only
            // integers and pointers, and C's calling conventions let a caller pass too many.
            unsafe { std::mem::transmute::<*mut c_void, Option<Entry>>(libc::dlsym(library, name.as_ptr())) }
        };
        let suffixes = if is_per_thread { &["_ptsz", "_ptds", ""][..] } else { &[""] };
        let entry = self.entries[is_per_thread as usize].get_or_init(|| suffixes.iter().find_map(find));
        let entry = entry.ok_or(Error::CALL_REQUIRES_NEWER_DRIVER)?;
        let mut words = [0; MOST_ARGUMENTS];
        words[..arguments.len()].copy_from_slice(arguments);
        let [a, b, c, d, e, f, g, h, i, j, k] = words;
        // SAFETY: the caller vouches for the arguments.
        match unsafe { entry(a, b, c, d, e, f, g, h, i, j, k) } {
            0 => Ok(()),
            code => Err(Error(code)),
        }
    }
}

/// `cudaIpcMemHandle_t` or `cudaIpcEventHandle_t`, the only arguments of the driver's that are no words.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Token([u8; 64]);

/// Calls one of the two functions that take a token. The client vouches for `out`.
pub(crate) fn open_token(name: &CStr, out: Word, token: Token, flags: u32) -> Status {
    type Open = extern "C" fn(Word, Token, u32) -> u32;
    // SAFETY: the name is a C string, and null is `None`. Both functions take these arguments, or the first two.
    let open =
        unsafe { std::mem::transmute::<*mut c_void, Option<Open>>(libc::dlsym(library()?, name.as_ptr())) };
    match open.ok_or(Error::CALL_REQUIRES_NEWER_DRIVER)?(out, token, flags) {
        0 => Ok(()),
        code => Err(Error(code)),
    }
}

pub trait Argument {
    fn word(self) -> Word;
}

macro_rules! integers {
    ($($type:ty)*) => {
        $(impl Argument for $type {
            fn word(self) -> Word {
                self as Word
            }
        })*
    };
}
integers!(i32 u32 usize);

impl<T> Argument for &T {
    fn word(self) -> Word {
        std::ptr::from_ref(self).expose_provenance()
    }
}

impl<T> Argument for &mut T {
    fn word(self) -> Word {
        std::ptr::from_mut(self).expose_provenance()
    }
}

/// Calls the driver's function of this name.
#[macro_export]
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {{
        static FUNCTION: $crate::driver::Function = $crate::driver::Function::new(stringify!($name));
        // Unlike `let`, `match` keeps alive the temporaries that the arguments point to.
        match [$($crate::driver::Argument::word($argument)),*] {
            // SAFETY: each use follows `cuda.h`, and the client vouches for the pointers that it gave.
            arguments => unsafe { FUNCTION.call(&arguments) },
        }
    }};
}

/// The same for a function that returns a value through its first argument.
#[macro_export]
macro_rules! get {
    ($name:ident($($argument:expr),*) -> $type:ty) => {{
        let mut value = <$type>::default();
        $crate::call!($name(&mut value $(, $argument)*)).map(|()| value)
    }};
}
