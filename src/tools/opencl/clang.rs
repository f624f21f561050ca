//! Clang, with libclc for the built-in functions.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use hashbrown::HashSet;

use super::options::{BuildOptions, DEFAULT_ARCHITECTURE};
use super::program::Program;
use super::{Attempt, Outcome};
use crate::demangle::describe;
use crate::error::{Error, Result};
use crate::ptx::statement::{Kind, statements};

/// libclc makes these into operations that Clang's PTX back end dies on. Their accuracy is left
/// to the implementation, so the precise functions are right too.
const UNSUPPORTED_NATIVE: [&str; 10] =
    ["sin", "cos", "tan", "exp", "exp2", "exp10", "log", "log2", "log10", "powr"];

pub fn compile(
    path: Option<&Path>,
    libclc: Option<&Path>,
    program: &Program,
    options: &BuildOptions,
) -> Result<Attempt> {
    let machine = if options.narrow_addresses { "nvptx" } else { "nvptx64" };
    let (clang, libclc) = match find_clang(path).and_then(|c| Ok((find_libclc(libclc, &c, machine)?, c))) {
        Ok((libclc, clang)) => (clang, libclc),
        Err(why) => return Ok(Attempt::Unavailable(why)),
    };
    let by = clang.display().to_string();
    let output = duct::cmd(&clang, arguments(machine, &libclc, program, options))
        .stdin_bytes(program.text.clone())
        .stdout_capture()
        .stderr_capture()
        .unchecked()
        .run()
        .map_err(|error| Error::io(format_args!("cannot run {by}"), &error))?;
    let mut log = output.stderr;
    // What follows is a dump of Clang's own stack.
    let crash_report = log.find("PLEASE submit a bug report");
    log.truncate(crash_report.unwrap_or(log.len()));
    let outcome = match output.status.code() {
        Some(0) => match undefined_functions(&output.stdout, &program.name()) {
            errors if errors.is_empty() => Outcome::Ptx(output.stdout),
            errors => {
                log.extend(errors.bytes());
                Outcome::Rejected
            }
        },
        Some(1) if crash_report.is_none() => Outcome::Rejected,
        _ => Outcome::Broke(format!("crashed ({})", output.status)),
    };
    Ok(Attempt::Ran { by, log, outcome })
}

fn arguments(machine: &str, libclc: &Path, program: &Program, options: &BuildOptions) -> Vec<OsString> {
    let language = options.language();
    let digits: String = language.chars().filter(char::is_ascii_digit).collect();
    let mut words: Vec<OsString> = vec![
        format!("--target={machine}-nvidia-nvcl").into(),
        format!("-march={}", options.architecture.as_deref().unwrap_or(DEFAULT_ARCHITECTURE)).into(),
        format!("-cl-std={language}").into(),
        // A runtime defines this, not the compiler.
        format!("-D__OPENCL_VERSION__={digits}0").into(),
        // libclc lacks it, and its `get_global_id` adds no offset.
        "-Dget_global_offset(dimension)=((void)(dimension),(size_t)0)".into(),
    ];
    words.extend(UNSUPPORTED_NATIVE.map(|name| format!("-Dnative_{name}={name}").into()));
    // libclc is built for a triple that differs from ours in name only, which Clang would warn of.
    words.extend(["-Wno-linker-warnings", "-Xclang", "-mlink-builtin-bitcode", "-Xclang"].map(Into::into));
    words.push(libclc.into());
    let switches = [
        (options.line_info, "-gline-directives-only"),
        // ptxas takes no folder as a word of its own in `.file`.
        (options.line_info, "-fno-dwarf-directory-asm"),
        (options.no_warnings, "-w"),
        (options.warnings_are_errors, "-Werror"),
    ];
    words.extend(switches.into_iter().filter(|(on, _)| *on).map(|(_, word)| word.into()));
    words.extend(program.include_folders.iter().flat_map(|folder| ["-I".into(), folder.into()]));
    words.extend(options.verbatim.iter().cloned());
    let fixed = ["-fno-color-diagnostics", "-fno-crash-diagnostics", "-S", "-o", "-", "-x", "cl", "-"];
    words.extend(fixed.map(Into::into));
    words
}

/// The newest, since a Clang reads the libclc of its own release and of older ones.
fn find_clang(path: Option<&Path>) -> Result<PathBuf, String> {
    if let Some(path) = path {
        return which::which(path).map_err(|_| format!("{} is not a program", path.display()));
    }
    let mut names = (15..40).rev().map(|release| format!("clang-{release}")).chain(["clang".into()]);
    names.find_map(|name| which::which(name).ok()).ok_or("found no clang on PATH".into())
}

/// `given` is the file, or a folder that holds it.
fn find_libclc(given: Option<&Path>, clang: &Path, machine: &str) -> Result<PathBuf, String> {
    let name = format!("{machine}--nvidiacl.bc");
    let candidates = match given {
        Some(path) => vec![path.into(), path.join(&name)],
        None => {
            let clang = clang.canonicalize().unwrap_or_default();
            let prefixes = clang.ancestors().nth(2).into_iter().chain(["/usr/local", "/usr"].map(Path::new));
            let folders =
                prefixes.flat_map(|prefix| ["lib/clc", "lib64/clc", "share/clc"].map(|f| prefix.join(f)));
            folders.map(|folder| folder.join(&name)).collect()
        }
    };
    candidates.into_iter().find(|path| path.is_file()).ok_or_else(|| match given {
        Some(path) => format!("found no libclc at {}", path.display()),
        None => format!("found {}, but not libclc's {name}", clang.display()),
    })
}

/// One error a line. For OpenCL, Clang writes no `.extern`, so no linker could supply them later.
fn undefined_functions(ptx: &[u8], program: &str) -> String {
    let functions: Vec<_> =
        statements(ptx).flatten().filter(|s| matches!(s.kind, Kind::Function | Kind::Entry)).collect();
    let names = |defined: bool| {
        functions.iter().filter(move |f| f.body.is_some() == defined).filter_map(|f| Some(f.name?.text))
    };
    let defined: HashSet<_, foldhash::fast::FixedState> = names(true).collect();
    let missing = names(false).filter(|name| !defined.contains(name)).map(describe);
    missing.map(|name| format!("{program}: error: neither the program nor libclc defines {name}\n")).collect()
}
