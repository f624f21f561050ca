//! What the commands that verify share: the flags that choose a verifier, and showing its report.

use std::ffi::OsStr;
use std::process::ExitCode;
use std::time::Duration;

use super::Command;
use super::flags::{Flag, flag, push, set};
use crate::error::{Error, Result};
use crate::io::output;
use crate::ptx::target::Target;
use crate::verify::resources::Kernel;
use crate::verify::{self, Report, Settings};

/// A table for `Syntax::flags`, for any options that hold `Settings`.
pub const fn flags<O: AsMut<Settings>>() -> [Flag<O>; 6] {
    [
        flag("--ptxas-path=FILE", "Verify with this ptxas (default: $NVPTX_PTXAS, or search)", |o, v| {
            set(&mut o.as_mut().ptxas, Some(path(v)?))
        }),
        flag("--cuda-path=DIR", "Verify with the tools of the CUDA toolkit in DIR", |o, v| {
            set(&mut o.as_mut().cuda, Some(path(v)?))
        }),
        flag("-Xptxas ARG", "Pass ARG on to ptxas", |o, v| push(&mut o.as_mut().ptxas_options, v.into())),
        flag("--verify-timeout=SECONDS", "Stop a run of the verifier that takes longer", |o, v| {
            set(&mut o.as_mut().timeout, timeout(v)?)
        }),
        flag("--cache=DIR", "Remember verified modules in DIR (default: $NVPTX_CACHE_DIR)", |o, v| {
            set(&mut o.as_mut().cache, Some(v.into()))
        }),
        flag(
            "--cache-size=SIZE",
            "Keep the cache within SIZE (default: $NVPTX_CACHE_SIZE, or 256M)",
            |o, v| set(&mut o.as_mut().cache_size, Some(verify::parse_size(&v.to_string_lossy())?)),
        ),
    ]
}

fn path(value: &OsStr) -> Result<std::path::PathBuf, String> {
    if value.is_empty() { Err("expected a path".into()) } else { Ok(value.into()) }
}

/// Zero is no limit.
fn timeout(value: &OsStr) -> Result<Option<Duration>, String> {
    let seconds = value.to_str().and_then(|text| Duration::try_from_secs_f64(text.parse().ok()?).ok());
    Ok(Some(seconds.ok_or("expected a number of seconds")?).filter(|limit| !limit.is_zero()))
}

pub fn architecture(name: &str) -> Result<Target, String> {
    Target::parse(name).ok_or_else(|| "expected an architecture such as sm_75".into())
}

/// When this process was started to host nvJitLink, does that and gives its exit status. A command
/// that verifies calls it before anything else.
pub fn helper() -> Option<ExitCode> {
    std::env::args_os().nth(1).filter(|first| first == verify::HELPER_FLAG)?;
    let served = verify::serve(&super::arguments()[1..]);
    let (passed, log) = served.unwrap_or_else(|error| (false, format!("error: {error}\n").into()));
    Some(if output::print(&log).is_ok() && passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Prints what is no failure, and returns the rest.
pub(super) fn conclude(command: &Command, report: Report, verbose: bool) -> Result<Vec<Kernel>> {
    report.remarks.iter().filter(|_| verbose).chain(&report.warnings).for_each(|line| command.say(line));
    Error::all(report.errors).map(|()| report.kernels)
}
