//! The `.texref` and `.surfref` variables of modules, which the client binds one setting at a time.

use std::sync::Mutex;

use super::array::Flat;
use crate::array::{ARRAYS, Element, MIPMAPS, SURFACE};
use crate::boundary::{In, Out, Text};
use crate::context::Context;
use crate::device::sync::lock;
use crate::device::texture::{Descriptor, Image};
use crate::handle::Handle;
use crate::hardware::TEXTURE_ALIGNMENT;
use crate::module::{FUNCTIONS, MODULES};
use crate::ptx::syntax::Opaque;
use crate::status::{Error, Status, require};
use crate::texture::{ARRAY, LINEAR, MIPMAPPED_ARRAY, PITCHED, REFERENCES, Reference, Resource, Sampling};

/// `CU_TRSA_OVERRIDE_FORMAT`
const OVERRIDE_FORMAT: u32 = 1;
/// `CU_PARAM_TR_DEFAULT`
const DEFAULT_UNIT: i32 = -1;
const ONE_FLOAT: Element = Element { code: 0x20, channels: 1 };

fn find(out: Out<Handle>, module: Handle, name: Text, kind: Opaque) -> Status {
    let module = MODULES.get(module)?;
    let address = module.opaque_variable(name.text()?, Some(kind))?.address;
    if REFERENCES.get(Handle(address)).is_err() {
        let (context, mut bytes) = (module.context.clone(), [0; Descriptor::BYTES as usize]);
        let variable = context.device.span(address, Descriptor::BYTES).inspect(|span| span.read(&mut bytes));
        let sampling =
            Descriptor::from_bytes(bytes).map_or_else(Sampling::default, |own| Sampling::of(&own.sampler));
        let reference = Reference { kind, context, variable, resource: None, element: ONE_FLOAT, sampling };
        REFERENCES.insert(Handle(address), Mutex::new(reference));
    }
    out.set(Handle(address))
}

pub fn of_module(out: Out<Handle>, module: Handle, name: Text) -> Status {
    find(out, module, name, Opaque::Texture)
}

pub fn surface_of_module(out: Out<Handle>, module: Handle, name: Text) -> Status {
    find(out, module, name, Opaque::Surface)
}

pub fn create(out: Out<Handle>) -> Status {
    let (kind, context, sampling) = (Opaque::Texture, Context::working()?, Sampling::default());
    out.require()?;
    let reference = Reference { kind, context, variable: None, resource: None, element: ONE_FLOAT, sampling };
    out.set(REFERENCES.add(Mutex::new(reference)))
}

fn read(handle: Handle, kind: Opaque) -> Status<Reference> {
    let reference = REFERENCES.get(handle).map(|reference| lock(&reference).clone());
    reference.ok().filter(|reference| reference.kind == kind).ok_or(Error::INVALID_VALUE)
}

fn texture(handle: Handle) -> Status<Reference> {
    read(handle, Opaque::Texture)
}

/// A module's own goes with the module.
pub fn destroy(handle: Handle) -> Status {
    if texture(handle)?.variable.is_some() { Ok(()) } else { REFERENCES.remove(handle).map(drop) }
}

/// What has been bound may have been freed since, and then nothing is.
fn bound_image(reference: &Reference) -> Image {
    let image = reference.resource.filter(Resource::exists).and_then(|resource| {
        let image = Resource { element: reference.element, ..resource }.image().ok()?;
        let format = reference.element.format().ok().filter(|format| format.bytes() == image.format.bytes());
        Some(Image { format: format.unwrap_or(image.format), ..image })
    });
    image.unwrap_or_default()
}

/// A launch keeps the settings that it was made with, so those that are still queued run first.
fn store(handle: Handle, reference: Reference) -> Status {
    let sampler = reference.sampling.sampler()?;
    if let Some(variable) = &reference.variable {
        let new = Descriptor { kind: reference.kind, image: bound_image(&reference), sampler }.to_bytes();
        let mut old = new;
        variable.read(&mut old);
        if old != new {
            reference.context.synchronize().map(|()| variable.write(&new))?;
        }
    }
    REFERENCES.get(handle).map(|own| *lock(&own) = reference)
}

fn change(handle: Handle, change: impl FnOnce(&mut Sampling)) -> Status {
    let mut reference = texture(handle)?;
    change(&mut reference.sampling);
    store(handle, reference)
}

fn bind(handle: Handle, reference: Reference, resource: Resource) -> Status {
    resource.image()?;
    store(handle, Reference { resource: Some(resource), element: resource.element, ..reference })
}

fn bind_array(handle: Handle, reference: Reference, kind: u32, array: Handle) -> Status {
    let found =
        if kind == ARRAY { &ARRAYS } else { &MIPMAPS }.get(array).map_err(|_| Error::INVALID_VALUE)?;
    require(reference.kind == Opaque::Texture || found.description.flags & SURFACE != 0)?;
    bind(
        handle,
        reference,
        Resource { kind, start: array.0, element: found.description.element, ..Resource::default() },
    )
}

pub fn set_array(handle: Handle, array: Handle, flags: u32) -> Status {
    require(flags <= OVERRIDE_FORMAT).and_then(|()| bind_array(handle, texture(handle)?, ARRAY, array))
}

