//! The inner loop: one lane's operations, until something needs the warp's attention.

use super::super::code::{Callee, Code, Routine};
use super::super::isa::float_outcome;
use super::super::isa::real::Format;
use super::super::memory::{Access, BadAccess, Memory, Reach};
use super::super::native;
use super::super::program::Program;
use super::Settings;
use super::cursor::Cursor;
use super::fault::Fault;
use super::lane::Lane;

/// Why the interpreter stopped.
pub enum Event<'p> {
    OutOfFuel,
    /// The lane is at a service, and has not executed it.
    Service,
    /// The lane is at a call of this function, which must be translated first.
    Untranslated(usize),
    /// Only when tracing: the lane has just entered a function, or left this one.
    Entered,
    Left(&'p Routine),
    /// The kernel returned.
    Finished,
}

/// Runs `lane` until its `fuel` is spent. In `LOCKSTEP` each operation costs one unit; otherwise
/// only calls, returns and backward branches do, which is enough to interrupt any loop.
#[inline(never)]
pub fn interpret<'p, const LOCKSTEP: bool>(
    lane: &mut Lane<'p>,
    program: &'p Program,
    memory: &mut Memory,
    fuel: &mut u32,
    &Settings { trace: tracing, native: policy, .. }: &Settings,
) -> Result<Event<'p>, Fault> {
    loop {
        let routine = lane.frame.routine;
        let (mut pc, slots) = (lane.frame.pc, &mut lane.slots[lane.frame.base..]);
        if !LOCKSTEP {
            native::warm(routine, 1, policy);
            pc = native::run(routine, pc, slots, memory, fuel);
        }
        let mut at = Cursor::new(routine, pc, slots);
        let stop = match at.op().code {
            _ if *fuel == 0 => Stop::OutOfFuel,
            // Where machine code mostly stops. Testing is quicker than the loop's indirect jump.
            Code::Call => Stop::Call,
            Code::Return => Stop::Return,
            _ => {
                let before = *fuel;
                let stop = run_to_call::<LOCKSTEP>(&mut at, routine, memory, fuel);
                if !LOCKSTEP {
                    native::warm(routine, before - *fuel, policy);
                }
                stop
            }
        };
        let (op, address) = (at.op(), at.b());
        lane.frame.pc = at.pc();
        match stop {
            Stop::OutOfFuel => return Ok(Event::OutOfFuel),
            Stop::Service => return Ok(Event::Service),
            Stop::Refused => {
                let (access, size) = match op.code {
                    Code::LoadU8 | Code::LoadS8 => (Access::Load, 1),
                    Code::LoadU16 | Code::LoadS16 => (Access::Load, 2),
                    Code::LoadU32 | Code::LoadS32 => (Access::Load, 4),
                    Code::Load64 => (Access::Load, 8),
                    Code::Store8 => (Access::Store, 1),
                    Code::Store16 => (Access::Store, 2),
                    Code::Store32 => (Access::Store, 4),
                    Code::Store64 => (Access::Store, 8),
                    _ => (if op.sense { Access::Load } else { Access::Store }, op.target.into()),
                };
                return Err(BadAccess { access, address, size }.into());
            }
            Stop::Call => {
                let site = &routine.tables().calls[op.target as usize];
                let function = match &site.callee {
                    Callee::Direct(function) => *function,
                    Callee::Indirect(signature) => {
                        program.callable_at(address, signature).map_err(Fault::Other)?
                    }
                };
                let Some(callee) = program.functions[function].routine.get() else {
                    return Ok(Event::Untranslated(function));
                };
                lane.call(site, callee)?;
                if tracing {
                    return Ok(Event::Entered);
                }
            }
            Stop::Return if !lane.leave() => return Ok(Event::Finished),
            Stop::Return if tracing => return Ok(Event::Left(routine)),
            Stop::Return => {}
        }
        *fuel -= 1;
        if *fuel == 0 {
            return Ok(Event::OutOfFuel);
        }
    }
}

