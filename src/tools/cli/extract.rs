//! `nvptx-extract`.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::flags::{Operands, Request, Syntax, asks, flag, set};
use super::{Command, Family};
use crate::error::{Error, Result};
use crate::extract::{self, Choice, Numbered};
use crate::io::{is_standard_stream, output};
use crate::object::Input;
use crate::ptx::target::Target;

#[derive(Default)]
struct Options {
    inputs: Vec<PathBuf>,
    output: Option<PathBuf>,
    list: bool,
    number: Option<usize>,
    folder: Option<PathBuf>,
    choice: Option<Choice>,
}

static SYNTAX: Syntax<Options> = Syntax {
    usage: "[option...] [file]",
    about: "Write the PTX inside a program, library, object or fatbin as an image, or take an image apart.",
    flags: &[&[
        flag("-o, --output=FILE", "Write to FILE, not to standard output", |o, file| {
            set(&mut o.output, Some(file.into()))
        }),
        flag("-l, --list", "List the modules, with their numbers", |o, _| set(&mut o.list, true)),
        flag("-n, --module=NUMBER", "Write that module alone, as plain PTX", |o, number| {
            let number = number.to_str().and_then(|number| number.parse().ok()).filter(|&number| number > 0);
            set(&mut o.number, Some(number.ok_or("expected a number from 1 on, as --list shows")?))
        }),
        flag("-d, --directory=DIR", "Write each module to DIR/NUMBER.ptx", |o, folder| {
            set(&mut o.folder, Some(folder.into()))
        }),
        flag("-m TARGET", "From each fatbin, take the newest PTX that TARGET runs", |o, name| {
            let target =
                name.to_str().and_then(Target::parse).ok_or("expected an architecture such as sm_75")?;
            set(&mut o.choice, Some(Choice::For(target)))
        }),
        flag("-a, --all", "From each fatbin, take the PTX for every target", |o, _| {
            set(&mut o.choice, Some(Choice::All))
        }),
        asks("-h", "The same as --help", Request::Help),
        asks("-V", "The same as --version", Request::Version),
    ]],
    operands: Operands::Anywhere(|o, path| o.inputs.push(path.into())),
};

/// Writes the PTX inside a host program or a fatbin, or takes an image apart.
pub fn extract() -> ExitCode {
    let command = Command::new(Family::Filter, "extract");
    command.main(&SYNTAX, Options::default(), |options| work(&command, &options).map(|()| 0))
}

fn work(command: &Command, options: &Options) -> Result<()> {
    let destination = options.output.as_deref().unwrap_or(Path::new("-"));
    let modes = [options.list, options.number.is_some(), options.folder.is_some()];
    let makes_image = !modes.contains(&true);
    let misuse = match () {
        () if options.inputs.len() > 1 => Some("too many input files: give one"),
        () if modes.iter().filter(|&&mode| mode).count() > 1 => {
            Some("give only one of --list, --module and --directory")
        }
        () if options.folder.is_some() && options.output.is_some() => {
            Some("give only one of --directory and --output")
        }
        () if options.number.is_some() && options.choice.is_some() => {
            Some("--module goes with neither -m nor --all")
        }
        () if makes_image && is_standard_stream(destination) && io::stdout().is_terminal() => {
            Some("an image is not written to a terminal: use --list, --module, -o, or a pipe")
        }
        () => None,
    };
    misuse.map_or(Ok(()), |cause| Err(Error::Usage(cause.into())))?;

    let input = Input::open(options.inputs.first().map_or(Path::new("-"), PathBuf::as_path))?;
    if input.modules().all(|module| module.text.is_empty()) {
        return Err(Error::new(format!("{}: it holds no PTX", input.source.name)));
    }
    output::protect_inputs(destination, input.sources())?;
    let default = if makes_image { Choice::Oldest } else { Choice::All };
    let modules = extract::choose(&input, options.choice.unwrap_or(default))?;
    if options.number.is_none() {
        warn_of_omissions(command, &input, options.choice.is_none().then_some(modules.len()));
    }

    if options.list {
        output::write(destination, &[extract::list(&modules).as_bytes()])
    } else if let Some(number) = options.number {
        let missing =
            || format!("{}: there is no module {number}; the last is {}", input.source.name, modules.len());
        output::write(
            destination,
            &[modules.get(number - 1).ok_or_else(|| Error::new(missing()))?.module.text],
        )
    } else if let Some(folder) = &options.folder {
        write_each(folder, &input, &modules)
    } else {
        let parts: Vec<_> = modules.iter().flat_map(|numbered| [numbered.module.text, b"\0"]).collect();
        output::write(destination, &parts)
    }
}

/// `taken` is the number of modules, unless the user chose them.
fn warn_of_omissions(command: &Command, input: &Input, taken: Option<usize>) {
    let (name, all) = (&input.source.name, input.all_modules().count());
    if let Some(taken) = taken.filter(|&taken| taken < all) {
        let warning = format!("{name}: took {taken} of {all} modules, those for each fatbin's oldest target");
        command.warn(&Error::new(warning).note("hint: choose with -m TARGET or --all; --list shows them"));
    }
    if let count @ 1.. = input.fatbins_without_ptx() {
        command.warn(&Error::new(format!("{name}: there is only machine code in {count} of its fatbins")));
    }
}

/// The numbers have one width, so that `DIR/*` is in order.
fn write_each(folder: &Path, input: &Input, modules: &[Numbered]) -> Result<()> {
    let width = input.all_modules().count().to_string().len();
    let path = |numbered: &Numbered| folder.join(format!("{:0width$}.ptx", numbered.number));
    modules.iter().try_for_each(|numbered| output::protect_inputs(&path(numbered), input.sources()))?;
    std::fs::create_dir_all(folder)
        .map_err(|error| Error::io(format_args!("cannot make {}", folder.display()), &error))?;
    modules.iter().try_for_each(|numbered| output::write(&path(numbered), &[numbered.module.text]))
}
