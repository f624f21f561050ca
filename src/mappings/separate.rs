//! Maps a construct's arrays one by one around it, and tells the driver what each allocation is.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::clause::{Clause, FROM, RELEASE, separable};
use crate::libgomp::{SLACK, Target};

/// A tool that uses OpenACC's profiling interface must see the program's own events, and no more.
pub static IS_PROFILED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The size and the name of the mapping that is being made.
    static EXPECTED: Cell<Option<(u64, &'static CStr)>> = const { Cell::new(None) };
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

/// The driver calls this for each allocation. If that is for a mapping, it gets the mapping's name,
/// and `size` becomes the mapping's. Otherwise it gets null.
#[unsafe(no_mangle)]
extern "C" fn nvptx_filters_mapping(size: &mut u64) -> *const c_char {
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    let Some((exact, name)) = EXPECTED.get().filter(|(exact, _)| exact + SLACK == *size) else {
        return std::ptr::null();
    };
    *size = exact;
    name.as_ptr()
}

/// Whether `work` has allocated memory on a device of ours.
fn allocates(work: impl FnOnce()) -> bool {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() != before
}

#[derive(Clone, Copy, PartialEq)]
pub enum Construct {
    /// Its mappings have ended when its call returns.
    Compute,
    /// Its mappings outlast its call, and it copies them back itself.
    Data,
}

/// # Safety
///
/// The clauses must be those of the construct that `run` carries out, without delay, on `target`.
pub unsafe fn around(target: Target, construct: Construct, clauses: &[Clause], run: impl FnOnce()) {
    let mut held = separable(clauses);
    if held.is_empty() || IS_PROFILED.load(Ordering::Relaxed) || !target.can_move_data() {
        return run();
    }
    // SAFETY: each call below does what one of the clauses asks for, or nothing.
    let move_data = |enters, clause| unsafe { target.move_data(enters, clause) };
    // This starts the device, whose own allocations must not be taken for a mapping's.
    move_data(true, None);
    held.retain(|&clause| {
        EXPECTED.set(Some((clause.size as u64, clause.name(matches!(target, Target::OpenAcc(_))))));
        let is_new = allocates(|| move_data(true, Some(Clause { kind: clause.entering_kind(), ..clause })));
        EXPECTED.set(None);
        if !is_new {
            move_data(false, Some(Clause { kind: RELEASE, ..clause }));
        }
        is_new
    });
    // A kernel's arguments take an allocation. Without one, libgomp has run the code on the host
    // after all, and the device's copies are stale.
    let has_results = allocates(run) && construct == Construct::Compute;
    for clause in held {
        move_data(
            false,
            Some(Clause { kind: if has_results && clause.copies(FROM) { FROM } else { RELEASE }, ..clause }),
        );
    }
}
