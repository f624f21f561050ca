//! `nvptx-emulate`.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::num::NonZero;
use std::process::ExitCode;

use nvptx_filters_device::check::Checks;
use nvptx_filters_device::emulation::{Emulation, Event};

use super::check_flags::{self, CheckOptions, Findings};
use super::coverage_flags::{self, CoverageOptions};
use super::device_flags::{byte, number, number_in, seconds, seed};
use super::flags::{Operands, Syntax, flag, set, short_help_and_version};
use super::{Command, Family, figures};
use crate::emulate::counts::{Counts, coverage_of_outer_session};
use crate::emulate::{Report, Session, end_like, outer_session, why_no_launch};
use crate::error::{Error, Result};
use crate::ptx::target::Target;

// As `env` and `timeout` have them.
const FAILURE_STATUS: u8 = 125;
const CANNOT_RUN_STATUS: u8 = 126;
const NOT_FOUND_STATUS: u8 = 127;

const MOST_DEVICES: u32 = 64;
const MOST_THREADS: u32 = 1024;
const MOST_MEMORY: u64 = 1 << 40;

#[derive(Default)]
struct Options {
    /// The program, then its arguments.
    words: Vec<OsString>,
    emulation: Emulation,
    requires_launch: bool,
    checks: CheckOptions,
    coverage: CoverageOptions,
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
    usage: "[option...] command [argument...]",
    about: "Run a command with the CPU device in the place of NVIDIA's driver and GPU, and exit with its status.",
    flags: &[
        &[
            flag(
                "--arch=TARGET",
                "Be this GPU, and refuse code for newer ones (default: take any)",
                |o, value| set(&mut o.emulation.architecture, Some(architecture(value)?)),
            ),
            flag("--memory=SIZE", "Give each device this much memory (default: 16G)", |o, value| {
                set(&mut o.emulation.memory, memory(value)?)
            }),
            flag("--unified-memory", "Share all memory between host and device, like a GH200", |o, _| {
                set(&mut o.emulation.is_unified, true)
            }),
            flag("--devices=N", "Show N devices (default: 1)", |o, value| {
                set(&mut o.emulation.devices, number_in(1..=MOST_DEVICES, value)?)
            }),
            flag("--threads=N", "Run N blocks at once (default: one for each processor)", |o, value| {
                set(&mut o.emulation.threads, NonZero::new(number_in(1..=MOST_THREADS, value)? as usize))
            }),
            flag("--seed=N", "Vary the order of warps, blocks and streams (default: 0)", |o, value| {
                set(&mut o.emulation.seed, seed(value)?)
            }),
            flag("--fill=BYTE", "Fill fresh memory with BYTE (default: 0xff)", |o, value| {
                set(&mut o.emulation.fill, byte(value)?)
            }),
            flag("--timeout=SECONDS", "Fail a kernel that runs for longer; 0 is no limit", |o, value| {
                set(&mut o.emulation.timeout, seconds(value)?)
            }),
            flag("--trace", "List loads, copies and launches on standard error", |o, _| {
                set(&mut o.emulation.trace, true)
            }),
            flag("--require-launch", "Fail if the command launches no kernel", |o, _| {
                set(&mut o.requires_launch, true)
            }),
        ],
        &check_flags::flags(),
        &coverage_flags::flags(),
        &short_help_and_version(),
    ],
    operands: Operands::Last(|o, word| o.words.push(word)),
};

/// `sm_90a` names the same GPU as `sm_90`.
fn architecture(value: &OsStr) -> Result<u32, String> {
    let target = value.to_str().and_then(Target::parse).filter(|target| target.first_version().is_some());
    target
        .map(|target| target.number)
        .ok_or("expected a GPU such as sm_80; nvptx-arch --list shows them all".into())
}

fn memory(value: &OsStr) -> Result<u64, String> {
    let text = value.to_string_lossy().to_uppercase();
    let scaled = |(unit, shift): (char, u32)| {
        let digits = text.trim_end_matches('B').trim_end_matches('I').strip_suffix(unit)?;
        digits.parse::<u64>().ok()?.checked_mul(1 << shift)
    };
    let bytes =
        [('K', 10), ('M', 20), ('G', 30), ('T', 40)].into_iter().find_map(scaled).or_else(|| number(value));
    bytes
        .filter(|bytes| (1..=MOST_MEMORY).contains(bytes))
        .ok_or("expected a size up to 1T, such as 512M or 8G".into())
}

/// What fails a run whatever its status. A session inside one that checks, as under `make check`,
/// leaves the findings to that.
fn verdict(options: &CheckOptions, report: &Report) -> Result<()> {
    let findings = Findings::default();
    if options.checks() != Checks::NONE {
        report.findings().for_each(|entry| findings.add(entry));
    }
    let hang = report.has(Event::Hang).then(|| Error::new("a kernel timed out or deadlocked"));
    let unseen = || Error::new("a kernel faulted, and the program ended without waiting for it");
    let fault = hang.or_else(|| report.has(Event::UnseenFault).then(unseen));
    Error::all([options.conclude(&findings).err(), fault, report.loss.clone()].into_iter().flatten())
}

/// Runs a command on the CPU device, and exits with its status.
pub fn emulate() -> ExitCode {
    if let Some(status) = super::wrapper::run().or_else(figures::helper) {
        return status;
    }
    let command = Command { failure_status: FAILURE_STATUS, ..Command::new(Family::Filter, "emulate") };
    command.main(&SYNTAX, Options::default(), |mut options| {
        let program = options.words.first().ok_or(Error::Usage("no command is given".into()))?;
        options.checks.has_unknown_files = true;
        options.checks.prepare([])?;
        options.coverage.prepare([], options.checks.log())?;
        let counts = options.coverage.file.as_ref().map(|_| Counts::new()).transpose()?;
        options.emulation.coverage = counts.as_ref().map(Counts::option).or_else(coverage_of_outer_session);
        let outer = outer_session();
        options.emulation.checks = options.checks.checks().union(outer.checks);
        options.emulation.suppressions = options.checks.suppressions()?;
        options.emulation.suppressions.extend(outer.suppressions);
        options.emulation.compiler = figures::helper_command();
        let session = Session::new(&options.emulation)?;
        let status = match session.run(&options.words) {
            Ok(status) => status,
            Err(error) => {
                command.report("", &Error::io(format_args!("cannot run {}", program.display()), &error));
                return Ok(if error.kind() == ErrorKind::NotFound {
                    NOT_FOUND_STATUS
                } else {
                    CANNOT_RUN_STATUS
                });
            }
        };
        let report = session.finish();
        let verdict = verdict(&options.checks, &report);
        let requires_launch = options.requires_launch || options.checks.checks() != Checks::NONE;
        let fallback = why_no_launch(program, status, &report, requires_launch);
        let coverage = counts.iter().flat_map(|counts| {
            let written = options.coverage.conclude(&command, counts.folder());
            [written.err().filter(|error| *error != Error::ClosedPipe), counts.pass_on().err()]
        });
        match Error::all(verdict.err().into_iter().chain(fallback).chain(coverage.flatten())) {
            outcome if status.success() => outcome.map(|()| 0),
            outcome => {
                outcome.unwrap_or_else(|error| command.report("", &error));
                Ok(end_like(status))
            }
        }
    })
}
