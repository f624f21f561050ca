//! Advice on managed memory. That never moves here, so the advice is only checked and kept.

use std::ops::Range;
use std::sync::Arc;

use super::pool::Place;
use crate::boundary::{In, Out};
use crate::command::Command;
use crate::device::sync::lock;
use crate::driver::driver;
use crate::handle::Handle;
use crate::memory::{self, Advice, Block};
use crate::pool::Location;
use crate::status::{Error, Status, require};
use crate::stream::Stream;

// `CU_DEVICE_CPU` and `CU_DEVICE_INVALID`
const HOST: i32 = -1;
const NOWHERE: i32 = -2;
// `CUmem_range_attribute`
const READ_MOSTLY: u32 = 1;
const PREFERRED_LOCATION: u32 = 2;
const ACCESSED_BY: u32 = 3;
const LAST_PREFETCH_LOCATION: u32 = 4;

fn managed(address: u64, size: u64) -> Status<(Arc<Block>, Range<u64>)> {
    let block =
        memory::find(address).filter(|block| block.is_managed() && block.span(address, size).is_some());
    Ok((block.ok_or(Error::INVALID_VALUE)?, address..address + size))
}

fn note(address: u64, size: u64, subject: (u32, i32), value: i32) -> Status {
    let (block, range) = require(size > 0).and(managed(address, size))?;
    let advice = &mut lock(&block.state).advice;
    advice.retain(|old| old.subject != subject || old.range.start < range.start || old.range.end > range.end);
    advice.push(Advice { range, subject, value });
    Ok(())
}

/// The value that holds for every byte of a range, if one does.
fn recall(advice: &[Advice], range: &Range<u64>, subject: (u32, i32)) -> Option<i32> {
    let (mut open, mut found) = (vec![range.clone()], None);
    for Advice { range, value, .. } in advice.iter().rev().filter(|advice| advice.subject == subject) {
        let is_relevant = open.iter().any(|part| part.start < range.end && range.start < part.end);
        if is_relevant && *found.get_or_insert(*value) != *value {
            return None;
        }
        let rest =
            |part: &Range<u64>| [part.start..part.end.min(range.start), part.start.max(range.end)..part.end];
        open = open.iter().flat_map(rest).filter(|part| !part.is_empty()).collect();
    }
    found.filter(|_| open.is_empty())
}

fn checked(device: i32) -> Status<i32> {
    if device == HOST { Ok(HOST) } else { driver()?.ordinal(device).and(Ok(device)) }
}

fn device_at(place: Place) -> Status<i32> {
    place
        .location()
        .map(|location| if let Location::Device(ordinal) = location { ordinal as i32 } else { HOST })
}

/// Some advice ignores the device, which may then be anything.
fn advise_for(address: u64, size: u64, advice: u32, device: Status<i32>) -> Status {
    match advice {
        1 | 2 => note(address, size, (READ_MOSTLY, 0), (advice == 1).into()),
        3 => note(address, size, (PREFERRED_LOCATION, 0), device?),
        4 => note(address, size, (PREFERRED_LOCATION, 0), NOWHERE),
        5 | 6 => note(address, size, (ACCESSED_BY, device?), (advice == 5).into()),
        _ => Err(Error::INVALID_VALUE),
    }
}

pub fn advise(address: u64, size: u64, advice: u32, device: i32) -> Status {
    advise_for(address, size, advice, checked(device))
}

pub fn advise_on_location(address: u64, size: u64, advice: u32, place: u64) -> Status {
    advise_for(address, size, advice, device_at(Place::from_word(place)))
}

pub fn prefetch(address: u64, size: u64, device: i32, stream: Handle) -> Status {
    Stream::named(stream).and_then(|_| note(address, size, (LAST_PREFETCH_LOCATION, 0), checked(device)?))
}

pub fn prefetch_to_location(address: u64, size: u64, place: u64, flags: u32, stream: Handle) -> Status {
    require(flags == 0).and_then(|()| prefetch(address, size, device_at(Place::from_word(place))?, stream))
}

/// Each place holds from its index in `starts` on.
#[allow(clippy::too_many_arguments, reason = "these are the arguments of cuMemPrefetchBatchAsync")]
pub fn prefetch_batch(
    addresses: In<u64>,
    sizes: In<u64>,
    count: u64,
    places: In<Place>,
    starts: In<u64>,
    place_count: u64,
    flags: u64,
    stream: Handle,
) -> Status {
    let starts = starts.list(place_count)?;
    require(flags == 0 && starts.first() == Some(&0) && starts.is_sorted_by(|a, b| a < b))?;
    (0..count as usize).try_for_each(|index| {
        let place = places.at(starts.partition_point(|&start| start <= index as u64) - 1).get()?;
        prefetch(addresses.at(index).get()?, sizes.at(index).get()?, device_at(place)?, stream)
    })
}

pub fn attach(stream: Handle, address: u64, size: u64, flags: u32) -> Status {
    let stream = Stream::uncaptured(stream, "managed memory is attached to it")?;
    managed(address, size).and(require(matches!(flags, 1 | 2 | 4)))?;
    stream.enqueue(Command::Nothing)
}

pub fn attribute(out: Out<i32>, room: u64, attribute: u32, address: u64, size: u64) -> Status {
    let (block, range) = require(size > 0).and(managed(address, size))?;
    require(room == 4 || attribute == ACCESSED_BY && room > 0 && room.is_multiple_of(4))?;
    let state = lock(&block.state);
    let device = |attribute| recall(&state.advice, &range, (attribute, 0)).unwrap_or(NOWHERE);
    // `CUmemLocationType`
    let kind = |device| if device >= 0 { 1 } else { 2 * i32::from(device == HOST) };
    out.set(match attribute {
        READ_MOSTLY => (device(READ_MOSTLY) == 1).into(),
        PREFERRED_LOCATION | 6 => device(PREFERRED_LOCATION),
        LAST_PREFETCH_LOCATION | 8 => device(LAST_PREFETCH_LOCATION),
        5 => kind(device(PREFERRED_LOCATION)),
        7 => kind(device(LAST_PREFETCH_LOCATION)),
        ACCESSED_BY => {
            let all = HOST..driver()?.devices.len() as i32;
            let mut advised =
                all.filter(|&device| recall(&state.advice, &range, (ACCESSED_BY, device)) == Some(1));
            return (0..room as usize / 4)
                .try_for_each(|index| out.at(index).set(advised.next().unwrap_or(NOWHERE)));
        }
        _ => return Err(Error::INVALID_VALUE),
    })
}

pub fn attributes(
    outs: In<Out<i32>>,
    rooms: In<u64>,
    which: In<u32>,
    count: u64,
    address: u64,
    size: u64,
) -> Status {
    (0..count as usize)
        .try_for_each(|i| attribute(outs.at(i).get()?, rooms.at(i).get()?, which.at(i).get()?, address, size))
}
