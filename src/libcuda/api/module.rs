//! Loading modules, and the JIT linker.

use std::sync::{Arc, Mutex};

use crate::boundary::{In, Out, Text, host_copy_of};
use crate::context::Context;
use crate::device::sync::lock;
use crate::driver::Driver;
use crate::handle::{Handle, Table};
use crate::image::{Image, Kind, Refusal};
use crate::jit::{Jit, Slot};
use crate::module::{MODULES, Module};
use crate::ptx::error::printable;
use crate::status::{Error, Status};

static LINKS: Table<Mutex<Link>> = Table::new();

struct Link {
    context: Arc<Context>,
    jit: Jit,
    inputs: Image,
    output: Vec<u8>,
    /// Finding a link's errors takes loading it, and most clients then load the output at once.
    loaded: Option<Arc<Module>>,
}

impl Link {
    fn discard_loaded(&mut self) {
        self.loaded.take().inspect(|module| module.unload());
    }
}

fn load_with(
    out: Out<Handle>,
    jit: Jit,
    read: impl FnOnce(&mut Image, &Driver) -> Result<(), Refusal>,
) -> Status {
    let (context, mut image) = (Context::working()?, jit.image());
    out.require()?;
    let module = read(&mut image, context.driver).and_then(|()| Module::load(&context, &image));
    out.set(jit.conclude(module)?.handle)
}

pub fn load_file(out: Out<Handle>, path: Text) -> Status {
    load_with(out, Jit::default(), |image, driver| image.add_file(driver, path, None))
}

pub fn load(out: Out<Handle>, start: In<u8>) -> Status {
    let context = Context::working()?;
    out.require()?;
    let take_loaded = |link: &Arc<Mutex<Link>>| {
        let mut link = lock(link);
        let is_output =
            link.output.as_ptr().addr() == start.address() && Arc::ptr_eq(&link.context, &context);
        link.loaded.take_if(|_| is_output)
    };
    match LINKS.all().iter().find_map(take_loaded) {
        Some(module) => out.set(module.handle),
        None => load_with(out, Jit::default(), |image, driver| image.add_at(driver, start)),
    }
}

pub fn load_with_options(
    out: Out<Handle>,
    start: In<u8>,
    count: u32,
    options: In<u32>,
    values: Slot,
) -> Status {
    load_with(out, Jit::new(count, options, values)?, |image, driver| image.add_at(driver, start))
}

pub fn unload(module: Handle) -> Status {
    if crate::library::is_of_library(module) {
        return Err(Error::NOT_PERMITTED);
    }
    let module = MODULES.get(module)?;
    module.context.synchronize().map(|()| module.unload())
}

/// `CU_MODULE_LAZY_LOADING`: a function is decoded when it is first needed.
pub fn loading_mode(mode: Out<u32>) -> Status {
    mode.set(2)
}

/// These lookups must fail after a fault. Otherwise libgomp, on its way out, goes on to run the
/// module's destructors, and waits for a lock that it holds itself.
fn working(module: Handle) -> Status<Arc<Module>> {
    MODULES.get(module).and_then(|module| module.context.status().map(|()| module))
}

pub fn function(out: Out<Handle>, module: Handle, name: Text) -> Status {
    out.set(working(module)?.function(name.text()?)?)
}

pub fn function_count(count: Out<u32>, module: Handle) -> Status {
    count.set(MODULES.get(module)?.kernels().count() as u32)
}

pub fn functions(out: Out<Handle>, room: u32, module: Handle) -> Status {
    let module = MODULES.get(module)?;
    (0..room as usize)
        .zip(module.kernels())
        .try_for_each(|(index, name)| out.at(index).set(module.function(name)?))
}

pub fn variable(address: Out<u64>, size: Out<u64>, module: Handle, name: Text) -> Status {
    let module = working(module)?;
    let variable = module.variable(name.text()?)?;
    host_copy_of(&variable.name).inspect(|&host| module.context.device.mirrors(variable.address, host));
    address.offer(variable.address);
    size.offer(variable.size);
    Ok(())
}

pub fn create_link(count: u32, options: In<u32>, values: Slot, out: Out<Handle>) -> Status {
    let (context, jit) = (Context::working()?, Jit::new(count, options, values)?);
    out.require()?;
    jit.conclude(Ok(()))?;
    out.set(LINKS.add(Mutex::new(Link {
        context,
        inputs: jit.image(),
        jit,
        output: Vec::new(),
        loaded: None,
    })))
}

fn add_to_link(link: Handle, read: impl FnOnce(&mut Image, &Driver) -> Result<(), Refusal>) -> Status {
    let link = LINKS.get(link)?;
    let Link { context, jit, inputs, .. } = &mut *lock(&link);
    jit.conclude(read(inputs, context.driver))
}

pub fn link_data(link: Handle, kind: u32, data: In<u8>, size: u64, name: Text) -> Status {
    let name = name.text().ok().filter(|name| !name.is_empty()).map(printable);
    let (kind, bytes) = (Kind::numbered(kind)?, data.bytes(size as usize)?);
    add_to_link(link, |image, driver| image.add(driver, name.as_deref(), bytes, Some(kind)))
}

pub fn link_file(link: Handle, kind: u32, path: Text) -> Status {
    let kind = Kind::numbered(kind)?;
    add_to_link(link, |image, driver| image.add_file(driver, path, Some(kind)))
}

pub fn complete_link(link: Handle, start: Out<*const u8>, size: Out<u64>) -> Status {
    let link = LINKS.get(link)?;
    let link = &mut *lock(&link);
    let image = link.inputs.linked();
    if image.modules.is_empty() {
        return Err(Error::INVALID_IMAGE);
    }
    link.discard_loaded();
    link.loaded = Some(link.jit.conclude(Module::load(&link.context, &image))?);
    link.output = image.to_bytes();
    start.offer(link.output.as_ptr());
    size.offer(link.output.len() as u64);
    Ok(())
}

pub fn destroy_link(link: Handle) -> Status {
    LINKS.remove(link).map(|link| lock(&link).discard_loaded())
}