enum Stop {
    OutOfFuel,
    Service,
    Call,
    Return,
    /// Memory refused the access.
    Refused,
}

#[inline(always)]
fn run_to_call<const LOCKSTEP: bool>(
    at: &mut Cursor,
    routine: &Routine,
    memory: &mut Memory,
    tank: &mut u32,
) -> Stop {
    let mut fuel = *tank;
    let stop = 'run: loop {
        let op = at.op();
        macro_rules! burn {
            () => {
                fuel -= 1;
                if fuel == 0 {
                    break 'run Stop::OutOfFuel;
                }
            };
        }
        macro_rules! branch_if {
            ($taken:expr) => {
                if $taken {
                    // SAFETY: only the codes of branches use this macro.
                    if unsafe { at.jump() } || LOCKSTEP {
                        burn!();
                    }
                    continue 'run;
                }
            };
        }
        macro_rules! set {
            (|$a:pat_param, $b:pat_param| $value:expr) => {{
                let ($a, $b) = (at.a(), at.b());
                at.set_d($value)
            }};
        }
        macro_rules! float {
            ($host:ty, $format:expr, $operator:tt) => {
                set!(|a, b| {
                    let d = <$host>::from_bits(a as _) $operator <$host>::from_bits(b as _);
                    if d.is_nan() { $format.nan(&[a, b]) } else { d.to_bits().into() }
                })
            };
        }
        macro_rules! fused {
            ($host:ty, $format:expr) => {
                set!(|a, b| {
                    let sources = [a, b, at.c()];
                    let [a, b, c] = sources.map(|slot| <$host>::from_bits(slot as _));
                    let d = a.mul_add(b, c);
                    if d.is_nan() { $format.nan(&sources) } else { d.to_bits().into() }
                })
            };
        }
        macro_rules! compare {
            ($host:ty, $operator:tt) => {{
                let holds = u8::from((at.a() as $host) $operator (at.b() as $host)) ^ op.detail;
                at.set_d(holds.into());
                holds
            }};
        }
        macro_rules! compare_and_branch {
            ($host:ty, $operator:tt) => {
                branch_if!(compare!($host, $operator) == u8::from(op.sense))
            };
        }
        macro_rules! load {
            ($host:ty) => {
                match memory.load::<{ size_of::<$host>() }>(at.b(), Reach(op.detail)) {
                    Some(value) => at.set_d(value as $host as u64),
                    None => break 'run Stop::Refused,
                }
            };
        }
        macro_rules! store {
            ($size:literal) => {
                if memory.store::<$size>(at.b(), Reach(op.detail), at.a()).is_none() {
                    break 'run Stop::Refused;
                }
            };
        }
        let count = |b: u64| (b as u32).min(63);
        let single = |slot: u64| f64::from(f32::from_bits(slot as u32));
        match op.code {
            Code::Move => set!(|_, b| b),
            Code::Add => set!(|a, b| a.wrapping_add(b)),
            Code::Subtract => set!(|a, b| a.wrapping_sub(b)),
            Code::Multiply => set!(|a, b| a.wrapping_mul(b)),
            Code::MultiplyWideS32 => set!(|a, b| (i64::from(a as i32) * i64::from(b as i32)) as u64),
            Code::MultiplyWideU32 => set!(|a, b| u64::from(a as u32) * u64::from(b as u32)),
            Code::MultiplyAdd => set!(|a, b| a.wrapping_mul(b).wrapping_add(at.c())),
            Code::And => set!(|a, b| a & b),
            Code::Or => set!(|a, b| a | b),
            Code::Xor => set!(|a, b| a ^ b),
            Code::ShiftLeft => set!(|a, b| a.unbounded_shl(b as u32)),
            Code::ShiftRightU32 => set!(|a, b| u64::from(a as u32) >> count(b)),
            Code::ShiftRightU64 => set!(|a, b| a.unbounded_shr(b as u32)),
            Code::ShiftRightS32 => set!(|a, b| (i64::from(a as i32) >> count(b)) as u64),
            Code::ShiftRightS64 => set!(|a, b| (a as i64 >> count(b)) as u64),
            Code::Select => set!(|a, b| std::hint::select_unpredictable(at.c() & 1 != 0, a, b)),
            Code::Extend8 => set!(|a, _| a as i8 as u64),
            Code::Extend16 => set!(|a, _| a as i16 as u64),
            Code::Extend32 => set!(|a, _| a as i32 as u64),
            Code::Compute => {
                set!(|a, b| routine.tables().rules[op.target as usize]([a, b, at.c(), at.fourth()]))
            }

            Code::AddF32 => float!(f32, Format::Single, +),
            Code::SubtractF32 => float!(f32, Format::Single, -),
            Code::MultiplyF32 => float!(f32, Format::Single, *),
            Code::DivideF32 => float!(f32, Format::Single, /),
            Code::AddF64 => float!(f64, Format::Double, +),
            Code::SubtractF64 => float!(f64, Format::Double, -),
            Code::MultiplyF64 => float!(f64, Format::Double, *),
            Code::DivideF64 => float!(f64, Format::Double, /),
            Code::MultiplyAddF32 => fused!(f32, Format::Single),
            Code::MultiplyAddF64 => fused!(f64, Format::Double),
            Code::CompareF32 => set!(|a, b| (float_outcome(single(a), single(b)) & op.detail != 0).into()),
            Code::CompareF64 => {
                set!(|a, b| (float_outcome(f64::from_bits(a), f64::from_bits(b)) & op.detail != 0).into())
            }

            Code::Equal16 => _ = compare!(u16, ==),
            Code::Equal32 => _ = compare!(u32, ==),
            Code::Equal64 => _ = compare!(u64, ==),
            Code::LessU32 => _ = compare!(u32, <),
            Code::LessU64 => _ = compare!(u64, <),
            Code::LessS32 => _ = compare!(i32, <),
            Code::LessS64 => _ = compare!(i64, <),
            Code::GreaterU32 => _ = compare!(u32, >),
            Code::GreaterU64 => _ = compare!(u64, >),
            Code::GreaterS32 => _ = compare!(i32, >),
            Code::GreaterS64 => _ = compare!(i64, >),
            Code::BranchEqual16 => compare_and_branch!(u16, ==),
            Code::BranchEqual32 => compare_and_branch!(u32, ==),
            Code::BranchEqual64 => compare_and_branch!(u64, ==),
            Code::BranchLessU32 => compare_and_branch!(u32, <),
            Code::BranchLessU64 => compare_and_branch!(u64, <),
            Code::BranchLessS32 => compare_and_branch!(i32, <),
            Code::BranchLessS64 => compare_and_branch!(i64, <),
            Code::BranchGreaterU32 => compare_and_branch!(u32, >),
            Code::BranchGreaterU64 => compare_and_branch!(u64, >),
            Code::BranchGreaterS32 => compare_and_branch!(i32, >),
            Code::BranchGreaterS64 => compare_and_branch!(i64, >),
            Code::Branch => branch_if!((at.a() & 1 != 0) == op.sense),
            Code::Jump => branch_if!(true),

            Code::LoadU8 => load!(u8),
            Code::LoadS8 => load!(i8),
            Code::LoadU16 => load!(u16),
            Code::LoadS16 => load!(i16),
            Code::LoadU32 => load!(u32),
            Code::LoadS32 => load!(i32),
            Code::Load64 => load!(u64),
            Code::Store8 => store!(1),
            Code::Store16 => store!(2),
            Code::Store32 => store!(4),
            Code::Store64 => store!(8),
            Code::CheckAlignment if at.b() & u64::from(op.target - 1) != 0 => break Stop::Refused,
            Code::CheckAlignment => {}

            Code::Call => break Stop::Call,
            Code::Return => break Stop::Return,
            Code::Service => break Stop::Service,
        }
        // SAFETY: a return has left the loop.
        unsafe { at.advance() };
        if LOCKSTEP {
            burn!();
        }
    };
    *tank = fuel;
    stop
}
