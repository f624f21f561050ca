//! `nvptx-ld` and `nvptx-none-ld`.

use std::ffi::OsStr;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use bstr::ByteSlice;

use super::flags::{self, Flag, Operands, Syntax, asks, choice, flag, ignored, push, set};
use super::{Command, Family, to_stderr};
use crate::error::{Error, Result};
use crate::io::output::{Pending, despite_closed_pipe};
use crate::io::source::Source;
use crate::io::{is_standard_stream, mapping, output, parallel};
use crate::link::{self, Image, Inputs, LibraryOrder, Operand, Request};

#[derive(Default)]
struct Options {
    link: link::Options,
    output: PathBuf,
    map: Option<PathBuf>,
    whole_archive: bool,
    /// `whole_archive` at each `--push-state`.
    saved_states: Vec<bool>,
    verbose: bool,
    trace: bool,
    print_collected: bool,
}

impl Options {
    fn request(&mut self, operand: Operand) {
        self.link.requests.push(Request { operand, whole_archive: self.whole_archive });
    }

    fn library(&mut self, name: &OsStr) -> Result<(), String> {
        self.request(Operand::Library(name.into()));
        Ok(())
    }
}

const FLAGS: &[Flag<Options>] = &[
    flag("-o, --output=FILE", "Write the image to FILE", |o, file| set(&mut o.output, file.into())),
    flag("-l, --library=NAME", "Search libNAME.a, or with :FILE that file", Options::library),
    flag("-L, --library-path=DIR", "Look for -l libraries in DIR", |o, dir| {
        push(&mut o.link.library_folders, dir.into())
    }),
    flag("--library-order=ORDER", "Search archives in command-line or sorted order", |o, order| {
        let orders = [("command-line", LibraryOrder::CommandLine), ("sorted", LibraryOrder::Sorted)];
        set(&mut o.link.library_order, choice(order, &orders)?)
    }),
    flag("-u, --undefined=SYMBOL", "Link and keep SYMBOL though nothing needs it", |o, name| {
        push(&mut o.link.wanted, name.as_bytes().into())
    }),
    flag("--whole-archive", "Link every member of the archives that follow", |o, _| {
        set(&mut o.whole_archive, true)
    }),
    flag("--no-whole-archive", "End --whole-archive", |o, _| set(&mut o.whole_archive, false)),
    flag("--push-state", "Save the --whole-archive setting", |o, _| {
        push(&mut o.saved_states, o.whole_archive)
    }),
    flag("--pop-state", "Restore the saved setting", |o, _| {
        set(&mut o.whole_archive, o.saved_states.pop().ok_or("no --push-state comes before it")?)
    }),
    flag("--gc-sections", "Drop the code and data that nothing reaches", |o, _| {
        set(&mut o.link.collect_garbage, true)
    }),
    flag("--no-gc-sections", "Keep linked modules whole (the default)", |o, _| {
        set(&mut o.link.collect_garbage, false)
    }),
    flag("--print-gc-sections", "List what --gc-sections drops", |o, _| set(&mut o.print_collected, true)),
    flag("--merge", "Write one module with no NUL, which ptxas takes as it is", |o, _| {
        set(&mut o.link.merge, true)
    }),
    flag("--no-merge", "Write an image of separate modules (the default)", |o, _| {
        set(&mut o.link.merge, false)
    }),
    flag("--allow-multiple-definition", "Let the first of several definitions win", |o, _| {
        set(&mut o.link.allow_duplicates, true)
    }),
    flag("-z KEYWORD", "muldefs is --allow-multiple-definition; others do nothing", |o, keyword| {
        o.link.allow_duplicates |= keyword == "muldefs";
        Ok(())
    }),
    flag("--ignore-unresolved-symbol=SYMBOL", "Let SYMBOL stay unresolved", |o, name| {
        push(&mut o.link.ignored, name.as_bytes().into())
    }),
    flag("--warn-unresolved-symbols", "Warn of unresolved symbols, and carry on", |o, _| {
        set(&mut o.link.warn_unresolved, true)
    }),
    flag("--error-unresolved-symbols", "Fail on unresolved symbols (the default)", |o, _| {
        set(&mut o.link.warn_unresolved, false)
    }),
    flag("--noinhibit-exec", "Only warn of an image that cannot load or run its constructors", |o, _| {
        set(&mut o.link.tolerates_flaws, true)
    }),
    flag("-Map, --Map=FILE", "Write each module's size, and what pulled it in", |o, file| {
        set(&mut o.map, Some(file.into()))
    }),
    flag("-t, --trace", "Print the name of each linked module", |o, _| set(&mut o.trace, true)),
    flag("-v, --verbose", "Print the inputs and the map on standard error", |o, _| set(&mut o.verbose, true)),
    asks("-V", "The same as --version", flags::Request::Version),
];

