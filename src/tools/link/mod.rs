//! The linker. An image is the modules that a program needs, each followed by a NUL.

mod advice;
mod agreement;
mod collect;
mod constructors;
mod edit;
mod explain;
mod image;
mod inputs;
mod merge;
mod repair;
mod report;
mod resolve;
mod rewrite;
mod search;
mod store;

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::io::parallel;
use advice::Advice;
pub use advice::STACK_PROTECTOR_HINT;
pub use image::Image;
pub use inputs::{Inputs, LibraryOrder, Operand, Request};
pub use repair::as_linked;
use resolve::{Linked, Reason, Resolver};

const MODULES_WORTH_THREADS: usize = 512;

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
    pub merge: bool,
    /// An image that cannot load, or whose constructors will not run, draws only a warning.
    pub tolerates_flaws: bool,
    /// Even if nothing in it is reached. An offloading program may only move data, and libgomp
    /// still has the driver link its image.
    pub keeps_a_module: bool,
}

pub fn link<'a>(inputs: &'a Inputs, options: &'a Options) -> Result<Image<'a>> {
    let (mut objects, members) = inputs.objects_and_members(options.library_order);
    let old_table_place = constructors::remove_tables(&mut objects);

    let mut resolver = Resolver::new(&objects, members);
    options.wanted.iter().for_each(|name| resolver.want(name, Reason::Option));
    resolver.link_all(objects);
    let table = constructors::link_table(&mut resolver, old_table_place, &inputs.store)?;
    let mut resolution = resolver.finish();

    check_modules(&resolution.linked)?;

    let mut image = Image::new(std::mem::take(&mut resolution.linked));
    let mut flaws = Vec::from_iter(table.is_none().then(|| constructors::never_called(&image)).flatten());
    let mut errors = Vec::new();
    if options.allow_duplicates {
        rewrite::weaken_later_definitions(&mut image, &resolution.duplicates)?;
    } else {
        errors.extend(explain::duplicates(&image, &resolution.duplicates));
    }
    rewrite::separate_cycles_with_same_hash(&mut image);
    image.apply_edits(&inputs.store)?;

    let ignored: foldhash::HashSet<_> = options.ignored.iter().map(Vec::as_slice).collect();
    resolution.unresolved.retain(|symbol| !ignored.contains(symbol));
    let unused = repair::unused::find(&image, &resolution.unresolved);
    resolution.unresolved.retain(|symbol| !unused.contains(symbol));
    repair::unused::remove(&mut image, &unused, options.merge)?;
    image.apply_edits(&inputs.store)?;
    let is_null = |name: &[u8]| {
        (resolution.optional.contains(name) || unused.contains(name)) && !ignored.contains(name)
    };
    repair::repair(&mut image, &inputs.store, is_null, options.merge)?;
    if options.collect_garbage {
        let needed = collect::drop_unreached(&mut image, table, &options.wanted, options.keeps_a_module)?;
        resolution.unresolved.retain(|symbol| needed.contains(symbol));
        flaws.extend(collect::left_nothing(&image));
    }
    // Nothing after a merge can see that its modules disagreed.
    if options.merge { &mut errors } else { &mut flaws }
        .extend(agreement::disagreements(&image, options.merge));
    if options.tolerates_flaws {
        image.warnings.extend(flaws);
    } else {
        errors.extend(
            flaws.into_iter().map(|flaw| flaw.note("hint: --noinhibit-exec writes the image anyway")),
        );
    }

    let mut advice = Advice::new(&image);
    let protected = advice.refuse_stack_protector();
    resolution.unresolved.retain(|&symbol| protected.is_empty() || symbol != advice::STACK_CHECK);
    errors.extend(protected);
    let unresolved = explain::unresolved(&image, &resolution.unresolved, inputs, options, &mut advice);
    let flags = advice.flags_to_add();
    let fails = !errors.is_empty() || !options.warn_unresolved;
    if options.warn_unresolved { &mut image.warnings } else { &mut errors }.extend(unresolved);
    errors.extend(flags.filter(|_| fails));
    Error::all(errors)?;

    if let (Some(table), Some(place)) = (table, old_table_place) {
        image.move_module(table, place);
    }
    if options.merge {
        image.merged = Some(merge::merge(&mut image)?);
    }
    Ok(image)
}

/// Objects were found to be whole when they were opened, and members are checked only once they are linked.
fn check_modules(linked: &[Linked]) -> Result<()> {
    let check = |Linked { module, .. }: &Linked| {
        module.archive.map_or(Ok(()), |_| module.check_complete()).map(|()| module.address_size())
    };
    let sizes = Error::gather(parallel::map(linked, linked.len() >= MODULES_WORTH_THREADS, check))?;
    // A module without `.address_size` has no say.
    let mut sizes = sizes.into_iter().zip(linked).filter_map(|(size, linked)| Some((size?, &linked.module)));
    let Some((size, first)) = sizes.next() else { return Ok(()) };
    match sizes.find(|(other, _)| *other != size) {
        None => Ok(()),
        Some((other, second)) => Err(Error::new("modules of different address sizes cannot be linked")
            .note(format!("{} has {size}-bit addresses", first.label()))
            .note(format!("{} has {other}-bit addresses", second.label()))),
    }
}
