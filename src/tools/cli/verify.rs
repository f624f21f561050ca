//! `nvptx-verify`.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::{Operands, Syntax, flag, set, short_help_and_version};
use super::progress::Bar;
use super::{Command, Family, verifier_flags};
use crate::error::{Error, Result};
use crate::io::{is_standard_stream, mapping, output};
use crate::object::Input;
use crate::verify::{Request, Settings, Trace, Verifier, resources};

#[derive(Default)]
pub(super) struct Options {
    inputs: Vec<PathBuf>,
    request: Request,
    json: bool,
    verbose: bool,
    settings: Settings,
}

impl AsMut<Settings> for Options {
    fn as_mut(&mut self) -> &mut Settings {
        &mut self.settings
    }
}

pub(super) static SYNTAX: Syntax<Options> = Syntax {
    usage: "[option...] [file...]",
    about: "Check every module of PTX objects, archives or an image with NVIDIA's compiler.\n\
            Standard input is passed on unchanged once all is well.",
    flags: &[
        &[
            flag("--arch=TARGETS", "Check for these architectures, not for each module's .target", |o, v| {
                for name in v.to_string_lossy().split(',') {
                    let architecture = verifier_flags::architecture(name.trim())?;
                    if !o.request.architectures.contains(&architecture) {
                        o.request.architectures.push(architecture);
                    }
                }
                Ok(())
            }),
            flag("--link", "Link all modules too, as the driver will", |o, _| set(&mut o.request.link, true)),
            flag("--resources", "Print each kernel's registers, spills, stack and memory", |o, _| {
                set(&mut o.request.resources, true)
            }),
            flag("--json", "Print the resources as JSON", |o, _| set(&mut o.json, true)),
            flag("-j, --jobs=N", "Check at most N modules at once (default: one a processor)", |o, v| {
                let jobs: NonZeroUsize = v.to_string_lossy().parse().map_err(|_| "expected 1 or more")?;
                set(&mut o.settings.jobs, Some(jobs.get()))
            }),
            flag("-v, --verbose", "Say what is run, and why", |o, _| set(&mut o.verbose, true)),
        ],
        &verifier_flags::flags(),
        &short_help_and_version(),
    ],
    operands: Operands::Anywhere(|o, path| o.inputs.push(path.into())),
};

/// Checks modules with NVIDIA's tools.
pub fn verify() -> ExitCode {
    let command = Command::new(Family::Filter, "verify");
    verifier_flags::helper().unwrap_or_else(|| {
        command.main(&SYNTAX, Options::default(), |options| work(&command, options).map(|()| 0))
    })
}

fn work(command: &Command, mut options: Options) -> Result<()> {
    options.request.resources |= options.json;
    if options.inputs.is_empty() {
        options.inputs.push("-".into());
    }
    let standard = options.inputs.iter().position(|path| is_standard_stream(path));
    if standard != options.inputs.iter().rposition(|path| is_standard_stream(path)) {
        return Err(Error::Usage("standard input is named twice".into()));
    }
    let inputs = Input::open_all(&options.inputs);
    if inputs.iter().all(Result::is_err) {
        return Error::gather(inputs).map(drop);
    }
    let passed_on = standard.and_then(|index| inputs[index].as_ref().ok()).map(|input| &input.source);

    let say = |line: &str| command.say(line);
    let trace = options.verbose.then_some::<Trace>(&say);
    let report = {
        // The lines of -v show progress themselves.
        let bar = Bar::on_terminal(&command.name).filter(|_| !options.verbose);
        let mut verifier = Verifier::require(&options.settings, trace, "not able to verify")?;
        bar.iter().for_each(|bar| verifier.show_progress(bar));
        verifier.survey(&inputs, &options.request)
    };
    mapping::check_unchanged()?;
    let kernels = verifier_flags::conclude(command, report, options.verbose)?;

    match passed_on {
        _ if options.json => super::print_json(&resources::json(&kernels)),
        _ if options.request.resources => output::print(resources::table(&kernels).as_bytes()),
        Some(source) if !std::io::stdout().is_terminal() => output::print(source.bytes()),
        _ => Ok(()),
    }
}
