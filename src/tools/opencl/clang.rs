//! Clang, with libclc for the built-in functions.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use hashbrown::HashSet;

use super::attempt::{Attempt, Outcome};
use super::options::{BuildOptions, DEFAULT_ARCHITECTURE};
use super::program::Program;
use crate::demangle::describe;
use crate::error::{Error, Result};
use crate::io::process;
use crate::ptx::lexer::{self, Lexer};
use crate::ptx::statement::{Kind, statements};

/// The line markers make it a system header, and start the program at its own first line.
const BUILTINS: &str =
    concat!("# 1 \"<nvptx-clcc>\" 3\n", include_str!("clang_builtins.h"), "# 1 \"<stdin>\"\n");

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
    let input = &[BUILTINS.as_bytes(), &program.text].concat();
    let command = duct::cmd(&clang, arguments(machine, &libclc, program, options));
    let process::Finished { status, output, mut log } =
        process::run(&command, &process::Options { input, separate_output: true, ..Default::default() })
            .map_err(|error| Error::io(format_args!("cannot run {by}"), &error))?;
    let status = status.unwrap_or_default();
    // What follows is a dump of Clang's own stack.
    let crash_report = log.find("PLEASE submit a bug report");
    log.truncate(crash_report.unwrap_or(log.len()));
    let outcome = match status.code() {
        Some(0) => match undefined_functions(&output, &program.name()) {
            errors if errors.is_empty() => Outcome::Ptx(allow_generic_constants(output)),
            errors => {
                log.extend(errors.bytes());
                Outcome::Rejected
            }
        },
        Some(1) if crash_report.is_none() => Outcome::Rejected,
        _ => Outcome::Broke(format!("crashed ({status})")),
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
    words.extend(options.optimization.map(|level| format!("-O{level}").into()));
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

/// `printf` needs the generic addresses of constant strings, which PTX forbids in a module whose
/// kernels take `__constant` pointers. Such a module keeps all its constants in global memory.
fn allow_generic_constants(ptx: Vec<u8>) -> Vec<u8> {
    if !ptx.contains_str("cvta.const") || !ptx.contains_str(".ptr .const") {
        return ptx;
    }
    let (mut moved, mut copied) = (Vec::new(), 0);
    for token in
        Lexer::new(&ptx).filter(|token| matches!(token.kind, lexer::Kind::Word | lexer::Kind::Directive))
    {
        let parts = token.text.split_str(".").map(|part| if part == b"const" { b"global" } else { part });
        moved.extend(&ptx[copied..token.offset]);
        moved.extend(bstr::join(".", parts));
        copied = token.offset + token.text.len();
    }
    moved.extend(&ptx[copied..]);
    moved
}

/// One error a line. For OpenCL, Clang writes no `.extern`, so no linker could supply them later.
fn undefined_functions(ptx: &[u8], program: &str) -> String {
    let functions: Vec<_> =
        statements(ptx).flatten().filter(|s| matches!(s.kind, Kind::Function | Kind::Entry)).collect();
    let names = |defined: bool| {
        functions.iter().filter(move |f| f.body.is_some() == defined).filter_map(|f| Some(f.name?.text))
    };
    let defined: HashSet<_, foldhash::fast::FixedState> = names(true).chain([&b"vprintf"[..]]).collect();
    let missing = names(false).filter(|name| !defined.contains(name)).map(describe);
    let mut errors: String = missing
        .map(|name| format!("{program}: error: neither the program nor libclc defines {name}\n"))
        .collect();
    if !errors.is_empty() {
        errors +=
            &format!("{program}: note: --backend=nvidia has the built-in functions that libclc lacks\n");
    }
    errors
}
