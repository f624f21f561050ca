//! The functions that GCC's code calls. Each has the contract of its namesake in libgomp.
//!
//! A construct that runs later or waits for others is left as it is: its data may not be ready.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::atomic::Ordering;

use crate::clause::Clause;
use crate::libgomp::{ACC_ASYNC_SYNC, MoveAccData, MoveData, StartData, Target, real};
use crate::separate::{Construct, IS_PROFILED, around, around_region};

/// The upper bits of the tag that gives an OpenACC launch its dimensions, one for each low bit.
const LAUNCH_DIMENSIONS: u32 = 1 << 28;

/// # Safety
///
/// Each list must have `count` entries.
unsafe fn clauses(
    count: usize,
    addresses: *const usize,
    sizes: *const usize,
    kinds: *const u16,
) -> Vec<Clause> {
    // SAFETY: the index is below `count`.
    let clause = |index| unsafe {
        Clause { address: *addresses.add(index), size: *sizes.add(index), kind: *kinds.add(index) as u8 }
    };
    (0..count).map(clause).collect()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn GOMP_target_ext(
    device: c_int,
    function: usize,
    count: usize,
    addresses: *mut usize,
    sizes: *mut usize,
    kinds: *mut u16,
    flags: c_uint,
    depend: *mut c_void,
    arguments: usize,
) {
    type Real = unsafe extern "C" fn(
        c_int,
        usize,
        usize,
        *mut usize,
        *mut usize,
        *mut u16,
        c_uint,
        *mut c_void,
        usize,
    );
    // SAFETY: the arguments are passed on as they came.
    unsafe {
        let run = || {
            real::<Real>(c"GOMP_target_ext")(
                device, function, count, addresses, sizes, kinds, flags, depend, arguments,
            )
        };
        let count = if is_immediate(flags, depend) { count } else { 0 };
        around(Target::OpenMp(device), Construct::Compute, &clauses(count, addresses, sizes, kinds), run)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn GOMP_target_data_ext(
    device: c_int,
    count: usize,
    addresses: *mut usize,
    sizes: *mut usize,
    kinds: *mut u16,
) {
    // SAFETY: the arguments are passed on as they came, in longer lists. libgomp answers
    // `use_device_ptr` in the list of addresses.
    unsafe {
        let own = clauses(count, addresses, sizes, kinds);
        around_region(device, &own, |anchors| {
            let (mut all_addresses, mut all_sizes): (Vec<_>, Vec<_>) =
                own.iter().chain(anchors).map(|clause| (clause.address, clause.size)).unzip();
            let own_kinds = (0..count).map(|index| *kinds.add(index));
            let mut all_kinds: Vec<_> =
                own_kinds.chain(anchors.iter().map(|anchor| anchor.kind.into())).collect();
            let start = real::<StartData>(c"GOMP_target_data_ext");
            start(
                device,
                all_kinds.len(),
                all_addresses.as_mut_ptr(),
                all_sizes.as_mut_ptr(),
                all_kinds.as_mut_ptr(),
            );
            (0..count).for_each(|index| *addresses.add(index) = all_addresses[index]);
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn GOMP_target_enter_exit_data(
    device: c_int,
    count: usize,
    addresses: *mut usize,
    sizes: *mut usize,
    kinds: *mut u16,
    flags: c_uint,
    depend: *mut c_void,
) {
    // SAFETY: the arguments are passed on as they came.
    unsafe {
        let run = || {
            real::<MoveData>(c"GOMP_target_enter_exit_data")(
                device, count, addresses, sizes, kinds, flags, depend,
            )
        };
        let count = if is_immediate(flags, depend) { count } else { 0 };
        around(Target::OpenMp(device), Construct::Data, &clauses(count, addresses, sizes, kinds), run)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn GOACC_data_start(
    flags: c_int,
    count: usize,
    addresses: *mut usize,
    sizes: *mut usize,
    kinds: *mut u16,
) {
    // SAFETY: the arguments are passed on as they came.
    unsafe {
        let run = || real::<StartData>(c"GOACC_data_start")(flags, count, addresses, sizes, kinds);
        around(Target::OpenAcc(flags), Construct::Data, &clauses(count, addresses, sizes, kinds), run)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn acc_prof_register(event: c_int, callback: usize, mode: c_int) {
    IS_PROFILED.store(true, Ordering::Relaxed);
    // SAFETY: the arguments are passed on as they came.
    unsafe { real::<unsafe extern "C" fn(c_int, usize, c_int)>(c"acc_prof_register")(event, callback, mode) }
}

/// Rust cannot define a variadic function. On Linux, variadic words are passed as others are, so
/// these take more than any construct passes, and the surplus is whatever the caller's stack holds.
macro_rules! variadic_entry_points {
    ($($word:ident)*) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn GOACC_parallel_keyed(
            flags: c_int, function: usize, count: usize, addresses: *mut usize, sizes: *mut usize, kinds: *mut u16,
            $($word: usize),*
        ) {
            type Real = unsafe extern "C" fn(c_int, usize, usize, *mut usize, *mut usize, *mut u16, ...);
            // SAFETY: the arguments are passed on as they came.
            unsafe {
                let run = || real::<Real>(c"GOACC_parallel_keyed")(flags, function, count, addresses, sizes, kinds, $($word),*);
                let count = if has_only_dimensions(&[$($word),*]) { count } else { 0 };
                around(Target::OpenAcc(flags), Construct::Compute, &clauses(count, addresses, sizes, kinds), run)
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn GOACC_enter_data(
            flags: c_int, count: usize, addresses: *mut usize, sizes: *mut usize, kinds: *mut u16,
            queue: c_int, waits: c_int, $($word: usize),*
        ) {
            // SAFETY: the arguments are passed on as they came.
            unsafe {
                let run = || real::<MoveAccData>(c"GOACC_enter_data")(flags, count, addresses, sizes, kinds, queue, waits, $($word),*);
                let count = if queue == ACC_ASYNC_SYNC && waits == 0 { count } else { 0 };
                around(Target::OpenAcc(flags), Construct::Data, &clauses(count, addresses, sizes, kinds), run)
            }
        }
    };
}

variadic_entry_points!(
    a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7 d0 d1 d2 d3 d4 d5 d6 d7
    e0 e1 e2 e3 e4 e5 e6 e7 f0 f1 f2 f3 f4 f5 f6 f7 g0 g1 g2 g3 g4 g5 g6 g7 h0 h1 h2 h3 h4 h5 h6 h7
);

/// Whether an OpenMP construct has neither `nowait` nor `depend`.
fn is_immediate(flags: c_uint, depend: *mut c_void) -> bool {
    flags == 0 && depend.is_null()
}

/// Whether the tags of a launch, which end with 0, have no `async` and no `wait`.
fn has_only_dimensions(words: &[usize]) -> bool {
    let first = words[0] as u32;
    let next = if first & !0b111 == LAUNCH_DIMENSIONS { 1 + (first & 0b111).count_ones() } else { 0 };
    words[next as usize] as u32 == 0
}
