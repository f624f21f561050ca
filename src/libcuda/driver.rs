//! What holds for the whole process from `cuInit` on: the options, the devices and the report.

use std::env;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use crate::boundary::{explain_memory_faults, is_forked, watch_for_forks};
use crate::device::check::{Check, Checks, Inspector};
use crate::device::coverage::Coverage;
use crate::device::emulation::{Emulation, Event};
use crate::device::memory::Addresses;
use crate::device::sync::lock;
use crate::device::{Native, Settings};
use crate::findings::Findings;
use crate::message::{append, explain, say};
use crate::patience::Patience;
use crate::queue::Queue;
use crate::session;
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
    pub queue: Queue,
    /// Whether a launch waits for its kernel, as `CUDA_LAUNCH_BLOCKING` asks.
    pub launches_block: bool,
    /// Whether the client has ever made a stream.
    pub has_streams: AtomicBool,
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
        Some(Ok(driver)) if !is_forked() => Ok(driver),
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
        let options = match session::options() {
            None => Emulation::default(),
            Some(text) => Emulation::decode(text.as_encoded_bytes()).ok_or_else(|| {
                let release = env!("CARGO_PKG_VERSION");
                let reason = format!("{} was not set by nvptx-emulate {release}", Emulation::VARIABLE);
                explain(Error::INVALID_VALUE, format_args!("{reason}, to which this libcuda.so.1 belongs"))
            })?,
        };
        let native = Native::named(env::var_os(Native::VARIABLE).unwrap_or_default().as_encoded_bytes());
        let usual = Settings::default();
        let report = session::report()?;
        let inspector = || {
            Arc::new(
                Inspector::new(options.checks, options.suppressions.clone(), Findings(report.clone()))
                    .tracing_host(),
            )
        };
        let settings = Settings {
            threads: options.threads.unwrap_or(usual.threads),
            native: native.map_err(|reason| explain(Error::INVALID_VALUE, reason))?,
            architecture: options.architecture,
            fill: options.fill,
            coverage: options.coverage.as_ref().map(|(folder, start)| {
                let working_folders = env::current_dir().into_iter().chain([start.into()]);
                Coverage::new(folder.into(), working_folders, &env::current_exe().unwrap_or_default())
            }),
            seed: options.seed,
            counts_time: options.threads.is_some_and(|threads| threads.get() == 1),
            inspector: (options.checks != Checks::NONE).then(inspector),
            ..usual
        };
        let devices = visible_devices(options.devices);
        if devices.is_empty() {
            return Err(explain(Error::NO_DEVICE, "CUDA_VISIBLE_DEVICES hides every device"));
        }
        let program = env::current_exe().ok().and_then(|path| Some(path.file_name()?.display().to_string()));
        let queue =
            Queue::new(options.seed, Patience::new(settings.counts_time), options.checks.has(Check::Races));
        watch_for_forks();
        explain_memory_faults();
        Ok(Driver {
            options,
            settings,
            addresses: Arc::default(),
            devices,
            program: program.unwrap_or("module".into()),
            queue,
            launches_block: env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|value| value == "1"),
            has_streams: AtomicBool::new(false),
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
