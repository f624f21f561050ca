//! `nvptx-as` and `nvptx-none-as`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::flags::{Flag, Operands, Request, Syntax, asks, flag, ignored, set};
use super::{Command, Family, verifier_flags};
use crate::assemble::{Object, add_context};
use crate::error::{Error, Result};
use crate::io::source::Source;
use crate::io::{is_standard_stream, output};
use crate::link::{STACK_PROTECTOR_HINT, as_linked};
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
    for_host: bool,
    verify: Verify,
    settings: Settings,
}

impl AsMut<Settings> for Options {
    fn as_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }
}

/// GCC gives the offload assembler every `-Wa,` option of the host's compile.
const HOST_FLAGS: &[Flag<Options>] = &[
    ignored("-I DIR"),
    ignored("--traditional-format"),
    ignored("--save-temps"),
    ignored("--noexecstack"),
    ignored("--execstack"),
    ignored("-W, --no-warn"),
    ignored("--warn"),
    ignored("--fatal-warnings"),
    ignored("--compress-debug-sections[=TYPE]"),
    ignored("--nocompress-debug-sections"),
    ignored("--debug-prefix-map=OLD=NEW"),
    ignored("--generate-missing-build-notes=WHETHER"),
    ignored("-g, --gen-debug"),
    ignored("--gdwarf-2, --gdwarf-3, --gdwarf-4, --gdwarf-5"),
    ignored("--gsframe[=WHETHER]"),
    ignored("--size-check=ACTION"),
    ignored("--defsym=SYMBOL=VALUE"),
    flag("--32, --64, --x32", "Fail, since the host's assembler was meant", |o, _| {
        set(&mut o.for_host, true)
    }),
];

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
            asks("-h", "The same as --help", Request::Help),
            asks("-V", "The same as --version", Request::Version),
        ],
        HOST_FLAGS,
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
    if options.for_host {
        return Err(Error::new("this is the PTX assembler, and it is shadowing the host's assembler")
            .note("only the host's takes --32, --64 and --x32")
            .note("hint: take the folder of this `as` out of PATH, COMPILER_PATH and the host's -B options")
            .note(
                "hint: give it to the offload compiler alone, with -foffload-options=nvptx-none=-BFOLDER/",
            ));
    }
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
    // GCC deletes the file that a message points into.
    let in_context = |error| if family == Family::Gcc { add_context(error, &source) } else { error };
    let objects = crate::assemble::assemble(&source, options.verify != Verify::Never).map_err(in_context)?;
    let exempt = objects.is_empty() || (family == Family::Gcc && is_standard_stream(destination));
    if options.verify != Verify::Never && !exempt {
        verify(command, options, &source.name, &objects)
            .map_err(in_context)
            .map_err(blame_stack_protector)?;
    }
    output::write(destination, &objects.iter().flat_map(Object::parts).collect::<Vec<_>>())
}

fn blame_stack_protector(error: Error) -> Error {
    match error.to_string().contains("'__stack_chk_guard'") {
        true => error.note(format!("hint: {STACK_PROTECTOR_HINT}")),
        false => error,
    }
}

/// What the linker will repair is no fault of the object.
fn for_verifier<'a>(object: &'a Object) -> Assembled<'a> {
    let text = object.parts().concat();
    let Some((text, object_lines)) = as_linked(&text) else {
        return Assembled { text, source_lines: Box::new(|| object.source_lines()) };
    };
    let source_lines = move || {
        let lines = object.source_lines();
        object_lines.iter().filter_map(|line| lines.get(line - 1).copied()).collect()
    };
    Assembled { text, source_lines: Box::new(source_lines) }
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
    let modules: Vec<_> = objects.iter().map(for_verifier).collect();
    let report = verifier.check_assembled(file, &modules, architecture.transpose()?, required)?;
    verifier_flags::conclude(command, report, options.verbose).map(drop)
}