pub fn set_mipmapped_array(handle: Handle, array: Handle, flags: u32) -> Status {
    require(flags <= OVERRIDE_FORMAT)
        .and_then(|()| bind_array(handle, texture(handle)?, MIPMAPPED_ARRAY, array))
}

pub fn set_surface_array(handle: Handle, array: Handle, flags: u32) -> Status {
    require(flags == 0).and_then(|()| bind_array(handle, read(handle, Opaque::Surface)?, ARRAY, array))
}

/// The texture starts at the aligned address below, and kernels must add the `offset` from there.
pub fn set_address(offset: Out<u64>, handle: Handle, address: u64, size: u64) -> Status {
    let (reference, lead) = (texture(handle)?, address % TEXTURE_ALIGNMENT);
    require(lead == 0 || !offset.is_null())?;
    offset.offer(lead);
    if address == 0 {
        return store(handle, Reference { resource: None, ..reference });
    }
    let (start, width, element) = (address - lead, size.saturating_add(lead), reference.element);
    bind(handle, reference, Resource { kind: LINEAR, start, element, width, ..Resource::default() })
}

pub fn set_rows(handle: Handle, description: In<Flat>, start: u64, pitch: u64) -> Status {
    let Flat { width, height, element } = description.get()?;
    let resource = Resource { kind: PITCHED, start, element, width, height, pitch, ..Resource::default() };
    bind(handle, texture(handle)?, resource)
}

pub fn set_format(handle: Handle, code: u32, channels: u32) -> Status {
    let element = Element { code, channels };
    element.format().and_then(|_| store(handle, Reference { element, ..texture(handle)? }))
}

pub fn set_addressing(handle: Handle, axis: u32, mode: u32) -> Status {
    require(axis < 3).and_then(|()| change(handle, |sampling| sampling.addressing[axis as usize] = mode))
}

pub fn set_filter(handle: Handle, filter: u32) -> Status {
    change(handle, |sampling| sampling.filter = filter)
}

pub fn set_level_filter(handle: Handle, filter: u32) -> Status {
    change(handle, |sampling| sampling.level_filter = filter)
}

pub fn set_level_bias(handle: Handle, bias: f32) -> Status {
    change(handle, |sampling| sampling.level_bias = bias)
}

pub fn set_level_range(handle: Handle, range: [f32; 2]) -> Status {
    change(handle, |sampling| sampling.level_range = range)
}

pub fn set_anisotropy(handle: Handle, most: u32) -> Status {
    change(handle, |sampling| sampling.anisotropy = most)
}

pub fn set_border(handle: Handle, colour: In<[u32; 4]>) -> Status {
    colour.get().and_then(|colour| change(handle, |sampling| sampling.border = colour))
}

pub fn set_flags(handle: Handle, flags: u32) -> Status {
    change(handle, |sampling| sampling.flags = flags)
}

/// A kernel reaches its module's references without this.
pub fn pass_to_kernel(function: Handle, unit: i32, handle: Handle) -> Status {
    FUNCTIONS.get(function).and(texture(handle)).and(require(unit == DEFAULT_UNIT))
}

fn bound(out: Out<u64>, reference: Reference, kinds: &[u32]) -> Status {
    let resource = reference.resource.filter(|resource| kinds.contains(&resource.kind));
    out.set(resource.ok_or(Error::INVALID_VALUE)?.start)
}

pub fn address(out: Out<u64>, handle: Handle) -> Status {
    bound(out, texture(handle)?, &[LINEAR, PITCHED])
}

pub fn array(out: Out<u64>, handle: Handle) -> Status {
    bound(out, texture(handle)?, &[ARRAY])
}

pub fn mipmapped_array(out: Out<u64>, handle: Handle) -> Status {
    bound(out, texture(handle)?, &[MIPMAPPED_ARRAY])
}

pub fn surface_array(out: Out<u64>, handle: Handle) -> Status {
    bound(out, read(handle, Opaque::Surface)?, &[ARRAY])
}

pub fn format(code: Out<u32>, channels: Out<u32>, handle: Handle) -> Status {
    let element = texture(handle)?.element;
    code.offer(element.code);
    channels.offer(element.channels);
    Ok(())
}

pub fn addressing(out: Out<u32>, handle: Handle, axis: u32) -> Status {
    out.set(*texture(handle)?.sampling.addressing.get(axis as usize).ok_or(Error::INVALID_VALUE)?)
}

pub fn filter(out: Out<u32>, handle: Handle) -> Status {
    out.set(texture(handle)?.sampling.filter)
}

pub fn level_filter(out: Out<u32>, handle: Handle) -> Status {
    out.set(texture(handle)?.sampling.level_filter)
}

pub fn level_bias(out: Out<f32>, handle: Handle) -> Status {
    out.set(texture(handle)?.sampling.level_bias)
}

pub fn level_range(least: Out<f32>, most: Out<f32>, handle: Handle) -> Status {
    let range = texture(handle)?.sampling.level_range;
    least.set(range[0]).and_then(|()| most.set(range[1]))
}

pub fn anisotropy(out: Out<u32>, handle: Handle) -> Status {
    out.set(texture(handle)?.sampling.anisotropy)
}

pub fn border(out: Out<[u32; 4]>, handle: Handle) -> Status {
    out.set(texture(handle)?.sampling.border)
}

pub fn flags(out: Out<u32>, handle: Handle) -> Status {
    out.set(texture(handle)?.sampling.flags)
}
