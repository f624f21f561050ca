//! `nvptx-arch`.

use std::ffi::{OsStr, OsString};
use std::process::ExitCode;

use serde_json::{Value, json};

use super::flags::{Operands, Syntax, flag, set, short_help_and_version};
use super::{Command, Family};
use crate::arch::{BRANDS, DEFAULT_GCC, OLDEST_GCC, gpu_of_model, list, march, parse_gpu, requirements};
use crate::error::{Error, Result, printable};
use crate::io::output;
use crate::object::Input;
use crate::ptx::target::{TARGETS, Target};

#[derive(Default)]
pub(super) struct Options {
    operands: Vec<OsString>,
    gcc: Option<u32>,
    list: bool,
    json: bool,
}

pub(super) static SYNTAX: Syntax<Options> = Syntax {
    usage: "[option...] [gpu... | file...]",
    about: "Print the -march= that GCC can generate for a GPU (A100, sm_86, 8.6 or native),\n\
            or the oldest GPU and PTX ISA version that can run an image.",
    flags: &[
        &[
            flag("--gcc=RELEASE", "Choose among the architectures of this GCC (default: 15)", |o, v| {
                set(&mut o.gcc, Some(release(v)?))
            }),
            flag("--list", "Print each target with the lowest PTX ISA version that has it", |o, _| {
                set(&mut o.list, true)
            }),
            flag("--json", "Print JSON", |o, _| set(&mut o.json, true)),
        ],
        &short_help_and_version(),
    ],
    operands: Operands::Anywhere(|o, operand| o.operands.push(operand)),
};

/// Takes `15` and, as `gcc -dumpversion` may print it, `15.3.0`.
fn release(value: &OsStr) -> Result<u32, String> {
    let major = value.to_str().and_then(|text| text.split('.').next()?.parse().ok());
    major
        .filter(|major| *major >= OLDEST_GCC)
        .ok_or(format!("expected a release of GCC, {OLDEST_GCC} or later"))
}

/// Says which architecture suits a GPU, or which GPU an image needs.
pub fn arch() -> ExitCode {
    Command::new(Family::Filter, "arch").main(&SYNTAX, Options::default(), |options| {
        let (text, json) = answer(&options)?;
        if options.json { super::print_json(&json) } else { output::print(text.as_bytes()) }.map(|()| 0)
    })
}

fn answer(options: &Options) -> Result<(String, Value)> {
    let operands = &options.operands[..];
    let gpus: Vec<_> = operands.iter().filter_map(|operand| operand.to_str()).filter(|o| is_gpu(o)).collect();
    if options.list {
        if !operands.is_empty() || options.gcc.is_some() {
            return Err(Error::Usage("--list takes no GPU, no file and no --gcc".into()));
        }
        let row = |(target, version): &(Target, _)| json!({"target": target.to_string(), "ptx_version": format!("{version}")});
        return Ok((list(), json!({"targets": TARGETS.iter().map(row).collect::<Value>()})));
    }
    match (gpus.len(), options.gcc) {
        (0, None) => describe_files(operands),
        (0, Some(_)) => Err(Error::Usage("--gcc needs a GPU, such as A100, sm_86, 8.6 or native".into())),
        (count, gcc) if count == operands.len() => describe_gpus(&gpus, gcc.unwrap_or(DEFAULT_GCC)),
        _ => Err(Error::Usage("give GPUs or files, not both".into())),
    }
}

/// A misspelt target counts, so that the complaint is about it and not about a missing file. A file
/// comes before a model, because `t4` and `a2` are likely names for one.
fn is_gpu(operand: &str) -> bool {
    let is_no_path = || !operand.contains(['.', '/']) && !std::path::Path::new(operand).exists();
    let is_full_name = operand.split_once(' ').is_some_and(|(first, _)| BRANDS.contains(&first));
    operand == "native"
        || parse_gpu(operand).is_some()
        || ((operand.starts_with("sm_") || is_full_name || gpu_of_model(operand).is_some()) && is_no_path())
}

fn describe_gpus(names: &[&str], gcc: u32) -> Result<(String, Value)> {
    let pairs = Error::gather(names.iter().map(|&name| {
        let gpu = match name {
            "native" => Target::of_gpu(crate::run::native_architecture()?),
            _ => parse_gpu(name).filter(|gpu| may_exist(*gpu)).or_else(|| gpu_of_model(name)).ok_or_else(|| {
                Error::new(format!("unknown GPU '{name}'")).note("hint: nvptx-arch --list prints the known targets")
                .note("hint: nvidia-smi --query-gpu=compute_cap --format=csv prints a GPU's compute capability")
            })?,
        };
        Ok((gpu, march(gpu, gcc)?))
    }))?;
    let text = pairs.iter().map(|(_, march)| format!("{march}\n")).collect();
    let rows = pairs.iter().map(|(gpu, march)| json!({"gpu": gpu.to_string(), "march": march.to_string()}));
    Ok((text, json!({"gcc": gcc, "gpus": rows.collect::<Value>()})))
}

/// In the table, or newer than all of it.
fn may_exist(gpu: Target) -> bool {
    gpu.first_version().is_some() || TARGETS.iter().all(|(known, _)| known.number < gpu.number)
}

fn describe_files(paths: &[OsString]) -> Result<(String, Value)> {
    let standard = ["-".into()];
    let inputs = Error::gather(Input::open_all(if paths.is_empty() { &standard } else { paths }))?;
    let modules: Vec<_> = inputs.iter().flat_map(Input::modules).filter(|m| !m.text.is_empty()).collect();
    let Some(needs) = requirements(&modules)? else {
        let source = &inputs[0].source;
        source.require_content()?;
        return Err(Error::new(format!("{}: there is no module in it", source.name)));
    };
    let (target, version) = (needs.target.to_string(), needs.version.to_string());
    let label = |index: usize| printable(modules[index].label().as_bytes()).into_owned();
    let (target_module, version_module) = (label(needs.target_module), label(needs.version_module));
    let text = format!("target   {target:8} {target_module}\nversion  {version:8} {version_module}\n");
    let json = json!({
        "target": target,
        "target_module": modules[needs.target_module].origin.to_string(),
        "ptx_version": version,
        "ptx_version_module": modules[needs.version_module].origin.to_string(),
    });
    Ok((text, json))
}
