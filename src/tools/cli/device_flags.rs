//! What the commands that run code share: the flags that choose and size a device, and opening it.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nvptx_filters_device::check::Inspector;

use super::flags::{Flag, choice, flag, set};
use super::{Command, Family};
use crate::error::{Error, Result};
use crate::object::Input;
use crate::run::cpu::{self, Cpu};
use crate::run::cuda::{self, Cuda, Gpu, Jit, NoGpu};
use crate::run::device::{Device, Limits};

const DEVICE_VARIABLE: &str = "NVPTX_RUN_DEVICE";

#[derive(Clone, Copy, PartialEq)]
enum DeviceChoice {
    Auto,
    Cuda,
    Cpu,
}

#[derive(Clone)]
pub struct DeviceOptions {
    choice: Option<DeviceChoice>,
    family: Family,
    pub limits: Limits,
    jit: Jit,
    pub cpu: cpu::Options,
}

/// A table for `Syntax::flags`, for any options that hold `DeviceOptions`.
pub const fn flags<O: AsMut<DeviceOptions>>() -> [Flag<O>; 9] {
    [
        flag("--device=DEVICE", "Run on DEVICE: auto, cuda or cpu", |o, value| {
            set(&mut o.as_mut().choice, Some(device(value)?))
        }),
        flag(
            "-S, --stack-size=N",
            "Give each thread N bytes of stack (default: the device's)",
            |o, value| set(&mut o.as_mut().limits.stack_size, Some(size(value)?)),
        ),
        flag("-H, --heap-size=N", "Give malloc N bytes of heap (default: 256 MiB)", |o, value| {
            set(&mut o.as_mut().limits.heap_size, size(value)?)
        }),
        flag("--timeout=SECONDS", "End the run after this long; 0 is no limit", |o, value| {
            set(&mut o.as_mut().limits.timeout, seconds(value)?)
        }),
        flag("--fill=BYTE", "Fill fresh memory with BYTE (CPU; default: 0xff)", |o, value| {
            set(&mut o.as_mut().cpu.fill, Some(byte(value)?))
        }),
        flag("--trace", "Print calls and returns on standard error (CPU)", |o, _| {
            set(&mut o.as_mut().cpu.trace, true)
        }),
        flag("-O, --optlevel=N", "Compile at level N, 0 to 4 (GPU; default: 4)", |o, value| {
            set(&mut o.as_mut().jit.optimization_level, number_in(0..=4, value)?)
        }),
        flag("-g, --lineinfo", "Compile with line information (GPU)", |o, _| {
            set(&mut o.as_mut().jit.line_info, true)
        }),
        flag("-G, --debuginfo", "Compile with debug information (GPU)", |o, _| {
            set(&mut o.as_mut().jit.debug_info, true)
        }),
    ]
}

fn device(value: &OsStr) -> Result<DeviceChoice, String> {
    choice(value, &[("auto", DeviceChoice::Auto), ("cuda", DeviceChoice::Cuda), ("cpu", DeviceChoice::Cpu)])
}

