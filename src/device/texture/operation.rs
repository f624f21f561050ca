//! An instruction that takes a handle, for a whole warp. It changes no memory, so it can be repeated.

use super::descriptor::{Descriptor, Sampler};
use super::fetcher::{Fetcher, Lookup};
use super::image::{Image, Storage};
use super::operands::{Geometry, Operands, Results, slot};
use super::query::Query;
use super::surface::SurfaceAccess;
use crate::lanes::{Mask, first, members, select};
use crate::memory::{AccessKind, View, Window};
use crate::ptx::syntax::Opaque;
use crate::ptx::types::Space;

#[derive(Clone, Copy)]
pub enum Action {
    Fetch(Lookup),
    Locate(SurfaceAccess),
    Query(Query),
    /// `istypep`
    Test,
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub action: Action,
    /// What the first handle should be.
    pub kind: Opaque,
    /// The second handle is a sampler's.
    pub has_sampler: bool,
}

/// A lane, and what is wrong there.
type Misuse = (usize, String);

/// Gives the bytes of a texel, from its address and size.
pub fn reader<'m>(memory: View<'m>) -> impl FnMut(u64, u64) -> Option<u128> {
    let mut recent: Option<Window<'m>> = None;
    #[inline(always)]
    move |address, size| {
        let cell = recent.as_ref().and_then(|window| window.cell(0, address, size)).or_else(|| {
            recent
                .insert(memory.window(Some(Space::Global), address, size, AccessKind::Load))
                .cell(0, address, size)
        })?;
        Some(match size {
            16 => u128::from(cell.load(0, 8)) | u128::from(cell.load(1, 8)) << 64,
            _ => cell.load(0, size).into(),
        })
    }
}

fn described(memory: &View, handle: u64, kind: Opaque) -> Result<Descriptor, String> {
    // A texture has a sampler of its own, and `txq` asks both.
    let fits = |found: Opaque| found == kind || (found, kind) == (Opaque::Texture, Opaque::Sampler);
    match Descriptor::at(memory, handle) {
        Some(descriptor) if fits(descriptor.kind) => Ok(descriptor),
        Some(other) => Err(format!("{handle:#x} is the handle of a {}, not of a {kind}", other.kind)),
        None => {
            Err(format!("{handle:#x} is not the handle of a {kind} of this context, or that is destroyed"))
        }
    }
}

impl Geometry {
    /// A GPU forgives a wrong number of dimensions, and programs count on that. It gives nonsense for these.
    fn check(self, image: &Image, kind: Opaque, takes_floats: bool) -> Result<(), String> {
        let needed = match image.storage {
            Storage::Unbound => return Err(format!("nothing is bound to this {kind} reference")),
            _ if self.is_multisample => "a multi-sample texture",
            _ if self.is_cube && !image.is_cube => "a cube map",
            _ if self.is_layered && image.size[2] > 1 => "a layered array",
            _ if self.dimensions == 3 && image.stored_layers > 1 => "a three-dimensional array",
            Storage::Linear if takes_floats || self.dimensions > 1 => "an array or pitched memory",
            _ => return Ok(()),
        };
        Err(format!("this instruction needs {needed}, and the {kind} is {}", image.description()))
    }
}

impl Operation {
    /// Only the texels come through `read`, so that a check can watch them.
    pub fn run(
        &self,
        memory: &View,
        operands: &Operands,
        mut lanes: Mask,
        results: &mut Results,
        mut read: impl FnMut(u64, u64) -> Option<u128>,
    ) -> Result<(), Misuse> {
        let all = lanes;
        while lanes != 0 {
            let [images, samplers] = operands.handles;
            let (image, sampler) = (images[first(lanes)], samplers[first(lanes)]);
            let differences =
                images.iter().zip(samplers).fold(0, |all, (i, s)| all | (i ^ image) | (s ^ sampler));
            let alike = match differences {
                0 => lanes,
                _ => select(lanes, |lane| images[lane] == image && samplers[lane] == sampler),
            };
            self.run_alike(memory, operands, (alike, lanes == all), results, &mut read)?;
            lanes &= !alike;
        }
        Ok(())
    }

    /// For lanes that have the same handles.
    fn run_alike(
        &self,
        memory: &View,
        operands: &Operands,
        (lanes, is_first): (Mask, bool),
        results: &mut Results,
        read: &mut impl FnMut(u64, u64) -> Option<u128>,
    ) -> Result<(), Misuse> {
        let (blame, [handle, sampler]) =
            (|why| (first(lanes), why), operands.handles.map(|row| row[first(lanes)]));
        let descriptor = |kind| described(memory, handle, kind).map_err(blame);
        match self.action {
            Action::Test => {
                let is_so = Descriptor::at(memory, handle).is_some_and(|found| found.kind == self.kind);
                members(lanes).for_each(|lane| results.words[0][lane] = is_so.into());
            }
            Action::Query(query) => {
                let is_of_sampler =
                    matches!(query, Query::ForcesUnnormalized | Query::Filter | Query::Addressing(_));
                let descriptor = descriptor(if is_of_sampler { Opaque::Sampler } else { self.kind })?;
                for lane in members(lanes) {
                    results.words[0][lane] = query.answer(&descriptor, operands.word(slot::VALUES, lane));
                }
            }
            Action::Locate(access) => {
                let image = descriptor(self.kind)?.image;
                access.geometry.check(&image, self.kind, false).map_err(blame)?;
                access.locate(&image, operands, lanes, results)?;
            }
            Action::Fetch(lookup) => {
                let Descriptor { image, sampler: mut own, .. } = descriptor(self.kind)?;
                lookup.geometry.check(&image, self.kind, !lookup.has_integer_coordinates).map_err(blame)?;
                if self.has_sampler {
                    let Sampler { addressing, filters, forces_unnormalized, .. } =
                        described(memory, sampler, Opaque::Sampler).map_err(blame)?.sampler;
                    own = Sampler {
                        addressing,
                        filters,
                        is_normalized: own.is_normalized && !forces_unnormalized,
                        ..own
                    };
                }
                let size = image.format.bytes();
                let mut fetcher = Fetcher::new(
                    lookup,
                    &image,
                    own,
                    #[inline(always)]
                    |address| read(address, size),
                );
                fetcher.run(operands, (lanes, is_first), results).map_err(|(lane, address)| {
                    (lane, format!("the texel at {address:#x} is in memory that is freed, or past its end"))
                })?;
            }
        }
        Ok(())
    }
}
