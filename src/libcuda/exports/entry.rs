//! The way in from C: the macro that exports a function, and what happens around every call.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::boundary::is_in_work;
use crate::driver::driver;
use crate::exit;
use crate::process;
use crate::status::{Error, Status, code};
use crate::stream::DEFAULT_IS_PER_THREAD;

/// The loader calls this after the program's `atexit` functions and destructors, which may still wait.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        let _ = catch_unwind(exit::finish_work);
    }
    at_exit
};

pub struct Export {
    pub name: &'static str,
    pub function: *const (),
}

// SAFETY: the pointer is to code.
unsafe impl Sync for Export {}

/// No panic may unwind into C. Rust has printed its message by the time that it is caught.
pub fn at_any_time(_name: &str, call: &mut dyn FnMut() -> Status) -> u32 {
    code(catch_unwind(AssertUnwindSafe(call)).unwrap_or(Err(Error::UNKNOWN)))
}

pub fn once_initialized(name: &str, call: &mut dyn FnMut() -> Status) -> u32 {
    DEFAULT_IS_PER_THREAD.set(name.ends_with("_ptsz") || name.ends_with("_ptds"));
    let mut checked = || match is_in_work() {
        true => Err(Error::NOT_PERMITTED),
        false => driver().and_then(|_| call()).inspect_err(|&error| process::note_returned(error)),
    };
    at_any_time(name, &mut checked)
}

/// Exports functions, and evaluates to the list of them. Each line has a C name, the suffixes under
/// which it is exported too, and the safe function to call with the C function's first arguments; any
/// further ones are ignored. After a semicolon comes `Now` or the argument that names the stream.
macro_rules! exports {
    ($enter:ident: $($name:ident $($suffix:ident)* => $function:path [$($arguments:tt)*],)*) => {
        &[$(exports!(@names $enter, $name, [$($suffix)*], $function, [$($arguments)*])),*]
    };
    (@names $enter:ident, $name:ident, [$($suffix:ident)*], $function:path, $arguments:tt) => {
        &[
            exports!(@one $enter, stringify!($name), $function, $arguments),
            $(exports!(@one $enter, concat!(stringify!($name), stringify!($suffix)), $function, $arguments)),*
        ]
    };
    (@one $enter:ident, $name:expr, $function:path, [$($argument:ident)*]) => {
        exports!(@define $enter, $name, [$($argument)*], $function($(exports!(@take $argument)),*))
    };
    (@one $enter:ident, $name:expr, $function:path, [$($argument:ident)*; Now]) => {
        exports!(@define $enter, $name, [$($argument)*], $function($(exports!(@take $argument),)* When::Now))
    };
    (@one $enter:ident, $name:expr, $function:path, [$($argument:ident)*; $stream:ident]) => {
        exports!(@define $enter, $name, [$($argument)* $stream],
            $function($(exports!(@take $argument),)* When::InStream(exports!(@take $stream))))
    };
    (@take $argument:ident) => {
        // SAFETY: the word is the client's argument, and the function's parameter has its C type.
        unsafe { $crate::boundary::Argument::from_word($argument) }
    };
    (@define $enter:ident, $name:expr, [$($argument:ident)*], $call:expr) => {{
        #[unsafe(export_name = $name)]
        unsafe extern "C" fn exported($($argument: usize),*) -> u32 {
            $enter($name, &mut || $call)
        }
        Export { name: $name, function: exported as *const () }
    }};
}
pub(crate) use exports;
