//! What holds for the whole process from `cuInit` on: the options, the devices and the report.

use std::env;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use crate::device::check::{Checks, Inspector};
use crate::device::emulation::{Emulation, Event};
use crate::device::memory::Addresses;
use crate::device::sync::lock;
use crate::device::{Native, Settings};
use crate::findings::Findings;
use crate::message::{append, explain, say};
use crate::status::{Error, Status};

static DRIVER: OnceLock<Status<Driver>> = OnceLock::new();

pub struct Driver {
    pub options: Emulation,
    pub settings: Settings,
    pub addresses: Arc<Addresses>,
    /// For each ordinal, the device's number among all, of which `CUDA_VISIBLE_DEVICES` may hide some.
    pub devices: Vec<u32>,
    /// The name of the program, for modules that come without one.
    pub program: String,
    process: u32,
    report: Option<PathBuf>,
    reported: Mutex<Vec<Event>>,
}

pub fn initialize() -> Status {
    DRIVER.get_or_init(Driver::from_environment).as_ref().map_err(|error| *error)?;
    driver().map(|driver| driver.report(Event::Start))
}

/// As with NVIDIA's driver, the child of a `fork` cannot use it: none of our threads are there.
pub fn driver() -> Status<&'static Driver> {
    match DRIVER.get() {
        Some(Ok(driver)) if driver.process == std::process::id() => Ok(driver),
        _ => Err(Error::NOT_INITIALIZED),
    }
}

/// The list ends before the first entry that is not a device's number.
fn visible_devices(count: u32) -> Vec<u32> {
    let Ok(list) = env::var("CUDA_VISIBLE_DEVICES") else { return (0..count).collect() };
    list.split(',').map_while(|entry| entry.trim().parse().ok().filter(|&number| number < count)).collect()
}

impl Driver {
    fn from_environment() -> Status<Driver> {
        let options = match env::var_os(Emulation::VARIABLE) {
            None => Emulation::default(),
            Some(text) => Emulation::decode(text.as_encoded_bytes()).ok_or_else(|| {
                let release = env!("CARGO_PKG_VERSION");
                let reason = format!("{} was not set by nvptx-emulate {release}", Emulation::VARIABLE);
                explain(Error::INVALID_VALUE, format_args!("{reason}, to which this libcuda.so.1 belongs"))
            })?,
        };
        let native = Native::named(env::var_os(Native::VARIABLE).unwrap_or_default().as_encoded_bytes());
        let usual = Settings::default();
        let report = env::var_os(Emulation::REPORT_VARIABLE).map(PathBuf::from);
        let inspector = || Arc::new(Inspector::new(options.checks, Findings(report.clone())).tracing_host());
        let settings = Settings {
            threads: options.threads.unwrap_or(usual.threads),
            native: native.map_err(|reason| explain(Error::INVALID_VALUE, reason))?,
            counts_time: options.threads.is_some_and(|threads| threads.get() == 1),
            inspector: (options.checks != Checks::NONE).then(inspector),
            ..usual
        };
        let devices = visible_devices(options.devices);
        if devices.is_empty() {
            return Err(explain(Error::NO_DEVICE, "CUDA_VISIBLE_DEVICES hides every device"));
        }
        let program = env::current_exe().ok().and_then(|path| Some(path.file_name()?.display().to_string()));
        Ok(Driver {
            options,
            settings,
            addresses: Arc::default(),
            devices,
            program: program.unwrap_or("module".into()),
            process: std::process::id(),
            report,
            reported: Mutex::default(),
        })
    }

    /// Checks a `CUdevice`.
    pub fn ordinal(&self, device: i32) -> Status<usize> {
        usize::try_from(device)
            .ok()
            .filter(|&ordinal| ordinal < self.devices.len())
            .ok_or(Error::INVALID_DEVICE)
    }

    pub fn trace(&self, line: impl Display) {
        if self.options.trace {
            say(line);
        }
    }

    /// Tells `nvptx-emulate`, at once, since the process may not end in good order.
    pub fn report(&self, event: Event) {
        let mut reported = lock(&self.reported);
        let Some(path) = self.report.as_ref().filter(|_| !reported.contains(&event)) else { return };
        reported.push(event);
        append(path, &event.line());
    }
}
