//! The way in from C: the macros that export a function, and what happens around every call.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::context::{self, lock};
use crate::driver::IS_PER_THREAD;
use crate::status::{Error, Status, say};

thread_local! {
    /// What `cudaGetLastError` gives. A kernel's fault also stays in its context, where the driver
    /// returns it from every later call, so that it comes back here however often it is cleared.
    pub static LAST_ERROR: Cell<u32> = const { Cell::new(0) };
}

/// What a function needs before it can work.
#[derive(Clone, Copy)]
pub enum Needs {
    Nothing,
    Driver,
    Context,
}

/// Each function is named only once, since some clients probe again and again.
static NAMED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

pub fn refuse(name: &'static str) -> Status {
    if lock(&NAMED).insert(name) {
        let is_graphics = ["Graphics", "GL", "VDPAU"].iter().any(|word| name.contains(word));
        let family = if is_graphics { ", nor any other graphics" } else { "" };
        say(format_args!("the CPU device does not support {name}{family}"));
    }
    Err(Error::NOT_SUPPORTED)
}

/// The driver has refused a function of its own, or only these arguments.
fn name_call(name: &'static str) {
    if lock(&NAMED).insert(name) {
        say(format_args!("this call of {name} needs something that the CPU device does not support"));
    }
}

fn prepare(is_per_thread: bool, needs: Needs) -> Status {
    IS_PER_THREAD.set(is_per_thread);
    match needs {
        Needs::Nothing => Ok(()),
        Needs::Driver => context::initialize(),
        Needs::Context => context::bind(),
    }
}

fn conclude(name: &'static str, status: Status) -> u32 {
    let Err(error) = status else { return 0 };
    if error == Error::NOT_SUPPORTED {
        name_call(name);
    }
    if error != Error::NOT_READY {
        LAST_ERROR.set(error.0);
    }
    error.0
}

pub fn enter(name: &'static str, is_per_thread: bool, needs: Needs, work: impl FnOnce() -> Status) -> u32 {
    conclude(name, prepare(is_per_thread, needs).and_then(|()| work()))
}

/// Exports functions that have the same `Needs`. Each has its name, the suffix of its variant for
/// per-thread default streams if there is one, its parameters and its body. A parameter without a
/// type is a `Word`. A pointer that we follow is an optional reference, for which the client vouches.
#[macro_export]
macro_rules! exports {
    ($needs:ident: $($name:ident $($suffix:ident)? ($($parameters:tt)*) => $body:expr;)*) => {$(
        $crate::exports!(@one $needs, $name, [], ($($parameters)*), $body);
        $crate::exports!(@variant $needs, $name, [$($suffix)?], ($($parameters)*), $body);
    )*};
    (@variant $needs:ident, $name:ident, [], $parameters:tt, $body:expr) => {};
    (@variant $needs:ident, $name:ident, [$suffix:ident], $parameters:tt, $body:expr) => {
        $crate::exports!(@one $needs, $name, [$suffix], $parameters, $body);
    };
    (@one $needs:ident, $name:ident, [$($suffix:ident)?], ($($parameter:ident $(: $type:ty)?),*), $body:expr) => {
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($name) $(, stringify!($suffix))?))]
            extern "C" fn exported($($parameter: $crate::exports!(@type $($type)?)),*) -> u32 {
                use $crate::exports::entry::{Needs, enter};
                let is_per_thread = !stringify!($($suffix)?).is_empty();
                enter(stringify!($name), is_per_thread, Needs::$needs, || $body)
            }
        };
    };
    (@type) => { $crate::driver::Word };
    (@type $type:ty) => { $type };
}

/// Exports functions that pass all their arguments to a function of the driver.
#[macro_export]
macro_rules! forwards {
    ($needs:ident: $($name:ident $($suffix:ident)? = $function:ident($($parameter:ident)*);)*) => {
        $crate::exports! { $needs:
            $($name $($suffix)? ($($parameter),*) => $crate::call!($function($($parameter),*));)*
        }
    };
}

/// Exports functions that fail with `cudaErrorNotSupported`, and say so. No argument is looked at.
#[macro_export]
macro_rules! lacks {
    ($($name:ident $([$suffix:ident])?)*) => {
        $crate::exports! { Nothing: $($name $($suffix)? () => $crate::exports::entry::refuse(stringify!($name));)* }
    };
}
