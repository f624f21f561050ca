//! The CPU device: a checked, deterministic executor of PTX. `docs/cpu-device.md` describes it.
//!
//! `program` links the modules and lays out `memory`. On a function's first call, `translate`
//! turns its text into the operations of `code`, with the meanings that `isa` gives them, and
//! `machine` executes those, the busiest by way of `native`.

mod code;
mod isa;
mod limits;
mod machine;
mod memory;
mod native;
mod program;
mod syntax;
#[cfg(test)]
mod tests;
mod translate;

use std::io::{self, Write};

use super::device::{Device, KERNEL, Launch};
use crate::error::{Error, Result};
use limits::{DEFAULT_STACK_BYTES, MOST_HEAP_BYTES, MOST_STACK_BYTES};
use machine::Settings;
use memory::{Access, Memory, Space};
use native::Policy;
use program::Program;
use syntax::Signature;

/// Says which functions are compiled to the host's machine code.
const NATIVE_VARIABLE: &str = "NVPTX_CPU_NATIVE";

pub struct Cpu;

impl Device for Cpu {
    fn run(&self, launch: &Launch) -> Result<i32> {
        run(launch, native_policy()?, &mut io::stdout().lock())
    }
}

/// Runs the kernel, with what it prints going to `output`, and returns its status.
fn run(launch: &Launch, native: Policy, output: &mut dyn Write) -> Result<i32> {
    let settings = settings(launch, native)?;
    let mut memory = new_memory()?;
    let program = program::load(launch.modules, &mut memory)?;
    let kernel = kernel(&program)?;
    let (status, argv) = place_arguments(launch.arguments, &mut memory)?;
    memory
        .create_stacks(settings.lanes, settings.stack_size as usize)
        .map_err(|error| Error::io("could not allocate the stacks (see --stack-size)", &error))?;
    machine::run(
        &program,
        &mut memory,
        kernel,
        &[status, launch.arguments.len() as u64, argv],
        &settings,
        output,
    )?;
    Ok(memory.load::<4>(status, Space::Global.reach(Access::Load)).unwrap_or_default() as i32)
}

/// Links the modules and translates every function, without running any.
#[cfg(any(test, fuzzing))]
pub fn decode_all(modules: &[crate::object::Module]) -> Result<()> {
    let mut memory = new_memory()?;
    let program = program::load(modules, &mut memory)?;
    (0..program.functions.len()).try_for_each(|function| {
        machine::Lockstep::of(translate::routine(&program, function, &mut memory)?);
        Ok(())
    })
}

fn new_memory() -> Result<Memory> {
    Memory::new().map_err(|error| Error::io("could not allocate the device's memory", &error))
}

fn settings(launch: &Launch, native: Policy) -> Result<Settings> {
    let within = |what: &str, value: u64, least: u64, most: u64| {
        let refusal =
            || Error::new(format!("{what} {value} is out of range: the CPU device takes {least} to {most}"));
        Some(value).filter(|value| (least..=most).contains(value)).ok_or_else(refusal)
    };
    Ok(Settings {
        lanes: within("the number of lanes", launch.lanes.into(), 1, 32)? as usize,
        stack_size: within(
            "the stack size",
            launch.stack_size.unwrap_or(DEFAULT_STACK_BYTES),
            0,
            MOST_STACK_BYTES,
        )?,
        heap_size: within("the heap size", launch.heap_size, 0, MOST_HEAP_BYTES)?,
        timeout: launch.timeout,
        trace: launch.trace,
        native,
    })
}

fn native_policy() -> Result<Policy> {
    match std::env::var_os(NATIVE_VARIABLE).unwrap_or_default().as_encoded_bytes() {
        b"" | b"hot" => Ok(Policy::Hot),
        b"never" => Ok(Policy::Never),
        b"always" => Ok(Policy::Always),
        _ => Err(Error::new(format!("{NATIVE_VARIABLE} must be hot, never or always"))),
    }
}

fn kernel(program: &Program) -> Result<usize> {
    let kernel = program.kernel.ok_or_else(|| {
        Error::new(format!("could not find kernel {KERNEL}"))
            .note("hint: link with crt0.o, as GCC does when it is given -mmainkernel")
    })?;
    let (actual, launched) = (&program.functions[kernel].signature, Signature::of_integers(&[], &[8, 4, 8]));
    if !actual.can_be_called_as(&launched) {
        return Err(Error::new(format!("the kernel {KERNEL} is {actual}, but it is launched as {launched}")));
    }
    Ok(kernel)
}

/// Puts the status, `argv` and its strings in global memory; returns the addresses of the first two.
fn place_arguments(arguments: &[Vec<u8>], memory: &mut Memory) -> Result<(u64, u64)> {
    let table_size = 8 * (arguments.len() + 2);
    let size = table_size + arguments.iter().map(|argument| argument.len() + 1).sum::<usize>();
    let status = memory.place(Space::Global, size as u64, 8);
    let status =
        status.ok_or_else(|| Error::new("the program's variables leave no room for its arguments"))?;
    memory.commit().map_err(|error| Error::io("could not allocate the program's arguments", &error))?;
    let bytes = memory.bytes_from(status);
    let mut next = table_size;
    for (index, argument) in arguments.iter().enumerate() {
        bytes[8 * (index + 1)..][..8].copy_from_slice(&(status + next as u64).to_le_bytes());
        bytes[next..][..argument.len()].copy_from_slice(argument);
        next += argument.len() + 1;
    }
    Ok((status, status + 8))
}
