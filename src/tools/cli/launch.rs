//! `nvptx-launch`.

use std::ffi::{OsStr, OsString};
use std::num::NonZero;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use bstr::ByteSlice;
use nvptx_filters_device::check::Inspector;
use nvptx_filters_device::coverage::Coverage;

use super::check_flags::{self, CheckOptions};
use super::coverage_flags::{self, CoverageOptions};
use super::device_flags::{self, DeviceOptions, number, number_in};
use super::flags::{Operands, Syntax, choice, flag, push, set, short_help_and_version};
use super::{Command, Family};
use crate::error::{Error, Result};
use crate::io::{output, with_stdout_on_stderr};
use crate::launch::{self, Assignment, Job, Request};
use crate::object::Input;

/// More would only wait for each other.
const MOST_THREADS: u32 = 4096;

struct Options {
    operands: Vec<OsString>,
    request: Request,
    list: bool,
    time: bool,
    device: DeviceOptions,
    checks: CheckOptions,
    coverage: CoverageOptions,
}

impl AsMut<DeviceOptions> for Options {
    fn as_mut(&mut self) -> &mut DeviceOptions {
        &mut self.device
    }
}

impl AsMut<CheckOptions> for Options {
    fn as_mut(&mut self) -> &mut CheckOptions {
        &mut self.checks
    }
}

impl AsMut<CoverageOptions> for Options {
    fn as_mut(&mut self) -> &mut CoverageOptions {
        &mut self.coverage
    }
}

static SYNTAX: Syntax<Options> = Syntax {
    usage: "[option...] image kernel [argument...]",
    about: "Run one kernel on the GPU or the CPU. Each argument fills one of its parameters:

  42, 2.5, TYPE:2.5           a number
  in:TYPE:FILE                a buffer read from FILE; - is standard input
  inout:TYPE:FILE             the same, then written to standard output
  out:TYPE:COUNT[:FILE]       a zeroed buffer, then written to FILE or standard output
  out:npy:TYPE:SHAPE[:FILE]   the same, as a NumPy array such as 3x4
  scratch:TYPE:COUNT          a zeroed buffer that is not written
  local:TYPE:COUNT            shared memory, for OpenCL's __local pointers
  TYPE:1,2,3,4                a vector
  struct:FIELD,FIELD...       a structure of typed numbers and buffers

TYPE is u8 to u64, s8 to s64, f16, bf16, f32 or f64 for text, raw for bytes, or npy.",
    flags: &[
        &[
            flag("--grid=X[,Y[,Z]]", "Launch this many blocks (default: 1)", |o, value| {
                set(&mut o.request.grid, extent(value)?)
            }),
            flag("--block=X[,Y[,Z]]", "Give each block this many threads (default: 1)", |o, value| {
                set(&mut o.request.block, extent(value)?)
            }),
            flag("--shared=BYTES", "Give each block this much dynamic shared memory", |o, value| {
                let bytes = number(value).and_then(|bytes| bytes.try_into().ok());
                set(&mut o.request.shared_bytes, bytes.ok_or("expected a number of bytes, such as 4096")?)
            }),
            flag("--set=NAME=ARGUMENT", "Set a variable of the image before the launch", |o, value| {
                push(
                    &mut o.request.sets,
                    assignment(value, "expected a name and a value, such as scale=2.5")?,
                )
            }),
            flag("--get=NAME=TYPE[:FILE]", "Write a variable of the image after the launch", |o, value| {
                push(&mut o.request.gets, assignment(value, "expected a name and a type, such as count=u32")?)
            }),
            flag(
                "--separator=NAME",
                "Split text at a comma, semicolon, tab, bar, space or mixed",
                |o, value| set(&mut o.request.format.separator, Some(choice(value, &launch::SEPARATORS)?)),
            ),
            flag("--decimal=MARK", "Read text with a decimal point or comma", |o, value| {
                set(&mut o.request.format.decimal, Some(choice(value, &launch::DECIMALS)?))
            }),
            flag("-l, --list", "List the image's kernels and their parameters", |o, _| {
                set(&mut o.list, true)
            }),
            flag("--time", "Print the kernel's time on standard error", |o, _| set(&mut o.time, true)),
            flag("--seed=N", "Vary the order of warps and blocks (CPU; default: 0)", |o, value| {
                set(&mut o.device.cpu.seed, device_flags::seed(value)?)
            }),
            flag("--threads=N", "Run N blocks at once (CPU; default: one for each core)", |o, value| {
                set(&mut o.device.cpu.threads, NonZero::new(number_in(1..=MOST_THREADS, value)? as usize))
            }),
        ],
        &device_flags::flags(),
        &check_flags::flags(),
        &coverage_flags::flags(),
        &short_help_and_version(),
    ],
    operands: Operands::AnywhereOrNegative(|o, operand| o.operands.push(operand)),
};

