//! Machine code for the routines that run most. It is only a quicker way through the same
//! operations: without it, as on other hosts than x86-64, every result is the same.

#[cfg(target_arch = "x86_64")]
mod compile;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::cell::{Cell, OnceCell};

use memmap2::{Mmap, MmapMut};

use super::code::Routine;
use super::memory::Memory;

/// Keeps every jump and every slot's displacement well within 32 bits.
const LARGEST_ROUTINE: usize = 1 << 22;

/// When a routine gets machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Never,
    /// Once interpreting it has cost about as much as compiling it would.
    Hot,
    Always,
}

/// A routine's machine code, or its progress towards deserving some.
#[derive(Default)]
pub struct Native {
    heat: Cell<usize>,
    /// `None` inside if compiling failed, as it does where no memory may be executable.
    code: OnceCell<Option<MachineCode>>,
}

struct MachineCode {
    bytes: Mmap,
    offsets: Vec<u32>,
}

/// Where machine code stopped, and the fuel that it left.
#[repr(C)]
struct Departure {
    pc: u64,
    fuel: u64,
}

/// Takes the call's slots, the table of regions, the fuel, and the address to start at.
type Entry = unsafe extern "C" fn(*mut u64, *mut u8, u32, *const u8) -> Departure;

/// Notes that the interpreter is burning `fuel` in `routine`.
#[inline]
pub fn warm(routine: &Routine, fuel: u32, policy: Policy) {
    let native = routine.native();
    native.heat.set(native.heat.get().saturating_add(fuel as usize));
    if policy == Policy::Always || (policy == Policy::Hot && native.heat.get() > 1000 + routine.ops().len()) {
        native.code.get_or_init(|| install(routine));
    }
}

#[cold]
fn install(routine: &Routine) -> Option<MachineCode> {
    if routine.ops().len().max(routine.slot_count()) > LARGEST_ROUTINE {
        return None;
    }
    let (code, offsets) = for_this_host(routine)?;
    let mut bytes = MmapMut::map_anon(code.len()).ok()?;
    bytes.copy_from_slice(&code);
    Some(MachineCode { bytes: bytes.make_exec().ok()?, offsets })
}

#[cfg(target_arch = "x86_64")]
fn for_this_host(routine: &Routine) -> Option<(Vec<u8>, Vec<u32>)> {
    Some(compile::compile(routine))
}

#[cfg(not(target_arch = "x86_64"))]
fn for_this_host(_: &Routine) -> Option<(Vec<u8>, Vec<u32>)> {
    None
}

/// Runs `routine` from `pc` as far as its machine code goes, if it has any, and returns the next
/// operation. `fuel` must not be 0.
#[inline(always)]
pub fn run(routine: &Routine, pc: usize, slots: &mut [u64], memory: &mut Memory, fuel: &mut u32) -> usize {
    let Some(Some(code)) = routine.native().code.get() else { return pc };
    assert!(routine.slot_count() <= slots.len());
    let start = code.bytes.as_ptr().wrapping_add(code.offsets[pc] as usize);
    // SAFETY: the mapping holds what `compile` made of this very routine: an `Entry`, then code that
    // may be entered at any operation. That code touches the routine's slots, which `Routine::new`
    // and the assertion show to exist; guest memory, after the checks of `Memory::cell`; and the
    // routine's rules, which stay where they are for as long as the routine lives.
    let departure = unsafe {
        let entry = std::mem::transmute::<*const u8, Entry>(code.bytes.as_ptr());
        entry(slots.as_mut_ptr(), memory.region_table(), *fuel, start)
    };
    *fuel = departure.fuel as u32;
    departure.pc as usize
}
