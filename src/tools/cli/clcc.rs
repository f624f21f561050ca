//! `nvptx-clcc`.

mod build_flags;
mod legacy;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::flags::{Operands, Syntax, choice, flag, push, set};
use super::{Command, Family, to_stderr, verifier_flags};
use crate::error::{Error, Result};
use crate::io::source::Source;
use crate::io::{is_standard_stream, output};
use crate::opencl::{self, Backend, BuildOptions, Compiler};
use crate::verify::{self, Settings};

#[derive(Default)]
struct Options {
    inputs: Vec<PathBuf>,
    /// Some input came with `-i`, so no operand is the output.
    has_input_flag: bool,
    output: Option<PathBuf>,
    compiler: Compiler,
    verbose: bool,
    build: BuildOptions,
    report_resources: bool,
    verifier: Settings,
}

impl AsMut<Settings> for Options {
    fn as_mut(&mut self) -> &mut Settings {
        &mut self.verifier
    }
}

static SYNTAX: Syntax<Options> = Syntax {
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
        ],
        build_flags::FLAGS,
        &verifier_flags::flags(),
    ],
    operands: Operands::Anywhere(|o, operand| o.inputs.push(operand.into())),
};

/// Compiles OpenCL C to PTX.
pub fn clcc() -> ExitCode {
    if let Some(status) = verifier_flags::helper() {
        return status;
    }
    let command = Command::new(Family::Filter, "clcc");
    let arguments = legacy::name_the_options(super::arguments());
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
    let sources = Error::gather(options.inputs.iter().map(|path| Source::open(path)))?;
    output::protect_inputs(destination, &sources)?;
    let inputs: Vec<_> = options.inputs.iter().map(PathBuf::as_path).zip(&sources).collect();
    let compiled = opencl::compile(&options.compiler, &inputs, &options.build)?;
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
    output::write(destination, &[&ptx])
}
