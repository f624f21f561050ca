//! `nvptx-nm` and `nvptx-none-nm`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::flags::{Operands, Request, Syntax, asks, choice, flag, ignored, set};
use super::{Command, Family};
use crate::error::{Error, Result};
use crate::io::output;
use crate::object::Input;
use crate::symbols::{self, Format, Sort};

#[derive(Default)]
struct Options {
    files: Vec<PathBuf>,
    listing: symbols::Options,
}

static SYNTAX: Syntax<Options> = Syntax {
    usage: "[option...] [file...] [@file]",
    about: "List the symbols of PTX objects, archives, images and host programs.",
    flags: &[&[
        flag("-f, --format=FORMAT", "Print as bsd (the default), posix or json", |o, format| {
            let formats = [("bsd", Format::Bsd), ("posix", Format::Posix), ("json", Format::Json)];
            set(&mut o.listing.format, choice(&format.to_ascii_lowercase(), &formats)?)
        }),
        flag("-B", "The same as --format=bsd", |o, _| set(&mut o.listing.format, Format::Bsd)),
        flag("-P, --portability", "The same as --format=posix", |o, _| {
            set(&mut o.listing.format, Format::Posix)
        }),
        flag("--json", "The same as --format=json", |o, _| set(&mut o.listing.format, Format::Json)),
        flag("-A, -o, --print-file-name", "Start each line with its file", |o, _| {
            set(&mut o.listing.name_each_line, true)
        }),
        flag("-C, --demangle", "Print C++ and Rust names as in their source", |o, _| {
            set(&mut o.listing.demangle, true)
        }),
        flag("-S, --print-size", "Print the bytes of PTX in each definition", |o, _| {
            set(&mut o.listing.sizes, true)
        }),
        flag("-g, --extern-only", "List only global symbols", |o, _| set(&mut o.listing.global_only, true)),
        flag("-u, --undefined-only", "List only undefined symbols", |o, _| {
            set(&mut o.listing.defined, Some(false))
        }),
        flag("-U, --defined-only", "List only defined symbols", |o, _| {
            set(&mut o.listing.defined, Some(true))
        }),
        flag("-n, --numeric-sort", "Put undefined symbols first", |o, _| {
            set(&mut o.listing.sort, Sort::Address)
        }),
        flag("--size-sort", "Sort definitions by their bytes of PTX", |o, _| {
            set(&mut o.listing.sort, Sort::Size)
        }),
        flag("-p, --no-sort", "List in order of first appearance", |o, _| {
            set(&mut o.listing.sort, Sort::None)
        }),
        flag("-r, --reverse-sort", "Reverse the sort", |o, _| set(&mut o.listing.reverse, true)),
        flag("--all-kernels", "List OpenMP's kernels too (nvptx-nm always does)", |o, _| {
            set(&mut o.listing.all_kernels, true)
        }),
        ignored("--quiet"),
        asks("-h", "The same as --help", Request::Help),
        asks("-V", "The same as --version", Request::Version),
    ]],
    operands: Operands::Anywhere(|o, path| o.files.push(path.into())),
};

/// Lists the symbols of objects, archives and images.
pub fn list_symbols(family: Family) -> ExitCode {
    Command::new(family, "nm").main_with_response_files(&SYNTAX, Options::default(), |mut options, _| {
        options.listing.all_kernels |= family == Family::Filter;
        if options.files.is_empty() {
            options.files.push(if family == Family::Gcc { "a.out" } else { "-" }.into());
        }
        work(&options).map(|()| 0)
    })
}

fn work(options: &Options) -> Result<()> {
    let inputs = Error::gather(Input::open_all(&options.files))?;
    let listing = symbols::list(&inputs, &options.listing)?;
    output::write(Path::new("-"), &listing.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
    // The system frees the inputs at exit, and faster.
    std::mem::forget(inputs);
    Ok(())
}
