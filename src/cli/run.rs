//! `nvptx-run` and `nvptx-none-run`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use super::flags::{Operands, Syntax, choice, flag, set};
use super::{Command, Family};
use crate::object::Input;
use crate::run::cpu::Cpu;
use crate::run::device::{Device, Launch};

#[derive(Default)]
struct Options {
    arguments: Vec<OsString>,
    lanes: Option<u64>,
    stack_size: Option<u64>,
    heap_size: Option<u64>,
    timeout: Option<u64>,
    trace: bool,
}

fn number(value: &OsStr) -> Result<Option<u64>, String> {
    value.to_string_lossy().parse().map(Some).map_err(|_| "expected a number".into())
}

static SYNTAX: Syntax<Options> = Syntax {
    usage: "[option...] [program [argument...]]",
    about: "Run a linked PTX image.",
    flags: &[&[
        flag("--device=DEVICE", "Run on DEVICE", |_, value| choice(value, &[("cpu", ())])),
        flag("-S, --stack-size=N", "Bytes of stack for each lane", |o, value| {
            set(&mut o.stack_size, number(value)?)
        }),
        flag("-H, --heap-size=N", "Bytes of heap", |o, value| set(&mut o.heap_size, number(value)?)),
        flag("-L, --lanes=N", "Launch N lanes", |o, value| set(&mut o.lanes, number(value)?)),
        flag("--timeout=SECONDS", "End the run after this long", |o, value| {
            set(&mut o.timeout, number(value)?)
        }),
        flag("--trace", "Print calls and returns", |o, _| set(&mut o.trace, true)),
    ]],
    operands: Operands::Last(|o, argument| o.arguments.push(argument)),
};

/// Runs a linked image and exits with its status.
pub fn run(family: Family) -> ExitCode {
    let command = Command { failure_status: 127, ..Command::new(family, "run") };
    command.main(&SYNTAX, Options::default(), |mut options| {
        if options.arguments.is_empty() {
            options.arguments.push("-".into());
        }
        let input = Input::open(Path::new(&options.arguments[0]))?;
        input.source.require_content()?;
        let modules: Vec<_> = input.modules().filter(|module| !module.text.is_empty()).collect();
        let arguments: Vec<_> = options.arguments.into_iter().map(OsString::into_vec).collect();
        let status = Cpu.run(&Launch {
            modules: &modules,
            arguments: &arguments,
            lanes: options.lanes.unwrap_or(1).clamp(1, 32) as u32,
            stack_size: options.stack_size,
            heap_size: options.heap_size.unwrap_or(256 << 20),
            timeout: options.timeout.map(Duration::from_secs),
            trace: options.trace,
        })?;
        Ok(status as u8)
    })
}
