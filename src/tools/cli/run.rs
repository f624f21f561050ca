//! `nvptx-run` and `nvptx-none-run`.

use std::ffi::OsString;
use std::num::NonZero;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::ExitCode;

use super::check_flags::{self, CheckOptions};
use super::coverage_flags::{self, CoverageOptions};
use super::device_flags::{self, DeviceOptions, number_in};
use super::flags::{Operands, Syntax, flag, set, short_help_and_version};
use super::{Command, Family};
use crate::error::Error;
use crate::run::device::Device;
use crate::run::image::Image;
use crate::run::program::Program;

const FAILURE_STATUS: u8 = 127;

struct Options {
    /// The program, then its arguments.
    arguments: Vec<OsString>,
    lanes: u32,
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
    usage: "[option...] [program [argument...]]",
    about: "Run a linked PTX image on the GPU or the CPU, and exit with its status.",
    flags: &[
        &[flag("-L, --lanes=N", "Launch N lanes, 1 to 32 (default: 1)", |o, value| {
            set(&mut o.lanes, number_in(1..=32, value)?)
        })],
        &device_flags::flags(),
        &check_flags::flags(),
        &coverage_flags::flags(),
        &short_help_and_version(),
    ],
    operands: Operands::Last(|o, argument| o.arguments.push(argument)),
};

/// Runs a linked image and exits with its status.
pub fn run(family: Family) -> ExitCode {
    let command = Command { failure_status: FAILURE_STATUS, ..Command::new(family, "run") };
    let mut device = DeviceOptions::new(family);
    // A program has one block, and gives the same result in every run.
    device.cpu.threads = NonZero::new(1);
    let defaults = Options {
        arguments: Vec::new(),
        lanes: 1,
        device,
        checks: CheckOptions::default(),
        coverage: CoverageOptions::default(),
    };
    command.main(&SYNTAX, defaults, |mut options| {
        if options.arguments.is_empty() {
            if family == Family::Gcc {
                return Err(Error::new("no program file specified"));
            }
            options.arguments.push("-".into());
        }
        let image = PathBuf::from(&options.arguments[0]);
        let input = options.device.open_image(&image)?;
        let program = Program::of(Image::of(&input)?)?;
        let arguments: Vec<_> = options.arguments.into_iter().map(OsString::into_vec).collect();
        options.coverage.prepare(input.sources(), options.checks.log())?;
        options.checks.inspect(&command, input.sources(), |inspector| {
            let run = |device: &dyn Device| program.run(device, &arguments, options.lanes);
            options.coverage.measure(&command, &image, |coverage| {
                options.device.cpu.coverage = coverage;
                options.device.with_device(&command, inspector, run).map(|status| status as u8)
            })
        })
    })
}