/// What build systems pass to any linker, and PTX has no use for.
const MEANINGLESS: &[Flag<Options>] = &[
    ignored("-(, --start-group"),
    ignored("-), --end-group"),
    ignored("--as-needed"),
    ignored("--no-as-needed"),
    ignored("-static, --static"),
    ignored("-Bstatic"),
    ignored("-Bdynamic"),
    ignored("-Bsymbolic"),
    ignored("-Bsymbolic-functions"),
    ignored("-pie, --pie"),
    ignored("-no-pie, --no-pie"),
    ignored("-nostdlib"),
    ignored("-rpath, --rpath=DIR"),
    ignored("-rpath-link, --rpath-link=DIR"),
    ignored("--enable-new-dtags"),
    ignored("--disable-new-dtags"),
    ignored("-E, -export-dynamic, --export-dynamic"),
    ignored("--no-undefined"),
    ignored("--allow-shlib-undefined"),
    ignored("--no-allow-shlib-undefined"),
    ignored("--build-id[=STYLE]"),
    ignored("--hash-style=STYLE"),
    ignored("--eh-frame-hdr"),
    ignored("--sort-common[=ORDER]"),
    ignored("--warn-common"),
    ignored("--relax"),
    ignored("--no-relax"),
    ignored("--compress-debug-sections=TYPE"),
    ignored("-O LEVEL"),
    ignored("-g"),
    ignored("-s, --strip-all"),
    ignored("-S, --strip-debug"),
    ignored("-x, --discard-all"),
    ignored("-X, --discard-locals"),
];

static SYNTAX: Syntax<Options> = Syntax {
    usage: "[option...] [file...] [@file]",
    about: "Link PTX objects, archives and images into an image.",
    flags: &[FLAGS, MEANINGLESS],
    operands: Operands::Anywhere(|o, path| o.request(Operand::File(path.into()))),
};

/// Links objects and archives into an image.
pub fn link(family: Family) -> ExitCode {
    let mut defaults = Options { output: "-".into(), ..Options::default() };
    defaults.link.keeps_a_module = is_under_offloading();
    if family == Family::Gcc {
        defaults.output = "a.out".into();
        defaults.link.library_order = LibraryOrder::Sorted;
        defaults.link.tolerates_flaws = true;
    }
    let command = Command::new(family, "ld");
    command.main_with_response_files(&SYNTAX, defaults, |mut options, response_files| {
        let requests = &mut options.link.requests;
        if family == Family::Filter
            && !requests.iter().any(|request| matches!(request.operand, Operand::File(_)))
        {
            requests.insert(
                0,
                Request { operand: Operand::File("-".into()), whole_archive: options.whole_archive },
            );
        }
        work(&command, &options, response_files).map(|()| 0)
    })
}

fn work(command: &Command, options: &Options, response_files: &[Source]) -> Result<()> {
    if is_standard_stream(&options.output) && !options.link.merge && io::stdout().is_terminal() {
        return Err(Error::Usage("an image is not written to a terminal: use -o, or a pipe".into()));
    }
    if options.map.as_ref().is_some_and(|map| output::collide(map, &options.output)) {
        return Err(Error::Usage("the map and the image cannot go to the same place".into()));
    }
    let inputs = Inputs::open(&options.link)?;
    for path in options.map.iter().chain([&options.output]) {
        output::protect_inputs(path, inputs.sources().chain(response_files))?;
    }
    if options.verbose {
        inputs.sources().for_each(|source| command.say(format_args!("reading {}", source.name)));
    }
    let image = link::link(&inputs, &options.link)?;
    report(command, options, &image)?;
    write(options, &image)?;
    // The system frees all this at exit, and faster.
    std::mem::forget(image);
    std::mem::forget(inputs);
    Ok(())
}

fn report(command: &Command, options: &Options, image: &Image) -> Result<()> {
    image.warnings.iter().for_each(|warning| command.warn(warning));
    if options.print_collected {
        image.collected().for_each(|line| command.say(line));
    }
    if options.verbose {
        to_stderr(image.map().trim_end());
    }
    match options.trace {
        true if output::collide("-".as_ref(), &options.output) || is_under_offloading() => {
            to_stderr(image.trace().trim_end())
        }
        true => despite_closed_pipe(output::print(image.trace().as_bytes()))?,
        false => {}
    }
    Ok(())
}

/// If either file can't be written, neither appears.
fn write(options: &Options, image: &Image) -> Result<()> {
    let mut parts = image.parts();
    // GCC's `mkoffload` crashes on a module without one.
    if options.link.merge && is_under_offloading() {
        parts.push(b"\0");
    }
    let release_inputs = || mapping::release_all_but(&parts);
    let pending = parallel::with_spare_thread(release_inputs, || Pending::new(&options.output, &parts))?;
    match &options.map {
        Some(path)
            if is_under_offloading() && (is_standard_stream(path) || path == Path::new("/dev/stdout")) =>
        {
            to_stderr(image.map().trim_end());
        }
        Some(path) => despite_closed_pipe(output::write(path, &[image.map().as_bytes()]))?,
        None => {}
    }
    pending.commit()
}

/// Whether GCC's offload compiler runs us. The host's linker then reads our standard output, and
/// takes each line for the name of an object.
fn is_under_offloading() -> bool {
    let driver = std::env::var_os("COLLECT_GCC").map(PathBuf::from);
    driver.as_deref().and_then(Path::file_name).is_some_and(|name| name.as_bytes().contains_str("-accel-"))
}