/// Decimal, hexadecimal or octal, as C writes them.
pub fn number(value: &OsStr) -> Option<u64> {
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

pub fn number_in(range: RangeInclusive<u32>, value: &OsStr) -> Result<u32, String> {
    let number = number(value).and_then(|number| number.try_into().ok());
    number
        .filter(|n| range.contains(n))
        .ok_or_else(|| format!("expected {} to {}", range.start(), range.end()))
}

pub fn byte(value: &OsStr) -> Result<u8, String> {
    number_in(0..=u8::MAX.into(), value).map(|byte| byte as u8)
}

pub fn seed(value: &OsStr) -> Result<u64, String> {
    number(value).ok_or(format!("expected 0 to {}", u64::MAX))
}

pub fn seconds(value: &OsStr) -> Result<Option<Duration>, String> {
    // A century is as good as for ever, and can still be added to the present.
    const LONGEST: f64 = 100.0 * 365.0 * 24.0 * 3600.0;
    match value.to_str().and_then(|text| text.parse::<f64>().ok()) {
        Some(0.0) => Ok(None),
        Some(seconds) if seconds > 0.0 => Ok(Some(Duration::from_secs_f64(seconds.min(LONGEST)))),
        _ => Err("expected a number of seconds, such as 10 or 0.5".into()),
    }
}

impl DeviceOptions {
    pub fn new(family: Family) -> Self {
        DeviceOptions {
            choice: None,
            family,
            limits: Limits {
                stack_size: None,
                has_bounded_stack: false,
                heap_size: 256 << 20,
                timeout: None,
                outlives_reader: false,
            },
            jit: Jit { optimization_level: 4, line_info: false, debug_info: false },
            cpu: cpu::Options::default(),
        }
    }

    /// Whether no GPU will be looked for.
    pub fn is_cpu(&self) -> bool {
        self.choice.or_else(|| default_device(self.family).ok()) == Some(DeviceChoice::Cpu)
    }

    /// Opens an image, with the variant of each fatbin that suits the GPU, if one will be used.
    pub(super) fn open_image(&self, path: &Path) -> Result<Input> {
        let mut input = Input::open(path)?;
        // `with_device` explains a GPU that fails.
        input.choose_variants(|| (!self.is_cpu()).then(Gpu::open)?.ok()?.architecture().ok());
        Ok(input)
    }

    /// Opens the device for `work`. What the kernel printed has been written when this returns.
    pub(super) fn with_device<T>(
        &self,
        command: &Command,
        inspector: Option<Arc<Inspector>>,
        work: impl FnOnce(&dyn Device) -> Result<T>,
    ) -> Result<T> {
        let choice = self.choice.map_or_else(|| default_device(self.family), Ok)?;
        let on_timeout = &|error| {
            command.report("", &error);
            cuda::exit_abandoning_kernel(command.failure_status)
        };
        let counts = self.cpu.coverage.is_some().then_some("coverage needs");
        match choose_gpu(
            command,
            choice,
            self.cpu.trace,
            inspector.is_some().then_some("checks need").or(counts),
        )? {
            Some(gpu) => Cuda::with(gpu, self.jit, self.limits, on_timeout, work),
            None => {
                let compile = Some(super::figures::in_process(command.name.clone()));
                work(&Cpu::new(&cpu::Options { inspector, compile, ..self.cpu.clone() }, self.limits)?)
            }
        }
    }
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
/// `need` starts the sentence that says what only the CPU device can do, if such a thing was asked for.
fn choose_gpu(
    command: &Command,
    choice: DeviceChoice,
    trace: bool,
    need: Option<&str>,
) -> Result<Option<Gpu>> {
    let cannot_trace = || Err(Error::Usage("a GPU cannot --trace: add --device=cpu".into()));
    let needs_cpu = need.is_some();
    let refuse =
        || Err(Error::Usage(format!("{} the CPU device: add --device=cpu", need.unwrap_or_default())));
    match choice {
        DeviceChoice::Cpu => return Ok(None),
        DeviceChoice::Cuda if trace => return cannot_trace(),
        DeviceChoice::Cuda if needs_cpu => return refuse(),
        DeviceChoice::Cuda | DeviceChoice::Auto => {}
    }
    match Gpu::open() {
        Ok(_) if trace => cannot_trace(),
        Ok(_) if needs_cpu => refuse(),
        Ok(gpu) => Ok(Some(gpu)),
        Err(NoGpu::Absent(_)) if needs_cpu => Ok(None),
        Err(NoGpu::Absent(why)) if choice == DeviceChoice::Auto => {
            command.say(format_args!("running on the CPU ({why})"));
            Ok(None)
        }
        Err(why) => Err(Error::from(why).note("hint: --device=cpu runs the program without a GPU")),
    }
}
