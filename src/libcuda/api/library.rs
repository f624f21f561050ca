//! Libraries and their kernels, which need no context until they are used.

use std::ffi::c_char;

use crate::boundary::{In, Out, Text};
use crate::context::Context;
use crate::driver::driver;
use crate::handle::Handle;
use crate::jit::{Jit, Slot};
use crate::library::{KERNELS, LIBRARIES, Library};
use crate::status::{Error, Status};

pub fn load(out: Out<Handle>, start: In<u8>, options: In<u32>, values: Slot, count: u32) -> Status {
    let (driver, jit) = (driver()?, Jit::new(count, options, values)?);
    let mut image = jit.image();
    out.require()?;
    out.set(jit.conclude(image.add_at(driver, start).and_then(|()| Library::load(driver, image)))?)
}

pub fn load_file(out: Out<Handle>, path: Text, options: In<u32>, values: Slot, count: u32) -> Status {
    let (driver, jit) = (driver()?, Jit::new(count, options, values)?);
    let mut image = jit.image();
    out.require()?;
    out.set(jit.conclude(image.add_file(driver, path, None).and_then(|()| Library::load(driver, image)))?)
}

pub fn unload(library: Handle) -> Status {
    LIBRARIES.remove(library).map(|library| library.unload())
}

pub fn kernel(out: Out<Handle>, library: Handle, name: Text) -> Status {
    out.set(*LIBRARIES.get(library)?.kernels.get(name.text()?).ok_or(Error::NOT_FOUND)?)
}

pub fn kernel_count(count: Out<u32>, library: Handle) -> Status {
    count.set(LIBRARIES.get(library)?.kernels.len() as u32)
}

pub fn kernels(out: Out<Handle>, room: u32, library: Handle) -> Status {
    let library = LIBRARIES.get(library)?;
    (0..room as usize)
        .zip(library.kernels.values())
        .try_for_each(|(index, &kernel)| out.at(index).set(kernel))
}

pub fn module(out: Out<Handle>, library: Handle) -> Status {
    out.set(LIBRARIES.get(library)?.module(&Context::working()?)?.handle)
}

pub fn variable(address: Out<u64>, size: Out<u64>, library: Handle, name: Text) -> Status {
    super::module::variable(address, size, LIBRARIES.get(library)?.module(&Context::working()?)?.handle, name)
}

pub fn function_of(out: Out<Handle>, kernel: Handle) -> Status {
    out.set(KERNELS.get(kernel)?.function(&Context::working()?)?)
}

pub fn library_of(out: Out<Handle>, kernel: Handle) -> Status {
    out.set(KERNELS.get(kernel)?.library)
}

pub fn name_of(out: Out<*const c_char>, kernel: Handle) -> Status {
    out.set(KERNELS.get(kernel)?.name.as_ptr())
}
