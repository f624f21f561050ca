//! Arrays and mipmapped arrays.

use super::memory::release;
use crate::array::{ARRAYS, Array, Description, Element, MIPMAPS};
use crate::boundary::{In, Out};
use crate::capture;
use crate::context::Context;
use crate::handle::{Handle, Table};
use crate::status::{Error, Status, require};

/// `CUDA_ARRAY_DESCRIPTOR`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Flat {
    pub width: u64,
    pub height: u64,
    pub element: Element,
}

fn add(table: &Table<Array>, out: Out<Handle>, description: Description, levels: Option<u32>) -> Status {
    let context = Context::working()?;
    out.require().and_then(|()| capture::forbid_unsafe_call())?;
    out.set(table.add(Array::new(&context, description, levels)?))
}

pub fn create_flat(out: Out<Handle>, description: In<Flat>) -> Status {
    let Flat { width, height, element } = description.get()?;
    add(&ARRAYS, out, Description { extent: [width, height, 0], element, flags: 0 }, None)
}

pub fn create(out: Out<Handle>, description: In<Description>) -> Status {
    add(&ARRAYS, out, description.get()?, None)
}

pub fn create_mipmapped(out: Out<Handle>, description: In<Description>, levels: u32) -> Status {
    add(&MIPMAPS, out, description.get()?, Some(levels))
}

pub fn flat_description(out: Out<Flat>, array: Handle) -> Status {
    let Description { extent: [width, height, depth], element, .. } = ARRAYS.get(array)?.description;
    require(depth == 0).and_then(|()| out.set(Flat { width, height, element }))
}

pub fn description(out: Out<Description>, array: Handle) -> Status {
    out.set(ARRAYS.get(array)?.description)
}

pub fn level(out: Out<Handle>, mipmap: Handle, level: u32) -> Status {
    out.set(*MIPMAPS.get(mipmap)?.levels.get(level as usize).ok_or(Error::INVALID_VALUE)?)
}

/// A level lasts as long as its mipmapped array.
pub fn destroy(handle: Handle) -> Status {
    let array = ARRAYS.get(handle)?;
    if array.is_level {
        Ok(())
    } else {
        release(array.block.clone()).and_then(|()| ARRAYS.remove(handle).map(drop))
    }
}

pub fn destroy_mipmapped(handle: Handle) -> Status {
    release(MIPMAPS.get(handle)?.block.clone())?;
    MIPMAPS.remove(handle)?.levels.iter().try_for_each(|&level| ARRAYS.remove(level).map(drop))
}

/// For what only a sparse, deferred or planar array can answer. No array here is one.
pub fn special_property() -> Status {
    Err(Error::INVALID_VALUE)
}
