//! The linker. An image is the modules that a program needs, each followed by a NUL.

mod collect;
mod constructors;
mod explain;
mod image;
mod inputs;
mod report;
mod resolve;
mod rewrite;

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::object::Module;
pub use image::Image;
pub use inputs::{Inputs, LibraryOrder, Operand, Request};
use resolve::{Reason, Resolver};

#[derive(Default)]
pub struct Options {
    pub requests: Vec<Request>,
    pub library_folders: Vec<PathBuf>,
    pub library_order: LibraryOrder,
    /// Symbols to link in, and to keep, though nothing refers to them.
    pub wanted: Vec<Vec<u8>>,
    pub ignored: Vec<Vec<u8>>,
    pub allow_duplicates: bool,
    pub warn_unresolved: bool,
    pub collect_garbage: bool,
}

pub fn link<'a>(inputs: &'a Inputs, options: &'a Options) -> Result<Image<'a>> {
    let (mut objects, members) = inputs.objects_and_members(options.library_order);
    let old_table_place = constructors::remove_tables(&mut objects);

    let mut resolver = Resolver::new(&objects, members);
    options.wanted.iter().for_each(|name| resolver.want(name, Reason::Option));
    resolver.link_all(objects);
    let table = constructors::link_table(&mut resolver, old_table_place, &inputs.constructor_table)?;
    let mut resolution = resolver.finish();

    let modules = || resolution.linked.iter().map(|linked| &linked.module);
    Error::all(
        modules()
            .filter(|module| module.archive.is_some())
            .filter_map(|member| member.check_complete().err()),
    )?;
    check_address_sizes(modules())?;

    let mut image = Image::new(std::mem::take(&mut resolution.linked));
    let ignored: foldhash::HashSet<_> = options.ignored.iter().map(Vec::as_slice).collect();
    resolution.unresolved.retain(|symbol| !ignored.contains(symbol));
    if options.collect_garbage {
        let needed = collect::drop_unreached(&mut image, table, &options.wanted)?;
        resolution.unresolved.retain(|symbol| needed.contains(symbol));
    }

    let mut errors = Vec::new();
    if options.allow_duplicates {
        rewrite::weaken_later_definitions(&mut image, &resolution.duplicates)?;
    } else {
        errors.extend(explain::duplicates(&image, &resolution.duplicates));
    }
    let unresolved = explain::unresolved(&image, &resolution.unresolved, inputs, options);
    if options.warn_unresolved { &mut image.warnings } else { &mut errors }.extend(unresolved);
    Error::all(errors)?;

    rewrite::separate_cycles_with_same_hash(&mut image);
    if let (Some(table), Some(place)) = (table, old_table_place) {
        image.move_module(table, place);
    }
    Ok(image)
}

/// A module without a preamble has no say.
fn address_sizes<'m, 'a: 'm>(
    modules: impl Iterator<Item = &'m Module<'a>>,
) -> impl Iterator<Item = (u32, &'m Module<'a>)> {
    modules.filter_map(|module| Some((module.address_size()?, module)))
}

fn check_address_sizes<'m, 'a: 'm>(modules: impl Iterator<Item = &'m Module<'a>>) -> Result<()> {
    let mut sizes = address_sizes(modules);
    let Some((size, first)) = sizes.next() else { return Ok(()) };
    match sizes.find(|(other, _)| *other != size) {
        None => Ok(()),
        Some((other, second)) => Err(Error::new("modules of different address sizes cannot be linked")
            .note(format!("{} has {size}-bit addresses", first.label()))
            .note(format!("{} has {other}-bit addresses", second.label()))),
    }
}
