//! `nvptx-as` and `nvptx-none-as`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::flags::{Operands, Syntax, flag, ignored, set};
use super::{Command, Family};
use crate::assemble::Object;
use crate::error::{Error, Result};
use crate::io::output;
use crate::io::source::Source;

#[derive(Clone, Copy, Default, PartialEq)]
enum Verify {
    #[default]
    IfPossible,
    Always,
    Never,
}

#[derive(Default)]
struct Options {
    inputs: Vec<PathBuf>,
    output: Option<PathBuf>,
    target: Option<String>,
    verbose: bool,
    verify: Verify,
}

static SYNTAX: Syntax<Options> = Syntax {
    usage: "[option...] [file]",
    about: "Put the statements of PTX modules in the order that PTX needs, and verify them.",
    flags: &[&[
        flag("-o, --output=FILE", "Write to FILE, not to standard output", |o, v| {
            set(&mut o.output, Some(v.into()))
        }),
        flag("-m TARGET", "Verify for TARGET, not for the module's .target", |o, v| {
            set(&mut o.target, Some(v.to_string_lossy().into()))
        }),
        flag("-v, --verbose", "Say what is run, and why", |o, _| set(&mut o.verbose, true)),
        flag("--verify", "Fail when the output cannot be verified", |o, _| {
            set(&mut o.verify, Verify::Always)
        }),
        flag("--no-verify", "Check neither the preamble nor the output", |o, _| {
            set(&mut o.verify, Verify::Never)
        }),
        ignored("-I DIR"),
        ignored("--traditional-format"),
        ignored("--save-temps"),
    ]],
    operands: Operands::Anywhere(|o, path| o.inputs.push(path.into())),
};

/// Assembles PTX into an object.
pub fn assemble(family: Family) -> ExitCode {
    Command::new(family, "as").main(&SYNTAX, Options::default(), |options| work(&options).map(|()| 0))
}

fn work(options: &Options) -> Result<()> {
    let standard = Path::new("-");
    let source = match &options.inputs[..] {
        [] => Source::open(standard)?,
        [path] => Source::open(path)?,
        _ => {
            return Err(Error::Usage(
                "too many input files: give one, or concatenate them into a pipe".into(),
            ));
        }
    };
    let destination = options.output.as_deref().unwrap_or(standard);
    output::protect_inputs(destination, [&source])?;
    let objects = crate::assemble::assemble(&source, options.verify != Verify::Never)?;
    output::write(destination, &objects.iter().flat_map(Object::parts).collect::<Vec<_>>())
}
