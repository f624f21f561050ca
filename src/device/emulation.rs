//! What `nvptx-emulate` and the driver library, in any number of processes, tell each other.
//!
//! The options go down in one environment variable. What happened comes back in the report, a file
//! to which each process appends a line for each kind of `Event` that it sees, and for each
//! finding of the checks.

use std::num::NonZero;
use std::time::Duration;

use serde_json::{Value, json};

use crate::check::{Checks, Entry};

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
    pub trace: bool,
    pub checks: Checks,
}

impl Default for Emulation {
    fn default() -> Self {
        Emulation {
            architecture: None,
            memory: 16 << 30,
            devices: 1,
            threads: None,
            timeout: None,
            trace: false,
            checks: Checks::NONE,
        }
    }
}

impl Emulation {
    /// Holds the result of `encode`.
    pub const VARIABLE: &str = "NVPTX_EMULATE_OPTIONS";
    /// Holds the path of the report.
    pub const REPORT_VARIABLE: &str = "NVPTX_EMULATE_REPORT";

    pub fn encode(&self) -> String {
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "architecture": self.architecture,
            "memory": self.memory,
            "devices": self.devices,
            "threads": self.threads,
            "timeout": self.timeout.map(|limit| limit.as_secs_f64()),
            "trace": self.trace,
            "checks": self.checks.to_string(),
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
        (fields["version"] == env!("CARGO_PKG_VERSION")).then_some(Emulation {
            architecture: fields["architecture"].as_u64().map(|number| number as u32),
            memory: fields["memory"].as_u64()?,
            devices: fields["devices"].as_u64()? as u32,
            threads: fields["threads"].as_u64().and_then(|count| NonZero::new(count as usize)),
            timeout: fields["timeout"].as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            trace: fields["trace"].as_bool()?,
            checks,
        })
    }
}

/// The lines of a report that are the checks' findings.
pub fn findings_in(report: &str) -> impl Iterator<Item = Entry> {
    report.lines().filter_map(|line| serde_json::from_str(line).ok())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A process has initialized the driver.
    Start,
    Launch,
}

impl Event {
    pub fn line(self) -> String {
        format!("{self:?}\n")
    }

    pub fn is_in(self, report: &str) -> bool {
        report.split_inclusive('\n').any(|line| line == self.line())
    }
}
