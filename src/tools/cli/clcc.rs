//! `nvptx-clcc`.

mod build_flags;
mod dependencies;
pub(super) mod legacy;
mod options;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::flags::{Operands, Syntax, choice, flag, ignored, push, set, short_help_and_version};
use super::{Command, Family, to_stderr, verifier_flags};
use crate::error::{Error, Result};
use crate::io::output::Pending;
use crate::io::source::Source;
use crate::io::{is_standard_stream, output};
use crate::opencl::headers::{self, Headers};
use crate::opencl::{self, Backend, Program};
use crate::verify;
use options::Options;

pub(super) static SYNTAX: Syntax<Options> = Syntax {
    usage: "[option...] [file.cl...] [-o output]",
    about: "Compile OpenCL C to PTX. No GPU is needed.",
    flags: &[
        &[
            flag("-i, --input=FILE", "Compile FILE; several inputs are one program", |o, value| {
                o.has_input_flag = true;
                push(&mut o.inputs, value.into())
            }),
            flag("-o, --output=FILE", "Write the PTX to FILE (default: standard output)", |o, value| {
                set(&mut o.output, Some(value.into()))
            }),
            flag("--flags=OPTIONS", "Take build options from one string", build_flags::apply_string),
            flag("--backend=NAME", "Compile with NAME: nvidia, clang or runtime", |o, value| {
                let backends =
                    [("nvidia", Backend::Nvidia), ("clang", Backend::Clang), ("runtime", Backend::Runtime)];
                set(&mut o.compiler.backend, Some(choice(value, &backends)?))
            }),
            flag("--opencl-runtime", "The same as --backend=runtime", |o, _| {
                set(&mut o.compiler.backend, Some(Backend::Runtime))
            }),
            flag(
                "--compiler-path=PATH",
                "Use NVIDIA's library at PATH, or the back end's own",
                |o, value| set(&mut o.compiler.path, Some(value.into())),
            ),
            flag("--libclc-path=PATH", "Use Clang with the libclc at PATH", |o, value| {
                set(&mut o.compiler.libclc, Some(value.into()))
            }),
            flag("-v, --verbose", "Say which compiler is used", |o, _| set(&mut o.verbose, true)),
            ignored("-c"),
        ],
        build_flags::FLAGS,
        &dependencies::flags(),
        &verifier_flags::flags(),
        &short_help_and_version(),
    ],
    operands: Operands::Anywhere(|o, operand| o.inputs.push(operand.into())),
};

/// Compiles OpenCL C to PTX.
pub fn clcc() -> ExitCode {
    if let Some(status) = verifier_flags::helper() {
        return status;
    }
    let command = Command::new(Family::Filter, "clcc");
    let arguments = super::arguments();
    if let Some((_, rest)) = arguments.split_first().filter(|(first, _)| *first == opencl::HELPER_FLAG) {
        opencl::serve(rest).unwrap_or_else(|error| command.report("", &error));
        return ExitCode::FAILURE;
    }
    let arguments = legacy::name_the_options(arguments);
    command.main_with(Ok(arguments), &SYNTAX, Options::default(), |mut options| {
        if options.output.is_none() && !options.has_input_flag {
            options.output = legacy::take_output(&mut options.inputs)?;
        }
        if options.inputs.is_empty() {
            options.inputs.push("-".into());
        }
        compile(&command, &options).map(|()| 0)
    })
}

fn compile(command: &Command, options: &Options) -> Result<()> {
    let destination = options.output.as_deref().unwrap_or(Path::new("-"));
    let rule = options.dependencies.rule(destination)?;
    if rule.as_ref().is_some_and(|rule| output::collide(&rule.file, destination)) {
        return Err(Error::Usage("the rule of -MD and the PTX cannot go to the same place".into()));
    }
    let sources = Error::gather(options.inputs.iter().map(|path| Source::open_text(path)))?;
    let inputs: Vec<_> = options.inputs.iter().map(PathBuf::as_path).zip(&sources).collect();
    let program = Program::new(&inputs, &options.build)?;
    let headers = headers::find(&program);
    for path in rule.iter().map(|rule| rule.file.as_path()).chain([destination]) {
        output::protect_inputs(path, sources.iter().chain(headers.files.iter().map(|(_, header)| header)))?;
    }
    protect_unknown_headers(destination, &headers)?;
    let compiled = opencl::compile(&options.compiler, &program, &options.build)?;
    if options.verbose {
        command.say(format_args!("using {}", compiled.by));
    }
    compiled.messages.lines().for_each(to_stderr);
    let ptx = compiled.ptx?;
    if options.report_resources {
        let name =
            if is_standard_stream(destination) { "<stdout>".into() } else { destination.to_string_lossy() };
        to_stderr(verify::resource_report(&options.verifier, &name, &ptx)?.trim_end());
    }
    let parts = [&ptx[..]];
    let pending = Pending::new(destination, &parts)?;
    if let Some(rule) = rule {
        for place in &headers.unknown {
            command.warn(&Error::new(format!("{place}: -MD cannot tell which header this macro names")));
        }
        let files: Vec<_> = inputs
            .iter()
            .filter(|(path, source)| source.id.is_some() && !is_standard_stream(path))
            .map(|(path, _)| *path)
            .collect();
        let included = headers.files.iter().map(|(path, _)| path.as_path());
        let included: Vec<_> = included.filter(|path| !files.contains(path)).collect();
        output::despite_closed_pipe(output::write(&rule.file, &[&rule.text(&files, &included)?]))?;
    }
    pending.commit()
}

/// A header that we could not find may be the very file that the output would replace.
fn protect_unknown_headers(destination: &Path, headers: &Headers) -> Result<()> {
    let is_at_risk = |_: &&String| destination.is_file() && !legacy::can_be_replaced(destination);
    let Some(place) = headers.unknown.first().filter(is_at_risk) else { return Ok(()) };
    Err(Error::new(format!(
        "the output {} is not PTX, and may be the header of {place}",
        destination.display()
    ))
    .note("hint: if it is not, remove it first"))
}
