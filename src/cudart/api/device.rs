//! Choosing devices, and their flags and peers.

use crate::context::{self, DEFAULT_DEVICE};
use crate::driver::{IS_PER_THREAD, Word};
use crate::status::{Error, Status, given, require, set};
use crate::{call, get};

/// `cudaDeviceMapHost`, which is always on.
const MAP_HOST: u32 = 8;
const SCHEDULE_MASK: u32 = 7;
/// `cudaInitDeviceFlagsAreValid`
const FLAGS_ARE_VALID: u32 = 1;

/// Programs read the count even after a failure.
pub fn count(out: Option<&mut i32>) -> Status {
    let out = given(out)?;
    *out = 0;
    context::initialize().and_then(|()| call!(cuDeviceGetCount(out)))
}

pub fn check(device: i32) -> Status {
    get!(cuDeviceGet(device) -> i32).map(drop)
}

/// Without a driver, its version is 0.
pub fn driver_version(out: Option<&mut i32>) -> Status {
    set(out, get!(cuDriverGetVersion() -> i32).unwrap_or(0))
}

/// The devices are all alike.
pub fn choose(out: Option<&mut i32>, wanted: Word) -> Status {
    require(wanted != 0).and_then(|()| set(out, 0))
}

/// No device is ever busy, so the first of the list is the one.
pub fn prefer(devices: &[i32]) -> Status {
    devices.iter().try_for_each(|&device| check(device))?;
    DEFAULT_DEVICE.set(devices.first().copied().unwrap_or(0));
    Ok(())
}

pub fn set_flags(device: i32, flags: u32) -> Status {
    require((flags & SCHEDULE_MASK).count_ones() <= 1)?;
    call!(cuDevicePrimaryCtxSetFlags_v2(device, flags & !MAP_HOST))
}

pub fn flags(out: Option<&mut u32>) -> Status {
    let of_primary = |_| context::primary_state(context::device()?).map(|(_, flags)| flags);
    set(out, get!(cuCtxGetFlags() -> u32).or_else(of_primary)? | MAP_HOST)
}

pub fn initialize(device: i32, device_flags: u32, flags: u32) -> Status {
    require(flags <= FLAGS_ARE_VALID)?;
    if flags == FLAGS_ARE_VALID {
        set_flags(device, device_flags)?;
    }
    context::primary(device).map(drop)
}

/// The context of a device other than the current one.
pub fn peer(device: i32) -> Status<Word> {
    if device == context::device()? { Err(Error::INVALID_DEVICE) } else { context::primary(device) }
}

pub fn driver_entry(name: Word, out: Word, version: u32, flags: u64, outcome: Word) -> Status {
    const PER_THREAD: u64 = 2;
    let flags = if flags == 0 && IS_PER_THREAD.get() { PER_THREAD } else { flags };
    call!(cuGetProcAddress_v2(name, out, version, flags as Word, outcome))
}
