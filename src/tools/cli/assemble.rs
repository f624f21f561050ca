//! `nvptx-as` and `nvptx-none-as`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::flags::{Operands, Syntax, flag, ignored, set};
use super::{Command, Family, verifier_flags};
use crate::assemble::Object;
use crate::error::{Error, Result};
use crate::io::source::Source;
use crate::io::{is_standard_stream, output};
use crate::verify::{Assembled, Settings, Trace, Verifier};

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
    settings: Settings,
}

impl AsMut<Settings> for Options {
    fn as_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }
}

static SYNTAX: Syntax<Options> = Syntax {
    usage: "[option...] [file]",
    about: "Put the statements of PTX modules in the order that PTX needs, and verify them.",
    flags: &[
        &[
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
        ],
        &verifier_flags::flags(),
    ],
    operands: Operands::Anywhere(|o, path| o.inputs.push(path.into())),
};

/// Assembles PTX into an object.
pub fn assemble(family: Family) -> ExitCode {
    let command = Command::new(family, "as");
    verifier_flags::helper().unwrap_or_else(|| {
        command.main(&SYNTAX, Options::default(), |options| work(&command, family, &options).map(|()| 0))
    })
}

fn work(command: &Command, family: Family, options: &Options) -> Result<()> {
    let standard = Path::new("-");
    let source = match &options.inputs[..] {
        [] => Source::open_text(standard)?,
        [path] => Source::open_text(path)?,
        _ => {
            return Err(Error::Usage(
                "too many input files: give one, or concatenate them into a pipe".into(),
            ));
        }
    };
    let destination = options.output.as_deref().unwrap_or(standard);
    output::protect_inputs(destination, [&source])?;
    let objects = crate::assemble::assemble(&source, options.verify != Verify::Never)?;
    let exempt = objects.is_empty() || (family == Family::Gcc && is_standard_stream(destination));
    if options.verify != Verify::Never && !exempt {
        verify(command, options, &source.name, &objects)?;
    }
    output::write(destination, &objects.iter().flat_map(Object::parts).collect::<Vec<_>>())
}

fn verify(command: &Command, options: &Options, file: &str, objects: &[Object]) -> Result<()> {
    let say = |line: &str| command.say(line);
    let trace = options.verbose.then_some::<Trace>(&say);
    let required = options.verify == Verify::Always;
    let verifier = match required {
        true => {
            Some(Verifier::require(&options.settings, trace, &format!("{file}: not able to verify output"))?)
        }
        false => Verifier::find(&options.settings, trace)?,
    };
    let Some(verifier) = verifier else {
        trace.inspect(|trace| trace("not verifying: no ptxas or nvJitLink is at hand"));
        return Ok(());
    };
    // Read only now, so that a build without a verifier takes whatever GCC passes.
    let architecture = options.target.as_ref().map(|name| {
        verifier_flags::architecture(name)
            .map_err(|why| Error::Usage(format!("invalid value '{name}' for '-m': {why}")))
    });
    let modules: Vec<_> = (objects.iter())
        .map(|object| Assembled {
            text: object.parts().concat(),
            source_lines: Box::new(|| object.source_lines()),
        })
        .collect();
    let report = verifier.check_assembled(file, &modules, architecture.transpose()?, required)?;
    verifier_flags::conclude(command, report, options.verbose).map(drop)
}
