//! Gets the figures of `ptxas` for the CPU device: in this process for the launchers, and in a helper
//! process for the driver library, which holds none of the verifier.

use std::ffi::OsString;
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use nvptx_filters_device::load::{Compile, Figure};

use super::to_stderr;
use crate::io::output;
use crate::verify::figures::{figures, installed_ptxas};

const HELPER_FLAG: &str = "--ask-ptxas";

/// After a failure, the device makes do with its estimates.
fn ask(
    command: &str,
    ptxas: &Path,
    gpu: Option<u32>,
    modules: &[&[u8]],
    most: Option<u32>,
) -> Vec<(String, Figure)> {
    figures(ptxas.into(), gpu, modules, most).unwrap_or_else(|error| {
        to_stderr(format_args!("{command}: warning: registers and frames are only estimated: {error}"));
        Vec::new()
    })
}

/// It looks for `ptxas` only when it is called.
pub fn in_process(command: String) -> Arc<Compile> {
    Arc::new(move |modules, most| {
        installed_ptxas().map_or(Vec::new(), |ptxas| ask(&command, &ptxas, None, modules, most))
    })
}

/// For `Emulation::compiler`.
pub fn helper_command() -> Vec<String> {
    let text = |path: &Path| path.to_str().map(String::from);
    let words =
        || Some(vec![text(&std::env::current_exe().ok()?)?, HELPER_FLAG.into(), text(&installed_ptxas()?)?]);
    words().unwrap_or_default()
}

/// When this process was started as that helper, does its work and gives its exit status.
pub fn helper() -> Option<ExitCode> {
    let [flag, ptxas, gpu, most] = <[OsString; 4]>::try_from(super::arguments()).ok()?;
    (flag == HELPER_FLAG).then(|| {
        let (number, mut text) = (|word: OsString| word.to_str()?.parse().ok(), Vec::new());
        if std::io::stdin().read_to_end(&mut text).is_err() {
            return ExitCode::FAILURE;
        }
        let modules: Vec<_> = text.split(|&byte| byte == 0).collect();
        let figures = ask("nvptx-emulate", ptxas.as_ref(), number(gpu), &modules, number(most));
        let line = |(name, figure): (String, Figure)| {
            format!("{name} {} {}\n", figure.registers, figure.frame_bytes)
        };
        let printed = output::print(figures.into_iter().map(line).collect::<String>().as_bytes());
        if printed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    })
}