fn extent(value: &OsStr) -> Result<Vec<u32>, String> {
    let length = |text: &[u8]| text.to_str().ok()?.parse().ok().filter(|&length| length > 0);
    let lengths: Option<Vec<u32>> = value.as_bytes().split_str(",").map(length).collect();
    lengths
        .filter(|all| all.len() <= 3)
        .ok_or("expected one to three numbers from 1 on, such as 16,16".into())
}

fn assignment(value: &OsStr, expected: &str) -> Result<Assignment, String> {
    let (name, value) = value.as_bytes().split_once_str("=").ok_or(expected)?;
    Ok(Assignment { name: name.into(), value: value.into() })
}

/// Runs one kernel, with its buffers read from and written to files.
pub fn launch() -> ExitCode {
    let command = Command::new(Family::Filter, "launch");
    let device = DeviceOptions::new(Family::Filter);
    let defaults = Options {
        operands: Vec::new(),
        request: Request::default(),
        list: false,
        time: false,
        device,
        checks: CheckOptions::default(),
        coverage: CoverageOptions::default(),
    };
    command.main(&SYNTAX, defaults, |options| work(&command, &options).map(|()| 0))
}

fn work(command: &Command, options: &Options) -> Result<()> {
    let list = |image: &OsStr| output::print(launch::list(&Input::open(Path::new(image))?)?.as_bytes());
    let (image, kernel, arguments) = match (&options.operands[..], options.list) {
        ([], true) => return list("-".as_ref()),
        ([image], true) => return list(image),
        (_, true) => return Err(Error::Usage("--list takes an image, and nothing else".into())),
        ([], false) => return Err(Error::Usage("name an image and one of its kernels".into())),
        ([_], false) => return Err(Error::Usage("name a kernel after the image; --list shows them".into())),
        ([image, kernel, arguments @ ..], false) => (Path::new(image), kernel, arguments),
    };
    let input = options.device.open_image(image)?;
    let reports: Vec<_> = options.checks.log().into_iter().chain(options.coverage.file.as_deref()).collect();
    let job = Job::new(&input, image, kernel.as_bytes(), arguments, &options.request, &reports)?;
    options.coverage.prepare(input.sources(), options.checks.log())?;
    let run = |inspector| {
        let run = |coverage| run(command, options, &job, inspector, coverage).map(|()| 0);
        options.coverage.measure(command, image, run)
    };
    options.checks.inspect(command, input.sources(), run).map(drop)
}

fn run(
    command: &Command,
    options: &Options,
    job: &Job,
    inspector: Option<Arc<Inspector>>,
    coverage: Option<Coverage>,
) -> Result<()> {
    let mut device = options.device.clone();
    device.cpu.coverage = coverage;
    device.limits.outlives_reader = job.writes_to_file();
    device.limits.has_bounded_stack = !device.is_cpu() && job.has_bounded_stack();
    let run = || match device.with_device(command, inspector, |device| job.run(device)) {
        // It is --trace that has lost its reader.
        Err(Error::ClosedPipe) if job.writes_to_file() => {
            Err(Error::new("a pipe was closed before the kernel ended, so no file was written"))
        }
        outcome => outcome,
    };
    // What the kernel prints must not mix with the data.
    let results = match job.writes_to_stdout() {
        true => with_stdout_on_stderr(run).map_err(|error| Error::io("standard output", &error))??,
        false => run()?,
    };
    if options.time {
        command.say(format_args!("the kernel took {:.6} seconds", results.time.as_secs_f64()));
    }
    results.write()
}
