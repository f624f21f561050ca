//! What `nvptx-emulate` and the driver library, in any number of processes, tell each other.
//!
//! The options go down in one environment variable. What happened comes back in the report, a file
//! to which each process appends a line for each kind of `Event` that it sees, and for each
//! finding of the checks. Both also lie beside the link to the library, where a process finds them
//! if a wrapper has cleaned its environment.

use std::fs::{self, File};
use std::io::{self, Write};
use std::num::NonZero;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::check::{Checks, Entry, Suppressions};
use crate::settings::Settings;

#[derive(Clone, Debug, PartialEq)]
pub struct Emulation {
    /// The GPU to report, such as 80. `None` takes code for any.
    pub architecture: Option<u32>,
    /// Of each device, in bytes.
    pub memory: u64,
    pub devices: u32,
    /// `None` is one for each processor.
    pub threads: Option<NonZero<usize>>,
    /// For each kernel.
    pub timeout: Option<Duration>,
    pub fill: u8,
    pub seed: u64,
    /// Kernels reach all of the host's memory, and the host all of the device's.
    pub is_unified: bool,
    pub trace: bool,
    pub checks: Checks,
    /// For coverage: the folder to count into, and the one in which the command was started.
    pub coverage: Option<(String, String)>,
    pub suppressions: Suppressions,
    /// Where `ptxas` is installed, a command that gives its figures. Two more arguments are the GPU and the most
    /// registers, or are empty. It reads modules with NULs between them, and prints `NAME REGISTERS FRAME` lines.
    pub compiler: Vec<String>,
}

impl Default for Emulation {
    fn default() -> Self {
        Emulation {
            architecture: None,
            memory: 16 << 30,
            devices: 1,
            threads: None,
            timeout: None,
            fill: Settings::USUAL_FILL,
            seed: 0,
            is_unified: false,
            trace: false,
            checks: Checks::NONE,
            coverage: None,
            suppressions: Suppressions::default(),
            compiler: Vec::new(),
        }
    }
}

impl Emulation {
    /// Holds the result of `encode`.
    pub const VARIABLE: &str = "NVPTX_EMULATE_OPTIONS";
    /// Holds the path of the report.
    pub const REPORT_VARIABLE: &str = "NVPTX_EMULATE_REPORT";
    /// The files beside the link to the library.
    pub const FILE: &str = "nvptx-emulate-options";
    pub const REPORT_FILE: &str = "nvptx-emulate-report";

    pub fn encode(&self) -> String {
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "architecture": self.architecture,
            "memory": self.memory,
            "devices": self.devices,
            "threads": self.threads,
            "timeout": self.timeout.map(|limit| limit.as_secs_f64()),
            "fill": self.fill,
            "seed": self.seed,
            "unified": self.is_unified,
            "trace": self.trace,
            "checks": self.checks.to_string(),
            "coverage": self.coverage,
            "suppressions": self.suppressions.text(),
            "compiler": self.compiler,
        })
        .to_string()
    }

    /// `None` unless this same release encoded it, since another may have options that we would drop.
    pub fn decode(text: &[u8]) -> Option<Emulation> {
        let fields: Value = serde_json::from_slice(text).ok()?;
        let mut checks = Checks::NONE;
        if let Some(list) = fields["checks"].as_str().filter(|list| !list.is_empty()) {
            checks.add(list.as_bytes()).ok()?;
        }
        let mut suppressions = Suppressions::default();
        suppressions.add(fields["suppressions"].as_str()?).ok()?;
        (fields["version"] == env!("CARGO_PKG_VERSION")).then_some(Emulation {
            architecture: fields["architecture"].as_u64().map(|number| number as u32),
            memory: fields["memory"].as_u64()?,
            devices: fields["devices"].as_u64()? as u32,
            threads: fields["threads"].as_u64().and_then(|count| NonZero::new(count as usize)),
            timeout: fields["timeout"].as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            fill: fields["fill"].as_u64()? as u8,
            seed: fields["seed"].as_u64()?,
            is_unified: fields["unified"].as_bool()?,
            trace: fields["trace"].as_bool()?,
            checks,
            coverage: serde_json::from_value(fields["coverage"].clone()).ok()?,
            suppressions,
            compiler: serde_json::from_value(fields["compiler"].clone()).ok()?,
        })
    }
}

/// Adds lines to a report, in one write. If that fails, the report is removed, which takes no room on
/// a full disk, so that it cannot pass for a clean one.
pub fn append(report: &Path, lines: &str) -> io::Result<()> {
    let written = File::options().append(true).open(report)?.write_all(lines.as_bytes());
    written.inspect_err(|_| _ = fs::remove_file(report))
}

/// The lines of a report that are the checks' findings.
pub fn findings_in(report: &str) -> impl Iterator<Item = Entry> {
    report.lines().filter_map(|line| serde_json::from_str(line).ok())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A process has initialized the driver.
    Start,
    /// It has asked for code to be loaded.
    Load,
    Launch,
    /// A kernel has timed out or deadlocked. On a GPU the program would hang, so it cannot pass.
    Hang,
    /// A kernel has faulted, and its process has ended without being told.
    UnseenFault,
}

impl Event {
    pub fn line(self) -> String {
        format!("{self:?}\n")
    }

    pub fn is_in(self, report: &str) -> bool {
        report.split_inclusive('\n').any(|line| line == self.line())
    }
}
