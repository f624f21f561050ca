//! Maps a construct's arrays one by one around it, and tells the driver what each allocation is.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::clause::{ALLOC, Clause, FROM, RELEASE, separable};
use crate::libgomp::{SLACK, Target, end_region, start_region};

/// A tool that uses OpenACC's profiling interface must see the program's own events, and no more.
pub static IS_PROFILED: AtomicBool = AtomicBool::new(false);

/// A mapping that is being made.
#[derive(Clone, Copy)]
struct Expected {
    address: u64,
    size: u64,
    /// What libgomp allocates beyond it.
    surplus: u64,
    name: &'static CStr,
}

thread_local! {
    static EXPECTED: Cell<Option<Expected>> = const { Cell::new(None) };
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

/// The driver calls this for each allocation. If that is for a mapping, it gets the mapping's name,
/// and its size and its address on the host. Otherwise it gets null.
#[unsafe(no_mangle)]
extern "C" fn nvptx_filters_mapping(size: &mut u64, host: &mut u64) -> *const c_char {
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    let Some(mapping) = EXPECTED.get().filter(|mapping| mapping.size + mapping.surplus == *size) else {
        return std::ptr::null();
    };
    EXPECTED.set(None);
    (*size, *host) = (mapping.size, mapping.address);
    mapping.name.as_ptr()
}

/// Whether `work` has made a new mapping for a clause.
fn maps(target: Target, clause: Clause, surplus: u64, work: impl FnOnce()) -> bool {
    let name = clause.name(matches!(target, Target::OpenAcc { .. }));
    EXPECTED.set(Some(Expected { address: clause.address as u64, size: clause.size as u64, surplus, name }));
    work();
    EXPECTED.take().is_none()
}

/// The clauses to map alone.
fn chosen(target: Target, clauses: &[Clause]) -> Vec<Clause> {
    let chosen = separable(clauses);
    if chosen.is_empty() || IS_PROFILED.load(Ordering::Relaxed) || !target.can_move_data() {
        return Vec::new();
    }
    // SAFETY: there is no clause. This starts the device, whose own allocations are no mappings.
    unsafe { target.move_data(true, None) };
    chosen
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
/// The clauses must be those of the construct that `run` carries out on `target`, and all that it waits for must
/// be over, or be ahead of it in its queue.
pub unsafe fn around(target: Target, construct: Construct, clauses: &[Clause], run: impl FnOnce()) {
    // SAFETY: each call below does what one of the clauses asks for.
    let move_data = |enters, clause| unsafe { target.move_data(enters, clause) };
    let mut held = chosen(target, clauses);
    held.retain(|&clause| {
        let is_new = maps(target, clause, SLACK, || move_data(true, Some(clause.entering())));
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

/// The same for `omp target data`. `run` must map the clauses that it is given after its own.
///
/// An `exit data` inside the region may end a mapping early, and libgomp still looks at its record
/// when the region ends. So each allocation also gets an anchor, a byte that only the region holds.
///
/// # Safety
///
/// As for `around`.
pub unsafe fn around_region(device: c_int, clauses: &[Clause], run: impl FnOnce(&[Clause])) {
    /// Addresses that no program has. libgomp never follows that of an `alloc` clause.
    static NEXT_ANCHOR: AtomicUsize = AtomicUsize::new(1 << 62);
    let (target, mut held, mut anchors) = (Target::OpenMp(device), Vec::new(), Vec::new());
    // SAFETY: these calls only count references.
    let move_data =
        |enters, kind, clause| unsafe { target.move_data(enters, Some(Clause { kind, ..clause })) };
    for clause in chosen(target, clauses) {
        let anchor = Clause { address: NEXT_ANCHOR.fetch_add(2, Ordering::Relaxed), size: 1, kind: ALLOC };
        // SAFETY: the region does the first half of one of the clauses, and copies nothing back.
        if maps(target, clause, 1 + SLACK, || unsafe { start_region(device, [clause.entering(), anchor]) }) {
            [clause, anchor].into_iter().for_each(|clause| move_data(true, ALLOC, clause));
            held.push(clause);
            anchors.push(anchor);
        }
        // SAFETY: it ends the region that has just been started.
        unsafe { end_region() };
    }
    run(&anchors);
    held.into_iter().chain(anchors).for_each(|clause| move_data(false, RELEASE, clause));
}
