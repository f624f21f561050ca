//! `nvptx-run` and `nvptx-none-run`.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use super::flags::{Operands, Request, Syntax, asks, choice, flag, set};
use super::{Command, Family};
use crate::error::{Error, Result};
use crate::object::Input;
use crate::run::cpu::Cpu;
use crate::run::cuda::{self, Cuda, Gpu, Jit, NoGpu};
use crate::run::device::{Device, Launch};
use crate::run::program_modules;

const DEVICE_VARIABLE: &str = "NVPTX_RUN_DEVICE";
const FAILURE_STATUS: u8 = 127;

#[derive(Clone, Copy, PartialEq)]
enum DeviceChoice {
    Auto,
    Cuda,
    Cpu,
}

struct Options {
    /// The program, then its arguments.
    arguments: Vec<OsString>,
    device: Option<DeviceChoice>,
    lanes: u32,
    stack_size: Option<u64>,
    heap_size: u64,
    timeout: Option<Duration>,
    trace: bool,
    jit: Jit,
}

const DEFAULTS: Options = Options {
    arguments: Vec::new(),
    device: None,
    lanes: 1,
    stack_size: None,
    heap_size: 256 << 20,
    timeout: None,
    trace: false,
    jit: Jit { optimization_level: 4, line_info: false, debug_info: false },
};

static SYNTAX: Syntax<Options> = Syntax {
    usage: "[option...] [program [argument...]]",
    about: "Run a linked PTX image on the GPU or the CPU, and exit with its status.",
    flags: &[&[
        flag("--device=DEVICE", "Run on DEVICE: auto, cuda or cpu", |o, value| {
            set(&mut o.device, Some(device(value)?))
        }),
        flag("-S, --stack-size=N", "Give each lane N bytes of stack (default: the device's)", |o, value| {
            set(&mut o.stack_size, Some(size(value)?))
        }),
        flag("-H, --heap-size=N", "Give the program N bytes of heap (default: 256 MiB)", |o, value| {
            set(&mut o.heap_size, size(value)?)
        }),
        flag("-L, --lanes=N", "Launch N lanes, 1 to 32 (default: 1)", |o, value| {
            set(&mut o.lanes, number_in(1..=32, value)?)
        }),
        flag("--timeout=SECONDS", "End the run after this long; 0 is no limit", |o, value| {
            set(&mut o.timeout, seconds(value)?)
        }),
        flag("--trace", "Print calls and returns on standard error (CPU)", |o, _| set(&mut o.trace, true)),
        asks("-h", "The same as --help", Request::Help),
        asks("-V", "The same as --version", Request::Version),
        flag("-O, --optlevel=N", "Compile at level N, 0 to 4 (GPU; default: 4)", |o, value| {
            set(&mut o.jit.optimization_level, number_in(0..=4, value)?)
        }),
        flag("-g, --lineinfo", "Compile with line information (GPU)", |o, _| set(&mut o.jit.line_info, true)),
        flag("-G, --debuginfo", "Compile with debug information (GPU)", |o, _| {
            set(&mut o.jit.debug_info, true)
        }),
    ]],
    operands: Operands::Last(|o, argument| o.arguments.push(argument)),
};

fn device(value: &OsStr) -> Result<DeviceChoice, String> {
    choice(value, &[("auto", DeviceChoice::Auto), ("cuda", DeviceChoice::Cuda), ("cpu", DeviceChoice::Cpu)])
}

/// Decimal, hexadecimal or octal, as C writes them.
fn number(value: &OsStr) -> Option<u64> {
    let (digits, radix) = match value.to_str()? {
        text if text.starts_with("0x") || text.starts_with("0X") => (&text[2..], 16),
        text if text.starts_with('0') => (text, 8),
        text => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}

fn size(value: &OsStr) -> Result<u64, String> {
    number(value)
        .filter(|&size| size > 0)
        .ok_or("expected a number of bytes, such as 65536 or 0x10000".into())
}

fn number_in(range: RangeInclusive<u32>, value: &OsStr) -> Result<u32, String> {
    let number = number(value).and_then(|number| number.try_into().ok());
    number
        .filter(|n| range.contains(n))
        .ok_or_else(|| format!("expected {} to {}", range.start(), range.end()))
}

fn seconds(value: &OsStr) -> Result<Option<Duration>, String> {
    // A century is as good as for ever, and can still be added to the present.
    const LONGEST: f64 = 100.0 * 365.0 * 24.0 * 3600.0;
    match value.to_str().and_then(|text| text.parse::<f64>().ok()) {
        Some(0.0) => Ok(None),
        Some(seconds) if seconds > 0.0 => Ok(Some(Duration::from_secs_f64(seconds.min(LONGEST)))),
        _ => Err("expected a number of seconds, such as 10 or 0.5".into()),
    }
}

/// Runs a linked image and exits with its status.
pub fn run(family: Family) -> ExitCode {
    let command = Command { failure_status: FAILURE_STATUS, ..Command::new(family, "run") };
    command.main(&SYNTAX, DEFAULTS, |mut options| {
        let choice = options.device.map_or_else(|| default_device(family), Ok)?;
        if options.arguments.is_empty() {
            if family == Family::Gcc {
                return Err(Error::new("no program file specified"));
            }
            options.arguments.push("-".into());
        }
        let input = Input::open(Path::new(&options.arguments[0]))?;
        let launch = Launch {
            modules: &program_modules(&input)?,
            arguments: &options.arguments.into_iter().map(OsString::into_vec).collect::<Vec<_>>(),
            lanes: options.lanes,
            stack_size: options.stack_size,
            heap_size: options.heap_size,
            timeout: options.timeout,
            trace: options.trace,
        };
        let on_timeout = &|error| {
            command.report("", &error);
            cuda::exit_abandoning_kernel(FAILURE_STATUS)
        };
        let status = match choose_gpu(&command, choice, options.trace)? {
            Some(gpu) => Cuda { gpu, jit: options.jit, on_timeout }.run(&launch),
            None => Cpu.run(&launch),
        };
        status.map(|status| status as u8)
    })
}

fn default_device(family: Family) -> Result<DeviceChoice> {
    match std::env::var_os(DEVICE_VARIABLE).filter(|value| !value.is_empty()) {
        Some(value) => device(&value).map_err(|why| {
            Error::Usage(format!("invalid value '{}' for {DEVICE_VARIABLE}: {why}", value.display()))
        }),
        None if family == Family::Gcc => Ok(DeviceChoice::Cuda),
        None => Ok(DeviceChoice::Auto),
    }
}

/// `None` is the CPU. A GPU that is there but fails is never a reason to take that instead.
fn choose_gpu(command: &Command, choice: DeviceChoice, trace: bool) -> Result<Option<Gpu>> {
    let cannot_trace = || Err(Error::Usage("a GPU cannot --trace: add --device=cpu".into()));
    match choice {
        DeviceChoice::Cpu => return Ok(None),
        DeviceChoice::Cuda if trace => return cannot_trace(),
        DeviceChoice::Cuda | DeviceChoice::Auto => {}
    }
    match Gpu::open() {
        Ok(_) if trace => cannot_trace(),
        Ok(gpu) => Ok(Some(gpu)),
        Err(NoGpu::Absent(why)) if choice == DeviceChoice::Auto => {
            command.say(format_args!("running on the CPU ({why})"));
            Ok(None)
        }
        Err(why) => Err(Error::from(why).note("hint: --device=cpu runs the program without a GPU")),
    }
}
