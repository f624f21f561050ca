//! Finds the functions of NVRTC and nvJitLink behind ours, and gives ours to those who use `dlsym`.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// One of NVIDIA's libraries. If a process has two releases of it, only the first is wrapped.
pub struct Library {
    sonames: &'static [&'static CStr],
    handle: OnceLock<usize>,
}

pub static NVRTC: Library = Library {
    sonames: &[c"libnvrtc.so.13", c"libnvrtc.so.12", c"libnvrtc.so.11.2"],
    handle: OnceLock::new(),
};
pub static NVJITLINK: Library =
    Library { sonames: &[c"libnvJitLink.so.13", c"libnvJitLink.so.12"], handle: OnceLock::new() };

/// The C library's. Sanitizers look for it before they can serve `malloc` or `strcmp`, so this uses neither.
fn real_dlsym() -> Dlsym {
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    return libc::dlsym;
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        let version = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
        if REAL.load(Ordering::Relaxed).is_null() {
            // SAFETY: both are C strings.
            REAL.store(
                unsafe { libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr()) },
                Ordering::Relaxed,
            );
        }
        // SAFETY: every glibc for these processors has that version, with this type.
        unsafe { std::mem::transmute::<*mut c_void, Dlsym>(REAL.load(Ordering::Relaxed)) }
    }
}

fn find(handle: *mut c_void, name: &CStr) -> Option<*mut c_void> {
    // SAFETY: the handle is the loader's, and the name a C string.
    Some(unsafe { real_dlsym()(handle, name.as_ptr()) }).filter(|address| !address.is_null())
}

/// The library of this name, if it is loaded. It then stays so.
fn loaded(name: *const c_char) -> Option<*mut c_void> {
    // SAFETY: each caller passes a C string.
    Some(unsafe { libc::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
        .filter(|handle| !handle.is_null())
}

fn library_at(address: *const c_void) -> Option<*mut c_void> {
    // SAFETY: the structure is pointers alone, which `dladdr` fills in.
    let mut place: libc::Dl_info = unsafe { std::mem::zeroed() };
    // SAFETY: `dladdr` takes any address.
    (unsafe { libc::dladdr(address, &mut place) } != 0).then(|| loaded(place.dli_fname))?
}

impl Library {
    /// # Safety
    /// `F` is the type of a pointer to the function of this name.
    pub unsafe fn function<F>(&self, name: &str) -> Option<F> {
        // A program that is linked with the library has not come through `dlsym`.
        let linked = || self.sonames.iter().find_map(|soname| loaded(soname.as_ptr()));
        let handle = match self.handle.get() {
            Some(&handle) => handle as *mut c_void,
            None => linked()?,
        };
        // SAFETY: the caller's promise.
        find(handle, &CString::new(name).ok()?).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }

    /// Our function in the place of the one that `dlsym` would find.
    fn look_up(&self, handle: *mut c_void, name: &CStr) -> Option<*mut c_void> {
        // Our exports must not make a client think that the library is loaded.
        let real = find(if handle == libc::RTLD_DEFAULT { libc::RTLD_NEXT } else { handle }, name)?;
        let wrapper = || {
            let library = library_at(real)? as usize;
            let own = find(library_at(Self::look_up as *const c_void)?, name)?;
            (own != real && *self.handle.get_or_init(|| library) == library).then_some(own)
        };
        let found = wrapper().unwrap_or(real);
        // SAFETY: no arguments. A function that we don't wrap must leave no error for the client.
        unsafe { libc::dlerror() };
        Some(found)
    }
}

/// Chooses the function that will do a call of `dlsym`.
unsafe extern "C" fn choose(handle: *mut c_void, name: *const c_char) -> Dlsym {
    unsafe extern "C" fn in_nvrtc(handle: *mut c_void, name: *const c_char) -> *mut c_void {
        // SAFETY: `dlsym` is given a C string.
        NVRTC.look_up(handle, unsafe { CStr::from_ptr(name) }).unwrap_or_default()
    }
    unsafe extern "C" fn in_nvjitlink(handle: *mut c_void, name: *const c_char) -> *mut c_void {
        // SAFETY: `dlsym` is given a C string.
        NVJITLINK.look_up(handle, unsafe { CStr::from_ptr(name) }).unwrap_or_default()
    }
    // SAFETY: the name is a C string, and each comparison stops at its NUL. Volatile, so that it is no `strncmp`.
    let byte_at = |at| unsafe { name.cast::<u8>().add(at).read_volatile() };
    let has = |prefix: &str| prefix.bytes().enumerate().all(|(at, byte)| byte_at(at) == byte);
    match handle {
        libc::RTLD_NEXT => real_dlsym(),
        _ if has("nvrtc") => in_nvrtc,
        _ if has("nvJitLink") || has("__nvJitLink") => in_nvjitlink,
        _ => real_dlsym(),
    }
}

/// The C library's `dlsym` searches from where its return address is, so this must jump to it.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        "push rdi", "push rsi", "push rax", "call {}", "pop rsi", "pop rsi", "pop rdi", "jmp rax",
        sym choose
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        "stp x0, x1, [sp, #-32]!", "str x30, [sp, #16]", "bl {}", "mov x16, x0",
        "ldr x30, [sp, #16]", "ldp x0, x1, [sp], #32", "br x16",
        sym choose
    );
}

/// Calls a function of the library, whose arguments are all integers and pointers.
macro_rules! call {
    ($library:ident, $name:expr $(, $argument:expr)*) => {
        // SAFETY: each use follows NVIDIA's header, and the client vouches for the pointers that it gave.
        unsafe {
            let function = $library.function::<unsafe extern "C" fn($($crate::library::call!(@word $argument)),*) -> u32>($name);
            function.map_or(u32::MAX, |function| function($($argument as usize),*))
        }
    };
    (@word $argument:expr) => { usize };
}
pub(crate) use call;

/// The result of a pair of functions, of which one gives its size and the other fills a buffer.
pub fn fetch(library: &Library, handle: usize, size_name: &str, name: &str) -> Option<Vec<u8>> {
    let mut size = 0usize;
    (call!(library, size_name, handle, &raw mut size) == 0).then_some(())?;
    let mut bytes = vec![0u8; size];
    (size > 0 && call!(library, name, handle, bytes.as_mut_ptr()) == 0).then_some(bytes)
}

/// Answers the second function of such a pair.
///
/// # Safety
/// `out` is the client's buffer, of the size that the first has given.
pub unsafe fn give(bytes: &[u8], out: *mut u8) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { out.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    0
}

/// # Safety
/// `options` is null, or an array of `count` pointers that are each null or a C string.
pub unsafe fn strings(count: usize, options: *const *const c_char) -> Option<Vec<CString>> {
    // SAFETY: the caller's promise.
    let string = |index| unsafe {
        Some(CStr::from_ptr(options.as_ref().and_then(|_| (*options.add(index)).as_ref())?).into())
    };
    (0..count).map(string).collect()
}

pub fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).collect()
}

/// Up to the NUL that ends PTX.
pub fn before_nul(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}
