//! Borrows a thread of the client's to run the device's work.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ops::Range;

use crate::device::schedule::use_default_floating_point_mode;

/// Our own threads have 2 MiB.
const LEAST_STACK: usize = 3 << 19;

/// Its destructor makes it vanish, at a thread's end, together with the device's thread-local values.
struct Stack(Box<Range<usize>>);

thread_local! {
    static STACK: Stack = Stack(Box::new(stack_of_this_thread()));
    static IS_IN_WORK: Cell<bool> = const { Cell::new(false) };
}

fn stack_of_this_thread() -> Range<usize> {
    let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are used only if the first call has made them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    start.addr()..start.addr() + size
}

/// Not on a small stack, on a coroutine's, or while the thread ends.
pub fn can_be_device_thread() -> bool {
    let marker = 0;
    let here = (&raw const marker).addr();
    STACK.try_with(|stack| (stack.0.start + LEAST_STACK..stack.0.end).contains(&here)).unwrap_or(false)
}

/// Whether a call comes from a stream's callback, or from a signal's handler in the middle of a
/// kernel. Neither may use the driver, and libgomp counts on being told so.
pub fn is_in_work() -> bool {
    IS_IN_WORK.get()
}

pub(super) fn as_work<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_IN_WORK.replace(true);
    let result = work();
    IS_IN_WORK.set(before);
    result
}

/// The client's floating-point mode does not reach the work, and its flags are as they were afterwards.
pub fn as_device_thread<T>(work: impl FnOnce() -> T) -> T {
    unsafe extern "C" {
        fn fegetenv(environment: *mut std::ffi::c_void) -> c_int;
        fn fesetenv(environment: *const std::ffi::c_void) -> c_int;
    }
    let mut saved = [0u128; 4];
    // SAFETY: `fenv_t` has at most 32 bytes on our hosts.
    unsafe { fegetenv(saved.as_mut_ptr().cast()) };
    use_default_floating_point_mode();
    let result = as_work(work);
    // SAFETY: it was filled above.
    unsafe { fesetenv(saved.as_ptr().cast()) };
    result
}
