//! The functions that GCC's code calls. Each has the contract of its namesake in libgomp.
//!
//! A construct's data may not be ready until what it waits for is over, so that wait comes first. libgomp
//! defers no `target` region for nvptx, even with `nowait`. What it does defer is left as it is.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::atomic::Ordering;

use crate::clause::{Clause, FIRSTPRIVATE};
use crate::libgomp::{
    ACC_ASYNC_SYNC, EXIT_DATA, MoveAccData, MoveData, StartData, Target, real, wait_for_dependences,
};
use crate::separate::{Construct, IS_PROFILED, around, around_region};

// The upper four bits of the tags of an OpenACC launch.
const LAUNCH_DIMENSIONS: u32 = 1;
const LAUNCH_ASYNC: u32 = 2;
const LAUNCH_WAIT: u32 = 3;
/// The operand of a tag whose real operand is the next word.
const OPERAND_FOLLOWS: u16 = u16::MAX;
const NOWAIT: c_uint = 1;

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
        let own = clauses(count, addresses, sizes, kinds);
        // libgomp copies `firstprivate` data before it waits.
        let is_ready = depend.is_null()
            || (own.iter().all(|clause| clause.kind != FIRSTPRIVATE) && wait_for_dependences(device, depend));
        around(Target::OpenMp(device), Construct::Compute, if is_ready { &own } else { &[] }, run)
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
        let is_ready = || depend.is_null() || (flags & NOWAIT == 0 && wait_for_dependences(device, depend));
        let count = if flags & EXIT_DATA == 0 && is_ready() { count } else { 0 };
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
        let target = Target::OpenAcc { flags, queue: ACC_ASYNC_SYNC };
        around(target, Construct::Data, &clauses(count, addresses, sizes, kinds), run)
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
                let words = [$($word),*];
                let Some((queue, waits)) = queue_and_waits(&words) else { return run() };
                around(after_waits(flags, queue, waits), Construct::Compute, &clauses(count, addresses, sizes, kinds), run)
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
                let words = [$($word),*];
                let Some(waits) = words.get(..waits as usize) else { return run() };
                around(after_waits(flags, queue, waits), Construct::Data, &clauses(count, addresses, sizes, kinds), run)
            }
        }
    };
}

variadic_entry_points!(
    a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7 d0 d1 d2 d3 d4 d5 d6 d7
    e0 e1 e2 e3 e4 e5 e6 e7 f0 f1 f2 f3 f4 f5 f6 f7 g0 g1 g2 g3 g4 g5 g6 g7 h0 h1 h2 h3 h4 h5 h6 h7
);

/// Makes a construct's queue, or the host, wait for other queues, as the construct is about to.
///
/// # Safety
///
/// The arguments must be the construct's.
unsafe fn after_waits(flags: c_int, queue: c_int, waits: &[usize]) -> Target {
    let target = Target::OpenAcc { flags, queue };
    for &other in waits.iter().filter(|_| target.can_move_data() && !IS_PROFILED.load(Ordering::Relaxed)) {
        let none = std::ptr::null_mut();
        // SAFETY: that is the function's type, and it gets no clause and one queue.
        unsafe {
            real::<MoveAccData>(c"GOACC_enter_data")(
                flags,
                0,
                none,
                none,
                none.cast(),
                queue,
                1,
                other as c_int,
            )
        };
    }
    target
}

/// From the tags of a launch, which end with 0. `None` if one is unknown.
fn queue_and_waits(mut words: &[usize]) -> Option<(c_int, &[usize])> {
    let (mut queue, mut waits) = (ACC_ASYNC_SYNC, &[][..]);
    loop {
        let (&tag, rest) = words.split_first()?;
        let operand = tag as u16;
        words = match tag as u32 >> 28 {
            _ if tag as u32 == 0 => return Some((queue, waits)),
            LAUNCH_DIMENSIONS => rest.get(operand.count_ones() as usize..)?,
            LAUNCH_ASYNC => {
                let follows = operand == OPERAND_FOLLOWS;
                queue = if follows { *rest.first()? as c_int } else { operand.into() };
                &rest[usize::from(follows)..]
            }
            LAUNCH_WAIT => {
                let (own, rest) = rest.split_at_checked(operand.into())?;
                waits = own;
                rest
            }
            _ => return None,
        };
    }
}
