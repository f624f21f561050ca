//! Initialization, errors, and what a client asks about a device.

use std::ffi::{CStr, c_char};

use crate::boundary::{In, Out, Text};
use crate::driver::{self, driver};
use crate::hardware;
use crate::message::say;
use crate::status::{Error, Status, require, words};

pub fn initialize(flags: u32) -> Status {
    require(flags == 0).and_then(|()| driver::initialize())
}

pub fn driver_version(version: Out<i32>) -> Status {
    version.set(hardware::DRIVER_VERSION)
}

fn give_text(out: Out<*const c_char>, text: Option<&'static CStr>) -> Status {
    out.set(text.map_or(std::ptr::null(), CStr::as_ptr)).and(require(text.is_some()))
}

pub fn error_name(code: u32, name: Out<*const c_char>) -> Status {
    give_text(name, words(code).map(|(name, _)| name))
}

pub fn error_string(code: u32, description: Out<*const c_char>) -> Status {
    give_text(description, words(code).map(|(_, description)| description))
}

/// NVIDIA's own libraries ask for these. NVRTC does without, and the CUDA runtime cannot.
pub fn private_table(_table: u64, id: In<[u8; 4]>) -> Status {
    const START_OF_RUNTIME_TABLES_ID: [u8; 4] = [0x6b, 0xd5, 0xfb, 0x6c];
    if id.get()? == START_OF_RUNTIME_TABLES_ID {
        say(crate::foreign_runtime::explanation());
    }
    Err(Error::NOT_SUPPORTED)
}

pub fn count(count: Out<i32>) -> Status {
    count.set(driver()?.devices.len() as i32)
}

pub fn get(device: Out<i32>, ordinal: i32) -> Status {
    device.set(driver()?.ordinal(ordinal)? as i32)
}

fn number(device: i32) -> Status<u32> {
    Ok(driver()?.devices[driver()?.ordinal(device)?])
}

pub fn name(name: Out<u8>, room: i32, device: i32) -> Status {
    number(device)?;
    name.set_text(hardware::NAME, room.max(0) as usize).map(drop)
}

pub fn uuid(uuid: Out<[u8; 16]>, device: i32) -> Status {
    let mut bytes = *b"nvptx-filters\0\0\0";
    bytes[15] = number(device)? as u8;
    uuid.set(bytes)
}

fn bus_id_of(number: u32) -> String {
    format!("0000:{:02X}:00.0", number + 1)
}

pub fn bus_id(id: Out<u8>, room: i32, device: i32) -> Status {
    id.set_text(&bus_id_of(number(device)?), room.max(0) as usize).map(drop)
}

/// The domain and the function may be left out.
pub fn with_bus_id(device: Out<i32>, id: Text) -> Status {
    let id = String::from_utf8_lossy(id.text()?).to_uppercase();
    let has_id = |&number: &u32| {
        let own = bus_id_of(number);
        [&own[..], &own[5..], &own[..10]].contains(&&*id)
    };
    device.set(driver()?.devices.iter().position(has_id).ok_or(Error::INVALID_DEVICE)? as i32)
}

pub fn total_memory(bytes: Out<u64>, device: i32) -> Status {
    number(device).and_then(|_| bytes.set(driver()?.options.memory))
}

pub fn attribute(value: Out<i32>, attribute: u32, device: i32) -> Status {
    let driver = driver()?;
    value.set(hardware::attribute(driver, driver.ordinal(device)?, attribute).ok_or(Error::INVALID_VALUE)?)
}

pub fn compute_capability(major: Out<i32>, minor: Out<i32>, device: i32) -> Status {
    let architecture = number(device).and(driver()).map(hardware::architecture)? as i32;
    major.set(architecture / 10).and(minor.set(architecture % 10))
}

/// The fields of `CUdevprop` are these attributes.
pub fn properties(properties: Out<i32>, device: i32) -> Status {
    let attributes = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14];
    attributes
        .into_iter()
        .enumerate()
        .try_for_each(|(field, which)| attribute(properties.at(field), which, device))
}

/// Every device can reach every other.
pub fn can_access_peer(answer: Out<i32>, device: i32, peer: i32) -> Status {
    number(device).and(number(peer)).and_then(|_| answer.set((device != peer).into()))
}

pub fn peer_attribute(value: Out<i32>, attribute: u32, device: i32, peer: i32) -> Status {
    if number(device)? == number(peer)? {
        return Err(Error::INVALID_DEVICE);
    }
    // Of `CUdevice_P2PAttribute`, access and native atomics are supported.
    require((1..=5).contains(&attribute)).and_then(|()| value.set(matches!(attribute, 2 | 3).into()))
}
