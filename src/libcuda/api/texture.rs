//! Texture objects and surface objects.

use std::sync::Arc;

use crate::array::Element;
use crate::boundary::{In, Out};
use crate::command::Command;
use crate::context::{CONTEXTS, Context};
use crate::device::texture::{Descriptor, Sampler};
use crate::driver::driver;
use crate::handle::Handle;
use crate::hardware::image_limit;
use crate::memory;
use crate::ptx::syntax::Opaque;
use crate::status::{Error, Status, require};
use crate::texture::{ARRAY, OBJECTS, Object, Resource, Sampling, View};

fn add(
    out: Out<Handle>,
    descriptor: Descriptor,
    resource: Resource,
    sampling: Sampling,
    view: Option<View>,
) -> Status {
    let (context, kind) = (Context::working()?, descriptor.kind);
    out.require()?;
    let block = memory::allocate_hidden(&context, Descriptor::BYTES, &format!("a {kind} object"))?;
    block.allocation.whole().write(&descriptor.to_bytes());
    let handle = Handle(block.address);
    OBJECTS.insert(handle, Object { kind, block, resource, sampling, view });
    out.set(handle)
}

pub fn create(out: Out<Handle>, resource: In<Resource>, sampling: In<Sampling>, view: In<View>) -> Status {
    let (resource, sampling, view) = (resource.get()?, sampling.get()?, view.get().ok());
    let image = resource.image().and_then(|whole| view.map_or(Ok(whole), |view| view.apply(whole)))?;
    let descriptor = Descriptor { kind: Opaque::Texture, image, sampler: sampling.sampler_for(&image)? };
    add(out, descriptor, resource, sampling, view)
}

/// The array need not have the flag for surfaces. NVIDIA's sample `bindlessTexture` leaves it out.
pub fn create_surface(out: Out<Handle>, resource: In<Resource>) -> Status {
    let resource = resource.get()?;
    let image = require(resource.kind == ARRAY).and_then(|()| resource.image())?;
    let descriptor = Descriptor { kind: Opaque::Surface, image, sampler: Sampler::default() };
    add(out, descriptor, resource, Sampling::default(), None)
}

fn named(handle: Handle, kind: Opaque) -> Status<Arc<Object>> {
    OBJECTS.get(handle).ok().filter(|object| object.kind == kind).ok_or(Error::INVALID_VALUE)
}

/// It does not wait, and the kernels that have been launched can still use the object.
fn destroy_object(handle: Handle, kind: Opaque) -> Status {
    if handle == Handle::NULL {
        return Ok(());
    }
    let block = named(handle, kind).and_then(|_| OBJECTS.remove(handle))?.block.clone();
    let context = CONTEXTS.get(block.context)?;
    match context.backlog() {
        backlog if backlog.is_empty() => block.free(),
        backlog => {
            block.unclaim().and_then(|()| Command::Unmap(block).submit(&context, false, backlog).map(drop))
        }
    }
}

pub fn destroy(texture: Handle) -> Status {
    destroy_object(texture, Opaque::Texture)
}

pub fn destroy_surface(surface: Handle) -> Status {
    destroy_object(surface, Opaque::Surface)
}

pub fn resource(out: Out<Resource>, texture: Handle) -> Status {
    out.set(named(texture, Opaque::Texture)?.resource)
}

pub fn surface_resource(out: Out<Resource>, surface: Handle) -> Status {
    out.set(named(surface, Opaque::Surface)?.resource)
}

pub fn sampling(out: Out<Sampling>, texture: Handle) -> Status {
    out.set(named(texture, Opaque::Texture)?.sampling)
}

pub fn view(out: Out<View>, texture: Handle) -> Status {
    out.set(named(texture, Opaque::Texture)?.view.ok_or(Error::INVALID_VALUE)?)
}

pub fn widest_linear(out: Out<u64>, code: u32, channels: u32, device: i32) -> Status {
    driver()?.ordinal(device).and_then(|_| Element { code, channels }.format())?;
    out.set(image_limit(69))
}
